package oauth_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/oauth"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const (
	// These two are the example of RFC 7636, appendix B.
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"

	callback = "https://client.example/back?keep=1"
	chatter  = `roles: {reader: {grants: [invoices:list, agents:careful]}}`
)

// code is OAuth's name for a refusal, or "ok".
func code(err error) string {
	if refusal, ok := errors.AsType[*oauth.Error](err); ok {
		return refusal.Code
	} else if err != nil {
		return err.Error()
	}
	return "ok"
}

// changed lays a query over some parameters. An empty value removes one.
func changed(t *testing.T, base url.Values, query string) url.Values {
	overlay, err := url.ParseQuery(query)
	expect.NoError(t, err)
	out := maps.Clone(base)
	maps.Copy(out, overlay)
	maps.DeleteFunc(out, func(_ string, values []string) bool { return values[0] == "" })
	return out
}

func authorization(client string) url.Values {
	return url.Values{
		"response_type": {"code"}, "client_id": {client}, "redirect_uri": {callback}, "state": {"a&b"},
		"code_challenge": {challenge}, "code_challenge_method": {"S256"}, "resource": {"https://remit.example/mcp"},
	}
}

func register(b *nodetest.Books) string {
	client, err := b.OAuth.Register(b.T.Context(), fmt.Appendf(nil, `{"redirect_uris": [%q, "http://127.0.0.1/any", "http://127.0.0.1:7000/fixed", "http://localhost:7000", "http://[::1]/"]}`, callback))
	b.Must(err)
	return client.ID
}

// consent has Bob connect a client as careful, and returns the form that exchanges the code.
func consent(b *nodetest.Books, client string) url.Values {
	request, err := b.OAuth.ReadRequest(b.T.Context(), authorization(client))
	b.Must(err)
	address, err := b.OAuth.Allow(b.T.Context(), request, b.Bob.Person, []*policy.Access{b.Bob.Access()}, b.Careful.Agent.String())
	b.Must(err)
	back, err := url.Parse(address)
	b.Must(err)
	answer := back.Query()
	expect.SameList(b.T, []string{answer.Get("keep"), answer.Get("state"), answer.Get("iss")}, "1", "a&b", "https://remit.example")
	return url.Values{"grant_type": {"authorization_code"}, "client_id": {client}, "code": answer["code"], "code_verifier": {verifier}}
}

// Registering stores an address, and sends nothing to it.
func TestWhichRedirectsAClientMayRegister(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for redirect, accepted := range map[string]bool{
		"https://client.example/back": true, "http://localhost:7000": true, "http://[::1]/back": true,
		"http://client.example/back": false, "http://localhost.client.example": false, "https:///back": false,
		"https://trusted.example@client.example": false, `https://client.example\.trusted.example`: false, "https://client.example/#part": false,
		"cursor://anysphere.cursor-mcp/oauth/callback": true, "com.example.app:/back": true, // RFC 8252 §7.1
		"javascript://a/%0Aalert(1)": false, "JavaScript:alert(1)": false, "data:text/html,a": false, "file:///back": false, "ftp://client.example/": false,
		"some-browser:https://client.example": false, "app:": false, "//client.example/back": false,
		"https://clíent.example": false, "https://cl%C3%ADent.example": false,
	} {
		client, err := node.OAuth.Register(t.Context(), fmt.Appendf(nil, `{"client_id": "chosen", "client_name": " A\u202e\n b", "redirect_uris": [%q]}`, redirect))
		if expect.Same(t, fmt.Sprint(redirect, err == nil), fmt.Sprint(redirect, accepted)); err == nil {
			expect.Same(t, client.Name, "A b")
			expect.Lacks(t, client.ID, "chosen")
		}
	}
}

