package webtest

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"

	"remit/internal/actions/actionlog"
	"remit/internal/node/core"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/logs"
)

// Log is a node's log, in JSON, that a test can read.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// About returns the given fields of each line about the request that an answer is to.
func (l *Log) About(answer *Response, fields ...string) string {
	var found []string
	for text := range strings.Lines(l.String()) {
		if line, _ := exactjson.Parse([]byte(text)); line.Get("request_id").Text == answer.Header.Get("X-Request-Id") {
			for _, field := range fields {
				found = append(found, line.Get(field).Text)
			}
		}
	}
	return strings.Join(found, "|")
}

// At is the configuration of a node that writes its lines of level and above here.
func (l *Log) At(level slog.Level) func(*core.Config) {
	return func(config *core.Config) { config.Logger = logs.New(l, logs.JSON, level) }
}

// Entries is a table of all the action log's entries, plain reads included.
var Entries = actionlog.EntriesSQL + " actions"
