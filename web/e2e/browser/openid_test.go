//go:build browser

package browser

import (
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/org/openid/openidtest"
	"remit/web/webtest"
)

// The provider is another site, so the content policy and the cookies' SameSite both have their say.
func TestAnInvitedPersonSignsInThroughTheProvider(t *testing.T) {
	provider := openidtest.New(t)
	provider.Become(openidtest.Verified("kim-1", "kim@example.com"))
	site := webtest.New(t, func(config *core.Config) { config.OpenID = provider.Config })
	_, err := site.Auth.InvitePerson(t.Context(), audit.Actor{}, "kim@example.com")
	site.Must(err)
	b := newTab(site)
	b.open("/settings/account")
	b.click("Sign in with Acme ID")
	b.click("Deny")
	b.shows("Acme ID did not sign you in")
	b.click("Sign in with Acme ID")
	b.click("Allow")
	b.shows("have no password here")
}