func TestWhichRequestsReachTheConsentPage(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	sound := authorization(register(b))
	for change, want := range map[string]string{
		"state=":                      "ok",
		"state=a&state=b":             "invalid_request",
		"response_type=token":         "unsupported_response_type",
		"code_challenge_method=plain": "invalid_request",
		"code_challenge=short":        "invalid_request",
		"client_id=unregistered":      "invalid_client",

		"resource=https://REMIT.example/books/mcp": "ok",
		"resource=":                                  "ok",
		"resource=https://remit.example":             "ok",
		"resource=https://remit.example/books/mcp/":  "ok",
		"resource=https://other.example":             "invalid_target",
		"resource=app://remit.example/mcp":           "invalid_target",
		"resource=http://remit.example/mcp":          "invalid_target",
		"resource=https://other.example/mcp":         "invalid_target",
		"resource=https://remit.example/books/agent": "invalid_target",

		"redirect_uri=http://127.0.0.1:5555/any":                 "ok",
		"redirect_uri=http://127.0.0.1:5555/other":               "invalid_request",
		"redirect_uri=http://127.0.0.1:5555/fixed":               "ok", // RFC 8252 §7.3; github/copilot-cli#4793
		"redirect_uri=http://localhost:5555/":                    "ok",
		"redirect_uri=http://[::1]:5555":                         "ok",
		"redirect_uri=http://127.0.0.1:5555/":                    "invalid_request",
		"redirect_uri=http://localhost:7000/fixed":               "invalid_request",
		"redirect_uri=https://client.example/back":               "invalid_request",
		"redirect_uri=https://client.example:8443/back?keep%3D1": "invalid_request",
		"redirect_uri=": "invalid_request",
	} {
		_, err := b.OAuth.ReadRequest(t.Context(), changed(t, sound, change))
		expect.Same(t, change+" "+code(err), change+" "+want)
	}
}

// documents answers for every address with the same status and text, and dials nothing.
type documents struct {
	status int
	text   string
}

func (d documents) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: d.status, Header: http.Header{"Location": {"/moved"}}, Body: io.NopCloser(strings.NewReader(d.text)), Request: r}, nil
}

func TestAMetadataDocumentMustBeItsClientsOwn(t *testing.T) {
	t.Parallel()
	const id = "https://client.example/id.json"
	of := func(id string) string { return fmt.Sprintf(`{"client_id": %q, "redirect_uris": [%q]}`, id, callback) }
	for _, c := range []struct {
		id     string
		served documents
		want   string
	}{
		{id, documents{200, of(id)}, "ok"},
		{id, documents{200, of("https://other.example/id.json")}, "invalid_client"},
		{id, documents{302, of(id)}, "invalid_client"},
		{id, documents{200, of(id) + strings.Repeat(" ", 32<<10)}, "invalid_client"},
		{id, documents{200, "<html>"}, "invalid_client_metadata"},
		{"http://client.example/id.json", documents{200, of("http://client.example/id.json")}, "invalid_client"},
		{"https://client.example/a/../id", documents{200, of("https://client.example/a/../id")}, "invalid_client"},
	} {
		_, err := oauth.New(nil, nil, &url.URL{Scheme: "https", Host: "remit.example"}, c.served).ReadRequest(t.Context(), authorization(c.id))
		expect.Same(t, code(err), c.want)
	}
}

func TestAPersonConnectsOnlyAnAgentThatTheyMayUseOnThatRoute(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b, other := node.Books(t, chatter), node.Books(t, chatter)
	request, err := b.OAuth.ReadRequest(t.Context(), changed(t, authorization(register(b)), "resource=https://remit.example/"+b.Slug+"/mcp"))
	b.Must(err)
	for agent, want := range map[*nodetest.Caller]string{&b.Careful: "", &b.Trusted: "may use", &other.Careful: "may use"} {
		_, err := b.OAuth.Allow(t.Context(), request, b.Bob.Person, []*policy.Access{b.Bob.Access(), other.Bob.Access()}, agent.Agent.String())
		expect.Error(t, err, want)
	}
}

