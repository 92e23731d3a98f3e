package data

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/internal/work/browse"
	"remit/internal/work/playbook"
	views "remit/views/data"
	"remit/views/ui"
)

// editor edits the values argument of a table's create or update, starting from the cells of a row.
func editor(view *policy.View, isNew bool, row catalog.Row) page.Arguments {
	var values exactjson.Value
	for _, column := range view.Writable {
		if cell := row[column.ID]; cell != nil {
			value, _ := exactjson.Parse(column.Type.AppendJSON(nil, cell)) // what plain SQL nested too deeply shows as empty, and stays unless changed
			values = values.With(column.Name, value)
		}
	}
	return page.Arguments{Schema: toolbox.Object(records.RowSchema(view, "values", "", isNew).Needed()), Value: exactjson.Value{}.With("values", values)}
}

// pathAfterWrite is where a write leads: to its row if there is one that the person may open, and else to what they may.
func pathAfterWrite(c echo.Context, view *policy.View, uid string) string {
	switch {
	case uid != "" && view.May(catalog.Get):
		return page.Here(c, "tables", view.Table.Name, "rows", uid)
	case view.May(catalog.List):
		return page.Here(c, "tables", view.Table.Name)
	}
	return page.Here(c, "tables")
}

// newRowEditor is a new row's form: its defaults, and what the address gives for a reference.
func newRowEditor(c echo.Context, view *policy.View) page.Arguments {
	row := catalog.Row{}
	for _, column := range view.Writable {
		row[column.ID] = column.Default
		if column.Type == catalog.TypeReference && c.QueryParam(column.Name) != "" {
			row[column.ID] = new(c.QueryParam(column.Name))
		}
	}
	return editor(view, true, row)
}

func (h Handler) NewRow(c echo.Context) error {
	view, err := table(c, catalog.Create)
	if err != nil {
		return err
	}
	form := page.Form(c, page.Here(c, "tables", view.Table.Name, "new"), nil)
	fields, err := h.Inputs(c, view.Access, form, newRowEditor(c, view))
	if err != nil {
		return err
	}
	// Whatever a new row's form holds is a value, whether or not it was typed.
	for i := range fields {
		fields[i].Was = nil
	}
	return h.Show(c, views.NewRow(view, form, fields))
}

func (h Handler) CreateRow(c echo.Context) error {
	view, err := table(c, catalog.Create)
	if err != nil {
		return err
	}
	arguments, err := newRowEditor(c, view).Read(c, exactjson.Value{}.With("values", exactjson.Value{Kind: exactjson.Object}))
	if err != nil {
		return page.Again(c, err, h.NewRow)
	}
	envelope, err := h.Gate.Call(c.Request().Context(), browse.Request(view, catalog.Create, arguments))
	if err != nil {
		return page.Again(c, err, h.NewRow)
	}
	result, _ := exactjson.Parse(envelope.Result) // without a uid, it leads to the table
	return h.Called(c, envelope, pathAfterWrite(c, view, result.Get("row").Get("uid").Text), "The "+view.Table.Noun()+" is created.")
}

func (h Handler) row(c echo.Context) (*browse.Row, error) {
	view, err := table(c, catalog.Get)
	if err != nil {
		return nil, err
	}
	return h.Browse.RowFrom(c.Request().Context(), view, c.Param("uid"), c.QueryParam("cursor"))
}

func (h Handler) Row(c echo.Context) error {
	row, err := h.row(c)
	if view, unusable := table(c, catalog.Get); fault.Is(err, fault.NotFound) && unusable == nil && c.QueryParam(views.AfterUndo) != "" {
		return c.Redirect(http.StatusSeeOther, pathAfterWrite(c, view, ""))
	} else if err != nil {
		return err
	}
	history, err := h.historyOf(c, row.History)
	switch {
	case err != nil:
		return err
	case row.Gone != nil && c.Request().Method != http.MethodGet:
		return tables.ErrNoRow(row.View.Table) // which gives back what was typed
	case row.Gone != nil:
		return h.Show(c, views.GoneRow(recordOf(row), *row.Gone, history))
	}
	form := page.Form(c, pathAfterWrite(c, row.View, row.UID), nil)
	var fields []ui.Field
	if row.View.May(catalog.Update) {
		if fields, err = h.Inputs(c, row.View.Access, form, editor(row.View, false, row.Cells)); err != nil {
			return err
		}
	}
	return h.Show(c, views.Row(recordOf(row), form, fields, history, playbook.Buttons(handlers.Who(c).Viewer, row.View.Table.Name)))
}

// UpdateRow sends only the columns that the person changed, so that it keeps what others changed meanwhile. It refuses
// if someone else has changed one of those too.
func (h Handler) UpdateRow(c echo.Context) error {
	view, err := table(c, catalog.Update)
	if err != nil {
		return err
	}
	arguments, err := editor(view, false, nil).Read(c, exactjson.Value{}.With("uid", exactjson.Text(c.Param("uid"))))
	if err == nil && !arguments.Get("values").Given() {
		return h.Done(c, pathAfterWrite(c, view, c.Param("uid")), "Nothing was changed.")
	}
	var envelope actionlog.Envelope
	if err == nil {
		envelope, err = h.update(c, view, arguments)
	}
	if err != nil {
		return page.Again(c, err, h.Row)
	}
	return h.Called(c, envelope, pathAfterWrite(c, view, c.Param("uid")), "Saved.")
}

// update saves a row's form unless it clashes with the row. The form then returns as if opened on their version.
func (h Handler) update(c echo.Context, view *policy.View, arguments exactjson.Value) (actionlog.Envelope, error) {
	var stored map[string]string
	envelope, err := h.Browse.Update(c.Request().Context(), view, arguments, func(row *browse.Row) error {
		if stored = editor(row.View, false, row.Cells).Clashes(c); len(stored) == 0 {
			return nil
		}
		theirs := map[string]string{}
		for name, text := range stored {
			theirs[name] = cmp.Or(row.Labels[text], text)
		}
		return page.Clash(c, theirs)
	})
	for name, text := range stored { // only now, since the gate may run the check again
		page.Posted(c).Set(ui.WasPrefix+name, text)
	}
	return envelope, err
}

// DeleteRow deletes a row, once its person has seen what would go with it.
func (h Handler) DeleteRow(c echo.Context) error {
	view, err := table(c, catalog.Delete)
	if err != nil {
		return err
	}
	row, err := h.row(c)
	if err != nil {
		return err
	} else if row.Gone != nil {
		return tables.ErrNoRow(view.Table)
	}
	return h.confirm(c, write{
		request: browse.Request(view, catalog.Delete, exactjson.Value{}.With("uid", exactjson.Text(row.UID)).With("deleteStrategy", strategy(c))),
		ask:     views.Write{Title: "Delete " + view.Table.Noun() + " " + row.Label() + "?", Back: pathAfterWrite(c, view, row.UID), Deletes: true},
		next:    pathAfterWrite(c, view, ""), done: "The " + view.Table.Noun() + " is deleted.",
	})
}
