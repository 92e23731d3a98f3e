package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/auth"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/internal/work/oauth"
	"remit/models"
)

// Guard says who may use a route. The zero value admits no one.
type Guard string

const (
	// Anyone is for a program that need not say who it is.
	Anyone Guard = "anyone"
	// Agent needs an agent's key, Token a person's token, and AgentOrToken either.
	Agent        Guard = "agent"
	Token        Guard = "token"
	AgentOrToken Guard = "agent or token"
	// AgentOrConnection needs an agent's key, or an OAuth access token that was issued for the route.
	AgentOrConnection Guard = "agent or connection"

	// The rest are for pages, which take no request that another site's page made.

	// Visitor needs no sign-in, and SignedIn any.
	Visitor  Guard = "visitor"
	SignedIn Guard = "signed in"
	// Member needs a member of the route's app, and Admin an admin.
	Member Guard = "member"
	Admin  Guard = "admin"
)

// ForPages reports whether the guard is one of a browser's.
func (g Guard) ForPages() bool { return g == Visitor || g == SignedIn || g == Member || g == Admin }

const routeKey = "route"

// matched is what is known of the route that a request took.
type matched struct {
	name  string
	guard Guard
}

// routeOf has no guard for a request that took no route.
func routeOf(c echo.Context) matched {
	if route, ok := c.Get(routeKey).(*matched); ok {
		return *route
	}
	return matched{name: "none"}
}

var errSignIn = errors.New("not signed in")

func (s *Server) guarded(route Route) echo.HandlerFunc {
	limit := cmp.Or(route.MaxBody, maxBody)
	taken := &matched{route.Method + " " + route.Path, route.Guard}
	return func(c echo.Context) error {
		c.Set(routeKey, taken)
		ctx, release := memory.Claim(c.Request().Context())
		defer release()
		request := c.Request().WithContext(ctx)
		c.SetRequest(request)
		c.Response().Writer = deadlineWriter{c.Response().Writer, request}
		identity, err := s.admit(c, route.Guard)
		if err != nil {
			return err
		}
		handlers.Identify(c, identity)
		if request.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		request.Body = http.MaxBytesReader(c.Response(), request.Body, limit)
		// A route that takes more than the usual limit streams it.
		if limit <= maxBody && (request.ContentLength < 0 || request.ContentLength > smallBody) {
			release, err := s.bodies.receive(c, route.Guard)
			defer release()
			if err != nil {
				return err
			}
		}
		if route.Guard.ForPages() {
			if err := readForm(request); err != nil {
				return err
			}
		}
		if route.Guard.ForPages() && route.Guard != Visitor {
			if err := s.pages.Restore(c); err != nil {
				return err
			}
		}
		return route.Handle(c)
	}
}

func (s *Server) admit(c echo.Context, guard Guard) (*handlers.Identity, error) {
	switch {
	case guard == Anyone:
		return &handlers.Identity{}, nil
	case guard.ForPages():
		return s.bySignIn(c, guard)
	case guard == Token, guard == AgentOrToken && auth.IsToken(bearer(c)):
		return s.byToken(c)
	case guard == AgentOrConnection && oauth.IsAccessToken(bearer(c)):
		return s.byConnection(c)
	case guard == Agent, guard == AgentOrToken, guard == AgentOrConnection:
		return s.byKey(c)
	}
	return nil, fault.New(fault.Forbidden, "This route admits no one.")
}

func (s *Server) byKey(c echo.Context) (*handlers.Identity, error) {
	caller, slug, err := s.Gate.Identify(c.Request().Context(), bearer(c))
	if err != nil {
		return nil, err
	}
	if named := c.Param("app"); named != "" && named != slug && named != caller.App.String() {
		return nil, apps.ErrNoApp
	}
	return &handlers.Identity{Caller: caller}, nil
}

func (s *Server) byConnection(c echo.Context) (*handlers.Identity, error) {
	token, path := bearer(c), c.Request().URL.Path
	check := func(ctx context.Context) (gate.Caller, error) { return s.OAuth.Caller(ctx, token, path) }
	caller, err := check(c.Request().Context())
	return &handlers.Identity{Caller: caller, Recheck: check}, err
}

func (s *Server) byToken(c echo.Context) (*handlers.Identity, error) {
	person, err := s.Auth.TokenPerson(c.Request().Context(), bearer(c))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(c.Path(), ":app") {
		return &handlers.Identity{Person: person}, nil
	}
	return s.inApp(c, person)
}

// inApp finds the person's access to the route's app. Someone who is no member is told that the app does not exist.
func (s *Server) inApp(c echo.Context, person *models.Person) (*handlers.Identity, error) {
	app, err := s.Apps.Get(c.Request().Context(), c.Param("app"))
	if fault.Is(err, fault.NotFound) || (err == nil && !s.Gate.Viewer(app, person).Member()) {
		return nil, apps.ErrNoApp
	} else if err != nil {
		return nil, err
	}
	return &handlers.Identity{Person: person, Viewer: s.Gate.Viewer(app, person), Caller: gate.Caller{App: app.UID, Person: person}}, nil
}

func (s *Server) bySignIn(c echo.Context, guard Guard) (*handlers.Identity, error) {
	ctx := c.Request().Context()
	if s.origins.Check(c.Request()) != nil {
		return nil, fault.New(fault.Forbidden, "This request came from another site's page, so it is refused.")
	}
	if guard == Visitor {
		return &handlers.Identity{}, nil
	}
	person, err := s.Auth.SignedIn(ctx, s.pages.SignInSecret(c))
	if fault.Is(err, fault.Unauthorized) {
		return nil, errSignIn
	} else if err != nil {
		return nil, err
	}
	viewers, err := s.Gate.Viewers(ctx, person)
	if err != nil {
		return nil, err
	}
	// Identified already, so that the page of a refusal below still has the person's sidebar.
	identity := &handlers.Identity{Person: person, Viewers: viewers}
	handlers.Identify(c, identity)
	if guard == Member || c.Param("app") != "" {
		if identity, err = s.inApp(c, person); err != nil {
			return nil, err
		}
		identity.Viewers = viewers
	}
	if guard == Admin && !person.Admin {
		return nil, fault.New(fault.Forbidden, "This page is for admins.")
	}
	return identity, nil
}

// readForm parses a page's query and form, but not an upload, which its handler streams.
func readForm(request *http.Request) error {
	err := request.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	} else if err != nil {
		return &fault.Error{Code: fault.Invalid, Malformed: true, Message: "The form cannot be read: " + err.Error() + "."}
	}
	var footprint int64
	for _, values := range request.PostForm {
		for _, value := range values {
			footprint += exactjson.Footprint([]byte(value))
		}
	}
	return memory.Take(request.Context(), footprint)
}
