package toolservers_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// marked starts every secret that a hosted server gives out.
const marked = "MARKER"

type object = map[string]any

// hosted is a tool server and its authority, at two addresses on loopback, as strict as MCP's authorization asks.
// A refresh token that is used twice ends the sign-in.
type hosted struct {
	tools, authority *httptest.Server

	mu sync.Mutex
	// resource and metadata are the documents that the two serve.
	resource, metadata object
	// clients have each client's secret and redirect, by its id.
	clients         map[string][2]string
	codes           map[string]url.Values
	access, refresh string
	lifetime        int
	// unwell has the token endpoint answer 503, and closed has the tool server refuse every token.
	unwell, closed             bool
	requests, refreshes, calls int
	// public has it list its tools to anyone, and lacking is a scope for which it refuses every call.
	public  bool
	lacking string
}

func newHosted(t *testing.T) *hosted {
	h := &hosted{clients: map[string][2]string{}, codes: map[string]url.Values{}, lifetime: 3600}
	server := sdk.NewServer(&sdk.Implementation{Name: "hosted"}, nil)
	server.AddTool(&sdk.Tool{Name: "get_me", InputSchema: json.RawMessage(anyObject)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		h.with(func() { h.calls++ })
		return says("You are " + r.Extra.Header.Get("Authorization")), nil
	})
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	h.tools = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var admitted bool
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		calling := bytes.Contains(body, []byte(`"tools/call"`))
		h.with(func() {
			admitted = !h.closed && h.access != "" && r.Header.Get("Authorization") == "Bearer "+h.access
			switch {
			case r.URL.Path == "/about":
				answer(w, http.StatusOK, h.resource)
			case h.public && !calling:
				admitted = true
			case h.lacking != "" && calling:
				admitted = false
				w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+h.lacking+`"`)
				w.WriteHeader(http.StatusForbidden)
			case !admitted:
				w.Header().Set("WWW-Authenticate", `Bearer scope="read", resource_metadata="`+h.tools.URL+`/about"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		if admitted {
			tools.ServeHTTP(w, r)
		}
	}))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, h.metadata) })
	mux.HandleFunc("POST /register", h.register)
	mux.HandleFunc("GET /authorize", h.authorize)
	mux.HandleFunc("POST /token", h.token)
	h.authority = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.with(func() { h.requests++; mux.ServeHTTP(w, r) })
	}))
	t.Cleanup(h.tools.Close)
	t.Cleanup(h.authority.Close)
	h.describe()
	return h
}

func (h *hosted) describe() {
	at := h.authority.URL
	h.resource = object{"resource": h.tools.URL + "/mcp", "authorization_servers": []string{at}}
	h.metadata = object{
		"issuer": at, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token", "registration_endpoint": at + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true, "scopes_supported": []string{"offline_access"},
	}
}

func (h *hosted) with(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// counts are those of refreshes and of calls.
func (h *hosted) counts() (text string) {
	h.with(func() { text = fmt.Sprint(h.refreshes, h.calls) })
	return text
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the test sees what arrives
}

func (h *hosted) register(w http.ResponseWriter, r *http.Request) {
	var client struct {
		Redirects []string `json:"redirect_uris"`
	}
	if json.NewDecoder(r.Body).Decode(&client) != nil || len(client.Redirects) != 1 {
		answer(w, http.StatusBadRequest, object{"error": "invalid_client_metadata"})
		return
	}
	id := rand.Text()
	h.clients[id] = [2]string{marked + rand.Text(), client.Redirects[0]}
	answer(w, http.StatusCreated, object{"client_id": id, "client_secret": h.clients[id][0], "redirect_uris": client.Redirects})
}

// authorize shows a page with the scopes, and the links Allow and Deny.
func (h *hosted) authorize(w http.ResponseWriter, r *http.Request) {
	asked, code := r.URL.Query(), marked+rand.Text()
	if asked.Get("redirect_uri") != h.clients[asked.Get("client_id")][1] || asked.Get("code_challenge_method") != "S256" || asked.Get("resource") != h.resource["resource"] {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	h.codes[code] = asked
	back := func(name, value string) string {
		return html.EscapeString(asked.Get("redirect_uri") + "?" + url.Values{"state": {asked.Get("state")}, "iss": {h.authority.URL}, name: {value}}.Encode())
	}
	fmt.Fprintf(w, `<!DOCTYPE html><main>[%s] <a href="%s">Allow</a> <a href="%s">Deny</a></main>`, html.EscapeString(asked.Get("scope")), back("code", code), back("error", "access_denied"))
}

func (h *hosted) token(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	asked := h.codes[r.FormValue("code")]
	delete(h.codes, r.FormValue("code"))
	refreshing := r.FormValue("grant_type") == "refresh_token"
	switch {
	case h.unwell:
		w.WriteHeader(http.StatusServiceUnavailable)
	case secret == "" || secret != h.clients[id][0]:
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "not " + secret})
	case r.FormValue("resource") != h.resource["resource"]:
		answer(w, http.StatusBadRequest, object{"error": "invalid_target"})
	case refreshing && r.FormValue("refresh_token") != h.refresh,
		!refreshing && (r.FormValue("redirect_uri") != asked.Get("redirect_uri") || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge")):
		h.access, h.refresh = "", ""
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": strings.TrimSpace("revoked " + r.FormValue("refresh_token"))})
	default:
		if h.access, h.refresh = marked+rand.Text(), marked+rand.Text(); refreshing {
			h.refreshes++
		}
		answer(w, http.StatusOK, object{"access_token": h.access, "refresh_token": h.refresh, "token_type": "bearer", "expires_in": h.lifetime})
	}
}
