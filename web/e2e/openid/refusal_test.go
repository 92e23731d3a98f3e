package openid

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/org/openid/openidtest"
	"remit/web/webtest"
)

// admitted counts sign-ins, bindings and people.
const admitted = "SELECT concat_ws(' ', (SELECT count(*) FROM remit.sign_ins), count(*) FILTER (WHERE subject <> ''), count(*)) FROM remit.people"

func TestATokenThatProvesNothingOrNamesNoOneInvitedIsRefused(t *testing.T) {
	c := open(t)
	_, err := c.Auth.InvitePerson(t.Context(), audit.Actor{}, "gone@example.com")
	c.Must(err)
	c.Must(c.Auth.Disable(t.Context(), audit.Actor{}, "gone@example.com"))
	type claims = openidtest.Claims
	with := func(changed claims) openidtest.Account {
		account := openidtest.Verified("kim-1", kim)
		maps.Copy(account.Token, changed)
		return account
	}
	forged, mixed := with(nil), with(claims{"email_verified": nil})
	forged.Forged, mixed.UserInfo = true, openidtest.Verified("someone-else", kim).Token

	for cause, account := range map[string]openidtest.Account{
		"another sign-in's nonce": with(claims{"nonce": "other"}),
		"nonce":                   with(claims{"nonce": nil}),
		"expected audience":       with(claims{"aud": "other"}),
		"another client":          with(claims{"aud": []string{"remit", "other"}, "azp": "other"}),
		"a different provider":    with(claims{"iss": "https://other.example"}),
		"token is expired":        with(claims{"exp": time.Now().Add(-time.Minute).Unix()}),
		"no subject":              with(claims{"sub": ""}),
		"verify signature":        forged,
		"about another subject":   mixed,
	} {
		_, page := c.signIn(account)
		page.Want(http.StatusBadGateway, "gave an answer that Remit cannot trust")
		if logged := c.log.About(page.Response, "error"); !strings.Contains(logged, cause) {
			t.Errorf("the log gives %q as the cause, not %q", logged, cause)
		}
	}
	for _, refusal := range []struct {
		why    string
		claims claims
	}{
		{"has not verified your email", claims{"email_verified": false}},
		{"has not verified your email", claims{"email_verified": "false"}},
		{"has not verified your email", claims{"email_verified": nil}},
		{"has not verified your email", claims{"email": nil}},
		{"has not been invited", claims{"email": "stranger@example.com"}},
		{"has not been invited", claims{"email": "\u212Aim@example.com"}},
		{"has not been invited", claims{"email": c.Value("SELECT uid FROM remit.people WHERE admin")}},
		{"is disabled", claims{"email": "gone@example.com"}},
	} {
		_, page := c.signIn(with(refusal.claims))
		page.Want(http.StatusForbidden, refusal.why)
	}
	c.WantValue("0 0 3", admitted)
}

// callback is where Allow would lead, with one parameter replaced if a name is given.
func callback(asked *webtest.Page, name, value string) *url.URL {
	address, _ := url.Parse(asked.Attributes("a", "href")[0]) // the provider made it
	if query := address.Query(); name != "" {
		query.Set(name, value)
		address.RawQuery = query.Encode()
	}
	return address
}

func TestAnAnswerCountsOnlyInTheBrowserThatAskedAndOnlyOnce(t *testing.T) {
	c := open(t)
	browser := c.Browser()
	begin(browser).Follow("Deny").Want(http.StatusUnauthorized, `It answered "access_denied"`)
	browser.Get(callback(begin(browser), "state", "other").String()).Want(http.StatusUnauthorized, "Start again")
	c.Browser().Get(callback(begin(browser), "", "").String()).Want(http.StatusUnauthorized, "Start again")
	ofNoAttempt := oauth2.S256ChallengeFromVerifier("state ")
	c.Browser().Get(callback(begin(browser), "state", ofNoAttempt).String()).Want(http.StatusUnauthorized, "Start again")
	// Another's code, with this browser's own state, fails PKCE.
	theirs := callback(begin(c.Browser()), "", "").Query().Get("code")
	browser.Get(callback(begin(browser), "code", theirs).String()).Want(http.StatusBadGateway, "did not confirm")
	c.WantValue("0 0 2", admitted)

	answer, copied := callback(begin(browser), "", ""), c.Browser()
	copied.Jar.SetCookies(answer, browser.Jar.Cookies(answer))
	browser.Get(answer.String()).Want(http.StatusOK, "Your account", kim)
	browser.Get(answer.String()).Want(http.StatusUnauthorized, "Start again")
	copied.Get(answer.String()).Want(http.StatusBadGateway, "did not confirm")
	c.WantValue("1 1 2", admitted)
	if strings.Contains(c.log.String(), answer.Query().Get("code")) {
		t.Error("the log holds the code:", c.log)
	}
}

func TestAWrongClientSecretIsLoggedAsSuchButNotQuoted(t *testing.T) {
	c := open(t, func(config *core.Config) { config.OpenID.ClientSecret = "marked-secret" })
	begin(c.Browser()).Follow("Allow").Want(http.StatusBadGateway, "did not confirm").Lacks("marked-secret")
	if log := c.log.String(); !strings.Contains(log, "401 invalid_client") || strings.Contains(log, "marked-secret") {
		t.Error(log)
	}
}
