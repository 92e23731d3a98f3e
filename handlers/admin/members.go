package admin

import (
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/apps"
	"remit/internal/auth"
	"remit/internal/catalog"
	"remit/views"
)

func (h Handler) Members(c echo.Context) error {
	return h.Show(c, views.Members(page.Form(c, page.Here(c, "members"), nil), views.Secret{}))
}

// SaveMember adds a member, changes their roles, or removes them.
func (h Handler) SaveMember(c echo.Context) error {
	email, err := auth.NormalizeEmail(page.Text(c, "email"))
	if err != nil {
		return page.Again(c, err, h.Members)
	}
	who, path := handlers.Who(c), page.Here(c, "members")
	plan, err := h.Apps.Change(c.Request().Context(), who.Actor(), who.Viewer.App.UID, apps.Options{}, func(app *catalog.App) error {
		switch member, roles := app.Member(email), page.Posted(c)["roles"]; {
		case page.Ticked(c, "remove"):
			app.Members = slices.DeleteFunc(app.Members, func(other *catalog.Member) bool { return other == member })
		case member == nil:
			app.Members = append(app.Members, &catalog.Member{Email: email, Roles: roles})
		default:
			member.Roles = roles
		}
		return nil
	})
	if err != nil {
		return page.AgainAt(c, err, "members."+email, h.Members)
	}
	if plan.Invitations[email] == "" {
		return h.Done(c, page.Next(c, path), outcome(plan))
	}
	// The link is shown once, so this page cannot be left for another.
	who.Viewer = h.Gate.Viewer(plan.After, who.Person)
	return h.Show(c, views.Members(views.Form{Action: path}, h.link(email, plan.Invitations[email])))
}
