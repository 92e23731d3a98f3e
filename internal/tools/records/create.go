package records

import (
	"context"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

func createTool(view *policy.View) *toolbox.Tool {
	return &toolbox.Tool{
		Title:       "Create a row in " + view.Table.Name,
		Description: "Create one " + view.Table.Noun() + " from values, or several from rows: all of them, or none.",
		Risk:        models.Moderate,
		Input: toolbox.Object(
			RowSchema(view, "values", "The new row.", true),
			toolbox.List("rows", "In place of values: several new rows.", RowSchema(view, "", "", true), MaxRows),
		),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			result, err := create(ctx, view, call)
			return toolbox.Outcome{Result: result}, err
		},
	}
}

func create(ctx context.Context, view *policy.View, call *toolbox.Call) ([]byte, error) {
	values, objects := call.Arguments.Get("values"), call.Arguments.Get("rows").Items
	if values.Given() == (len(objects) > 0) {
		return nil, fault.Field("values", "give either values or rows")
	}
	path := func(row int, column string) string { return "rows." + strconv.Itoa(row) + "." + column }
	if values.Given() {
		objects, path = []exactjson.Value{values}, valuesPath
	}
	if slices.ContainsFunc(view.Table.Columns, func(c *catalog.Column) bool { return c.Needed() && !view.Sets(c.ID) }) {
		return nil, fault.New(fault.Forbidden, "A new row of %s needs a value that you may not set.", view.Table.Name)
	}

	rows, uids := make([]catalog.Row, len(objects)), make([]string, len(objects))
	for i, object := range objects {
		rows[i], uids[i] = toolbox.RowOf(view.Writable, object), call.NewUID().String()
		rows[i][catalog.UIDColumn] = &uids[i]
	}
	if values.Given() && !view.Table.Attached() {
		readable, err := call.InsertOne(ctx, call.Data, view, rows[0], path)
		if err != nil {
			return nil, err
		}
		return written(view, call, uids, readable, true)
	}
	if err := call.CheckReferences(ctx, view.Access, view.Writable, rows, path); err != nil {
		return nil, err
	}
	if err := call.Insert(ctx, view, rows); err != nil {
		if clash := fault.From(err); !values.Given() && len(clash.Fields) > 0 {
			return nil, clash.Within("values", "rows")
		}
		return nil, err
	}
	readable, err := call.Readback(ctx, view, uids)
	if err != nil {
		return nil, err
	}
	return written(view, call, uids, readable, values.Given())
}

func valuesPath(_ int, column string) string { return "values." + column }

// written is the result of a write that returns its rows. A row that the caller may not read, or for which the
// result has no room, is only its uid.
func written(view *policy.View, call *toolbox.Call, uids []string, rows [][]catalog.Cell, single bool) ([]byte, error) {
	readable := map[string][]catalog.Cell{}
	for _, cells := range rows {
		readable[*cells[0]] = cells
	}
	r := newRenderer(tables.FieldsOf(view.Columns...), call.MaxBytes/2, call.MaxBytes/4)
	out, opening, closing := countResult(len(uids)), `,"rows":[`, "]"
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
