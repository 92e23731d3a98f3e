package records

import (
	"cmp"
	"context"

	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/models"
)

func deleteTool(view *policy.View) *toolbox.Tool {
	rules := ""
	if view.Table.Attached() {
		rules = " With cascade, a foreign key that has an ON DELETE rule of its own follows that rule."
	}
	return &toolbox.Tool{
		Title: "Delete a row from " + view.Table.Name,
		Description: "Delete one " + view.Table.Noun() + " by its uid. If other rows refer to it, deleteStrategy restrict (the default) " +
			"refuses, cascade deletes them too, and nullify empties their reference." + rules,
		Risk: models.High, Destructive: true, Idempotent: true,
		Input: toolbox.Object(toolbox.UID("uid", "").Needed(), strategySchema()),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			deleted, err := call.Delete(ctx, view, call.Arguments.Get("uid").Text, strategyOf(call))
			return counted(deleted), err
		},
	}
}

func strategySchema() *toolbox.Schema {
	return toolbox.String("deleteStrategy", "", tables.Strategies()...).Defaults(string(tables.Restrict))
}

func strategyOf(call *toolbox.Call) tables.Strategy {
	return cmp.Or(tables.Strategy(call.Arguments.Get("deleteStrategy").Text), tables.Restrict)
}
