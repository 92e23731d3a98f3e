package design

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	views "remit/views/admin"
)

func readColumn(c echo.Context) catalog.Column {
	column := catalog.Column{
		Name: page.Text(c, "name"), Type: catalog.Type(page.Text(c, "type")), Description: page.Text(c, "description"), Default: page.Optional(page.Text(c, "default")),
		Required: page.Ticked(c, "required"), Unique: page.Ticked(c, "unique"), Index: page.Ticked(c, "index"), Volatile: page.Ticked(c, "volatile"),
	}
	// An app file may have given the column capitals, which saving it must not take away.
	if column.Name != c.Param("column") {
		column.Name = page.Identifier(c, "name")
	}
	switch column.Type {
	case catalog.TypeEnum:
		column.Values = page.SplitList(page.Lines(c, "values"), "\n")
	case catalog.TypeReference:
		column.Table, column.Name = page.Text(c, "table"), column.Thing()+"_uid"
	default: // no other type has settings
	}
	return column
}

func columnPath(c echo.Context, name string) string {
	return "tables." + c.Param("table") + ".columns." + name
}

func (h Handler) AddColumn(c echo.Context) error {
	typed := readColumn(c)
	return h.Apply(c, appedit.Change{Path: columnPath(c, typed.Name), Form: h.Design, Next: designPath(c),
		Edit: onTable(c, func(_ *catalog.App, table *catalog.Table) error {
			if table.Attached() {
				return apps.ErrAttached
			}
			table.Columns = append(table.Columns, new(typed))
			return nil
		})})
}

func (h Handler) Column(c echo.Context) error {
	table, err := appedit.Named(c, "table", appedit.App(c).Table)
	if err != nil {
		return err
	}
	column, err := appedit.Named(c, "column", table.Column)
	if err != nil {
		return err
	}
	return h.Show(c, views.Column(table, column, page.Editor(c, page.Here(c, "tables", table.Name, "columns", column.Name), columnValues(column))))
}

func columnValues(column *catalog.Column) url.Values {
	return url.Values{
		"name": {column.Name}, "type": {string(column.Type)}, "description": {column.Description}, "default": {page.OrEmpty(column.Default)},
		"values": {strings.Join(column.Values, "\n")}, "table": {column.Table},
		"required": page.Flag(column.Required), "unique": page.Flag(column.Unique), "index": page.Flag(column.Index), "volatile": page.Flag(column.Volatile),
	}
}

func onColumn(c echo.Context, edit func(*catalog.App, *catalog.Table, *catalog.Column)) func(*catalog.App) error {
	return onTable(c, func(app *catalog.App, table *catalog.Table) error {
		if table.Attached() {
			return apps.ErrAttached
		}
		column, err := appedit.Named(c, "column", table.Column)
		if err == nil {
			edit(app, table, column)
		}
		return err
	})
}

func (h Handler) SaveColumn(c echo.Context) error {
	find := func(app *catalog.App, name string) *catalog.Column {
		return cmp.Or(app.Table(c.Param("table")), &catalog.Table{}).Column(name)
	}
	return h.Merged(c, appedit.StoredIn(c, "column", find, columnValues), h.Column, h.saveColumn)
}

func (h Handler) saveColumn(c echo.Context) error {
	typed := readColumn(c)
	if link, err := linkOf(c, appedit.App(c)); err == nil && typed.Type == catalog.TypeReference {
		choice := url.Values{"to": {typed.Table}}
		if typed.Thing() != link.Text.Name {
			choice.Set("name", typed.Thing())
		}
		return h.Done(c, linkPath(c)+"?"+choice.Encode(), "")
	}
	return h.Apply(c, appedit.Change{Path: columnPath(c, typed.Name), Form: h.Column, Next: designPath(c), Back: designPath(c),
		Edit: onColumn(c, func(app *catalog.App, _ *catalog.Table, column *catalog.Column) {
			apps.RenameColumn(app, column, typed.Name)
			typed.ID = column.ID
			appedit.KeepUntouched(&typed, column, "\n")
			*column = typed
		})})
}

func (h Handler) DropColumn(c echo.Context) error {
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Column, Next: designPath(c), Back: designPath(c), Edit: onColumn(c, apps.DropColumn)})
}
