// Package operation tests what an operator sees of a running Remit: its log, its metrics and how it stops.
package operation

import (
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const shop = `
app: shop
tables:
  items:
    columns: {name: {type: text, unique: true}}
roles:
  keeper: {grants: ["items:*", "charts:share"]}
agents:
  asker: {roles: [keeper]}
  doer: {roles: [keeper], auto_approve: true}
`

func logged(t *testing.T, level slog.Level) (*webtest.Site, *webtest.Log) {
	t.Parallel()
	log := &webtest.Log{}
	site := webtest.New(t, log.At(level))
	site.Apply(shop)
	return site, log
}

// sabotage makes every insert of an item run a statement of PL/pgSQL.
func sabotage(site *webtest.Site, statement string) {
	site.Exec(`CREATE OR REPLACE FUNCTION public.sabotage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN NEW; END $$;
		CREATE OR REPLACE TRIGGER sabotage BEFORE INSERT ON app_shop.items FOR EACH ROW EXECUTE FUNCTION public.sabotage()`)
}

func overMCP(agent *webtest.Client, tool, arguments string) *webtest.Response {
	return agent.OverMCP().Do(http.MethodPost, "/shop/mcp",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":`+arguments+`}}`)
}

func TestRequestsThatLeaveNoActionAreLoggedAndGoodOnesAreNot(t *testing.T) {
	site, log := logged(t, slog.LevelInfo)
	doer := site.Agent("shop", "doer")
	agent := site.App("shop").Agent("doer").UID.String()
	stranger := (&webtest.Client{Site: site, App: "shop", Secret: "rmk_wrong"}).With("X-Forwarded-For", "198.51.100.7")
	badKey, good := stranger.Call("items_list", `{}`), doer.Call("items_list", `{}`).Want(http.StatusOK)
	oversize, lost := doer.Call("items_list", strings.Repeat(" ", 4<<20+1)), doer.Do("BREW", "/no/such/page/at/all", "")
	site.Stop()

	fields := []string{"route", "status", "code", "client"}
	webtest.Same(t, log.About(badKey, fields...), "POST /:app/agent/tools/:name|401|unauthorized|127.0.0.1")
	webtest.Same(t, log.About(oversize, "status", "code", "agent"), "413|too_large|"+agent)
	webtest.Same(t, log.About(lost, fields...), "none|404|not_found|127.0.0.1")
	webtest.Same(t, log.About(good, fields...), "")
}

func TestAnInternalErrorNamesTheRequestWhoseLinesHaveItsCause(t *testing.T) {
	site, log := logged(t, slog.LevelInfo)
	doer, admin := site.Agent("shop", "doer"), site.Admin("shop")
	browser := site.SignIn("admin@example.com")
	sabotage(site, "PERFORM 1 / (length(NEW.name) * 0)")
	rest := doer.Call("items_create", `{"values": {"name": "lamp"}}`).Want(http.StatusInternalServerError)
	mcp := overMCP(doer, "items_create", `{"values": {"name": "lamp"}}`)
	site.Exec("ALTER TABLE remit.tokens RENAME TO mislaid")
	api := admin.Do(http.MethodGet, "/api/apps/shop/actions", "").Want(http.StatusInternalServerError)
	page := browser.Get("/settings/account").Response
	site.Stop()

	for answer, cause := range map[*webtest.Response]string{rest: "SQLSTATE 22012", mcp: "SQLSTATE 22012", api: `"remit.tokens" does not exist`, page: `"remit.tokens" does not exist`} {
		if id := answer.Header.Get("X-Request-Id"); id == "" || strings.Count(answer.Body, "Request id: "+id) != 1 {
			t.Errorf("the answer does not name request %q once: %s", id, answer.Body)
		}
		if lines := log.About(answer, "error"); strings.Count(lines, cause) != 1 {
			t.Errorf("the request's lines do not give %s once: %s", cause, lines)
		}
	}
}

func TestOnlyATrustedProxysWellFormedRequestIDIsKept(t *testing.T) {
	t.Parallel()
	near := webtest.New(t)
	far := webtest.New(t, func(config *core.Config) {
		config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	})
	idOn := func(site *webtest.Site, given string) string {
		return (&webtest.Client{Site: site}).With("X-Request-Id", given).Do(http.MethodGet, "/healthz", "").Header.Get("X-Request-Id")
	}
	const good = "0f8fad5b-d9cb-469f-a165-70867728950e"
	webtest.Same(t, idOn(near, good), good)
	seen := map[string]bool{}
	for _, id := range []string{idOn(far, good), idOn(near, ""), idOn(near, "short"), idOn(near, `forged" level=ERROR`), idOn(near, strings.Repeat("a", 65))} {
		if !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(id) || seen[id] {
			t.Errorf("%q is not a new id of Remit's own", id)
		}
		seen[id] = true
	}
}

func TestTheLogHoldsNoSecretAndNoData(t *testing.T) {
	site, log := logged(t, slog.LevelDebug)
	const row, secret, wrong = "marked-row", "marked-secret", "marked-wrong-password"
	setup, err := site.Auth.SetupPath(t.Context())
	site.Must(err)
	browser := site.Browser()
	browser.Get(setup).Press("Save and sign in", "email", "first@example.com", "password", webtest.Password).Want(http.StatusOK)
	browser.Get(setup).Want(http.StatusNotFound)
	invitation, err := site.Auth.InvitePerson(t.Context(), audit.Actor{}, "guest@example.com")
	site.Must(err)
	site.Browser().Get(invitation).Press("Save and sign in", "password", "short")
	site.Browser().Get(invitation + "/mistyped").Want(http.StatusNotFound)
	site.Browser().Get("/login?next="+invitation).Press("Sign in", "email", wrong, "password", wrong).Want(http.StatusUnauthorized)
	browser.Post("/settings/secrets", url.Values{"name": {"stripe"}, "value": {secret}}).Want(http.StatusOK, "stripe")

	doer, admin, values := site.Agent("shop", "doer"), site.Admin("shop"), `{"values": {"name": "`+row+`"}}`
	doer.Call("items_create", values).Want(http.StatusOK)
	doer.Call("items_create", values).Want(http.StatusConflict)
	admin.Do(http.MethodGet, "/api/apps/shop/actions?tool="+row, "").Want(http.StatusOK)
	admin.Call("items_list", `{}`).Want(http.StatusUnauthorized)
	chart := doer.Call("chartData", `{"table": "items", "metrics": [{"op": "count"}], "group_by": ["name"], "type": "bar", "title": "Items"}`)
	share := doer.Call("shareChart", `{"chart_uid": %q}`, chart.Text("result.chart_uid")).Want(http.StatusOK).Text("result.url")
	site.Browser().Get(share).Want(http.StatusOK)
	for _, quoting := range []string{"PERFORM NEW.name::integer", "RAISE 'no %', NEW.name", "RAISE 'no %', NEW.name USING ERRCODE = '42883'"} {
		sabotage(site, quoting)
		doer.Call("items_create", values).Want(http.StatusInternalServerError)
		overMCP(doer, "items_create", values).Want(http.StatusOK, "internal")
	}
	site.Stop()

	last := func(link string) string { return link[strings.LastIndex(link, "/")+1:] }
	for _, marker := range []string{row, secret, wrong, webtest.Password, doer.Secret, admin.Secret, last(setup), last(invitation), last(share)} {
		if strings.Contains(log.String(), marker) {
			t.Errorf("the log holds %q:\n%s", marker, log)
		}
	}
	for _, line := range []string{"GET /setup/:secret", "POST /invite/:secret", "GET /share/:token", "POST /settings/secrets", "22P02", "P0001", "42883"} {
		if !strings.Contains(log.String(), line) {
			t.Errorf("the log lacks %q:\n%s", line, log)
		}
	}
}
