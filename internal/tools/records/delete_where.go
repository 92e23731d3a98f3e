package records

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// DeleteWhere is the family of the one tool that deletes many rows, held by whoever may delete any.
func DeleteWhere(access *policy.Access, _ []*toolbox.Tool) []*toolbox.Tool {
	names := access.TableNames(catalog.Delete)
	if len(names) == 0 {
		return nil
	}
	return []*toolbox.Tool{{
		Name: catalog.DeleteWhere, Title: "Delete many rows",
		Description: "Delete many rows of a table, chosen by filter or uids: all of them, or none. deleteStrategy is as for one row.",
		Risk:        models.High, Destructive: true, Idempotent: true, Kind: models.KindWrite, TableArgument: "table",
		Input: toolbox.Object(toolbox.TableSchema(names), FilterSchema("The rows that match"),
			toolbox.List("uids", "In place of filter.", toolbox.UID("", ""), MaxRows), strategySchema()),
		Result: toolbox.Returns(toolbox.Count("count", "How many rows were deleted, with those of a cascade.").Needed()),
		Run:    deleteWhere,
	}}
}

func deleteWhere(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	view, err := tableFor(call, catalog.Delete)
	if err != nil {
		return outcome, err
	}
	if call.Arguments.Has("filter") == call.Arguments.Has("uids") {
		return outcome, fault.Field("filter", "give exactly one of filter or uids")
	}
	uids, err := LockChosen(ctx, view, call, catalog.Delete)
	if err != nil || len(uids) == 0 {
		return NoRows(), err
	}
	deleted, err := call.DeleteAll(ctx, view, uids, strategyOf(call))
	return counted(deleted), err
}
