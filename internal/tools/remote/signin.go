package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
)

const attemptLifetime = 15 * time.Minute

// SignInOptions are what an admin may type. Most servers need none of it.
type SignInOptions struct {
	// ClientID is that of a client which was made by hand. Without it, Remit registers itself.
	ClientID string `json:"client_id,omitempty"`
	// Scopes replace those that the server asks for.
	Scopes []string `json:"scopes,omitempty"`
	// PrivateHosts are the host:port pairs, besides the server's own, that the sign-in may reach though they are not public.
	PrivateHosts []string `json:"private_hosts,omitempty"`
}

// SignIn is what may be shown of Remit's sign-in to a server.
type SignIn struct {
	By string
	At time.Time
	// Lapsed says why it no longer works, if it does not.
	Lapsed  string
	Options SignInOptions
}

// attempt is a sign-in that an admin has begun. Its JSON is a stored format.
type attempt struct {
	Grant    *grant        `json:"grant"`
	Options  SignInOptions `json:"options"`
	Person   uuid.UUID     `json:"person"`
	State    string        `json:"state"`
	Verifier string        `json:"verifier"`
	Redirect string        `json:"redirect"`
	// NamesItself means that the authority has promised to name itself in its answer (RFC 9207).
	NamesItself bool      `json:"names_itself"`
	Until       time.Time `json:"until"`
}

// Departure is where an admin's browser goes to sign in.
type Departure struct {
	Address *url.URL
	Scopes  []string
}

// SignIns returns those that there are, by server.
func (s *Service) SignIns(ctx context.Context) (map[string]*SignIn, error) {
	all := map[string]*SignIn{}
	rows, _ := s.db.Pool.Query(ctx, "SELECT server, person, created_at, lapsed, options FROM remit.tool_server_sign_ins") // CollectRows reports the error
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (name string, err error) {
		var in SignIn
		err = row.Scan(&name, &in.By, &in.At, &in.Lapsed, &in.Options)
		all[name] = &in
		return name, err
	})
	return all, err
}

// WhyNoSignIn says why a connection cannot use one, or nothing if it can.
func WhyNoSignIn(c catalog.Connection) string {
	if c.Stdio() {
		return "A command has no sign-in."
	} else if len(secrets.Template(c.URL).Names()) > 0 {
		return "Its address holds a secret, which a sign-in would pass on."
	} else if address, ok := netguard.ParseURL(c.URL); !ok || !netguard.FitForSecrets(address) {
		return "A sign-in needs an https address."
	}
	for name := range c.Headers {
		if strings.EqualFold(name, "Authorization") {
			return "It is sent an Authorization header, so no sign-in is used."
		}
	}
	return ""
}

// BeginSignIn finds a server's authority and becomes its client. That is to send the browser back to redirect. Until
// then an earlier sign-in goes on working.
func (s *Service) BeginSignIn(ctx context.Context, actor audit.Actor, name, redirect string, options SignInOptions, clientSecret string) (*Departure, error) {
	server, err := s.apps.Server(ctx, name)
	if err != nil {
		return nil, err
	} else if why := WhyNoSignIn(server.Connection); why != "" {
		return nil, fault.New(fault.Conflict, "%s", why)
	} else if err := options.check(clientSecret); err != nil {
		return nil, err
	}
	address, _ := netguard.ParseURL(server.URL) // WhyNoSignIn has read it
	g := &grant{Address: server.URL, ClientID: options.ClientID, ClientSecret: clientSecret, Private: append([]string{netguard.HostPort(address)}, options.PrivateHosts...)}
	limited, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	a, err := findAuthority(limited, address, g.Private)
	if err == nil {
		err = s.becomeClient(limited, name, a, g, options.Scopes, redirect)
	}
	if err != nil {
		return nil, fault.New(fault.Upstream, "Remit cannot sign in to %s: %s.", name, g.explain(err))
	}
	begun := attempt{
		Grant: g, Options: options, Person: actor.Person.UID, State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Redirect: redirect,
		NamesItself: a.AuthorizationResponseIssParameterSupported, Until: time.Now().Add(attemptLifetime),
	}
	flow := begun.flow()
	flow.Endpoint.AuthURL = a.AuthorizationEndpoint
	departure := &Departure{Scopes: g.Scopes}
	asked := append(a.offline(), oauth2.S256ChallengeOption(begun.Verifier), oauth2.SetAuthURLParam("resource", g.Resource))
	if departure.Address, err = url.Parse(flow.AuthCodeURL(begun.State, asked...)); err != nil {
		return nil, err
	}
	return departure, s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := apps.HoldServerAt(ctx, tx, name, g.Address); err != nil {
			return err
		}
		return putJSON(ctx, s.secrets, tx, apps.AttemptSecret(name), begun)
	})
}

