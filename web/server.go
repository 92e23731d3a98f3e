// Package web is the HTTP server: one table of routes, each with the guard that admits to it, and one way to fail.
package web

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"remit/handlers/page"
	"remit/internal/node/core"
	"remit/internal/platform/fault"
	"remit/static"
)

// maxBody is the largest request, unless its route says otherwise.
const maxBody = 4 << 20

// readyWithin is how soon the database must answer for the node to count as ready.
const readyWithin = 2 * time.Second

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Server serves one node.
type Server struct {
	*core.Core
	echo            *echo.Echo
	pages           *page.Pages
	origins         *http.CrossOriginProtection
	proxies         proxies
	bodies          bodies
	draining        atomic.Bool
	warnedOfForward atomic.Bool
}

// New returns the server of a node.
func New(ctx context.Context, node *core.Core) (*Server, error) {
	key, err := node.Auth.CookieKey(ctx)
	if err != nil {
		return nil, err
	}
	pages := page.New(page.Config{DB: node.DB, Log: node.Log, Notices: node.Notices, Browse: node.Browse, CookieKey: key, Secure: node.PublicURL.Scheme == "https"})
	s := &Server{Core: node, echo: echo.New(), bodies: newBodies(), pages: pages, origins: http.NewCrossOriginProtection(), proxies: node.TrustedProxies}
	if err := s.origins.AddTrustedOrigin(node.PublicURL.Scheme + "://" + node.PublicURL.Host); err != nil {
		return nil, err
	}
	s.echo.IPExtractor = s.proxies.clientAddress()
	recovery := middleware.RecoverConfig{DisableStackAll: true, DisableErrorHandler: true, LogErrorFunc: withStack}
	s.echo.Use(s.observe, middleware.RecoverWithConfig(recovery), s.headers())
	for _, route := range s.Routes() {
		s.echo.Add(route.Method, route.Path, s.guarded(route))
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.echo.ServeHTTP(w, r) }

// headers sets the headers that every answer has. All answers share the slices, so a handler may Set one but not edit it in place.
func (s *Server) headers() echo.MiddlewareFunc {
	common := http.Header{
		"Content-Security-Policy": {contentSecurityPolicy}, "X-Content-Type-Options": {"nosniff"},
		"Referrer-Policy": {"same-origin"}, "Cache-Control": {"no-store"},
	}
	if s.PublicURL.Scheme == "https" {
		common.Set("Strict-Transport-Security", "max-age=31536000")
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			maps.Copy(c.Response().Header(), common)
			return next(c)
		}
	}
}

func staticFile(c echo.Context) error {
	content, found := static.File(c.Param("file"))
	if !found {
		return echo.ErrNotFound
	}
	// Pages name each file with a version that changes when it does.
	c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeContent(c.Response(), c.Request(), c.Param("file"), time.Time{}, bytes.NewReader(content))
	return nil
}

func healthy(c echo.Context) error { return c.JSONBlob(http.StatusOK, []byte(`{"ok":true}`)) }

// Drain makes the server say that it is not ready, so that a load balancer turns to other nodes. It goes on serving.
func (s *Server) Drain() { s.draining.Store(true) }

func (s *Server) ready(c echo.Context) error {
	if s.draining.Load() {
		return fault.New(fault.Unavailable, "This node is stopping.")
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), readyWithin)
	defer cancel()
	if err := s.DB.Ready(ctx); err != nil {
		return err
	}
	return healthy(c)
}

func bearer(c echo.Context) string {
	scheme, secret, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}
