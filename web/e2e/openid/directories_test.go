package openid

import (
	"net/http"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/org/openid/openidtest"
)

// directory is an account whose ID token and user info say the same, and one thing more in the token.
func directory(subject, email, claim string, value any) openidtest.Account {
	return openidtest.Account{Token: openidtest.Claims{"sub": subject, "email": email, claim: value}, UserInfo: openidtest.Claims{"sub": subject, "email": email}}
}

// Entra ID sends no email_verified, and can send xms_edov: outline/outline#12863.
func TestEntraVouchesForAnAddressByItsDomainsOwner(t *testing.T) {
	c := open(t)
	denied := directory("kim-1", kim, "xms_edov", true)
	denied.Token["email_verified"] = false
	for _, account := range []openidtest.Account{directory("kim-1", kim, "xms_edov", false), directory("kim-1", kim, "xms_edov", "0"), denied} {
		_, page := c.signIn(account)
		page.Want(http.StatusForbidden, "has not verified your email")
	}
	for _, yes := range []any{true, "1"} {
		_, page := c.signIn(directory("kim-1", kim, "xms_edov", yes))
		page.Want(http.StatusOK, "Your account", kim)
		c.Must(c.Auth.Unbind(t.Context(), audit.Actor{}, kim))
	}
}

// Okta sends false for people whom an admin or a directory added.
func TestAnUnverifiedAddressComesInOnlyByItsOwnInvitation(t *testing.T) {
	c := open(t)
	invited := func(link string, account openidtest.Account, status int, texts ...string) {
		t.Helper()
		c.provider.Become(account)
		c.Browser().Get(link).Follow("Sign in with Acme ID").Follow("Allow").Want(status, texts...)
	}
	okta := directory("kim-1", kim, "email_verified", false)
	_, page := c.signIn(okta)
	page.Want(http.StatusForbidden, "invitation link")
	invited(c.invitation, directory("kim-1", "admin@example.com", "email_verified", false), http.StatusForbidden, "This link is for "+kim)
	c.provider.Become(okta)
	c.Browser().Get("/login/oidc?invitation=guessed").Follow("Allow").Want(http.StatusNotFound)
	c.WantValue("0 0 2", admitted)

	invited(c.invitation, okta, http.StatusOK)
	c.Browser().Get(c.invitation).Want(http.StatusNotFound)
	_, page = c.signIn(okta)
	page.Want(http.StatusOK, "Your account", kim)
	_, page = c.signIn(directory("someone-else", kim, "email_verified", false))
	page.Want(http.StatusForbidden, "has not verified your email")
	c.WantValue("2 1 2", admitted)
}
