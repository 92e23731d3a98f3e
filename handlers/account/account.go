package account

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
	"remit/internal/work/notices"
	views "remit/views/account"
	"remit/views/ui"
)

const path = "/settings/account"

func (h Handler) Account(c echo.Context) error { return h.account(c, ui.Secret{}) }

func (h Handler) account(c echo.Context, created ui.Secret) error {
	tokens, err := h.Auth.Tokens(c.Request().Context(), handlers.Who(c).Person.UID)
	if err != nil {
		return err
	}

	choice, err := h.Notices.Choice(c.Request().Context(), handlers.Who(c).Person)
	if err != nil {
		return err
	}
	slack, err := h.Slack.Choice(c.Request().Context(), handlers.Who(c).Person)
	if err != nil {
		return err
	}
	return h.Show(c, views.Account(views.Page{
		Password: page.Form(c, path+"/password", nil), MinPassword: auth.MinPassword,
		Notices:  page.Form(c, path+"/notices", url.Values{"channel": {choice.Channel}, "address": {choice.Address}}),
		Channels: []ui.Option{ui.Opt(notices.ByEmail, "By email"), ui.Opt(notices.BySlack, "In Slack")},
		Token:    page.Form(c, path+"/tokens", nil), Tokens: tokens, Created: created,
		Slack: views.Slack{Form: page.Form(c, path+"/slack", nil), Offered: slack.Offered, Account: slack.Account},
	}))
}

func (h Handler) ChangePassword(c echo.Context) error {
	ctx, who := c.Request().Context(), handlers.Who(c)
	_, err := h.Auth.CheckPassword(ctx, who.Person.Email, c.FormValue("current"), c.RealIP())
	if fault.Is(err, fault.Unauthorized) {
		err = fault.Field("current", "is not your password")
	}
	if err == nil {
		err = h.Auth.SetPassword(ctx, who.Actor(), who.Person.Email, c.FormValue("password"))
	}
	if err != nil {
		return page.Again(c, err, h.Account)
	}
	person, err := h.Auth.Person(ctx, who.Person.Email)
	if err != nil {
		return err
	}
	return h.signIn(c, person, path, "Your password is changed, and your other sign-ins are ended.")
}

func (h Handler) CreateToken(c echo.Context) error {
	who := handlers.Who(c)
	expires, err := auth.ParseExpiry(page.Text(c, "expires"))
	if err != nil {
		return page.Again(c, err, h.Account)
	}
	token, err := h.Auth.CreateToken(c.Request().Context(), who.Actor(), who.Person.Email, expires)
	if err != nil {
		return page.Again(c, err, h.Account)
	}
	page.Made(c, path)
	return h.account(c, ui.Secret{About: "This is your new token.", Text: token})
}

func (h Handler) RevokeToken(c echo.Context) error {
	if err := h.Auth.RevokeToken(c.Request().Context(), handlers.Who(c).Actor(), c.Param("uid")); err != nil {
		return page.Again(c, err, h.Account)
	}
	return h.Done(c, path, "The token is revoked.")
}

func (h Handler) ChooseNotices(c echo.Context) error {
	if err := h.Notices.Choose(c.Request().Context(), handlers.Who(c).Person, page.Text(c, "channel"), page.Text(c, "address")); err != nil {
		return page.Again(c, err, h.Account)
	}
	return h.Done(c, path, "Saved.")
}

func (h Handler) ChooseSlack(c echo.Context) error {
	choose, done := h.Slack.OptOut, "You no longer decide in Slack."
	if page.Ticked(c, "on") {
		choose, done = h.Slack.OptIn, "What waits for you now comes to you in Slack too."
	}
	if err := choose(c.Request().Context(), handlers.Who(c).Person); err != nil {
		return page.Again(c, err, h.Account)
	}
	return h.Done(c, path, done)
}
