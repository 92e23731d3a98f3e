package web

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	ht "remit/handlers/handlertest"
	"remit/handlers/page"
	"remit/internal/node/core"
	"remit/internal/platform/fault"
)

// bare is a server with no services, for what is decided before any is asked.
func bare(log io.Writer, trusted ...string) *Server {
	config := core.Config{PublicURL: &url.URL{Scheme: "https", Host: "remit.test"}, Logger: slog.New(slog.NewTextHandler(log, nil))}
	s := &Server{Core: &core.Core{Config: config}, pages: page.New(page.Config{}), bodies: newBodies(), origins: http.NewCrossOriginProtection()}
	for _, network := range trusted {
		s.proxies = append(s.proxies, netip.MustParsePrefix(network))
	}
	return s
}

func TestEveryHandlerGetsEveryServiceThatItDeclares(t *testing.T) {
	s := bare(io.Discard)
	fill(reflect.ValueOf(s.Core).Elem())
	for _, handler := range []any{
		s.accountHandler(), s.autopilotHandler(), s.consentHandler(), s.dataHandler(), s.galleryHandler(), s.talkHandler(),
		s.agentapiHandler(), s.peopleapiHandler(), s.mcpHandler().Config,
		s.designHandler(), s.agentsHandler(), s.peopleHandler(), s.toolingHandler(), s.playbooksHandler(), s.settingsHandler(),
	} {
		for field, value := range reflect.ValueOf(handler).Fields() {
			if value.IsZero() {
				t.Errorf("%T gets no %s", handler, field.Name)
			}
		}
	}
}

// fill leaves no exported field of a struct zero.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	}
}

func TestWhatIsDecidedBeforeAHandlerRuns(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for name, test := range map[string]struct {
		route    Route
		header   http.Header
		size     int
		body     string
		streamed bool
		want     int
	}{
		"a route with no guard":      {want: 403},
		"an unknown guard":           {route: Route{Guard: "staff"}, want: 403},
		"an open route":              {route: Route{Guard: Anyone}, want: 200},
		"a page's own form":          {route: Route{Guard: Visitor}, header: http.Header{"Sec-Fetch-Site": {"same-origin"}}, want: 200},
		"another site's form":        {route: Route{Guard: Visitor}, header: http.Header{"Sec-Fetch-Site": {"cross-site"}}, want: 403},
		"a sibling site's form":      {route: Route{Guard: Admin}, header: http.Header{"Sec-Fetch-Site": {"same-site"}}, want: 403},
		"from an older browser":      {route: Route{Guard: Member}, header: http.Header{"Origin": {"https://other.test"}}, want: 403},
		"a form that is malformed":   {route: Route{Guard: Visitor}, header: http.Header{"Content-Type": {form}}, body: "a=%zz", want: 400},
		"a body at the limit":        {route: Route{Guard: Anyone}, size: maxBody, want: 200},
		"a body past it":             {route: Route{Guard: Anyone}, size: maxBody + 1, want: 413},
		"of no declared length":      {route: Route{Guard: Anyone}, size: maxBody + 1, streamed: true, want: 413},
		"a small one of none":        {route: Route{Guard: Anyone}, size: 10, streamed: true, want: 200},
		"past a route's lower limit": {route: Route{Guard: Anyone, MaxBody: 10}, size: 11, streamed: true, want: 413},
		"within a higher limit":      {route: Route{Guard: Anyone, MaxBody: 2 * maxBody}, size: maxBody + 1, want: 200},
	} {
		t.Run(name, func(t *testing.T) {
			s, body := bare(io.Discard), test.body+strings.Repeat("x", test.size)
			request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
			if test.header != nil {
				request.Header = test.header
			}
			if test.streamed {
				request.ContentLength = -1
			}
			ran, status := false, 200
			test.route.Handle = func(c echo.Context) error {
				read, err := io.ReadAll(c.Request().Body)
				ran = string(read) == body
				return err
			}
			if err := s.guarded(test.route)(ht.Context(request)); err != nil {
				_, status = explain(err)
			}
			ht.Same(t, status, test.want)
			ht.Same(t, ran, test.want == 200)
			if !s.bodies.strangers.TryAcquire(2 * maxBody) {
				t.Error("the body's room was not given back")
			}
		})
	}
}

func TestExplain(t *testing.T) {
	for _, test := range []struct {
		err     error
		status  int
		message string
	}{
		{echo.ErrNotFound, 404, "There is nothing at this address."},
		{echo.ErrMethodNotAllowed, 405, "This address does not take that method."},
		{fmt.Errorf("read: %w", &http.MaxBytesError{Limit: 4 << 20}), 413, "The request passes the limit of 4 MiB."},
		{&http.MaxBytesError{Limit: 32 << 10}, 413, "The request passes the limit of 32 KiB."},
		{fmt.Errorf("private: %w", fault.New(fault.Stale, "It has changed.")), 409, "It has changed."},
	} {
		if shown, status := explain(test.err); status != test.status || shown.Message != test.message {
			t.Errorf("%v is %d %q", test.err, status, shown.Message)
		}
	}
}

