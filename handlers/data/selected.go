package data

import (
	"cmp"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	views "remit/views/data"
	"remit/views/ui"
)

// selected is the rows that were ticked in a grid, and the address of that grid.
type selected struct {
	view *policy.View
	uids []string
	grid string
}

// onSelected runs a form about the ticked rows, unless there are none.
func (h Handler) onSelected(c echo.Context, op catalog.Op, handle func(selected) error) error {
	view, err := table(c, op)
	if err != nil {
		return err
	}
	s := selected{view, slices.Compact(slices.Sorted(slices.Values(page.Posted(c)["uid"]))), page.Next(c, pathAfterWrite(c, view, ""))}
	if len(s.uids) == 0 {
		return h.Done(c, s.grid, "Nothing was changed: tick some rows first.")
	}
	return handle(s)
}

func (s selected) count() string { return ui.Count(len(s.uids), s.view.Table.Noun()) }

func strategy(c echo.Context) exactjson.Value {
	return exactjson.Text(cmp.Or(page.Text(c, "strategy"), "restrict"))
}

// DeleteSelected deletes the ticked rows as one action: all of them, or none.
func (h Handler) DeleteSelected(c echo.Context) error {
	return h.onSelected(c, catalog.Delete, func(s selected) error {
		request := browse.Request(s.view, catalog.Delete, exactjson.Value{}.
			With("table", exactjson.Text(s.view.Table.Name)).With("uids", exactjson.Texts(s.uids)).With("deleteStrategy", strategy(c)))
		request.Tool = catalog.DeleteWhere
		return h.confirm(c, write{request: request, ask: views.Write{Title: "Delete " + s.count() + "?", Back: s.grid, Deletes: true}, next: s.grid, done: "Deleted " + s.count() + "."})
	})
}

// SelectedForm asks what to set in the ticked rows.
func (h Handler) SelectedForm(c echo.Context) error {
	return h.onSelected(c, catalog.Update, func(s selected) error {
		form := page.Form(c, page.Here(c, "tables", s.view.Table.Name, "selected", "update"), nil)
		fields, err := h.Inputs(c, s.view.Access, form, editor(s.view, false, nil))
		if err != nil {
			return err
		}
		for _, column := range s.view.Writable {
			if column.Unique && len(s.uids) > 1 { // no two rows can take one value
				fields = slices.DeleteFunc(fields, func(field ui.Field) bool { return field.Name == "values."+column.Name })
			}
		}
		return h.Show(c, views.EditSelected(s.view, s.uids, s.grid, form, fields))
	})
}

// UpdateSelected sets what was typed in each of the ticked rows, as one action.
func (h Handler) UpdateSelected(c echo.Context) error {
	return h.onSelected(c, catalog.Update, func(s selected) error {
		arguments, err := editor(s.view, false, nil).Read(c, exactjson.Value{}.With("uids", exactjson.Texts(s.uids)))
		values := arguments.Get("values")
		for _, name := range page.Posted(c)["empty"] {
			if values.Get(name).Given() {
				err = cmp.Or(err, error(fault.Field("values."+name, "is also ticked to be emptied")))
			}
			values = values.With(name, exactjson.Value{})
		}
		if err == nil && !values.Given() {
			err = fault.New(fault.Invalid, "Fill in at least one column, or tick one to empty.")
		}
		if err != nil {
			return page.Again(c, err, h.SelectedForm)
		} else if page.Ticked(c, "back") {
			return h.SelectedForm(c)
		}
		return h.confirm(c, write{
			request: browse.Request(s.view, catalog.Update, arguments.With("values", values)), refused: h.SelectedForm,
			ask: views.Write{Title: "Change " + s.count() + "?", Back: s.grid}, next: s.grid, done: "Changed " + s.count() + ".",
		})
	})
}
