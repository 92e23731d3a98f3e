package logs

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASparseLoggerRepeatsAMessageOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		logger := Sparse(New(&written, Text, slog.LevelInfo))
		for range 150 {
			logger.With("queue", "default").Error("away")
			time.Sleep(time.Second)
		}
		logger.Error("other")
		if text := written.String(); strings.Count(text, "away") != 3 || !strings.Contains(text, "other") {
			t.Error(text)
		}
	})
}
