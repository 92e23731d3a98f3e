package operation

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"remit/web/webtest"
)

func scrape(site *webtest.Site) string {
	recorder := httptest.NewRecorder()
	site.Metrics.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

// sample returns the value of a series, or -1 if there is none.
func sample(site *webtest.Site, series string) float64 {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(scrape(site))
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(match[1], 64)
	site.Must(err)
	return value
}

func TestMetricsCountCallsAndWhatWaitsUnderLabelsThatNoUserChose(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Apply(shop)
	asker := site.Agent("shop", "asker")
	asker.Call("items_list", `{}`).Want(http.StatusOK)
	overMCP(asker, "items_list", `{}`).Want(http.StatusOK)
	asker.Call("chosen_tool", `{}`).Want(http.StatusNotFound)
	asker.Do("CHOSEN", "/shop/mcp", "").Want(http.StatusMethodNotAllowed)
	asker.Do(http.MethodGet, "/metrics", "").Want(http.StatusNotFound)
	old := asker.Call("items_create", `{"values": {"name": "lamp"}}`).Want(http.StatusAccepted).UID()
	doubtful := asker.Call("items_create", `{"values": {"name": "desk"}}`).Want(http.StatusAccepted).UID()
	site.Exec("UPDATE remit.actions SET created_at = now() - interval '1 day' WHERE uid = $1", old)
	site.Exec("UPDATE remit.actions SET status = 'unknown' WHERE uid = $1", doubtful)
	site.Exec(`INSERT INTO remit.river_job (kind, args, queue, max_attempts, scheduled_at, errors) VALUES
		('idle', '{}', 'unserved', 5, now() - interval '1 day', NULL), ('idle', '{}', 'unserved', 5, now() + interval '1 day', ARRAY['{}'::jsonb])`)

	for series, want := range map[string]float64{
		`remit_calls_total{outcome="executed",via="rest"}`:                                1,
		`remit_calls_total{outcome="executed",via="mcp"}`:                                 1,
		`remit_calls_total{outcome="pending",via="rest"}`:                                 2,
		`remit_calls_total{outcome="not_found",via="rest"}`:                               1,
		`remit_http_requests_total{route="POST /:app/agent/tools/:name",status="202"}`:    2,
		`remit_http_requests_total{route="none",status="405"}`:                            1,
		`remit_http_request_duration_seconds_count{route="POST /:app/agent/tools/:name"}`: 4,
		`remit_background_failures_total{task="seal the log"}`:                            0,
		"remit_held_actions": 1, "remit_unknown_actions": 1, "remit_jobs_due": 1, "remit_jobs_failing": 1, "remit_database_up": 1,
	} {
		if got := sample(site, series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	for _, age := range []string{"remit_held_oldest_age_seconds", "remit_jobs_oldest_due_seconds"} {
		if hours := int(sample(site, age) / 3600); hours != 24 {
			t.Errorf("%s is %d hours", age, hours)
		}
	}
	for _, chosen := range []string{"chosen", "shop", "items", "asker"} {
		if strings.Contains(strings.ToLower(scrape(site)), chosen) {
			t.Errorf("the metrics hold %q", chosen)
		}
	}
}

func TestStalledSealingShowsAsFailuresAndLag(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Exec("ALTER TABLE remit.seal_groups ADD CONSTRAINT stall CHECK (false)")
	site.Apply(shop)
	webtest.Eventually(t, "sealing has failed and lags", func() bool {
		return sample(site, `remit_background_failures_total{task="seal the log"}`) > 1 && sample(site, "remit_seal_lag_seconds") > 2
	})
	site.Exec("ALTER TABLE remit.seal_groups DROP CONSTRAINT stall")
	webtest.Eventually(t, "sealing has caught up", func() bool { return sample(site, "remit_seal_lag_seconds") < 2 })
}

func TestAScrapeAnswersWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	locker, err := site.DB.Pool.Begin(t.Context())
	site.Must(err)
	defer locker.Rollback(t.Context()) //nolint:errcheck // it wrote nothing
	_, err = locker.Exec(t.Context(), "LOCK remit.runs")
	site.Must(err)
	metrics := scrape(site)
	if !strings.Contains(metrics, "\nremit_database_up 0\n") || !strings.Contains(metrics, "\ngo_goroutines ") || strings.Contains(metrics, "remit_held_actions") {
		t.Error("the scrape should have the node's own metrics, and none of the database's:", metrics)
	}
}

// BenchmarkAnEmptyRequest bounds what routing, a request's id, its metrics and the log add to every call.
func BenchmarkAnEmptyRequest(b *testing.B) {
	site, request, recorder := webtest.New(b), httptest.NewRequest(http.MethodGet, "/healthz", nil), httptest.NewRecorder()
	recorder.Body = nil
	for b.Loop() {
		site.Server.ServeHTTP(recorder, request)
	}
}

func TestHealthChecksMayUseHEAD(t *testing.T) {
	t.Parallel()
	checker := &webtest.Client{Site: webtest.New(t)}
	checker.Do(http.MethodHead, "/healthz", "").Want(200)
	checker.Do(http.MethodHead, "/readyz", "").Want(200)
	checker.Site.Server.Drain()
	checker.Do(http.MethodHead, "/readyz", "").Want(503)
}
