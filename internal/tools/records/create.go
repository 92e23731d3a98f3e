package records

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

func createTool(view *policy.View) *toolbox.Tool {
	rows := toolbox.List("rows", "In place of values: several new rows.", RowSchema(view, "", "", true), MaxRows)
	tool := &toolbox.Tool{
		Title:       "Create a row in " + view.Table.Name,
		Description: "Create one " + view.Table.Noun() + " from values, or several from rows: all of them, or none.",
		Risk:        models.Moderate,
		Input:       toolbox.Object(RowSchema(view, "values", "The new row.", true), rows),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			return create(ctx, view, call)
		},
	}
	if !view.Table.Attached() {
		tool.Split = func(arguments exactjson.Value) toolbox.Start {
			if len(arguments.Items) != 1 || !arguments.Has("values") {
				return nil
			}
			return func(ctx context.Context, call *toolbox.Call) (toolbox.Finish, error) {
				return startCreate(ctx, view, call)
			}
		}
	}
	if keys := tables.UniqueKeys(view); len(keys) > 0 {
		rows.PartialBeside, tool.Destructive = "match", view.May(catalog.Update)
		tool.Description += " To upsert, that is create or update by key, match takes " + keysInWords(keys) + "."
		tool.Input.Properties = append(tool.Input.Properties, toolbox.List("match",
			"With rows: the columns of one unique key. A row whose key is already there updates that row, if you may, and needs only the columns to change.",
			toolbox.String("", ""), maxKeyColumns))
	}
	return tool
}

func create(ctx context.Context, view *policy.View, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	values, objects := call.Arguments.Get("values"), call.Arguments.Get("rows").Items
	switch {
	case values.Given() == (len(objects) > 0):
		return outcome, fault.Field("values", "give either values or rows")
	case values.Given() && call.Arguments.Has("match"):
		return outcome, fault.Field("match", "goes with rows; give the one row in a list")
	case values.Given():
		finish, err := startCreate(ctx, view, call)
		if err != nil {
			return outcome, err
		}
		return finish()
	}
	rows, uids := make([]catalog.Row, len(objects)), make([]string, len(objects))
	for i, object := range objects {
		rows[i] = newRow(view, call, object, &uids[i])
	}
	created, err := createMany(ctx, view, call, rows)
	if err != nil {
		return outcome, err
	}
	readable, err := call.Readback(ctx, view, uids)
	if err != nil {
		return outcome, err
	}
	counts := countResult(len(rows))
	if call.Arguments.Has("match") {
		counts = fmt.Appendf(counts, `,"created":%d,"updated":%d`, created, len(rows)-created)
	}
	outcome.Result, err = written(view, call, counts, uids, readable, false)
	return outcome, err
}

// newRow gives a row its uid, and keeps that in uid, where an attached table may write another.
func newRow(view *policy.View, call *toolbox.Call, values exactjson.Value, uid *string) catalog.Row {
	row := toolbox.RowOf(view.Writable, values)
	*uid, row[catalog.UIDColumn] = call.NewUID().String(), uid
	return row
}

// startCreate writes the one row of a call's values.
func startCreate(ctx context.Context, view *policy.View, call *toolbox.Call) (toolbox.Finish, error) {
	if err := mayFill(view); err != nil {
		return nil, err
	}
	var uid string
	row := newRow(view, call, call.Arguments.Get("values"), &uid)
	if !view.Table.Attached() {
		queued, err := call.QueueInsert(ctx, call.Data, view, row, valuesPath)
		return finishOne(view, call, uid, queued), err
	}
	if err := call.CheckReferences(ctx, view.Access, view.Writable, []catalog.Row{row}, valuesPath); err != nil {
		return nil, err
	}
	err := call.Insert(ctx, view, []catalog.Row{row})
	return finishOne(view, call, uid, func() ([][]catalog.Cell, error) { return call.Readback(ctx, view, []string{uid}) }), err
}

// finishOne answers with one row that has been written.
func finishOne(view *policy.View, call *toolbox.Call, uid string, readback tables.Queued) toolbox.Finish {
	return func() (outcome toolbox.Outcome, err error) {
		readable, err := readback()
		if err == nil {
			outcome.Result, err = written(view, call, countResult(1), []string{uid}, readable, true)
		}
		return outcome, err
	}
}

// createMany writes rows, and returns how many of them are new: with match, the others update.
func createMany(ctx context.Context, view *policy.View, call *toolbox.Call, rows []catalog.Row) (created int, err error) {
	if err := call.CheckReferences(ctx, view.Access, view.Writable, rows, rowPath); err != nil {
		return 0, err
	}
	places := make([]int, len(rows))
	for i := range places {
		places[i] = i
	}
	if match := call.Arguments.Get("match"); match.Given() {
		key, err := Key(view, match.Strings())
		if err != nil {
			return 0, err
		}
		if places, err = updateMatching(ctx, view, call, key, rows); err != nil || len(places) == 0 {
			return 0, err
		}
	}
	var fresh []catalog.Row
	var problems fault.Problems
	for _, place := range places {
		fresh = append(fresh, rows[place])
		for _, column := range view.Writable {
			if column.Needed() && rows[place][column.ID] == nil {
				problems.Add(rowPath(place, column.Name), "is required")
			}
		}
	}
	if err := cmp.Or(mayFill(view), problems.Err()); err != nil {
		return 0, err
	}
	return len(fresh), writeRows(ctx, view, call, catalog.Create, rows, places, func(from, to int) error { return call.Insert(ctx, view, fresh[from:to]) })
}

func mayFill(view *policy.View) error {
	if slices.ContainsFunc(view.Table.Columns, func(c *catalog.Column) bool { return c.Needed() && !view.Sets(c.ID) }) {
		return fault.New(fault.Forbidden, "A new row of %s needs a value that you may not set.", view.Table.Name)
	}
	return nil
}

func valuesPath(_ int, column string) string { return "values." + column }

// written is the result of a write that returns its rows, after its counts. A row that the caller may not read, or for which the
// result has no room, is only its uid.
func written(view *policy.View, call *toolbox.Call, counts []byte, uids []string, rows [][]catalog.Cell, single bool) ([]byte, error) {
	readable := map[string][]catalog.Cell{}
	for _, cells := range rows {
		readable[*cells[0]] = cells
	}
	r := newRenderer(tables.FieldsOf(view.Open...), call.MaxBytes/2, call.MaxBytes/4)
	out, opening, closing := counts, `,"rows":[`, "]"
	if single {
		opening, closing = `,"row":`, ""
	}
	out = append(out, opening...)
	shortened := false
	for i, uid := range uids {
		if i > 0 {
			out = append(out, ',')
		}
		if cells := readable[uid]; cells != nil {
			const bytesPerUID = 48
			if shortened = shortened || len(out)+bytesPerUID*(len(uids)-i) > call.MaxBytes; !shortened {
				out = r.row(out, uid, cells)
				continue
			}
		}
		out = append(out, `{"uid":"`+uid+`"}`...)
	}
	out = append(out, closing...)
	if shortened {
		if err := call.MayShorten(errStepResult); err != nil {
			return nil, err
		}
		out = append(out, `,"rows_cut":"The result reached its size limit, so the later rows show only their uids."`...)
	}
	return r.finish(out, view, call)
}
