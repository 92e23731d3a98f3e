package design

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/internal/work/browse"
	views "remit/views/admin"
	"remit/views/ui"
)

func linkPath(c echo.Context) string {
	return page.Here(c, "tables", c.Param("table"), "columns", c.Param("column"), "link")
}

// linkOf reads which column is to be matched to what. Its Target is nil until one is chosen.
func linkOf(c echo.Context, app *catalog.App) (link tables.Link, err error) {
	link.App = app
	if link.Table, err = appedit.Named(c, "table", app.Table); err != nil {
		return link, err
	}
	if link.Text, err = appedit.Named(c, "column", link.Table.Column); err != nil {
		return link, err
	}
	switch {
	case link.Table.Attached():
		return tables.Link{}, apps.ErrAttached
	case !link.Text.CanName():
		return tables.Link{}, fault.New(fault.Invalid, "Only a column of text, of an enum or of whole numbers can be linked to a table.")
	case c.FormValue("to") == "":
		return link, nil
	}
	target := app.Table(c.FormValue("to"))
	if target == nil {
		return link, fault.Field("to", "must be one of the app's tables")
	}
	// A column that was chosen for another table gives way to this one's own.
	usable := matchable(target, link.Text)
	link.Target, link.By = target, cmp.Or(catalog.Named(usable, c.FormValue("by")), catalog.LabelColumn(usable), usable[len(usable)-1])
	return link, nil
}

// matchable lists the columns by which text could name a table's rows, uid last.
func matchable(target *catalog.Table, text *catalog.Column) []*catalog.Column {
	return append(slices.DeleteFunc(slices.Clone(target.Columns), func(c *catalog.Column) bool { return !c.CanName() || c == text }), catalog.UID())
}

func referenceName(text *catalog.Column) string {
	for _, suffix := range []string{"_name", "_id", "_text"} {
		if stem, found := strings.CutSuffix(text.Name, suffix); found && stem != "" {
			return stem
		}
	}
	return text.Thing()
}

// LinkPage asks which table a column's values name and, once it knows, shows how they match.
func (h Handler) LinkPage(c echo.Context) error {
	link, err := linkOf(c, appedit.App(c))
	if link.Text == nil {
		return err
	}
	p := views.LinkPage{Link: views.Linking(link), Choice: ui.Form{Values: url.Values{"to": {c.FormValue("to")}}}}
	p.Form = page.Form(c, linkPath(c), url.Values{"name": {cmp.Or(c.QueryParam("name"), referenceName(link.Text))}})
	if err == nil && link.Target != nil {
		p.Usable, p.Choice.Values["by"] = matchable(link.Target, link.Text), []string{link.By.Name}
		p.Matches, err = h.Browse.Matches(c.Request().Context(), handlers.Who(c).Viewer, link, records.MaxRows)
		p.Addable = len(addable(link, p.Matches))
	}
	if err != nil {
		p.Link.Target, p.Choice.Errors = nil, fault.From(err).Fields
		return h.ShowAgain(c, err, views.Link(p))
	}
	return h.Show(c, views.Link(p))
}

// addable lists the names for which the target could be given new rows. Of spellings that differ only in case it takes the commonest.
func addable(link tables.Link, matches catalog.LinkMatches) (names []string) {
	if link.By.Builtin() || link.By.Generated() || link.Target.Locked(catalog.Create) ||
		slices.ContainsFunc(link.Target.Columns, func(c *catalog.Column) bool { return c != link.By && c.Needed() }) {
		return nil
	}
	seen := map[string]bool{}
	for _, miss := range matches.Misses {
		name := strings.TrimSpace(miss.Text)
		canonical, err := link.By.Parse(name)
		if key := strings.ToLower(name); miss.Candidates == 0 && err == nil && canonical == name && utf8.RuneCountInString(miss.Text) <= browse.CellLength && !seen[key] {
			seen[key], names = true, append(names, name)
		}
	}
	return names
}

// AddMissing creates a row for each name that matches none, as one call of the target's own tool.
func (h Handler) AddMissing(c echo.Context) error {
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	link, err := linkOf(c, viewer.App)
	if err != nil || link.Target == nil {
		return h.LinkPage(c)
	}
	matches, err := h.Browse.Matches(ctx, viewer, link, records.MaxRows)
	if err != nil {
		return err
	}
	back := linkPath(c) + "?" + url.Values{"to": {link.Target.Name}, "by": {link.By.Name}}.Encode()
	rows := exactjson.Value{Kind: exactjson.Array}
	for _, name := range addable(link, matches) {
		rows.Items = append(rows.Items, exactjson.Value{}.With(link.By.Name, exactjson.Text(name)))
	}
	if len(rows.Items) == 0 {
		return h.Done(c, back, "Nothing was added.")
	}
	envelope, err := h.Gate.Call(ctx, browse.Request(viewer.View(link.Target), catalog.Create, exactjson.Value{}.With("rows", rows)))
	if err != nil {
		return page.Again(c, err, h.LinkPage)
	}
	return h.Called(c, envelope, back, "Added "+ui.Count(len(rows.Items), link.Target.Noun())+".")
}

// Link adds the reference, and fills it in the same transaction. The text stays, so nothing is lost.
func (h Handler) Link(c echo.Context) error {
	var link tables.Link
	var reference *catalog.Column
	name := strings.TrimSuffix(page.Identifier(c, "name"), "_uid") + "_uid"
	return h.Apply(c, appedit.Change{
		Path: columnPath(c, name), Form: h.LinkPage, Next: page.Here(c, "tables", c.Param("table")), Back: designPath(c),
		Edit: func(app *catalog.App) (err error) {
			if link, err = linkOf(c, app); err != nil {
				return err
			} else if link.Target == nil || link.By.Name != c.FormValue("by") {
				return fault.New(fault.Conflict, "Nothing was linked: the table or column to match is no longer there.")
			}
			reference = &catalog.Column{Name: name, Type: catalog.TypeReference, Table: link.Target.Name, Description: link.Text.Description}
			return apps.AddReferenceFor(app, link.Table, link.Text, reference)
		},
		Then: func(tx *database.Tx, _ *catalog.App) error { return link.Fill(c.Request().Context(), tx, reference) },
	})
}
