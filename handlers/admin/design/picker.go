package design

import (
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/attach"
	"remit/internal/platform/database"
	views "remit/views/admin"
	"remit/views/ui"
)

// picker lists a database's tables for an app, or with none for any. It links those that users have attached.
func (h Handler) picker(c echo.Context, source string, app *catalog.App, users []*catalog.App) (views.Picker, error) {
	picker, uid := views.Picker{Source: source}, uuid.Nil
	if app != nil {
		uid = app.UID
	}
	candidates, err := attach.Candidates(c.Request().Context(), h.DB.Pool, source, uid)
	if errors.Is(err, database.ErrSourceDown) {
		picker.Problem, err = database.Diagnose(err), nil
	}
	for _, found := range candidates {
		shown := views.Candidate{
			RelationName: found.RelationName, View: found.View, Keyed: found.Keyed, Readable: found.Readable, RowSecurity: found.RowSecurity,
			Rows: found.Rows, Size: found.Size, Obstacle: found.Obstacle,
		}
		for _, user := range users {
			if table := user.AttachedAs(found.RelationName); table != nil {
				shown.As, shown.Path = table.Name, ui.AppPath(user, "tables", table.Name, "design")
			}
		}
		if !found.Internal {
			picker.Candidates = append(picker.Candidates, shown)
		}
	}
	return picker, err
}

func (h Handler) AttachPage(c echo.Context) error {
	app := appedit.App(c)
	names, err := h.Sources.Names(c.Request().Context())
	if err != nil {
		return err
	}
	// Unless it is told, it starts at a source of the app's, or else at Remit's own database if that has tables.
	source, told := c.FormValue("source"), c.Request().Form.Has("source")
	if used := catalog.Databases(app.AttachedTables()); !told && len(used) > 0 {
		source, told = used[len(used)-1], true
	}
	picker, err := h.picker(c, source, app, []*catalog.App{app})
	if err == nil && !told && len(picker.Candidates) == 0 && len(names) > 0 {
		picker, err = h.picker(c, names[0], app, nil)
	}
	if err != nil {
		return err
	}
	picker.Sources = names
	return h.Show(c, views.Attach(picker, page.Form(c, page.Here(c, "attach"), nil)))
}

func (h Handler) Attach(c echo.Context) error {
	wish := apps.Attachment{Relations: page.Posted(c)["tables"], Source: page.Text(c, "source"), ReadOnly: page.Ticked(c, "read_only")}
	for _, op := range page.Posted(c)["locks"] {
		wish.Locks = append(wish.Locks, catalog.Op(op))
	}
	next := page.Here(c, "tables")
	if !slices.ContainsFunc(appedit.App(c).Roles, func(role *catalog.Role) bool { return len(role.Grants) > 0 }) {
		next = ui.AppPath(appedit.App(c)) // whose checklist leads on
	}
	return h.review(c, appedit.Change{Edit: wish.Edit, Form: h.AttachPage, Next: next, Back: page.Here(c, "attach") + "?source=" + wish.Source})
}

// DetachSource detaches all of an app's tables in one source.
func (h Handler) DetachSource(c echo.Context) error {
	source := page.Text(c, "source")
	return h.review(c, appedit.Change{Form: h.AttachPage, Next: sourcePath(source), Back: sourcePath(source),
		Edit: func(app *catalog.App) error { return apps.DetachFrom(app, source) }})
}
