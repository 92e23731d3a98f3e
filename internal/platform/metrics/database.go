package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// patience is how long a scrape waits for the database before it answers without it.
const patience = 2 * time.Second

// backlogSQL reads only what waits, through indexes, so its cost does not grow with the log. Its values are in the
// order of newBacklog's gauges. The log fills in its own part.
const backlogSQL = `
	SELECT ARRAY[log.held, log.age, log.doubtful, due.n, due.age, failing.n, runs.n, drifted.n]::float8[] FROM
		(%s) log (held, age, doubtful),
		(SELECT count(*), coalesce(extract(epoch FROM now() - min(scheduled_at)), 0) FROM remit.river_job
			WHERE state IN ('available', 'scheduled', 'retryable') AND scheduled_at <= now()) due (n, age),
		(SELECT count(*) FROM remit.river_job WHERE state IN ('available', 'retryable') AND errors IS NOT NULL) failing (n),
		(SELECT count(*) FROM remit.runs WHERE status = 'running') runs (n),
		(SELECT count(*) FROM remit.apps, jsonb_path_query(definition, '$.tables[*].source.drift')) drifted (n)`

// backlog is what waits in the whole installation, read at each scrape.
type backlog struct {
	pool   *pgxpool.Pool
	sql    string
	logger *slog.Logger
	up     *prometheus.Desc
	gauges []*prometheus.Desc
}

func newBacklog(pool *pgxpool.Pool, logger *slog.Logger, logSQL string) *backlog {
	gauge := func(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, nil, nil) }
	return &backlog{
		pool: pool, sql: fmt.Sprintf(backlogSQL, logSQL), logger: logger, up: gauge("remit_database_up", "Whether the database answered this scrape in time."),
		gauges: []*prometheus.Desc{
			gauge("remit_held_actions", "Actions that wait for a person."),
			gauge("remit_held_oldest_age_seconds", "Age of the oldest held action, or 0."),
			gauge("remit_unknown_actions", "Sends that may or may not have arrived, on which a person has yet to choose."),
			gauge("remit_jobs_due", "Jobs that are due and have no worker yet."),
			gauge("remit_jobs_oldest_due_seconds", "How long the oldest of them has been due, or 0."),
			gauge("remit_jobs_failing", "Jobs that have failed and will be tried again."),
			gauge("remit_runs_working", "Playbook runs that are being worked on, or wait for a worker."),
			gauge("remit_drifted_tables", "Attached tables whose schema has changed in a way that an admin has yet to accept."),
		},
	}
}

func (b *backlog) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- b.up
	for _, gauge := range b.gauges {
		descriptions <- gauge
	}
}

// Collect leaves out what it cannot read: a zero would say that nothing waits.
func (b *backlog) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var values []float64
	if err := b.pool.QueryRow(ctx, b.sql).Scan(&values); err != nil {
		b.logger.Warn("cannot read the backlog for metrics", "error", err)
		metrics <- prometheus.MustNewConstMetric(b.up, prometheus.GaugeValue, 0)
		return
	}
	metrics <- prometheus.MustNewConstMetric(b.up, prometheus.GaugeValue, 1)
	for i, gauge := range b.gauges {
		metrics <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, values[i])
	}
}

func watchPool(add promauto.Factory, pool *pgxpool.Pool) {
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "remit_pool_connections_in_use", Help: "Connections to the database that are in use."},
		func() float64 { return float64(pool.Stat().AcquiredConns()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "remit_pool_connections_max", Help: "The most connections that the pool opens."},
		func() float64 { return float64(pool.Stat().MaxConns()) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "remit_pool_wait_seconds_total", Help: "Time spent waiting for a connection."},
		func() float64 { return pool.Stat().EmptyAcquireWaitTime().Seconds() })
}
