package people

import (
	"context"
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actions/audit"
	views "remit/views/admin"
	"remit/views/ui"
)

const peoplePath = "/settings/people"

func (h Handler) link(email, path string) ui.Secret {
	return ui.Secret{About: "Send this link to " + email + ". It lets them choose a password, once.", Text: h.PublicURL.String() + path}
}

func (h Handler) People(c echo.Context) error { return h.people(c, ui.Secret{}) }

func (h Handler) people(c echo.Context, link ui.Secret) error {
	people, err := h.Auth.People(c.Request().Context())
	if err != nil {
		return err
	}
	return h.Show(c, views.People(people, page.Form(c, peoplePath, nil), link, h.IdentityProvider.Name()))
}

func (h Handler) Invite(c echo.Context) error {
	path, err := h.Auth.InvitePerson(c.Request().Context(), handlers.Who(c).Actor(), page.Text(c, "email"))
	if err != nil {
		return page.Again(c, err, h.People)
	}
	page.Made(c, peoplePath)
	return h.people(c, h.link(page.Text(c, "email"), path))
}

func (h Handler) Person(c echo.Context) error { return h.person(c, "") }

func (h Handler) person(c echo.Context, linkPath string) error {
	ctx := c.Request().Context()
	person, err := h.Auth.Person(ctx, c.Param("person"))
	if err != nil {
		return err
	}
	tokens, err := h.Auth.Tokens(ctx, person.UID)
	if err != nil {
		return err
	}

	var link ui.Secret
	if linkPath != "" {
		link = h.link(person.Email, linkPath)
	}
	var roles []ui.Form
	for _, viewer := range handlers.Who(c).Viewers {
		roles = append(roles, memberForm(viewer.App, person.Email))
	}
	return h.Show(c, views.Person(person, tokens, roles, link))
}

func (h Handler) NewLink(c echo.Context) error {
	path, err := h.Auth.NewLink(c.Request().Context(), handlers.Who(c).Actor(), c.Param("person"))
	if err != nil {
		return page.Again(c, err, h.Person)
	}
	page.Made(c, peoplePath+"/"+url.PathEscape(c.Param("person")))
	return h.person(c, path)
}

// onPerson runs an act on what a parameter names, and returns to the person's page.
func (h Handler) onPerson(c echo.Context, param, done string, act func(context.Context, audit.Actor, string) error) error {
	if err := act(c.Request().Context(), handlers.Who(c).Actor(), c.Param(param)); err != nil {
		return page.Again(c, err, h.Person)
	}
	return h.Done(c, peoplePath+"/"+url.PathEscape(c.Param("person")), done)
}

func (h Handler) Disable(c echo.Context) error {
	return h.onPerson(c, "person", "Disabled. Their sign-ins and tokens are ended.", h.Auth.Disable)
}

func (h Handler) Enable(c echo.Context) error {
	return h.onPerson(c, "person", "Enabled.", h.Auth.Enable)
}

func (h Handler) UnbindPerson(c echo.Context) error {
	return h.onPerson(c, "person", "Unbound. Their sign-ins are ended.", h.Auth.Unbind)
}

func (h Handler) RevokeToken(c echo.Context) error {
	return h.onPerson(c, "uid", "The token is revoked.", h.Auth.RevokeToken)
}

func (h Handler) SetAdmin(c echo.Context) error {
	return h.onPerson(c, "person", "Saved.", func(ctx context.Context, actor audit.Actor, who string) error {
		return h.Auth.SetAdmin(ctx, actor, who, page.Ticked(c, "admin"))
	})
}
