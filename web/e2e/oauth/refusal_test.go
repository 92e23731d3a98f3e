package oauth_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/web/webtest"
)

func TestAFaultyRequestIsNotRedirected(t *testing.T) {
	c := open(t)
	for _, change := range [][]string{
		{"redirect_uri", c.redirect + "/"}, {"redirect_uri", c.redirect + "?x"}, {"redirect_uri", ""},
		{"code_challenge_method", "plain"}, {"code_challenge", ""}, {"response_type", "token"}, {"client_id", "unknown\x00"},
		{"resource", c.URL + "/books/agent/tools"}, {"resource", c.redirect + "/mcp"},
	} {
		address := c.authorize(change...)
		c.ada.Get(address).Want(400, "is refused")
		c.ada.Post(address, url.Values{"allow": {"true"}, "agent": {c.App("books").Agent("keeper").UID.String()}}).Want(400)
	}
	c.ada.Post(c.authorize(), url.Values{"allow": {"true"}, "agent": {c.App("books").Agent("boss").UID.String()}}).Want(422, "one that you may use")
	c.ada.Get(c.authorize("resource", c.URL+"/other/mcp")).Want(200, "You may use no agent")

	denied := c.ada.Get(c.authorize()).Want(200, "<b>Notes</b>").Press("Deny").URL.Query()
	webtest.Same(t, denied.Encode(), url.Values{"error": {"access_denied"}, "state": {"a&b"}, "iss": {c.URL}}.Encode())
	webtest.Same(t, c.Value("SELECT count(*) FROM remit.connections"), "0")

	for _, redirect := range []string{"http://client.example/back", "javascript:alert(1)", "https://a@client.example/", "https://client.example/#x", "https://bücher.example/", "/back"} {
		c.register(`{"redirect_uris":["`+redirect+`"]}`).Want(400, "invalid_redirect_uri")
	}
	c.register(`[]`).Want(400, "invalid_client_metadata")
}

func TestACodeWorksOnceAndOnlyForWhoAskedForIt(t *testing.T) {
	c := open(t)
	code := c.code()
	for _, change := range [][]string{
		{"code_verifier", oauth2.GenerateVerifier()}, {"code_verifier", ""}, {"redirect_uri", c.redirect + "2"}, {"client_id", "another"}, {"client_id", ""},
	} {
		c.redeem(code, change...).Want(400, "invalid_grant")
	}
	c.redeem(code, "resource", c.URL+"/other/mcp").Want(400, "invalid_target")
	c.redeem(code, "grant_type", "client_credentials").Want(400, "unsupported_grant_type")
	c.refresh(code).Want(400, "invalid_grant")

	access := c.redeem(code).Want(200).Text("access_token")
	c.list("/books/mcp", access).Want(200, "notes_list")
	c.redeem(code).Want(400, "invalid_grant")
	c.list("/books/mcp", access).Want(401)

	late := c.code()
	c.Exec("UPDATE remit.connection_secrets SET expires_at = now()")
	c.redeem(late).Want(400, "invalid_grant")
}

func TestARefreshTokenRotatesAndASecondUseEndsTheConnection(t *testing.T) {
	c := open(t)
	access, first := c.connect()
	c.refresh(access).Want(400)
	c.list("/books/mcp", first).Want(401)
	c.refresh(first, "client_id", "another").Want(400, "invalid_grant")
	renewed := c.refresh(first).Want(200).Lacks(first)
	c.list("/books/mcp", renewed.Text("access_token")).Want(200)

	c.Exec("UPDATE remit.connection_secrets SET grace_until = grace_until - interval '1 minute'")
	c.refresh(first).Want(400, "invalid_grant")
	c.refresh(renewed.Text("refresh_token")).Want(400, "invalid_grant")
	c.list("/books/mcp", renewed.Text("access_token")).Want(401)
	webtest.Same(t, c.Value("SELECT count(*) FROM remit.actions WHERE summary LIKE '%used twice'"), "1")
}

func TestATokenWorksOnlyOnItsOwnRouteAndInItsTime(t *testing.T) {
	c := open(t)
	c.Apply(strings.Replace(booksFile, "app: books", "app: other", 1))
	access, refresh := c.connect()
	challenge := c.list("/other/mcp", access).Want(401).Header.Get("WWW-Authenticate")
	webtest.Same(t, challenge, `Bearer realm="remit", resource_metadata="`+c.URL+`/.well-known/oauth-protected-resource/other/mcp"`)
	for _, path := range []string{"/mcp", "/books/agent/tools/notes_list", "/books/endpoints/x", "/api/apps/books/actions/x/approve"} {
		c.list(path, access).Want(401)
	}
	c.list("/books/mcp", access).Want(200)

	c.Exec("UPDATE remit.connection_secrets SET expires_at = expires_at - interval '61 minutes'")
	c.Must(c.OAuth.Sweep(t.Context()))
	c.list("/books/mcp", access).Want(401)
	c.list("/books/mcp", c.refresh(refresh).Want(200).Text("access_token")).Want(200)
}

func TestConnectionsAreListedAndEnd(t *testing.T) {
	const page = "/settings/account/connections"
	c := open(t)
	c.Member("books", "bob@example.com")
	c.Admin("books")
	access, refresh := c.connect()
	revoke := page + "/" + c.Value("SELECT uid FROM remit.connections") + "/revoke"
	bob := c.SignIn("bob@example.com")
	bob.Get(page).Want(200, "No connections")
	bob.Post(revoke, nil).Want(404)
	c.SignIn("admin@example.com").Get(page).Want(200, "ada@example.com", "keeper in Books")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.URL+"/books/mcp", nil)
	c.Must(err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + access}}
	stream, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	c.Must(err)
	defer stream.Body.Close()
	webtest.Same(t, stream.StatusCode, http.StatusOK)
	c.ada.Get(page).Want(200, "<b>Notes</b>").Press("Revoke").Want(200, "No connections")
	(&client{Site: c.Node()}).list("/books/mcp", access).Want(401)
	c.refresh(refresh).Want(400)
	_, err = io.ReadAll(stream.Body)
	c.Must(err)

	access, _ = c.connect()
	c.Change("books", func(app *catalog.App) { app.Role("clerk").Grants = []string{"notes:list"} })
	c.list("/books/mcp", access).Want(401, "may no longer use")
	c.Apply(booksFile)
	c.list("/books/mcp", access).Want(200)
	c.Must(c.Auth.Disable(t.Context(), audit.Actor{}, "ada@example.com"))
	c.Must(c.Auth.Enable(t.Context(), audit.Actor{}, "ada@example.com"))
	c.list("/books/mcp", access).Want(401)
}
