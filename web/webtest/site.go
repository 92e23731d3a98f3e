// Package webtest runs Remit for a test: a database of its own, and nodes that serve it on loopback.
package webtest

import (
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/postgres/pgtest"
	"remit/web"
)

// Password is that of every person that a site makes.
const Password = "correct horse battery"

// Main is the body of a TestMain.
func Main(m *testing.M) { nodetest.Main(m) }

// Site is one node, serving until the test ends or Stop is called.
type Site struct {
	*nodetest.Fixture
	Server *web.Server
	URL    string
	// Stop ends the node and its server. Its database stays.
	Stop func()
}

// New starts a node on an empty database. configure may change its configuration.
func New(t testing.TB, configure ...func(*core.Config)) *Site {
	t.Helper()
	return On(t, pgtest.URL(t), configure...)
}

// On is New for a database that the test has prepared.
func On(t testing.TB, databaseURL string, configure ...func(*core.Config)) *Site {
	t.Helper()
	return start(t, databaseURL, nodetest.Config(t, configure...))
}

// Node starts another node on the same database.
func (s *Site) Node() *Site {
	s.T.Helper()
	return start(s.T, s.DatabaseURL, s.Config)
}

func start(t testing.TB, databaseURL string, config core.Config) *Site {
	t.Helper()
	listening := httptest.NewUnstartedServer(nil)
	config.PublicURL = &url.URL{Scheme: "http", Host: listening.Listener.Addr().String()}
	s := &Site{Fixture: nodetest.Open(t, databaseURL, config), URL: config.PublicURL.String()}
	var err error
	s.Server, err = web.New(s.Context, s.Core)
	s.Must(err)
	listening.Config.Handler = s.Server
	listening.Start()
	s.Work()
	s.Stop = sync.OnceFunc(func() {
		s.Cancel()
		listening.Close()
		s.Fixture.Stop()
	})
	t.Cleanup(s.Stop)
	return s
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
