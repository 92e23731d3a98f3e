//go:build conformance

package conformance_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"remit/internal/node/core"
	"remit/internal/org/backup"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
	"remit/web/webtest"
)

func TestTheTypeScriptClientConnectsByOAuth(t *testing.T) {
	s, folder := webtest.New(t), project(t, "connect.mjs")
	s.Apply("{app: books, tables: {notes: {columns: {text: text}}}, roles: {all: {grants: ['notes:*']}}, agents: {keeper: {roles: [all]}}}")
	s.Exec("INSERT INTO app_books.notes (text) VALUES ('hello')")
	s.Admin("books")
	browser := s.SignIn("admin@example.com")
	callback := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer callback.Close()
	const cursor = "cursor://anysphere.cursor-mcp/oauth/callback"
	type shape = map[string]any
	for name, changes := range map[string]shape{
		"as it comes":              {},
		"Cursor's redirects":       {"redirect": cursor, "registers": []string{cursor, "https://www.cursor.com/agents/mcp/oauth/callback", "http://localhost:8787/callback"}},
		"two refreshes at once":    {"windows": 2},
		"another loopback port":    {"registers": []string{"http://127.0.0.1:1/back"}},
		"no resource":              {"resource": ""},
		"the origin as a resource": {"resource": s.URL},
		"a slash on the resource":  {"resource": s.URL + "/books/mcp/"},
		"a slash on the address":   {"url": s.URL + "/books/mcp/"},
		"only JSON accepted":       {"accept": "application/json"},
	} {
		for _, negotiation := range []string{"legacy", "auto"} {
			t.Run(name+"/"+negotiation, func(t *testing.T) {
				changes["url"], changes["redirect"] = cmp.Or(changes["url"], any(s.URL+"/books/mcp")), cmp.Or(changes["redirect"], any(callback.URL+"/back"))
				changes["negotiation"] = negotiation
				argument, err := json.Marshal(changes)
				expect.NoError(t, err)
				client := runScript(t, folder, "connect.mjs", string(argument))
				back := browser.Get(client.line()).Want(200, "Connect TypeScript").Press("Allow")
				client.tell(cmp.Or(back.Header.Get("Location"), back.URL.String()))
				expect.Same(t, client.line(), map[bool]string{false: "1", true: "1 1"}[changes["windows"] != nil])
			})
		}
	}
}

func TestRemitSignsInToATypeScriptServer(t *testing.T) {
	const page = "/settings/tool-servers/hosted"
	s := webtest.New(t)
	server := runScript(t, project(t, "hosted.mjs"), "hosted.mjs", s.URL+page+"/signed-in")
	s.Apply(fmt.Sprintf(`{app: desk, tool_servers: {hosted: {url: %q}}, roles: {all: {grants: ["hosted:*"]}}, agents: {helper: {roles: [all]}}}`, server.line()))
	s.Admin("desk")
	browser, helper := s.SignIn("admin@example.com"), s.Agent("desk", "helper")
	withdraw := func() { server.tell(""); server.line() }

	browser.Get(page).Press("Sign in").Want(200, "tools").Follow("Continue").Want(200, "hosted has listed its tools")
	helper.Call("get_me", `{}`).Want(200, "token [secret], refreshes 0").Lacks("by-hand")
	withdraw()
	nodes := []*webtest.Client{helper, helper.On(s.Node())}
	for _, answer := range webtest.AtOnce(4, func(i int) *webtest.Response { return nodes[i%2].Call("get_me", `{}`) }) {
		answer.Want(200, "refreshes 1")
	}
	browser.Get(page).Press("Sign in", "client_id", "by-hand", "client_secret", "typed").Follow("Continue").Want(200, "hosted has listed its tools")
	helper.Call("get_me", `{}`).Want(200, "client by-hand")

	// A restored copy goes on with the sign-in. The original then holds a spent refresh token, as an old backup would.
	path, copied := filepath.Join(t.TempDir(), "dump"), pgtest.EmptyURL(t)
	_, err := backup.Save(t.Context(), s.DatabaseURL, path)
	s.Must(err)
	dump, err := os.ReadFile(path)
	s.Must(err)
	_, err = backup.Restore(t.Context(), copied, bytes.NewReader(dump))
	s.Must(err)
	restored := webtest.On(t, copied, func(config *core.Config) { config.Keys = s.Keys })
	withdraw()
	helper.On(restored).Call("get_me", `{}`).Want(200, "refreshes 2")
	expect.Contains(t, helper.Call("get_me", `{}`).Body, "has lapsed: it answered invalid_grant")
}
