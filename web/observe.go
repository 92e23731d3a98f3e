package web

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/google/uuid"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/platform/fault"
	"remit/internal/platform/logs"
)

// statusHungUp is nginx's number for a client that left before its answer. As a 503, that would raise alarms.
const statusHungUp = 499

var wellFormedID = regexp.MustCompile(`^[\w.-]{8,64}$`)

// observe gives a request its id, answers for its error, and then counts and logs it.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		s.warnOfUnnamedProxy(c.Request())
		started, id := time.Now(), s.requestID(c.Request())
		ctx := logs.WithRequest(c.Request().Context(), id)
		c.SetRequest(c.Request().WithContext(ctx))
		c.Response().Header()[echo.HeaderXRequestID] = []string{id}

		var code fault.Code
		if err := next(c); err != nil {
			code = s.fail(c, err)
		}
		status, took := c.Response().Status, time.Since(started)
		if status >= http.StatusInternalServerError && ctx.Err() != nil {
			status = statusHungUp
		}
		s.Metrics.Request(routeOf(c).name, status, took)
		s.logRequest(ctx, c, status, code, took)
		return nil
	}
}

// requestID is the one that a trusted proxy gave, so that its log and Remit's can be joined, or else a new one.
func (s *Server) requestID(request *http.Request) string {
	if id := request.Header.Get(echo.HeaderXRequestID); id != "" && wellFormedID.MatchString(id) && s.proxies.mayChooseID(request) {
		return id
	}
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// logRequest names the route and never the path or the query, which can hold the secret of a link.
func (s *Server) logRequest(ctx context.Context, c echo.Context, status int, code fault.Code, took time.Duration) {
	level := slog.LevelDebug
	if status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	} else if status >= http.StatusBadRequest {
		level = slog.LevelInfo
	}
	if !s.Logger.Enabled(ctx, level) {
		return
	}
	attrs := append(make([]slog.Attr, 0, 7), slog.String("route", routeOf(c).name), slog.Int("status", status),
		slog.Float64("ms", float64(took.Microseconds())/1000), slog.String("client", c.RealIP()))
	if code != "" {
		attrs = append(attrs, slog.String("code", string(code)))
	}
	who := handlers.Who(c)
	if who.Caller.Agent != uuid.Nil {
		attrs = append(attrs, slog.String("agent", who.Caller.Agent.String()))
	}
	if who.Person != nil {
		attrs = append(attrs, slog.String("person", who.Person.UID.String()))
	}
	s.Logger.LogAttrs(ctx, level, "request", attrs...)
}
