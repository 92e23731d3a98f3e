package account

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/org/openid"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	attemptCookie   = "remit_oidc"
	attemptLifetime = 10 * time.Minute
	// maxCookie keeps within what browsers store.
	maxCookie = 4000
)

var errNoProvider = fault.New(fault.NotFound, "Sign-in through a provider is not set up here.")

// ToProvider is reached by a link. After a form, the content policy's form-action would stop the redirect.
func (h Handler) ToProvider(c echo.Context) error {
	if h.IdentityProvider == nil {
		return errNoProvider
	}
	next := page.Next(c, "/")
	attempt, address, err := h.IdentityProvider.Begin(c.Request().Context())
	if err != nil {
		return h.notSignedIn(c, err, next)
	}
	kept := url.Values{"attempt": {string(attempt)}, "next": {next}, "invitation": {fault.Shorten(c.QueryParam("invitation"), 100)}}
	if len(kept.Encode()) > maxCookie {
		kept.Del("next")
	}
	h.keepAttempt(c, kept.Encode(), int(attemptLifetime.Seconds()))
	return c.Redirect(http.StatusSeeOther, address)
}

// FromProvider ends the browser's attempt, whether or not it succeeds.
func (h Handler) FromProvider(c echo.Context) error {
	if h.IdentityProvider == nil {
		return errNoProvider
	}
	var kept url.Values
	if cookie, err := c.Cookie(attemptCookie); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // what cannot be read matches no state
	}
	h.keepAttempt(c, "", -1)
	ctx, next := c.Request().Context(), page.Local(kept.Get("next"), "/")
	vouched, err := h.IdentityProvider.Finish(ctx, openid.Attempt(kept.Get("attempt")), c.QueryParams())
	var person *models.Person
	if err == nil {
		vouched.Invitation = kept.Get("invitation")
		person, err = h.Auth.Admit(ctx, vouched)
	}
	if err != nil {
		return h.notSignedIn(c, err, next)
	}
	return h.signIn(c, person, next, "")
}

// keepAttempt's cookie is Lax, since it must come back with a navigation from the provider's site.
func (h Handler) keepAttempt(c echo.Context, value string, seconds int) {
	c.SetCookie(&http.Cookie{
		Name: attemptCookie, Value: value, Path: openid.CallbackPath, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: h.PublicURL.Scheme == "https",
	})
}

// notSignedIn says why on the sign-in page, where a password still works.
func (h Handler) notSignedIn(c echo.Context, err error, next string) error {
	if failure := fault.From(err); failure.Code == fault.Upstream {
		h.Logger.WarnContext(c.Request().Context(), "sign-in through the provider failed", "error", failure.Cause)
	}
	return page.Again(c, err, func(c echo.Context) error { return h.loginPage(c, next) })
}
