// Package webtest runs Remit for a test: a database of its own, and nodes that serve it on loopback.
package webtest

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/lib/script"
	"remit/internal/node/core"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/logs"
	"remit/internal/platform/postgres/pgtest"
	"remit/web"
)

// Password is that of every person that a site makes.
const Password = "correct horse battery"

// Main is the body of a TestMain.
func Main(m *testing.M) {
	script.ServeIfChild()
	pgtest.Main(m)
}

// Site is one node, serving until the test ends or Stop is called.
type Site struct {
	*core.Core
	Server *web.Server
	T      testing.TB
	URL    string
	// Stop ends the node. Its database stays.
	Stop func()

	databaseURL string
}

// New starts a node on an empty database. configure may change its configuration.
func New(t testing.TB, configure ...func(*core.Config)) *Site {
	t.Helper()
	return On(t, pgtest.URL(t), configure...)
}

// On is New for a database that the test has prepared.
func On(t testing.TB, databaseURL string, configure ...func(*core.Config)) *Site {
	t.Helper()
	config := core.Config{Keys: secrets.KeySource{Dir: t.TempDir()}, Logger: logs.New(t.Output(), logs.Text, slog.LevelWarn)}
	for _, change := range configure {
		change(&config)
	}
	return start(t, databaseURL, config)
}

// Node starts another node on the same database.
func (s *Site) Node() *Site {
	s.T.Helper()
	return start(s.T, s.databaseURL, s.Config)
}

func start(t testing.TB, databaseURL string, config core.Config) *Site {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	listening := httptest.NewUnstartedServer(nil)
	config.PublicURL = &url.URL{Scheme: "http", Host: listening.Listener.Addr().String()}
	s := &Site{T: t, URL: config.PublicURL.String(), databaseURL: databaseURL}
	db, err := database.Open(ctx, databaseURL)
	s.Must(err)
	s.Core, err = core.New(db, config)
	s.Must(err)
	s.Server, err = web.New(ctx, s.Core)
	s.Must(err)
	listening.Config.Handler = s.Server
	listening.Start()
	var background sync.WaitGroup
	background.Go(func() { s.Run(ctx) })
	s.Stop = sync.OnceFunc(func() {
		cancel()
		listening.Close()
		background.Wait()
		s.Close()
		db.Close()
	})
	t.Cleanup(s.Stop)
	return s
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Apply applies an app file, even if that drops data.
func (s *Site) Apply(file string) *catalog.App {
	s.T.Helper()
	parsed, err := appfile.Parse([]byte(file))
	s.Must(err)
	plan, err := s.Apps.Apply(s.T.Context(), audit.Actor{}, parsed.App, apps.Options{AllowDataLoss: true})
	s.Must(err)
	return plan.After
}

// App returns an app as it stands.
func (s *Site) App(slug string) *catalog.App {
	s.T.Helper()
	app, err := s.Apps.Get(s.T.Context(), slug)
	s.Must(err)
	return app
}

// Change edits an app as an admin would.
func (s *Site) Change(slug string, edit func(*catalog.App)) {
	s.T.Helper()
	_, err := s.Apps.Change(s.T.Context(), audit.Actor{}, s.App(slug).UID, apps.Options{AllowDataLoss: true}, func(app *catalog.App) error {
		edit(app)
		return nil
	})
	s.Must(err)
}

// Exec runs SQL behind Remit's back. An app's tables are in the schema app_<slug>.
func (s *Site) Exec(sql string, args ...any) {
	s.T.Helper()
	_, err := s.DB.Pool.Exec(s.T.Context(), sql, args...)
	s.Must(err)
}

// Value returns the one value of a query as text, or "NULL".
func (s *Site) Value(sql string, args ...any) (text string) {
	s.T.Helper()
	s.Must(s.DB.Pool.QueryRow(s.T.Context(), "WITH q (v) AS ("+sql+") SELECT coalesce(v::text, 'NULL') FROM q", args...).Scan(&text))
	return text
}

// Agent returns a client with a new key of an agent.
func (s *Site) Agent(slug, name string) *Client {
	s.T.Helper()
	app := s.App(slug)
	key, err := s.Auth.CreateKey(s.T.Context(), audit.Actor{}, app, app.Agent(name), nil)
	s.Must(err)
	return &Client{Site: s, App: slug, Secret: key}
}

// Member gives a person an account, and returns a client with their token. Their roles are the app file's to give.
func (s *Site) Member(slug, email string) *Client { return s.person(slug, email, false) }

// Admin makes admin@example.com, and returns a client with their token.
func (s *Site) Admin(slug string) *Client { return s.person(slug, "admin@example.com", true) }

func (s *Site) person(slug, email string, admin bool) *Client {
	s.T.Helper()
	_, err := s.Auth.CreatePerson(s.T.Context(), audit.Actor{}, email, Password, admin)
	s.Must(err)
	token, err := s.Auth.CreateToken(s.T.Context(), audit.Actor{}, email, nil)
	s.Must(err)
	return &Client{Site: s, App: slug, Secret: token}
}
