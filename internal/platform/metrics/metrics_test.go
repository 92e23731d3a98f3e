package metrics_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"remit/internal/platform/expect"
	"remit/internal/platform/metrics"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func scrape(m *metrics.Metrics) string {
	recorder := httptest.NewRecorder()
	m.Handler().ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestEachGaugeHasItsOwnFigureOrIsLeftOut(t *testing.T) {
	db, logger := pgtest.Open(t), slog.New(slog.DiscardHandler)
	_, err := db.Pool.Exec(t.Context(), `
		INSERT INTO remit.river_job (kind, args, max_attempts, state, scheduled_at, errors) VALUES
			('due', '{}', 5, 'available', now(), NULL), ('due', '{}', 5, 'scheduled', now(), NULL), ('later', '{}', 5, 'scheduled', now() + '1 hour', NULL),
			('at work', '{}', 5, 'running', now(), NULL), ('failing', '{}', 5, 'retryable', now() + '1 hour', ARRAY['{}'::jsonb])`)
	expect.NoError(t, err)
	expect.Contains(t, scrape(metrics.New(db, "v1", logger, "SELECT 7, 8.5, 9")),
		"remit_database_up 1\n", "remit_held_actions 7\n", "remit_held_oldest_age_seconds 8.5\n", "remit_unknown_actions 9\n",
		"remit_jobs_due 2\n", "remit_jobs_failing 1\n", "remit_runs_working 0\n")

	// A zero would say that nothing waits.
	failing := metrics.New(db, "v1", logger, "SELECT 1 / 0, 0, 0")
	failing.Failures("seal the log")
	scraped := scrape(failing)
	expect.Contains(t, scraped, "remit_database_up 0\n", `remit_background_failures_total{task="seal the log"} 0`)
	expect.Lacks(t, scraped, "remit_held_actions", "remit_jobs_due")
	expect.Error(t, failing.Sealing(func(context.Context) error { return errors.New("stalled") })(t.Context()), "stalled")
}
