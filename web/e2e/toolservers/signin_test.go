package toolservers_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/internal/tools/outbound/smtptest"
	"remit/web/webtest"
)

const (
	hostedFile = `{app: desk, tool_servers: {hosted: {url: "%s"}}, roles: {all: {grants: ["hosted:*"]}}, agents: {helper: {roles: [all]}}}`
	hostedPage = "/settings/tool-servers/hosted"
	// keptOfSignIns counts sign-ins, and their secrets.
	keptOfSignIns = "SELECT (SELECT count(*) FROM remit.tool_server_sign_ins) || ' ' || count(*) FROM remit.secrets WHERE name LIKE 'tool_server.%'"
)

// customer is a site that has connected a hosted server, and not yet signed in to it.
type customer struct {
	*webtest.Site
	*hosted
	admin  *webtest.Browser
	helper *webtest.Client
}

func newCustomer(t *testing.T, configure ...func(*core.Config)) *customer {
	t.Parallel()
	c := &customer{hosted: newHosted(t), Site: webtest.New(t, configure...)}
	c.Apply(fmt.Sprintf(hostedFile, c.tools.URL+"/mcp"))
	c.Admin("desk")
	c.admin, c.helper = c.SignIn("admin@example.com"), c.Agent("desk", "helper")
	return c
}

func (c *customer) begin(pairs ...string) *webtest.Page {
	c.T.Helper()
	return c.admin.Get(hostedPage).Press("Sign in", append([]string{"private_hosts", c.authority.Listener.Addr().String()}, pairs...)...)
}

func (c *customer) signIn(pairs ...string) *webtest.Page {
	c.T.Helper()
	return c.begin(pairs...).Want(200).Follow("Continue").Want(200).Follow("Allow")
}

// The flow is that of MCP's specification, under Authorization.
func TestAnAdminSignsInAndTheTokensAreRefreshedOnceAcrossNodes(t *testing.T) {
	var log webtest.Log
	c := newCustomer(t, log.At(slog.LevelDebug))
	c.admin.Get(hostedPage).Press("Check for changes").Want(200, "An admin can sign in to it")
	back := c.begin().Want(200, c.authority.Listener.Addr().String(), "read, offline_access").Follow("Continue").Want(200, "[read offline_access]").Attributes("a", "href")[0]
	other := c.Node()
	other.SignIn("admin@example.com").Get(strings.TrimPrefix(back, c.URL)).Want(200, "hosted has listed its tools", "1 tool", "admin@example.com signed in").Lacks(marked)
	c.helper.Call("get_me", `{}`).Want(200, "You are Bearer [secret]")
	webtest.Same(t, c.counts(), "0 1")

	c.Must(c.Secrets.Rotate(t.Context(), audit.Actor{}, ""))
	c.with(func() { c.access = "" })
	nodes := []*webtest.Client{c.helper, c.helper.On(other)}
	for _, answer := range webtest.AtOnce(6, func(i int) *webtest.Response { return nodes[i%2].Call("get_me", `{}`) }) {
		answer.Want(200, "You are Bearer [secret]")
	}
	webtest.Same(t, c.counts(), "1 7")

	// A token that is about to end is renewed before it is sent, and an authority that is away ends nothing.
	c.with(func() { c.access, c.lifetime = "", 1 })
	c.helper.Call("get_me", `{}`).Want(200)
	c.with(func() { c.unwell, c.lifetime = true, 3600 })
	c.helper.Call("get_me", `{}`).Want(502, "cannot be renewed just now", "was not made")
	c.with(func() { c.unwell = false })
	c.helper.Call("get_me", `{}`).Want(200)
	webtest.Same(t, c.counts(), "4 9")

	c.admin.Get("/settings/secrets").Want(200).Lacks("tool_server")
	expect.Lacks(t, log.String()+c.Value(`SELECT concat((SELECT string_agg(a::text, '') FROM remit.actions a), (SELECT s::text FROM remit.tool_servers s),
		(SELECT i::text FROM remit.tool_server_sign_ins i), (SELECT string_agg(encode(sealed, 'escape'), '') FROM remit.secrets))`), marked)
	c.admin.Get(hostedPage).Press("Forget this sign-in").Want(200, "An admin can sign in to it")
	c.helper.Call("get_me", `{}`).Want(502, "Unauthorized")
	c.WantValue("0 0", keptOfSignIns)
}

func TestALapsedSignInIsShownAndToldOnce(t *testing.T) {
	mail := smtptest.Start(t)
	c := newCustomer(t, func(config *core.Config) {
		config.Providers = outbound.Providers{SMTPURL: mail.URL, MailFrom: "remit@example.com"}
	})
	c.Member("desk", "ada@example.com")
	c.Exec("INSERT INTO remit.notice_choices SELECT uid, 'email', '', now() FROM remit.people")
	for i, lapse := range []struct {
		why string
		do  func()
	}{
		{"it answered invalid_grant (revoked [secret])", func() { c.with(func() { c.access, c.refresh = "", "" }) }},
		{"refuses even a new token", func() { c.with(func() { c.closed = true }) }},
		{"its tokens were deleted", func() { c.Must(c.Secrets.Reset(t.Context(), audit.Actor{})) }},
	} {
		c.with(func() { c.closed = false })
		c.signIn().Want(200, "has listed its tools").Lacks("lapsed")
		c.helper.Call("get_me", `{}`).Want(200)
		lapse.do()
		for range 2 {
			expect.Contains(t, c.helper.Call("get_me", `{}`).Body, "not_configured", lapse.why, "was not made")
			c.Must(c.Notices.TellOfLapses(t.Context()))
		}
		c.admin.Get("/settings/tool-servers").Want(200, "sign-in lapsed")
		c.admin.Get("/apps/desk/tool-servers/hosted").Want(200, lapse.why).Lacks(marked)
		c.WantValue(fmt.Sprint(i+1), "SELECT count(*) FROM remit.notifications WHERE link = $1", hostedPage)
		expect.Eventually(t, "the admin has a mail", func() bool { return len(mail.Mails()) == i+1 })
	}
	expect.Contains(t, mail.Mails()[0], "admin@example.com", "hosted has lapsed")
}

