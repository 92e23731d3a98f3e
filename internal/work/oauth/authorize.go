package oauth

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

var (
	challengePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)
	routePattern     = regexp.MustCompile(`^(?:/([a-z0-9_-]{1,40}))?/mcp$`)
)

// Request is a client's sound request for a person's consent.
type Request struct {
	Client *models.Client
	// Redirect is where the person's browser takes the answer.
	Redirect *url.URL

	issuer, redirect, state, challenge string
	// resource is the path of the route, or empty if the client named none. app is the slug or uid in it, if any.
	resource, app string
}

// ReadRequest checks the parameters of an authorization request. Its errors are for the person: none is sent to a
// redirect, so that Remit cannot be made to lead anyone to a stranger's site unasked.
func (s *Service) ReadRequest(ctx context.Context, query url.Values) (*Request, error) {
	if err := once(query); err != nil {
		return nil, err
	}
	r := &Request{issuer: s.issuer.String(), redirect: query.Get("redirect_uri"), state: query.Get("state"), challenge: query.Get("code_challenge")}
	var ours bool
	switch r.resource, ours = s.route(query.Get("resource")); {
	case query.Get("response_type") != "code":
		return nil, refuse("unsupported_response_type", "The response_type must be code.")
	case query.Get("code_challenge_method") != "S256" || !challengePattern.MatchString(r.challenge):
		return nil, refuse("invalid_request", "The client must send a PKCE code_challenge, with the method S256.")
	case !ours:
		return nil, refuse("invalid_target", "The resource must be an MCP address of this server, such as %s/billing/mcp.", s.issuer)
	}
	r.app = appOf(r.resource)
	var err error
	if r.Client, err = s.client(ctx, query.Get("client_id")); err != nil {
		return nil, err
	}
	if !redirectsTo(r.Client, r.redirect) {
		return nil, refuse("invalid_request", "The redirect_uri is not one that the client has listed.")
	}
	r.Redirect, err = url.Parse(r.redirect)
	return r, err
}

// route returns the path of the MCP route that a resource names. It is empty for no resource, and for this server as a whole.
func (s *Service) route(resource string) (path string, ours bool) {
	address, ok := plainURL(resource)
	if !ok || address.Scheme != s.issuer.Scheme || !strings.EqualFold(address.Host, s.issuer.Host) {
		return "", resource == ""
	}
	path = strings.TrimSuffix(address.Path, "/")
	return path, path == "" || routePattern.MatchString(path)
}

// appOf returns the slug or uid in the path of a route, if it has one.
func appOf(path string) string { return strings.TrimPrefix(strings.TrimSuffix(path, "/mcp"), "/") }

func leadsTo(named string, app *catalog.App) bool {
	return named == "" || named == app.Slug || named == app.UID.String()
}

// within reports whether a route is the one that was consented to, as far as either was named.
func within(path, consented string) bool { return path == "" || consented == "" || path == consented }

// Local reports whether the answer goes to a program on the person's own computer.
func (r *Request) Local() bool { return loopback(r.Redirect) }

// Scheme is that of the links which a program has claimed, if the answer goes to it by one.
func (r *Request) Scheme() string {
	if ownScheme(r.Redirect) {
		return r.Redirect.Scheme
	}
	return ""
}

// Choice is an agent that a person may connect a client as.
type Choice struct {
	App   *catalog.App
	Agent *catalog.Agent
}

// Choices lists the agents that a person may use on the requested route. viewers are their access to each app.
func (r *Request) Choices(viewers []*policy.Access) (choices []Choice) {
	for _, viewer := range viewers {
		for _, agent := range viewer.App.Agents {
			if leadsTo(r.app, viewer.App) && mayUse(viewer, agent) {
				choices = append(choices, Choice{viewer.App, agent})
			}
		}
	}
	return choices
}

func mayUse(viewer *policy.Access, agent *catalog.Agent) bool {
	return agent != nil && viewer.Allows(policy.ChatWith(agent.Name))
}

// Allow records a person's consent to the agent with a uid, and returns the address that takes the code to the client.
func (s *Service) Allow(ctx context.Context, r *Request, person *models.Person, viewers []*policy.Access, agent string) (string, error) {
	for _, choice := range r.Choices(viewers) {
		if choice.Agent.UID.String() == agent {
			secret, err := s.connect(ctx, r, person, choice)
			return r.answer("code", secret), err
		}
	}
	return "", fault.Field("agent", "must be one that you may use")
}

// Denial is the address that tells the client that the person declined.
func (r *Request) Denial() string { return r.answer("error", "access_denied") }

func (r *Request) answer(name, value string) string {
	to := *r.Redirect
	query := to.Query()
	query.Set(name, value)
	query.Set("iss", r.issuer)
	if r.state != "" {
		query.Set("state", r.state)
	}
	to.RawQuery = query.Encode()
	return to.String()
}

func (s *Service) connect(ctx context.Context, r *Request, person *models.Person, choice Choice) (secret string, err error) {
	connection := &models.Connection{
		UID: models.NewUID(), AppUID: choice.App.UID, AgentUID: choice.Agent.UID, PersonUID: person.UID,
		ClientID: r.Client.ID, ClientName: r.Client.Name, RedirectURI: r.redirect, Challenge: r.challenge, Resource: r.resource,
		ExpiresAt: time.Now().Add(code().lifetime),
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Gorm(ctx).Create(connection).Error; err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE remit.clients SET used = true WHERE id = $1", r.Client.ID); err != nil {
			return err
		}
		if secret, err = code().issue(ctx, tx, connection.UID); err != nil {
			return err
		}
		summary := "connect " + fault.Quote(r.Client.Name) + " at " + Destination(r.redirect) + " as " + choice.Agent.Name
		return actionlog.Audit(ctx, tx, audit.Actor{Person: person}, audit.Entry{App: &choice.App.UID, Act: "connection.create", Summary: summary})
	})
	return secret, err
}
