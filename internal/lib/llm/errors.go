package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/html"

	"remit/internal/platform/fault"
)

var (
	errTooLarge = fmt.Errorf("its reply is over %d MB", maxReplyBytes>>20)
	errNoReply  = errors.New("its answer is not a model's reply")
	errVectors  = errors.New("it did not send one embedding of the same length for each text")
)

const (
	checkAddress = "Check the provider and the address under Settings, Model."
	tryLater     = "Try again later."
)

// stopError is an answer that the provider broke off, as its filter of content does. What came of it is not used.
type stopError string

func (e stopError) Error() string { return string(e) }

func stopped(reason, explanation string) error {
	what := "it broke off its answer"
	if reason == "refusal" || strings.HasPrefix(reason, "content_filter") {
		what = "its content filter stopped the answer"
	}
	return stopError(strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", what, reason, explanation), ": "))
}

// statusError is a provider's refusal: an answer with a status other than 200, or an error inside one with 200.
type statusError struct {
	status        int
	message       string // the provider's own words, which may quote the key
	inside        bool   // the status stands for the error's type
	retryAfter    time.Duration
	hasRetryAfter bool
}

func newStatusError(response *http.Response, body []byte) *statusError {
	e := &statusError{status: response.StatusCode, message: excerpt(body)}
	e.retryAfter, e.hasRetryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
	return e
}

// strangeError is an answer with status 200 that is no reply. It holds what the answer said instead.
type strangeError string

func (e strangeError) Error() string {
	return strings.TrimSuffix(errNoReply.Error()+": "+string(e), ": ")
}

func unreadable(err error) bool {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	return notJSON || otherJSON || errors.Is(err, errNoReply)
}

// excerpt returns on one line what a body says: its message, or the text of a page such as a proxy's, or else all of it.
// It is shortened only once the key is out of it.
func excerpt(body []byte) string {
	text := cmp.Or(wordsIn(body), string(body))
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		text = pageText(body)
	}
	return strings.Join(strings.Fields(text), " ")
}

func pageText(page []byte) string {
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return ""
	}
	var texts []string
	for node := range root.Descendants() {
		if node.Type == html.TextNode && node.Parent.Data != "script" && node.Parent.Data != "style" {
			texts = append(texts, node.Data)
		}
	}
	return strings.Join(texts, " ")
}

// wordsIn finds the message of an error. Most servers put it at error.message. Gemini wraps that in a list, Ollama has
// error as a text, others have message, msg, errors or detail, and OpenRouter adds the words of the provider behind it.
func wordsIn(body []byte) string {
	var text string
	var list []json.RawMessage
	var fields struct {
		Error, Errors, Message, Msg, Detail json.RawMessage
		Metadata                            struct{ Raw string }
	}
	switch {
	case json.Unmarshal(body, &text) == nil:
		return text
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return cmp.Or(wordsIn(list[0]), string(list[0]))
	case json.Unmarshal(body, &fields) == nil:
		return strings.TrimSpace(cmp.Or(wordsIn(fields.Message), wordsIn(fields.Msg), wordsIn(fields.Error), wordsIn(fields.Errors), wordsIn(fields.Detail)) + " " + fields.Metadata.Raw)
	}
	return ""
}

// failureIn returns the error that an event, or an answer with status 200, reports.
func failureIn(data []byte) *statusError {
	var fields struct {
		Type  string
		Error any
	}
	if bytes.Contains(data, []byte(`"error"`)) {
		_ = json.Unmarshal(bytes.Trim(data, "[] \r\n"), &fields) // the reader reports what is not JSON
	}
	if fields.Error == nil && fields.Type != "error" {
		return nil
	}
	failure := &statusError{status: http.StatusBadRequest, message: excerpt(data), inside: true}
	for _, passing := range []string{"overloaded_error", "api_error", "server_error", "UNAVAILABLE"} {
		if bytes.Contains(data, []byte(`"`+passing+`"`)) {
			failure.status = http.StatusServiceUnavailable
		}
	}
	if bytes.Contains(data, []byte(`"rate_limit_`)) {
		failure.status = http.StatusTooManyRequests
	}
	return failure
}

func (e *statusError) Error() string {
	text, _ := e.meaning()
	if !e.inside {
		text += fmt.Sprintf(" (HTTP %d)", e.status)
	}
	if e.retryAfter > 0 {
		text += fmt.Sprintf(" and asks for a wait of %s", e.retryAfter.Round(time.Second))
	}
	if e.message != "" {
		text += ": " + e.message
	}
	return text
}

func (e *statusError) meaning() (what, advice string) {
	const refused = "it refused the request"
	switch {
	case e.status < http.StatusBadRequest:
		return "it answered with a redirect, which is not followed", checkAddress
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden || e.invalid() && e.mentions("api key"):
		return "it refused the key", "Check the key, and what it may use, under Settings, Model."
	case e.status == http.StatusNotFound:
		return "it knows no such model or URL", "Check the model's name and the address under Settings, Model."
	case e.status == http.StatusTooManyRequests || e.status == http.StatusPaymentRequired:
		return "it is over its rate limit or quota", "Try again later, or check the account's limits and balance."
	case e.status >= http.StatusInternalServerError:
		return "it is overloaded or down", tryLater
	case e.status == http.StatusRequestEntityTooLarge || e.mentions("context length", "context size", "context window", "prompt is too long"):
		return refused, "Start a new conversation, or use a model with a longer context."
	case e.mentions("max_tokens", "max_completion_tokens", "max_output_tokens"):
		return refused, "Change the output limit under Settings, Model."
	}
	return refused, "An admin can test the model under Settings, Model."
}

// explain turns a failed exchange into an error that is safe to show and to log. Only the end of a context is kept
// as its cause, since any other error may quote the key.
func (c *Client) explain(err error) error {
	what, advice := reason(err)
	what = strings.TrimSuffix(fault.Shorten(c.scrub(what), 450), ".")
	failure := fault.New(fault.Upstream, "%s", strings.TrimSpace("The model provider failed: "+what+". "+advice))
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, ended) {
			failure.Cause = ended
		}
	}
	return failure
}

func (c *Client) scrub(text string) string {
	if c.config.Key == "" {
		return text
	}
	key := c.config.Key
	return strings.NewReplacer(key, "[key]", url.QueryEscape(key), "[key]", strings.ReplaceAll(key, "/", `\/`), "[key]").Replace(text)
}

// reason says what went wrong, and what to do about it.
func reason(err error) (what, advice string) {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		_, advice = refusal.meaning()
		return err.Error(), advice
	}
	if _, ok := errors.AsType[stopError](err); ok {
		return err.Error(), "Try again in other words, or in a new conversation."
	}
	if errors.Is(err, context.Canceled) {
		return "the request was stopped before it answered", ""
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "it did not answer in time", "Try again, ask for less at once, or use a faster model."
	}
	if hungUp(err) {
		return "it closed the connection without a whole answer", tryLater
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return "it could not be reached: " + request.Err.Error(), checkAddress
	}
	if strange, ok := errors.AsType[strangeError](err); ok {
		return strange.Error(), checkAddress
	}
	if unreadable(err) {
		return errNoReply.Error(), checkAddress
	}
	return err.Error(), ""
}
