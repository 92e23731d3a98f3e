package logs

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Sparse returns a logger that writes each message at most once a minute. It is for a library that repeats itself for
// as long as a fault lasts, and whose messages are a fixed set.
func Sparse(logger *slog.Logger) *slog.Logger {
	return slog.New(sparse{logger.Handler(), &lastWritten{at: map[string]time.Time{}}})
}

type sparse struct {
	slog.Handler
	last *lastWritten
}

type lastWritten struct {
	mu sync.Mutex
	at map[string]time.Time
}

func (l *lastWritten) due(message string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.at[message]) < time.Minute {
		return false
	}
	l.at[message] = now
	return true
}

func (s sparse) Handle(ctx context.Context, record slog.Record) error {
	if !s.last.due(record.Message, record.Time) {
		return nil
	}
	return s.Handler.Handle(ctx, record)
}

func (s sparse) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sparse{s.Handler.WithAttrs(attrs), s.last}
}

func (s sparse) WithGroup(name string) slog.Handler { return sparse{s.Handler.WithGroup(name), s.last} }
