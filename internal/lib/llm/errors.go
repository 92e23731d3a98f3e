package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"remit/internal/platform/fault"
)

var (
	errTooLarge = fmt.Errorf("its reply is over %d MB", maxReplyBytes>>20)
	errNoReply  = errors.New("its answer is not a model's reply; check the provider and the URL")
	errVectors  = errors.New("it did not send one embedding of the same length for each text")
)

// statusError is a provider's answer with a status other than 200.
type statusError struct {
	status        int
	message       string // the provider's own words, which may quote the key
	retryAfter    time.Duration
	hasRetryAfter bool
}

func newStatusError(response *http.Response, body []byte) *statusError {
	e := &statusError{status: response.StatusCode}
	e.retryAfter, e.hasRetryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
	// Both formats put their words at error.message. Any other body, such as a proxy's page, is not shown.
	var envelope struct{ Error struct{ Message string } }
	if json.Unmarshal(body, &envelope) == nil {
		e.message = envelope.Error.Message
	}
	return e
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%s (HTTP %d)", e.meaning(), e.status)
	if e.retryAfter > 0 {
		text += fmt.Sprintf(" and asks for a wait of %s", e.retryAfter.Round(time.Second))
	}
	if e.message != "" {
		text += ": " + e.message
	}
	return text
}

func (e *statusError) meaning() string {
	switch {
	case e.status < http.StatusBadRequest:
		return "it answered with a redirect, which is not followed; check the URL"
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		return "it refused the key"
	case e.status == http.StatusNotFound:
		return "it knows no such model or URL"
	case e.status == http.StatusTooManyRequests:
		return "it is over its rate limit or quota"
	case e.status >= http.StatusInternalServerError:
		return "it is overloaded or down"
	}
	return "it refused the request"
}

// objectsTo reports whether err is a provider's refusal of a request that names the given part of it.
func objectsTo(err error, part string) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && refusal.status == http.StatusBadRequest && strings.Contains(refusal.message, part)
}

// explain turns a failed exchange into an error that is safe to show and to log. Only the end of a context is kept
// as its cause, since any other error may quote the key.
func (c *Client) explain(err error) error {
	why := reason(err)
	if c.config.Key != "" {
		why = strings.ReplaceAll(why, c.config.Key, "[key]")
	}
	failure := fault.New(fault.Upstream, "The model provider failed: %s", fault.Shorten(why, 500))
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, ended) {
			failure.Cause = ended
		}
	}
	return failure
}

func reason(err error) string {
	if errors.Is(err, context.Canceled) {
		return "the request was stopped before it answered"
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "it did not answer in time"
	}
	if hungUp(err) {
		return "it closed the connection without a whole answer"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return "it could not be reached: " + request.Err.Error()
	}
	if errors.Is(err, openai.ErrReasoningToolsRequireResponses) {
		return "this model calls tools only through OpenAI's Responses API, which Remit does not use; choose another model"
	}
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	if notJSON || otherJSON {
		return errNoReply.Error()
	}
	return err.Error()
}
