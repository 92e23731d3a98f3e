// Package handlers holds what the handlers of every surface share: who is calling, and how to answer.
package handlers

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// Status is the one mapping from errors to HTTP.
func Status(err *fault.Error) int {
	switch err.Code {
	case fault.Unauthorized:
		return http.StatusUnauthorized
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Conflict, fault.Stale:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Invalid:
		if err.Malformed {
			return http.StatusBadRequest
		}
		return http.StatusUnprocessableEntity
	case fault.RateLimited:
		return http.StatusTooManyRequests
	case fault.Upstream:
		return http.StatusBadGateway
	case fault.NotConfigured, fault.Unavailable:
		return http.StatusServiceUnavailable
	case fault.Internal:
	}
	return http.StatusInternalServerError
}

// Answer sends the envelope of a call or a decision, or passes on its refusal.
func Answer(c echo.Context, envelope actionlog.Envelope, err error) error {
	status := http.StatusOK
	switch {
	case err != nil:
		return err
	case envelope.Error != nil:
		status = Status(envelope.Error)
	case envelope.Status == models.Pending, envelope.Status == models.Running:
		status = http.StatusAccepted
	}
	answer := NewScratch()
	defer answer.Release()
	answer.Bytes = envelope.Append(answer.Bytes)
	return c.JSONBlob(status, answer.Bytes)
}

// JSON sends a value with status 200.
func JSON(c echo.Context, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, body)
}

// Body reads a request's body, which the server has limited, and waits for the memory to parse it.
func Body(c echo.Context) ([]byte, error) {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return nil, err
	}
	return body, memory.Take(c.Request().Context(), exactjson.Footprint(body))
}

// Checked reads a request's body as an object with the given properties.
func Checked(c echo.Context, properties ...*toolbox.Schema) (exactjson.Value, error) {
	body, err := Body(c)
	if err != nil {
		return exactjson.Value{}, err
	}
	object, err := exactjson.ParseObject(body)
	if err != nil {
		return object, err
	}
	return toolbox.Object(properties...).Check(object)
}

// Wait reads for how many seconds a request may be held. More than the limit counts as the limit.
func Wait(c echo.Context) (time.Duration, error) {
	text := c.QueryParam("wait")
	if text == "" {
		return 0, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fault.Field("wait", "must be a whole number of seconds")
	}
	return min(time.Duration(seconds)*time.Second, actionlog.MaxWait), nil
}

// RetryAfter tells a caller that was rate limited when to try again.
func RetryAfter(c echo.Context, err *fault.Error) {
	if err.RetryAfter > 0 {
		c.Response().Header().Set("Retry-After", strconv.Itoa(err.RetryAfter))
	}
}
