package undo

import (
	"context"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// ImportTime is the longest that the undo of an import may take.
const ImportTime = 2 * time.Hour

// takeBackImport is takeBack for an action whose rows may be millions, and so stay in the database.
func takeBackImport(ctx context.Context, call *toolbox.Call, target *models.Action) (toolbox.Outcome, error) {
	if call.Access.Agent != nil || !call.Access.Admin() {
		return toolbox.Outcome{}, fault.New(fault.Forbidden, "Only an admin can undo an import.")
	}
	if target.PrunedAt != nil || target.RowCount == 0 {
		return toolbox.Outcome{}, actionlog.UndoObstacle(call.Access, target, delta.Effect{})
	}
	count, err := call.RevertCopy(ctx, call.Access, target.UID, call.Action.UID)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	verb := "undo"
	if target.UndoesUID != nil {
		verb = "reverse the last undo of"
	}
	outcome := toolbox.Outcome{
		Risk: models.High, Undoes: &target.UID, Result: result(count, target.UID), Unloaded: count,
		Summary: verb + " an import of " + catalog.Count(count, "row"),
	}
	return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
}
