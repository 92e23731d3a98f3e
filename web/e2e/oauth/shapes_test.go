package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"remit/web/webtest"
)

// Cursor's registration is that of erp-mafia/accounted#2225.
func TestCursorConnectsByItsOwnScheme(t *testing.T) {
	c := open(t)
	c.redirect = "cursor://anysphere.cursor-mcp/oauth/callback"
	c.id = c.register(`{"client_name":"Cursor","redirect_uris":["` + c.redirect + `","https://www.cursor.com/agents/mcp/oauth/callback","http://localhost:8787/callback"]}`).
		Want(201).Text("client_id")
	c.ada.Get(c.authorize("redirect_uri", "cursor://anysphere.cursor-mcp:1/oauth/callback")).Want(400, "redirect_uri")
	consent := c.ada.Get(c.authorize()).Want(200, "cursor://anysphere.cursor-mcp", "whichever program opens cursor links")
	back, err := url.Parse(consent.Press("Allow").Want(303).Header.Get("Location"))
	c.Must(err)
	webtest.Same(t, back.Scheme+"://"+back.Host+back.Path, c.redirect)
	c.list("/books/mcp", c.redeem(back.Query().Get("code")).Want(200).Text("access_token")).Want(200, "notes_list")
	c.ada.Get("/settings/account/connections").Want(200, "cursor://anysphere.cursor-mcp")
}

// Codex and parallel windows of Claude Code do so: openai/codex#46028.
func TestRefreshesWithOneTokenAtOnceAllWork(t *testing.T) {
	c := open(t)
	_, shared := c.connect()
	nodes := []*client{c, {Site: c.Node(), id: c.id}}
	for _, answer := range webtest.AtOnce(4, func(i int) *webtest.Response { return nodes[i%2].refresh(shared) }) {
		c.list("/books/mcp", answer.Want(200).Text("access_token")).Want(200)
		c.refresh(answer.Text("refresh_token")).Want(200)
	}
}

// RFC 8707 §2 makes the parameter optional, and MCP's revision 2025-03-26 does not have it.
func TestEachShapeOfResourceGivesATokenForOneApp(t *testing.T) {
	c := open(t)
	c.Apply(strings.Replace(strings.Split(booksFile, "members:")[0], "app: books", "app: other", 1))
	for resource, atRoot := range map[string]int{"": 200, c.URL: 200, c.URL + "/": 200, c.URL + "/books/mcp/": 401} {
		code := c.ada.Get(c.authorize("resource", resource)).Want(200).Press("Allow").URL.Query().Get("code")
		c.redeem(code, "resource", c.redirect).Want(400, "invalid_target")
		refresh := c.redeem(code, "resource", resource).Want(200).Text("refresh_token")
		access := c.refresh(refresh, "resource", c.URL+"/books/mcp").Want(200).Text("access_token")
		for path, status := range map[string]int{"/books/mcp": 200, "/books/mcp/": 200, "/mcp/": atRoot, "/other/mcp": 401, "/other/mcp/": 401, "/books/agent/tools/notes_list": 401} {
			c.list(path, access).Want(status)
		}
	}
	for _, path := range []string{"", "/mcp/", "/books/mcp/"} {
		webtest.Same(t, c.Browser().Get("/.well-known/oauth-protected-resource"+path).Response.Want(200).Text("resource"), c.URL+path)
	}
}

// RFC 9110 §12.5.1: a request is refused only if nothing that it accepts can be sent.
func TestAClientNeedAcceptOnlyJSON(t *testing.T) {
	c := open(t)
	keeper := c.Agent("books", "keeper").With("Content-Type", "application/json")
	for accept, status := range map[string]int{"application/json": 200, "": 200, "*/*": 200, "text/html": 400} {
		for _, method := range []string{"tools/list", "ping"} {
			keeper.With("Accept", accept).Do(http.MethodPost, "/books/mcp/", `{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`).Want(status)
		}
	}
}
