package design

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/attach"
	views "remit/views/admin"
	"remit/views/data"
)

func (h Handler) Tables(c echo.Context) error {
	return h.Show(c, data.Tables(page.Form(c, page.Here(c, "tables"), nil)))
}

func (h Handler) CreateTable(c echo.Context) error {
	name := page.Identifier(c, "name")
	return h.Apply(c, appedit.Change{Path: "tables." + name, Form: h.Tables, Next: page.Here(c, "tables", name, "design"), Edit: func(app *catalog.App) error {
		app.Tables = append(app.Tables, &catalog.Table{Name: name, Description: page.Text(c, "description")})
		return nil
	}})
}

func (h Handler) Design(c echo.Context) error {
	app, source := appedit.App(c), appedit.App(c).Table(c.Param("table")).Database()
	var notices []string
	if noticed, err := h.Apps.Notice(c.Request().Context(), app, app.AttachedIn(source)); err == nil {
		app = noticed
	} else if source == "" {
		return err
	} else {
		notices = []string{"Its source does not answer, so this is the table as it was last seen"}
	}
	table, err := appedit.Named(c, "table", app.Table)
	if err != nil {
		return err
	}
	settings := page.Editor(c, designPath(c), tableValues(table))
	labels := page.Editor(c, designPath(c)+"/labels", labelValues(table))
	if table.Attached() {
		return h.Show(c, views.AttachedDesign(table, append(notices, attach.Notices(appedit.App(c), table)...), settings, labels, page.Editor(c, designPath(c)+"/source", sourceValues(table))))
	}
	return h.Show(c, views.Design(table, settings, labels, page.Form(c, page.Here(c, "tables", table.Name, "columns"), nil)))
}

func tableValues(table *catalog.Table) url.Values {
	values := url.Values{"name": {table.Name}, "description": {table.Description}, "label": {strings.Join(table.Label, ", ")}}
	for _, op := range table.Locks {
		values.Add("locks", string(op))
	}
	return values
}

func designPath(c echo.Context) string { return page.Here(c, "tables", c.Param("table"), "design") }

// onTable returns an edit of the app that finds the route's table, and edits that.
func onTable(c echo.Context, edit func(*catalog.App, *catalog.Table) error) func(*catalog.App) error {
	return func(app *catalog.App) error {
		table, err := appedit.Named(c, "table", app.Table)
		if err != nil {
			return err
		}
		return edit(app, table)
	}
}

func (h Handler) SaveTable(c echo.Context) error {
	return h.Merged(c, appedit.StoredIn(c, "table", (*catalog.App).Table, tableValues), h.Design, h.saveTable)
}

func (h Handler) saveTable(c echo.Context) error {
	name := page.Identifier(c, "name")
	return h.Apply(c, appedit.Change{Path: "tables." + name, Form: h.Design, Next: page.Here(c, "tables", name, "design"),
		Edit: onTable(c, func(app *catalog.App, table *catalog.Table) error {
			apps.RenameTable(app, table, name)
			table.Description, table.Locks = page.Text(c, "description"), nil
			table.Label = page.SplitList(page.Text(c, "label"), ",")
			for _, op := range page.Posted(c)["locks"] {
				table.Locks = append(table.Locks, catalog.Op(op))
			}
			return nil
		})})
}
