package records

import (
	"cmp"
	"context"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

func updateTool(view *policy.View) *toolbox.Tool {
	input := toolbox.Object(
		toolbox.UID("uid", "The row to change."),
		toolbox.List("uids", "In place of uid: several rows.", toolbox.UID("", ""), MaxRows),
	)
	choices := "uid or uids"
	if view.May(catalog.List) {
		input.Properties = append(input.Properties, FilterSchema("In place of uid: the rows that match"))
		choices = "uid, uids or filter"
	}
	input.Properties = append(input.Properties, RowSchema(view, "values", "The columns to set. null empties one; the rest stay as they are.", false),
		toolbox.Free("compute", `Beside or in place of values: columns to set from what each row holds, as {"price": "round(price * 1.05, 2)"}. Text goes in single quotes.`))
	tool := &toolbox.Tool{
		Title:       "Update rows of " + view.Table.Name,
		Description: "Change " + view.Table.Plural() + ", chosen by one of " + choices + ". compute can raise or lower each value.",
		Risk:        models.Moderate, Destructive: true, Input: input,
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			return update(ctx, view, call, choices)
		},
	}
	if tables.UpdatesAtOnce(view) {
		tool.Split = func(arguments exactjson.Value) toolbox.Start {
			if len(arguments.Items) != 2 || !arguments.Has("uid") || len(arguments.Get("values").Items) == 0 {
				return nil
			}
			return func(ctx context.Context, call *toolbox.Call) (toolbox.Finish, error) {
				uid, values := arguments.Get("uid").Text, toolbox.RowOf(view.Writable, arguments.Get("values"))
				queued, err := call.QueueUpdate(ctx, call.Data, view, uid, values, valuesPath)
				return finishOne(view, call, uid, queued), err
			}
		}
	}
	return tool
}

func update(ctx context.Context, view *policy.View, call *toolbox.Call, choices string) (outcome toolbox.Outcome, err error) {
	if len(call.Arguments.Without("values").Without("compute").Items) != 1 {
		return outcome, fault.Field("uid", "give exactly one of %s", choices)
	}
	values := toolbox.RowOf(view.Writable, call.Arguments.Get("values"))
	computation, err := ComputationOf(view, call.Arguments)
	if err != nil || (len(values) == 0 && computation == nil) {
		return outcome, cmp.Or(err, error(fault.Field("values", "must name at least one column, unless compute does")))
	}
	uids, err := LockChosen(ctx, view, call, catalog.Update)
	if err != nil {
		return outcome, err
	}
	if err := call.CheckReferences(ctx, view.Access, view.Writable, []catalog.Row{values}, valuesPath); err != nil || len(uids) == 0 {
		return NoRows(), err
	}
	var count int
	if computation != nil {
		count, err = computation.update(ctx, call, uids, values)
	} else {
		count, err = call.UpdateSome(ctx, view, uids, values)
	}
	if err != nil || !call.Arguments.Has("uid") {
		return counted(count), err
	}
	if count == 0 {
		return outcome, tables.ErrKept(view, "changed")
	}
	return finishOne(view, call, uids[0], func() ([][]catalog.Cell, error) { return call.Readback(ctx, view, uids) })()
}

// LockChosen holds, for op, the rows that a call chooses by uid, uids or filter.
func LockChosen(ctx context.Context, view *policy.View, call *toolbox.Call, op catalog.Op) ([]string, error) {
	if uid := call.Arguments.Get("uid"); uid.Given() {
		return call.Lock(ctx, view, op, uid.Text)
	}
	if uids := call.Arguments.Get("uids"); uids.Given() {
		return call.Lock(ctx, view, op, uids.Strings()...)
	}
	if !view.May(catalog.List) {
		return nil, fault.New(fault.Forbidden, "you may not list %s, so you cannot choose its rows by filter", view.Table.Name).At("filter")
	}
	filter, err := Filter(view, call)
	if err != nil || filter == nil {
		return nil, cmp.Or(err, error(fault.Field("filter", "must not be empty")))
	}
	return call.LockMatching(ctx, view, op, filter)
}

func counted(rows int) toolbox.Outcome {
	return toolbox.Outcome{Result: append(countResult(rows), '}')}
}

// NoRows is the outcome of a write that addresses none.
func NoRows() toolbox.Outcome { return toolbox.Outcome{Result: counted(0).Result, Idle: true} }
