package account

import (
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/platform/fault"
	views "remit/views/account"
	"remit/views/ui"
)

// SignInAgain takes a form whose sign-in had ended, and asks for a new one.
func (h Handler) SignInAgain(c echo.Context) error {
	if page.Posted(c).Has(ui.UnsentField) {
		return h.loginPage(c, "")
	}
	action := page.Local(c.QueryParam("to"), "")
	if action == "" {
		return fault.New(fault.Invalid, "This form does not say where it was going.")
	}
	back, person := page.Local(page.From(c), "/"), h.LastPerson(c)
	if person == "" {
		return h.Done(c, "/login?"+url.Values{"next": {back}}.Encode(), "You are signed out, so the form was not sent.")
	}
	sealed := h.Seal(page.Unsent{Action: action, Back: back, Values: page.Posted(c), Person: person, Kept: time.Now()})
	c.Request().PostForm = map[string][]string{ui.UnsentField: {sealed}}
	return h.loginPage(c, "")
}

// Unsent shows that form once the person is signed in. It is sent only if they then say so.
func (h Handler) Unsent(c echo.Context) error {
	unsent, err := h.Unsealed(c)
	if err != nil {
		return err
	}
	return h.Show(c, views.Unsent(ui.Question{
		Action: unsent.Action, Back: unsent.Back, Button: "Send it now", Sent: map[string][]string{ui.UnsentField: page.Posted(c)[ui.UnsentField]},
	}, unsent.Typed()))
}
