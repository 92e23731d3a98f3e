// Package metrics counts what an operator would alert on, for Prometheus. Every label's values come from a fixed list
// in Remit's code: none is text that a user chose.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"remit/internal/platform/database"
	"remit/models"
)

// Metrics are those of one node.
type Metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	calls     *prometheus.CounterVec
	failures  *prometheus.CounterVec
	// sealedUntil is a time before which every settled entry of the log is known to be sealed.
	sealedUntil atomic.Pointer[time.Time]
}

// New returns the metrics of a node on db. logSQL selects how many actions are held, the age of the oldest in seconds,
// and how many are unknown.
func New(db *database.DB, version string, logger *slog.Logger, logSQL string) *Metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "remit_http_requests_total", Help: "Requests answered, by route and HTTP status.",
		}, []string{"route", "status"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "remit_http_request_duration_seconds", Help: "Time to answer a request, by route.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30},
		}, []string{"route"}),
		calls: add.NewCounterVec(prometheus.CounterOpts{
			Name: "remit_calls_total", Help: "Calls of tools, by surface and by the status or error code that they answered.",
		}, []string{"via", "outcome"}),
		failures: add.NewCounterVec(prometheus.CounterOpts{
			Name: "remit_background_failures_total", Help: "Rounds of background work that failed, by task.",
		}, []string{"task"}),
	}
	m.sealedUntil.Store(new(time.Now()))
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "remit_seal_lag_seconds", Help: "The longest that a settled log entry can have waited for its seal, since this node started.",
	}, func() float64 { return time.Since(*m.sealedUntil.Load()).Seconds() })
	add.NewGauge(prometheus.GaugeOpts{
		Name: "remit_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	watchPool(add, db.Pool.Pool)
	registry.MustRegister(newBacklog(db.Pool.Pool, logger, logSQL), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler serves GET /metrics.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return mux
}

// Request counts an answered request. route is a line of the route table, never a path.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

// Call counts a call through the gate. outcome is a models.Status or a fault.Code.
func (m *Metrics) Call(via models.Via, outcome string) {
	m.calls.WithLabelValues(string(via), outcome).Inc()
}

// Failures returns a background task's count of failures, which is exported from now on, so that its first one shows as a rise.
func (m *Metrics) Failures(task string) prometheus.Counter { return m.failures.WithLabelValues(task) }

// Sealing times a function that seals every entry which waits when it is called.
func (m *Metrics) Sealing(extend func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		started := time.Now()
		err := extend(ctx)
		if err == nil {
			m.sealedUntil.Store(&started)
		}
		return err
	}
}
