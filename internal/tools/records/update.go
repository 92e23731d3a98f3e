package records

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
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
	input.Properties = append(input.Properties, RowSchema(view, "values", "The columns to set. null empties one; the rest stay as they are.", false).Needed())
	return &toolbox.Tool{
		Title:       "Update rows of " + view.Table.Name,
		Description: "Change " + view.Table.Plural() + ", chosen by one of " + choices + ".",
		Risk:        models.Moderate, Destructive: true, Idempotent: true, Input: input,
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			result, err := update(ctx, view, call, choices)
			return toolbox.Outcome{Result: result}, err
		},
	}
}

func update(ctx context.Context, view *policy.View, call *toolbox.Call, choices string) ([]byte, error) {
	// Beside values, exactly one argument must choose the rows.
	if len(call.Arguments.Items) != 2 {
		return nil, fault.Field("uid", "give exactly one of %s", choices)
	}
	values := toolbox.RowOf(view.Writable, call.Arguments.Get("values"))
	if len(values) == 0 {
		return nil, fault.Field("values", "must name at least one column")
	}
	uids, err := lockChosen(ctx, view, call)
	if err != nil {
		return nil, err
	}
	if err := call.CheckReferences(ctx, view.Access, view.Writable, []catalog.Row{values}, valuesPath); err != nil {
		return nil, err
	}
	if !call.Arguments.Get("uid").Given() {
		count, err := call.UpdateSome(ctx, view, uids, values)
		return append(countResult(count), '}'), err
	}
	if err := call.Update(ctx, view, uids, values); err != nil {
		return nil, err
	}
	readable, err := call.Readback(ctx, view, uids)
	if err != nil {
		return nil, err
	}
	return written(view, call, uids, readable, true)
}

func lockChosen(ctx context.Context, view *policy.View, call *toolbox.Call) ([]string, error) {
	if uid := call.Arguments.Get("uid"); uid.Given() {
		return call.Lock(ctx, view, catalog.Update, uid.Text)
	}
	if uids := call.Arguments.Get("uids"); uids.Given() {
		return call.Lock(ctx, view, catalog.Update, uids.Strings()...)
	}
	filter, err := Filter(view, call)
	if err != nil {
		return nil, err
	}
	if filter == nil {
		return nil, fault.Field("filter", "must not be empty")
	}
	return call.LockMatching(ctx, view, filter)
}
