package people

import (
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
	views "remit/views/admin"
	"remit/views/ui"
)

func (h Handler) Members(c echo.Context) error {
	return h.members(c, page.Form(c, page.Here(c, "members"), nil), ui.Secret{})
}

func (h Handler) members(c echo.Context, add ui.Form, link ui.Secret) error {
	var forms []ui.Form
	for _, member := range appedit.App(c).Members {
		form := memberForm(appedit.App(c), member.Email)
		form.Action = member.Email // it keeps the ids of the inputs apart
		forms = append(forms, form)
	}
	people, err := h.Auth.People(c.Request().Context())
	if err != nil {
		return err
	}
	states := map[string]string{}
	for _, person := range people {
		states[person.Email] = person.State()
	}
	return h.Show(c, views.Members(forms, states, add, link))
}

// memberValues has the field roles only for a member.
func memberValues(app *catalog.App, email string) url.Values {
	if member := app.Member(email); member != nil {
		return url.Values{"roles": member.Roles}
	}
	return url.Values{}
}

func memberForm(app *catalog.App, email string) ui.Form {
	values := memberValues(app, email)
	return ui.Form{Action: ui.AppPath(app, "members"), Values: values, Shown: page.Shown(values)}
}

// SaveMember adds a member, changes their roles, or removes them. Only a form that showed their roles can change those.
func (h Handler) SaveMember(c echo.Context) error {
	email, err := auth.NormalizeEmail(page.Text(c, "email"))
	if err != nil {
		return page.Again(c, err, h.Members)
	}
	shown := page.WasShown(c)
	stored := appedit.OfApp(func(app *catalog.App) url.Values { return memberValues(app, email) })
	return h.Merged(c, stored, h.Members, func(c echo.Context) error { return h.saveMember(c, email, shown) })
}

func (h Handler) saveMember(c echo.Context, email string, shown url.Values) error {
	who, path := handlers.Who(c), page.Here(c, "members")
	plan, err := h.ChangeApp(c, func(app *catalog.App) error {
		switch member, roles := app.Member(email), page.Posted(c)["roles"]; {
		case page.Ticked(c, "remove"):
			app.Members = slices.DeleteFunc(app.Members, func(other *catalog.Member) bool { return other == member })
		case member == nil && shown.Has("roles"):
			return fault.New(fault.Conflict, "this person is no longer a member, so nothing was saved; you can add them again").At("email")
		case member == nil:
			app.Members = append(app.Members, &catalog.Member{Email: email, Roles: roles})
		case shown == nil:
			return fault.New(fault.Conflict, "this person is a member already; their roles are above").At("email")
		default:
			member.Roles = roles
		}
		return nil
	}, apps.Options{})
	if err != nil {
		return page.AgainAt(c, err, "members."+email, h.Members)
	}
	if plan.Invitations[email] == "" {
		return h.Done(c, page.Next(c, path), appedit.Outcome(plan))
	}
	// The link is shown once, so this page cannot be left for another.
	page.Made(c, path)
	who.Viewer = h.Gate.Viewer(plan.After, who.Person)
	return h.members(c, ui.Form{Action: path}, h.link(email, plan.Invitations[email]))
}
