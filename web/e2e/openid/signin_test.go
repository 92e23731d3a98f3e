// Package openid tests signing in through an OpenID Connect provider.
package openid

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/org/openid/openidtest"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const kim = "kim@example.com"

// company has an admin with a password, a provider, and kim, who has only been invited.
type company struct {
	*webtest.Site
	provider   *openidtest.Provider
	log        *webtest.Log
	invitation string
}

func open(t *testing.T, configure ...func(*core.Config)) *company {
	t.Parallel()
	c := &company{provider: openidtest.New(t), log: &webtest.Log{}}
	c.provider.SetDown(true) // no node may need it in order to start
	c.Site = webtest.New(t, c.log.At(slog.LevelDebug), func(config *core.Config) {
		config.OpenID = c.provider.Config
		for _, change := range configure {
			change(config)
		}
	})
	c.provider.SetDown(false)
	c.provider.Become(openidtest.Verified("kim-1", kim))
	c.Admin("")
	var err error
	c.invitation, err = c.Auth.InvitePerson(t.Context(), audit.Actor{}, kim)
	c.Must(err)
	return c
}

// begin leads a browser from a page that needs a sign-in to the provider's own.
func begin(browser *webtest.Browser) *webtest.Page {
	browser.Site.T.Helper()
	return browser.Get("/settings/account").Follow("Sign in with Acme ID").Want(http.StatusOK, "Allow")
}

func (c *company) signIn(account openidtest.Account) (*webtest.Browser, *webtest.Page) {
	c.T.Helper()
	c.provider.Become(account)
	browser := c.Browser()
	return browser, begin(browser).Follow("Allow")
}

func TestAnInvitedPersonSignsInWithNoPassword(t *testing.T) {
	c := open(t)
	admin := c.SignIn("admin@example.com")
	admin.Get("/settings/people").In("tr", kim).Want(http.StatusOK, "invited", "Acme ID, with no password")
	c.Browser().Get(c.invitation).Want(http.StatusOK, "Sign in with Acme ID")

	account := openidtest.Verified("kim-1", "Kim@Example.com")
	account.Token["admin"], account.Token["groups"] = true, []string{"admin"}
	browser, page := c.signIn(account)
	page.Want(http.StatusOK, "Your account", kim, "have no password here").Lacks("Current password")
	browser.Get("/settings/people").Want(http.StatusForbidden)
	admin.Get("/settings/people").In("tr", kim).Want(http.StatusOK, "active", "member")
	c.Browser().Get(c.invitation).Want(http.StatusNotFound)
	c.Browser().Post("/login", url.Values{"email": {kim}, "password": {""}}).Want(http.StatusUnauthorized)
	c.WantValue(kim, "SELECT person FROM remit.actions WHERE tool LIKE '%person.bind'")
}

func TestAfterTheFirstSignInOnlyTheSubjectCounts(t *testing.T) {
	c := open(t)
	first, _ := c.signIn(openidtest.Verified("kim-1", kim))
	_, renamed := c.signIn(openidtest.Verified("kim-1", "admin@example.com"))
	renamed.Want(http.StatusOK, kim).Lacks("admin@example.com")
	_, successor := c.signIn(openidtest.Verified("kim-2", kim))
	successor.Want(http.StatusForbidden, "is bound to another account")

	c.SignIn("admin@example.com").Get("/settings/people").Follow(kim).Want(http.StatusOK, "kim-1").Press("Unbind").Want(http.StatusOK, "Unbound").Lacks("kim-1")
	first.Get("/settings/account").Want(http.StatusOK, "Or use a password")
	_, successor = c.signIn(openidtest.Verified("kim-2", kim))
	successor.Want(http.StatusOK, "Your account", kim)

	c.Must(c.Auth.Disable(t.Context(), audit.Actor{}, kim))
	_, disabled := c.signIn(openidtest.Verified("kim-2", kim))
	disabled.Want(http.StatusForbidden, "is disabled")
}

func TestASubjectOfAnotherIssuerIsNobody(t *testing.T) {
	c := open(t)
	c.Exec("UPDATE remit.people SET issuer = 'https://former.example', subject = email")
	_, page := c.signIn(openidtest.Verified("admin@example.com", kim))
	page.Want(http.StatusOK, "Your account", kim).Lacks("admin@example.com")
	c.WantValue(c.provider.Config.Issuer, "SELECT issuer FROM remit.people WHERE NOT admin")
}

func TestProvidersSayWhoseEmailItIsInSeveralWays(t *testing.T) {
	for name, account := range map[string]openidtest.Account{
		"only in user info": {Token: openidtest.Claims{"sub": "kim-1"}, UserInfo: openidtest.Verified("kim-1", kim).Token},
		"as a string":       {Token: openidtest.Claims{"sub": "kim-1", "email": kim, "email_verified": "true"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, page := open(t).signIn(account)
			page.Want(http.StatusOK, "Your account", kim)
		})
	}
}

func TestAnAdminWithNoPasswordCountsAsAnAdmin(t *testing.T) {
	c := open(t)
	c.Must(c.Auth.SetAdmin(t.Context(), audit.Actor{}, kim, true))
	browser, _ := c.signIn(openidtest.Verified("kim-1", kim))
	browser.Get("/settings/people").Follow("admin@example.com").Press("Disable").Want(http.StatusOK, "Disabled.")
	browser.Get("/settings/people/"+kim).Press("Unbind").Want(http.StatusConflict, "is the last admin")
	if path, err := c.Auth.SetupPath(t.Context()); path != "" || err != nil {
		t.Errorf("a set-up link is offered: %q, %v", path, err)
	}
}

func TestNextStaysOnThisSite(t *testing.T) {
	c := open(t)
	elsewhere := strings.TrimPrefix(c.provider.Config.Issuer, "http:") + "/keys"
	for next, want := range map[string]string{
		"/autopilot/log?status=held&x=%3B": "/autopilot/log?status=held&x=%3B",
		"http:" + elsewhere:                "/apps", elsewhere: "/apps", `/\` + elsewhere[2:]: "/apps", "/autopilot?" + strings.Repeat("a", 5000): "/apps",
	} {
		if got := c.Browser().Get("/login/oidc?next=" + url.QueryEscape(next)).Follow("Allow").URL.String(); got != c.URL+want {
			t.Errorf("next=%.80s led to %.80s", next, got)
		}
	}
}

func TestPasswordsWorkWhileTheProviderIsAway(t *testing.T) {
	c := open(t)
	c.provider.SetDown(true)
	c.Browser().Get("/settings/account").Follow("Sign in with Acme ID").Want(http.StatusBadGateway, "Acme ID cannot be reached").
		Press("Sign in", "email", "admin@example.com", "password", webtest.Password).Want(http.StatusOK, "Your account")
	c.provider.SetDown(false)
	asked := begin(c.Browser())
	c.provider.SetDown(true)
	asked.Follow("Allow").Want(http.StatusBadGateway, "Acme ID did not confirm")
	c.provider.SetDown(false)
	begin(c.Browser()).Follow("Allow").Want(http.StatusOK, "Your account", kim)
}

func TestWithNoProviderNothingOffersOne(t *testing.T) {
	t.Parallel()
	browser := webtest.New(t).Browser()
	browser.Get("/login").Want(http.StatusOK).Lacks("Sign in with", "oidc")
	browser.Get("/login/oidc").Want(http.StatusNotFound, "not set up")
	browser.Get("/login/oidc/callback?code=a&state=b").Want(http.StatusNotFound, "not set up")
}