func TestAFaultyExchangeNeitherWorksNorSpendsTheCode(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, chatter)
	form := consent(b, register(b))
	for change, want := range map[string]string{
		"code_verifier=":                                             "invalid_grant",
		"code_verifier=" + challenge:                                 "invalid_grant",
		"client_id=" + register(b):                                   "invalid_grant",
		"redirect_uri=http://127.0.0.1/any":                          "invalid_grant",
		"resource=https://remit.example/books/mcp":                   "invalid_target",
		"grant_type=refresh_token&refresh_token=" + form.Get("code"): "invalid_grant",
		"grant_type=client_credentials":                              "unsupported_grant_type",
	} {
		_, err := b.OAuth.Exchange(t.Context(), changed(t, form, change))
		expect.Same(t, change+" "+code(err), change+" "+want)
	}

	var exchanged atomic.Int32
	var racing sync.WaitGroup
	for range 5 {
		racing.Go(func() {
			if _, err := b.OAuth.Exchange(t.Context(), form); err == nil {
				exchanged.Add(1)
			}
		})
	}
	racing.Wait()
	expect.Same(t, exchanged.Load(), 1)
	b.WantValue("0", "SELECT count(*) FROM remit.connections WHERE revoked_at IS NULL")
}

func TestWhatEndsAnAccessToken(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, chatter)
	client := register(b)
	refresh := func(tokens *oauth.Tokens) error {
		_, err := b.OAuth.Exchange(t.Context(), url.Values{"grant_type": {"refresh_token"}, "client_id": {client}, "refresh_token": {tokens.Refresh}})
		return err
	}
	revoke := func(by nodetest.Caller) error {
		connections, err := b.OAuth.Connections(t.Context(), b.Bob.Person)
		b.Must(err)
		return b.OAuth.Revoke(t.Context(), by.Person, connections[0].UID.String())
	}
	for _, c := range []struct {
		name string
		do   func(*oauth.Tokens)
		ends bool
	}{
		{"a refresh", func(tokens *oauth.Tokens) { b.Must(refresh(tokens)) }, false},
		{"a sweep", func(*oauth.Tokens) { b.Must(b.OAuth.Sweep(t.Context())) }, false},
		{"two refreshes at once", func(tokens *oauth.Tokens) { b.Must(refresh(tokens)); b.Must(refresh(tokens)) }, false},
		{"a second use of the refresh token, which does not lengthen its grace", func(tokens *oauth.Tokens) {
			for range 2 {
				b.Must(refresh(tokens))
				b.Exec("UPDATE remit.connection_secrets SET grace_until = grace_until - interval '31 seconds'")
			}
			expect.Error(t, refresh(tokens), "used")
		}, true},
		{"another member", func(*oauth.Tokens) { expect.Error(t, revoke(b.Ada), "no such") }, false},
		{"an admin", func(*oauth.Tokens) { b.Must(revoke(b.Admin)) }, true},
		{"an hour", func(tokens *oauth.Tokens) {
			b.Exec("UPDATE remit.connection_secrets SET expires_at = expires_at - interval '1 hour'")
			b.Must(refresh(tokens))
		}, true},
		{"the loss of the agent", func(*oauth.Tokens) { b.Amend(`roles: {reader: {grants: [invoices:list]}}`) }, true},
	} {
		tokens, err := b.OAuth.Exchange(t.Context(), consent(b, client))
		b.Must(err)
		for token, path := range map[string]string{tokens.Refresh: "/mcp", tokens.Access: "/" + b.Slug + "/mcp"} {
			_, err := b.OAuth.Caller(t.Context(), token, path)
			expect.Error(t, err, "not for this address")
		}
		c.do(tokens)
		caller, err := b.OAuth.Caller(t.Context(), tokens.Access, "/mcp")
		if expect.Same(t, fmt.Sprint(c.name, err != nil), fmt.Sprint(c.name, c.ends)); err == nil {
			expect.Same(t, caller.Agent.String()+caller.Person.Email, b.Careful.Agent.String()+"bob@example.com")
		}
	}
}