func TestTheFormOfARefusalGoesByItsRoute(t *testing.T) {
	const realm, json, html = `Bearer realm="remit"`, "application/json", "text/html"
	badKey := fault.New(fault.Unauthorized, "No.")
	for name, test := range map[string]struct {
		guard                          Guard
		accept                         string
		err                            error
		contentType, challenge, within string
	}{
		"a browser on an API's route": {Token, html, badKey, json, realm, `"code":"unauthorized"`},
		"an MCP client": {
			AgentOrConnection, "", badKey, json,
			realm + `, resource_metadata="https://remit.test/.well-known/oauth-protected-resource/books/mcp?tools=compact"`, "No.",
		},
		"a refusal of a good key": {AgentOrConnection, "", fault.New(fault.Forbidden, "No."), json, "", "No."},
		"a program on a page":     {Visitor, json, fault.New(fault.NotFound, "No <b>."), html, "", "No &lt;b&gt;."},
		"a browser on no route":   {"", html + ",*/*", echo.ErrNotFound, html, "", "Not found"},
		"a program on no route":   {"", "*/*", echo.ErrNotFound, json, "", `"code":"not_found"`},
	} {
		t.Run(name, func(t *testing.T) {
			c := ht.Get("/books/mcp?tools=compact&other=1")
			c.Request().Header.Set("Accept", test.accept)
			c.Set(routeKey, &matched{guard: test.guard})
			page.Download(c, "rows.csv")
			bare(io.Discard).fail(c, test.err)

			answer := ht.Answer(c)
			contentType, _, _ := strings.Cut(answer.Header().Get("Content-Type"), ";")
			ht.Same(t, contentType, test.contentType)
			ht.Same(t, answer.Header().Get("WWW-Authenticate"), test.challenge)
			ht.Same(t, answer.Header().Get("Content-Disposition"), "")
			if !strings.Contains(answer.Body.String(), test.within) {
				t.Errorf("%s lacks %s", answer.Body, test.within)
			}
		})
	}
}

func TestAnInternalErrorIsLoggedAndNotShown(t *testing.T) {
	for _, guard := range []Guard{Agent, Visitor} {
		var log bytes.Buffer
		c := ht.Get("/")
		c.Set(routeKey, &matched{guard: guard})
		ht.Same(t, bare(&log).fail(c, errors.New("private detail")), fault.Internal)
		ht.Same(t, ht.Answer(c).Code, 500)
		ht.Same(t, strings.Contains(ht.Answer(c).Body.String(), "private"), false)
		ht.Same(t, strings.Contains(log.String(), "private detail"), true)
	}
}

func TestAnAnswerThatHasBegunGetsNoRefusal(t *testing.T) {
	c := ht.Get("/")
	ht.Same(t, c.String(http.StatusOK, "a,b\n"), nil)
	bare(io.Discard).fail(c, fault.New(fault.Unavailable, "Gone."))
	ht.Same(t, ht.Answer(c).Body.String(), "a,b\n")
}

func TestTheWayToSignIn(t *testing.T) {
	for _, test := range []struct{ method, address, htmx, location, refresh string }{
		{"GET", "/", "", "/login", ""},
		{"GET", "/autopilot?app=a&agent=b", "", "/login?next=%2Fautopilot%3Fapp%3Da%26agent%3Db", ""},
		{"POST", "/autopilot/bulk", "", "/login", ""}, // a form's address has no page to return to
		{"GET", "/autopilot/count", "true", "", "true"},
	} {
		c := ht.Context(httptest.NewRequest(test.method, test.address, nil))
		c.Request().Header.Set("HX-Request", test.htmx)
		bare(io.Discard).fail(c, errSignIn)
		header := ht.Answer(c).Header()
		ht.Same(t, []string{header.Get("Location"), header.Get("HX-Refresh")}, []string{test.location, test.refresh})
	}
}

func TestBearer(t *testing.T) {
	for header, want := range map[string]string{"Bearer key": "key", "bearer  key ": "key", "Basic key": "", "key": "", "Bearer": "", "Bearerkey": ""} {
		c := ht.Get("/")
		c.Request().Header.Set("Authorization", header)
		ht.Same(t, bearer(c), want)
	}
}

func TestOnlyAnHTTPSSiteInsistsOnHTTPS(t *testing.T) {
	for scheme, want := range map[string]bool{"https": true, "http": false} {
		s, c := bare(io.Discard), ht.Get("/")
		s.PublicURL.Scheme = scheme
		ht.Same(t, s.headers()(healthy)(c), nil)
		ht.Same(t, ht.Answer(c).Header().Get("Strict-Transport-Security") != "", want)
		ht.Same(t, ht.Answer(c).Header().Get("Cache-Control"), "no-store")
	}
}

func TestTheLogOfARequestHasNoSecretOfItsAddress(t *testing.T) {
	var log bytes.Buffer
	c := ht.Get("/invite/secret?code=secret")
	c.Set(routeKey, &matched{name: "GET /invite/:link"})
	bare(&log).logRequest(t.Context(), c, http.StatusNotFound, fault.NotFound, 0)
	if line := log.String(); !strings.Contains(line, "/invite/:link") || strings.Contains(line, "secret") {
		t.Error(line)
	}
}
