// Package fault is the error that a caller may be shown: a code from a short list, and a message that names only
// what the caller may see. Any other error is internal, and is logged rather than shown.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Code is the stable, public name of a kind of failure.
type Code string

const (
	Unauthorized  Code = "unauthorized"
	Forbidden     Code = "forbidden"
	NotFound      Code = "not_found"
	Conflict      Code = "conflict"
	Stale         Code = "stale"
	TooLarge      Code = "too_large"
	Invalid       Code = "invalid"
	RateLimited   Code = "rate_limited"
	Internal      Code = "internal"
	Upstream      Code = "upstream"
	NotConfigured Code = "not_configured"
	Unavailable   Code = "unavailable"
)

// Error is a failure that is safe to show.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Fields says what is wrong with each input at fault, by its path: "values.amount".
	Fields map[string]string `json:"fields,omitempty"`

	// Malformed marks input that could not be parsed at all, as against input that was understood and refused.
	Malformed bool `json:"-"`
	// RetryAfter is the number of seconds after which a rate-limited caller may try again.
	RetryAfter int `json:"-"`
	// Cause is for the server's log and for errors.Is. It is never shown.
	Cause error `json:"-"`
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// ErrKnown is in the chain of a failure that has been reported where it arose, so that it is not logged for each call.
var ErrKnown = errors.New("known")

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Field returns an Invalid error about one input.
func Field(path, format string, args ...any) *Error {
	return New(Invalid, format, args...).At(path)
}

// At returns e as an error about the input at path.
func (e *Error) At(path string) *Error {
	return &Error{Code: e.Code, Message: path + ": " + e.Message, Fields: map[string]string{path: e.Message}, Cause: e.Cause}
}

// From returns the Error in err's chain. Any other error becomes an Internal one that keeps err as its cause.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Code: Internal, Message: "Something went wrong inside Remit. The server's log has the details.", Cause: err}
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}

// Transient reports whether the same request might succeed later with nothing else changed.
func (e *Error) Transient() bool {
	return e.Code == Internal || e.Code == Unavailable || e.Code == RateLimited
}

// Within returns an error about fields under one input as one about the same fields under another.
func (e *Error) Within(from, to string) *Error {
	moved := &Error{Code: e.Code, Message: strings.Replace(e.Message, from+".", to+".", 1), Fields: map[string]string{}}
	for path, text := range e.Fields {
		moved.Fields[strings.Replace(path, from+".", to+".", 1)] = text
	}
	return moved
}

// Under returns an error about some fields as one about the same fields below a path.
func (e *Error) Under(path string) *Error {
	var problems Problems
	problems.Take(path, e)
	moved := From(problems.Err())
	moved.Code = e.Code
	return moved
}
