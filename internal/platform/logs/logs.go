// Package logs is the server's own log, as against the action log. Each line made while serving a request carries that
// request's id, and no error is written with the data that it may quote.
package logs

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"remit/internal/platform/fault"
)

// Format is how lines are written.
type Format string

const (
	Text Format = "text"
	JSON Format = "json"
)

// New returns a logger that writes the lines of level and above to w.
func New(w io.Writer, format Format, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: scrub}
	if format == JSON {
		return slog.New(withRequestID{slog.NewJSONHandler(w, options)})
	}
	return slog.New(withRequestID{slog.NewTextHandler(w, options)})
}

type requestKey struct{}

// WithRequest returns the context of serving the request with an id.
func WithRequest(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestKey{}, id)
}

type withRequestID struct{ slog.Handler }

func (h withRequestID) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(requestKey{}).(string); ok {
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withRequestID) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withRequestID{h.Handler.WithAttrs(attrs)}
}

func (h withRequestID) WithGroup(name string) slog.Handler {
	return withRequestID{h.Handler.WithGroup(name)}
}

// Failure logs the cause of an error that is not the caller's fault, and returns what the caller is to be told. That
// has no cause, so it is not logged twice, and if it is Internal it names the request, so that it can be reported.
func Failure(ctx context.Context, logger *slog.Logger, message string, shown *fault.Error, attrs ...slog.Attr) *fault.Error {
	if !shown.Transient() || shown.Cause == nil || errors.Is(shown, fault.ErrKnown) {
		return shown
	}
	if hungUp := ctx.Err() != nil && errors.Is(shown.Cause, context.Canceled); !hungUp {
		logger.LogAttrs(ctx, slog.LevelError, message, append(attrs, slog.Any("error", shown.Cause))...)
	}
	told := *shown
	told.Cause = nil
	if id, ok := ctx.Value(requestKey{}).(string); ok && told.Code == fault.Internal {
		told.Message += " Request id: " + id
	}
	return &told
}
