// Package account is the pages by which people sign in and look after their own account.
package account

import (
	"log/slog"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/org/auth"
	"remit/internal/org/openid"
	"remit/internal/work/notices"
	"remit/internal/work/slackbot"
	"remit/models"
	views "remit/views/account"
	"remit/views/ui"
)

// Handler serves the pages.
type Handler struct {
	*page.Pages
	Auth             *auth.Service
	IdentityProvider *openid.Provider
	Notices          *notices.Service
	Slack            *slackbot.Service
	Logger           *slog.Logger
	PublicURL        *url.URL
}

// Start leads to the page that a person most likely wants.
func (h Handler) Start(c echo.Context) error {
	switch who := handlers.Who(c); {
	case len(who.Viewers) == 0:
		return c.Redirect(http.StatusSeeOther, "/apps")
	case len(who.Viewers) == 1:
		if counts, err := h.Counts(c); err == nil && counts.Waiting == 0 {
			return c.Redirect(http.StatusSeeOther, ui.AppPath(who.Viewers[0].App))
		}
	}
	return c.Redirect(http.StatusSeeOther, "/autopilot")
}

func (h Handler) LoginPage(c echo.Context) error { return h.loginPage(c, c.FormValue("next")) }

func (h Handler) loginPage(c echo.Context, next string) error {
	hasAdmin, err := h.Auth.HasAdmin(c.Request().Context())
	if err != nil {
		return err
	}
	form := page.Form(c, "/login", url.Values{"next": {next}, ui.UnsentField: page.Posted(c)[ui.UnsentField]})
	return h.Show(c, views.Login(form, hasAdmin, h.provider(url.Values{"next": {next}})))
}

// provider's link is to the public URL, since the provider leads back there, and the attempt's cookie must be found.
func (h Handler) provider(query url.Values) views.Provider {
	return views.Provider{Name: h.IdentityProvider.Name(), Link: h.PublicURL.String() + openid.StartPath + "?" + query.Encode()}
}

func (h Handler) Login(c echo.Context) error {
	person, err := h.Auth.CheckPassword(c.Request().Context(), page.Text(c, "email"), c.FormValue("password"), c.RealIP())
	if err != nil {
		return page.Again(c, err, h.LoginPage)
	}
	return h.signIn(c, person, page.Next(c, "/"), "")
}

// signIn replaces the browser's sign-in, if it has one, with a new one.
func (h Handler) signIn(c echo.Context, person *models.Person, next, message string) error {
	ctx := c.Request().Context()
	if err := h.Auth.SignOut(ctx, h.SignInSecret(c)); err != nil {
		return err
	}
	secret, err := h.Auth.SignIn(ctx, person)
	if err != nil {
		return err
	}
	h.SetSignIn(c, secret, person.UID.String())
	if page.Posted(c).Has(ui.UnsentField) {
		return h.PassOn(c, page.UnsentPath)
	}
	return h.Done(c, next, message)
}

func (h Handler) Logout(c echo.Context) error {
	if err := h.Auth.SignOut(c.Request().Context(), h.SignInSecret(c)); err != nil {
		return err
	}
	h.SetSignIn(c, "", "")
	return h.Done(c, "/login", "You are signed out.")
}

// LinkPage is where an invitation or the set-up link leads. Opening it uses nothing up.
func (h Handler) LinkPage(c echo.Context) error {
	person, err := h.Auth.LinkPerson(c.Request().Context(), c.Param("secret"))
	if err != nil {
		return err
	}
	provider := h.provider(url.Values{"invitation": {c.Param("secret")}})
	return h.Show(c, views.Welcome(page.Form(c, c.Request().URL.EscapedPath(), nil), person, provider, auth.MinPassword))
}

func (h Handler) UseLink(c echo.Context) error {
	person, err := h.Auth.UseLink(c.Request().Context(), c.Param("secret"), page.Text(c, "email"), c.FormValue("password"))
	if err != nil {
		return page.Again(c, err, h.LinkPage)
	}
	return h.signIn(c, person, "/", "")
}