func (o SignInOptions) check(clientSecret string) error {
	var problems fault.Problems
	odd := func(text string) bool {
		return len(text) > 2000 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	}
	for field, text := range map[string]string{
		"client_id": o.ClientID, "client_secret": clientSecret, "scopes": strings.Join(o.Scopes, " "), "private_hosts": strings.Join(o.PrivateHosts, " "),
	} {
		if odd(text) {
			problems.Add(field, "must be up to 2,000 characters of ASCII")
		}
	}
	if clientSecret != "" && o.ClientID == "" {
		problems.Add("client_id", "is needed with a client secret")
	}
	for _, listed := range o.PrivateHosts {
		if host, port, err := net.SplitHostPort(listed); err != nil || host == "" || port == "" {
			problems.Add("private_hosts", "%s must be a host and a port, such as id.internal:443", fault.Quote(listed))
		}
	}
	return problems.Err()
}

// becomeClient fills a grant with all but its tokens.
func (s *Service) becomeClient(ctx context.Context, name string, a *authority, g *grant, scopes []string, redirect string) error {
	g.Issuer, g.TokenURL, g.Resource, g.Scopes = a.Issuer, a.TokenEndpoint, a.resource, scopes
	if len(scopes) == 0 {
		g.Scopes = a.scopes
		if slices.Contains(a.ScopesSupported, "offline_access") && !slices.Contains(g.Scopes, "offline_access") {
			g.Scopes = append(g.Scopes, "offline_access")
		}
	}
	if g.ClientID == "" {
		return a.register(ctx, g, redirect)
	}
	// A client's secret need not be typed again, but goes only where it went before.
	if old, err := getJSON[grant](ctx, s.secrets, s.db.Pool, apps.SignInSecret(name)); err == nil && old.ClientID == g.ClientID && old.TokenURL == g.TokenURL {
		g.ClientSecret = cmp.Or(g.ClientSecret, old.ClientSecret)
	}
	g.Basic = g.ClientSecret != "" && a.method("client_secret_post", "client_secret_basic") == "client_secret_basic"
	return nil
}

func (a *attempt) flow() *oauth2.Config {
	g := a.Grant
	return &oauth2.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, Scopes: g.Scopes, RedirectURL: a.Redirect,
		Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.style()},
	}
}

// FinishSignIn takes the query that the authority has sent an admin's browser back with.
func (s *Service) FinishSignIn(ctx context.Context, actor audit.Actor, name string, answer url.Values) error {
	begun, err := s.takeAttempt(ctx, actor, name, answer.Get("state"))
	if err != nil {
		return err
	}
	g := begun.Grant
	if (begun.NamesItself || answer.Has("iss")) && answer.Get("iss") != g.Issuer {
		return fault.New(fault.Upstream, "The answer is not from %s, where the sign-in began.", fault.Quote(g.Issuer))
	} else if code := answer.Get("error"); code != "" {
		return fault.New(fault.Upstream, "%s did not let Remit in. It answered %s.", name, fault.Quote(strings.TrimSpace(code+" "+answer.Get("error_description"))))
	}
	g.Token, err = begun.flow().Exchange(g.reaching(ctx), answer.Get("code"), oauth2.VerifierOption(begun.Verifier), oauth2.SetAuthURLParam("resource", g.Resource))
	if err != nil {
		return fault.New(fault.Upstream, "%s gave Remit no token: %s.", name, g.explain(err))
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := apps.HoldServerAt(ctx, tx, name, g.Address); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			INSERT INTO remit.tool_server_sign_ins (server, person, options) VALUES ($1, $2, $3)
			ON CONFLICT (server) DO UPDATE SET (person, options, created_at, revision, renewing_until, lapsed, told) = ($2, $3, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT)`,
			name, actor.Person.Email, begun.Options)
		if err != nil {
			return err
		} else if err := putJSON(ctx, s.secrets, tx, apps.SignInSecret(name), g); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "tool_server.sign_in", Summary: "sign in to the tool server " + name + " at " + fault.Shorten(g.Issuer, 200)})
	})
}

// takeAttempt returns an attempt once, and only to the admin who began it.
func (s *Service) takeAttempt(ctx context.Context, actor audit.Actor, name, state string) (begun *attempt, err error) {
	over := fault.New(fault.Stale, "This sign-in is over, took too long, or was begun by someone else. Start again.")
	server, err := s.apps.Server(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := apps.HoldServerAt(ctx, tx, name, server.URL); err != nil {
			return err
		}
		if begun, err = getJSON[attempt](ctx, s.secrets, tx, apps.AttemptSecret(name)); errors.Is(err, secrets.ErrNotSet) {
			return over
		} else if err != nil {
			return err
		} else if subtle.ConstantTimeCompare([]byte(state), []byte(begun.State)) != 1 || begun.Person != actor.Person.UID || time.Now().After(begun.Until) {
			return over
		}
		return secrets.Forget(ctx, tx, apps.AttemptSecret(name))
	})
	return begun, err
}

// SignOut forgets a server's tokens.
func (s *Service) SignOut(ctx context.Context, actor audit.Actor, name string) error {
	if _, err := s.apps.Server(ctx, name); err != nil {
		return err
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := apps.ForgetSignIn(ctx, tx, name); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "tool_server.sign_out", Summary: "sign out of the tool server " + name})
	})
}
