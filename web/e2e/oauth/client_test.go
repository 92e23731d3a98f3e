// Package oauth_test tests OAuth for MCP clients, through a running server.
package oauth_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"golang.org/x/oauth2"

	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const booksFile = `
app: books
name: Books
tables:
  notes: {columns: {text: text, pin: text}}
  loans: {columns: {text: text}}
roles:
  keeper: {grants: ["notes:*"]}
  clerk: {grants: [notes:list, notes:create, loans:list, agents:keeper], redact: {notes: [pin]}}
agents:
  keeper: {roles: [keeper]}
  boss: {roles: [keeper], auto_approve: true}
members:
  ada@example.com: {roles: [clerk]}
`

// client is a registered program, with the browser of the member who uses it.
type client struct {
	*webtest.Site
	ada                    *webtest.Browser
	id, redirect, verifier string
}

func open(t *testing.T, configure ...func(*core.Config)) *client {
	t.Parallel()
	callback := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(callback.Close)
	c := &client{Site: webtest.New(t, configure...), redirect: callback.URL + "/back", verifier: oauth2.GenerateVerifier()}
	c.Member("books", "ada@example.com")
	c.Apply(booksFile)
	c.ada = c.SignIn("ada@example.com")
	c.id = c.register(`{"client_name":"<b>Notes</b>","redirect_uris":["` + c.redirect + `"]}`).Want(201).Text("client_id")
	return c
}

func (c *client) register(metadata string) *webtest.Response {
	return (&webtest.Client{Site: c.Site}).Do(http.MethodPost, "/oauth/register", metadata)
}

// with replaces parameters, and removes those that are given as empty.
func with(values url.Values, pairs ...string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return values
}

func (c *client) authorize(pairs ...string) string {
	return "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {c.id}, "redirect_uri": {c.redirect}, "state": {"a&b"}, "resource": {c.URL + "/books/mcp"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.verifier)}, "code_challenge_method": {"S256"},
	}, pairs...).Encode()
}

func (c *client) code() string {
	return c.ada.Get(c.authorize()).Want(200).Press("Allow").URL.Query().Get("code")
}

func (c *client) redeem(code string, pairs ...string) *webtest.Response {
	return c.Browser().Post("/oauth/token", with(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "client_id": {c.id}, "redirect_uri": {c.redirect}, "code_verifier": {c.verifier},
	}, pairs...)).Response
}

func (c *client) refresh(token string, pairs ...string) *webtest.Response {
	return c.Browser().Post("/oauth/token", with(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}, "client_id": {c.id}}, pairs...)).Response
}

func (c *client) connect() (access, refresh string) {
	tokens := c.redeem(c.code()).Want(200)
	return tokens.Text("access_token"), tokens.Text("refresh_token")
}

func (c *client) list(path, token string) *webtest.Response {
	return (&webtest.Client{Site: c.Site, Secret: token}).With("Content-Type", "application/json").With("Accept", "application/json, text/event-stream").
		Do(http.MethodPost, path, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
}
