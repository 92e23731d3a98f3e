// Package nodetest runs a node for a test, with no HTTP: a database of its own, apps made from a file, and callers
// that go straight to the gate.
package nodetest

import (
	"context"
	"log/slog"
	"net/url"
	"sync"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/core"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/logs"
	"remit/internal/platform/postgres/pgtest"
)

// Main is the body of a TestMain.
func Main(m *testing.M) {
	core.ServeIfChild()
	pgtest.Main(m)
}

// Fixture is one node, which lasts until the test ends or Stop is called.
type Fixture struct {
	*core.Core
	T           testing.TB
	DatabaseURL string
	// Context ends with Cancel, which is the first step of Stop.
	Context context.Context
	Cancel  context.CancelFunc
	// Work starts the node's background work.
	Work func()
	// Stop ends the node. Its database stays.
	Stop func()
}

// Config is that of a test's node, as configure has changed it.
func Config(t testing.TB, configure ...func(*core.Config)) core.Config {
	config := core.Config{
		PublicURL: &url.URL{Scheme: "https", Host: "remit.example"},
		Keys:      secrets.KeySource{Dir: t.TempDir()},
		Logger:    logs.New(t.Output(), logs.Text, slog.LevelWarn),
	}
	for _, change := range configure {
		change(&config)
	}
	return config
}

// Idle returns a node on an empty database that does no background work, so nothing moves but by the test's own hand.
// Work outside the database answers running at once, and stays so.
func Idle(t testing.TB, configure ...func(*core.Config)) *Fixture {
	t.Helper()
	config := Config(t, configure...)
	config.Patience = time.Nanosecond
	return Open(t, pgtest.URL(t), config)
}

// Working returns a node on an empty database that does its background work.
func Working(t testing.TB, configure ...func(*core.Config)) *Fixture {
	t.Helper()
	f := Open(t, pgtest.URL(t), Config(t, configure...))
	f.Work()
	return f
}

// Open returns an idle node on a database.
func Open(t testing.TB, databaseURL string, config core.Config) *Fixture {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	f := &Fixture{T: t, DatabaseURL: databaseURL, Context: ctx, Cancel: cancel}
	db, err := database.Open(ctx, databaseURL)
	f.Must(err)
	f.Core, err = core.New(db, config)
	f.Must(err)
	var background sync.WaitGroup
	f.Work = func() { background.Go(func() { f.Run(ctx) }) }
	f.Stop = sync.OnceFunc(func() {
		cancel()
		background.Wait()
		f.Close()
		db.Close()
	})
	t.Cleanup(f.Stop)
	return f
}

// Must ends the test on an error.
func (f *Fixture) Must(err error) {
	f.T.Helper()
	expect.NoError(f.T, err)
}

// Apply applies an app file, even if that drops data.
func (f *Fixture) Apply(file string) *catalog.App {
	f.T.Helper()
	parsed, err := appfile.Parse([]byte(file))
	f.Must(err)
	plan, err := f.Apps.Apply(f.T.Context(), audit.Actor{}, parsed.App, apps.Options{AllowDataLoss: true})
	f.Must(err)
	return plan.After
}

// App returns an app as it stands.
func (f *Fixture) App(slug string) *catalog.App {
	f.T.Helper()
	app, err := f.Apps.Get(f.T.Context(), slug)
	f.Must(err)
	return app
}

// Change edits an app as an admin would.
func (f *Fixture) Change(slug string, edit func(*catalog.App)) {
	f.T.Helper()
	_, err := f.Apps.Change(f.T.Context(), audit.Actor{}, f.App(slug).UID, apps.Options{AllowDataLoss: true}, func(app *catalog.App) error {
		edit(app)
		return nil
	})
	f.Must(err)
}

// Exec runs SQL behind Remit's back. An app's tables are in the schema app_<slug>.
func (f *Fixture) Exec(sql string, args ...any) {
	f.T.Helper()
	_, err := f.DB.Pool.Exec(f.T.Context(), sql, args...)
	f.Must(err)
}

// Value returns the one value of a query as text, or "NULL".
func (f *Fixture) Value(sql string, args ...any) (text string) {
	f.T.Helper()
	f.Must(f.DB.Pool.QueryRow(f.T.Context(), "WITH q (v) AS ("+sql+") SELECT coalesce(v::text, 'NULL') FROM q", args...).Scan(&text))
	return text
}

// WantValue fails the test unless a query has a value.
func (f *Fixture) WantValue(want, sql string, args ...any) {
	f.T.Helper()
	if got := f.Value(sql, args...); got != want {
		f.T.Errorf("%s\n got %.3000s\nwant %.3000s", sql, got, want)
	}
}

// AwaitValue ends the test unless a query comes to have a value. It waits long enough for another node to take over
// the work of one that has stopped.
func (f *Fixture) AwaitValue(want, sql string, args ...any) {
	f.T.Helper()
	var got string
	arrived := expect.Poll(40*time.Second, func() bool {
		got = f.Value("SELECT ("+sql+")", args...)
		return got == want
	})
	if !arrived {
		runs := f.Value("SELECT string_agg(status || ' ' || message, '; ') FROM remit.runs")
		f.T.Fatalf("%s\n got %.3000s\nwant %.3000s\nruns: %.3000s", sql, got, want, runs)
	}
}
