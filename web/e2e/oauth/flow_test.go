package oauth_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"remit/internal/node/core"
	"remit/internal/platform/netguard"
	"remit/web/webtest"
)

// session connects the SDK's client, which knows only the address, with ada signing in and allowing it.
func (c *client) session(t *testing.T, path string, config auth.AuthorizationCodeHandlerConfig, shown string) *sdk.ClientSession {
	config.RedirectURL = c.redirect
	config.AuthorizationCodeFetcher = func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		consent := c.Browser().Get(args.URL).Press("Sign in", "email", "ada@example.com", "password", webtest.Password)
		answer := consent.Want(200, shown, "keeper in Books").Lacks("boss").Press("Allow").URL.Query()
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(&config)
	c.Must(err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: c.URL + path, OAuthHandler: handler}, nil)
	c.Must(err)
	t.Cleanup(func() { session.Close() })
	return session
}

func TestTheSDKsClientConnectsAndCanDoOnlyWhatBothMay(t *testing.T) {
	c := open(t)
	c.Exec("INSERT INTO app_books.notes (text, pin) VALUES ('hello', 'MARKER')")
	config := auth.AuthorizationCodeHandlerConfig{DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
		Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Desk", RedirectURIs: []string{c.redirect}},
	}}
	for _, path := range []string{"/books/mcp", "/mcp", "/books/mcp?tools=compact"} {
		session := c.session(t, path, config, "Connect Desk")
		call := func(tool, arguments string) string {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
			if err != nil {
				return err.Error()
			}
			return result.Content[0].(*sdk.TextContent).Text
		}
		rows := call("notes_list", `{}`)
		webtest.Same(t, strings.Contains(rows, "hello") && !strings.Contains(rows, "MARKER"), true)
		webtest.Same(t, strings.Contains(call("notes_create", `{"values":{"text":"new"}}`), `"pending"`), true)
		webtest.Same(t, strings.Contains(call("notes_delete", `{}`), "There is no tool"), true)
		webtest.Same(t, strings.Contains(call("loans_list", `{}`), "There is no tool"), true)
	}
	webtest.Same(t, c.Value("SELECT DISTINCT agent || ' ' || person FROM "+webtest.Entries+" WHERE tool = 'notes_list'"), "keeper ada@example.com")
}

// documents serves metadata documents over TLS on loopback, and counts its requests.
func documents(t *testing.T) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/client.json", http.StatusFound)
		case "/vast":
			fmt.Fprint(w, strings.Repeat(" ", 40<<10))
		default:
			fmt.Fprintf(w, `{"client_id":"https://%s/client.json","client_name":"Desk","redirect_uris":["http://127.0.0.1/back"]}`, r.Host)
		}
	}))
	t.Cleanup(server.Close)
	return server, &requests
}

func TestAClientMayBeKnownByItsMetadataDocument(t *testing.T) {
	server, _ := documents(t)
	host := server.Listener.Addr().String()
	transport := netguard.Transport(host)
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	c := open(t, func(config *core.Config) { config.ClientDocuments = transport })

	config := auth.AuthorizationCodeHandlerConfig{ClientIDMetadataDocumentConfig: &auth.ClientIDMetadataDocumentConfig{URL: server.URL + "/client.json"}}
	_, err := c.session(t, "/books/mcp", config, host).ListTools(t.Context(), nil)
	c.Must(err)
	for path, problem := range map[string]string{"/other.json": "another client_id", "/moved": "status 302", "/vast": "32 KiB", "/a/../client.json": "plain path", "": "plain path"} {
		c.ada.Get(c.authorize("client_id", server.URL+path)).Want(400, problem)
	}
	c.ada.Get(c.authorize("client_id", server.URL+"/client.json", "redirect_uri", c.redirect+"/else")).Want(400, "redirect_uri")
}

func TestADocumentAtAPrivateAddressIsNotFetched(t *testing.T) {
	c := open(t)
	server, requests := documents(t)
	c.ada.Get(c.authorize("client_id", server.URL+"/client.json")).Want(400, "not at a public address")
	webtest.Same(t, requests.Load(), 0)
}

func TestAConnectionKeepsItsMarksAcrossARefresh(t *testing.T) {
	c := open(t)
	c.Apply(strings.NewReplacer("notes: {columns", "notes: {untrusted: [text], columns", "loans: {columns", "loans: {confidential: [text], columns",
		`keeper: {grants: ["notes:*"]}`, `keeper: {grants: ["notes:*", loans:list]}`, "keeper: {roles: [keeper]}", "keeper: {roles: [keeper], auto_approve: true}").Replace(booksFile))
	call := func(token, tool, arguments string) *webtest.Response {
		return (&webtest.Client{Site: c.Site, Secret: token}).OverMCP().With("Mcp-Protocol-Version", "2025-11-25").
			Do(http.MethodPost, "/books/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":`+arguments+`}}`)
	}
	access, refresh := c.connect()
	other, _ := c.connect()
	call(access, "loans_list", `{"fields":["text"]}`).Want(200, "executed")
	call(c.refresh(refresh).Want(200).Text("access_token"), "notes_create", `{"values":{"text":"x"}}`).Want(200, "pending", "both untrusted text and confidential data")
	call(other, "notes_create", `{"values":{"text":"y"}}`).Want(200, "executed")
}