func TestASignInWithAClientThatWasMadeByHandEndsWithItsAddress(t *testing.T) {
	c := newCustomer(t)
	c.with(func() {
		delete(c.metadata, "registration_endpoint")
		c.clients["by-hand"] = [2]string{marked, c.URL + hostedPage + "/signed-in"}
	})
	c.begin().Want(502, "takes no registrations", c.URL+hostedPage+"/signed-in")
	c.begin("client_secret", marked).Want(422).Marks("client_id").Lacks(marked)
	c.signIn("client_id", "by-hand", "client_secret", marked+"wrong").Want(502, "invalid_client (not [secret])")
	c.signIn("client_id", "by-hand", "client_secret", marked, "scopes", "write").Want(200, "1 tool").Holds("client_id", "by-hand", "scopes", "write").Lacks(marked)
	c.signIn().Want(200, "has listed its tools") // its secret is remembered,
	c.with(func() { c.metadata["token_endpoint"] = c.authority.URL + "/token?moved" })
	c.signIn().Want(502, "invalid_client") // but not for another endpoint
	c.helper.Call("get_me", `{}`).Want(200)

	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { webtest.Same(t, r.Header.Get("Authorization"), "") }))
	defer elsewhere.Close()
	c.admin.Get(hostedPage).Press("Save and check", "timeout", "30s").Want(200, "has listed its tools")
	begun := c.begin().Follow("Continue")
	c.Apply(fmt.Sprintf(hostedFile, elsewhere.URL))
	begun.Follow("Allow").Want(409, "Start again")
	c.helper.Call("get_me", `{}`).Want(502)
	c.WantValue("0 0", keptOfSignIns)

	c.Apply(fmt.Sprintf(hostedFile, c.tools.URL+"/mcp"))
	c.signIn("client_id", "by-hand", "client_secret", marked).Want(200, "1 tool")
	c.begin()
	c.WantValue("1 2", keptOfSignIns)
	c.Apply("{app: desk}")
	c.admin.Get(hostedPage).Press("Remove").Want(200, "No tool servers yet")
	c.WantValue("0 0", keptOfSignIns)
}

func TestASignInTrustsNeitherTheServersAddressesNorAnotherAnswer(t *testing.T) {
	c := newCustomer(t)
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an address that is not listed was reached") }))
	defer unlisted.Close()
	c.begin("private_hosts", "").Want(502, "not a public address", "Private hosts")
	c.with(func() { webtest.Same(t, c.requests, 0) })
	for _, change := range []struct {
		document *object
		name     string
		value    any
		refusal  string
	}{
		{&c.resource, "authorization_servers", []string{unlisted.URL}, "not a public address"},
		{&c.resource, "resource", unlisted.URL + "/mcp", "got metadata resource"},
		{&c.metadata, "issuer", unlisted.URL, "does not match"},
		{&c.metadata, "registration_endpoint", unlisted.URL, "not a public address"},
		{&c.metadata, "token_endpoint", unlisted.URL, "not a public address"},
		{&c.metadata, "authorization_endpoint", unlisted.URL, "not a public address"},
		{&c.metadata, "authorization_endpoint", "javascript:alert(1)", "disallowed scheme"},
		{&c.metadata, "code_challenge_methods_supported", []string{"plain"}, "PKCE"},
	} {
		c.with(func() { (*change.document)[change.name] = change.value })
		c.begin().Want(502, change.refusal)
		c.with(c.describe)
	}

	allow := func() string { return c.begin().Follow("Continue").Attributes("a", "href")[0] }
	c.begin().Follow("Continue").Follow("Deny").Want(502, "access_denied")
	c.admin.Get(strings.Replace(allow(), "iss=", "iss=x", 1)).Want(502, "is not from")
	c.admin.Get(strings.Replace(allow(), "iss=", "no=", 1)).Want(502, "is not from")
	back := allow()
	c.admin.Get(strings.Replace(back, "state=", "state=x", 1)).Want(409, "Start again")
	c.Member("desk", "ada@example.com")
	ada := c.SignIn("ada@example.com")
	ada.Get(back).Want(403)
	c.Exec("UPDATE remit.people SET admin = true")
	ada.Get(back).Want(409, "Start again")
	c.WantValue("0 1", keptOfSignIns)
	c.admin.Get(back).Want(200, "1 tool")
	c.admin.Get(back).Want(409, "Start again")
}

// Source: langgenius/dify#36230.
func TestAServerThatChecksTheTokenOnlyOnACall(t *testing.T) {
	c := newCustomer(t)
	c.signIn().Want(200, "1 tool")
	c.with(func() { c.public, c.access = true, "" })
	c.helper.Call("get_me", `{}`).Want(200)
	webtest.Same(t, c.counts(), "1 1")

	c.with(func() { c.lacking = "pages:write" })
	expect.Contains(t, c.helper.Call("get_me", `{}`).Body, "asks for the scope pages:write", "offline_access pages:write read", "was not made")
	webtest.Same(t, c.counts(), "1 1")

	c.with(func() { c.lacking, c.closed = "", true })
	expect.Contains(t, c.helper.Call("get_me", `{}`).Body, "not_configured", "refuses even a new token", "was not made")
	webtest.Same(t, c.counts(), "2 1")
	c.admin.Get("/settings/tool-servers").Want(200, "sign-in lapsed")
}
