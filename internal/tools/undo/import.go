package undo

import (
	"context"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// ImportTime is the longest that the undo of an import may take.
const ImportTime = 2 * time.Hour

// OfImport reports whether an action is an import, or the undo of one, or the undo of that.
func OfImport(ctx context.Context, db database.Querier, action *models.Action) (bool, error) {
	kind := action.Kind
	for undone := action.UndoesUID; undone != nil; {
		var next *uuid.UUID
		if err := db.QueryRow(ctx, "SELECT kind, undoes_uid FROM remit.actions WHERE uid = $1", undone).Scan(&kind, &next); err != nil {
			return false, err
		}
		undone = next
	}
	return kind == models.KindImport, nil
}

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
		Risk: models.High, Undoes: &target.UID, Result: result(count, target.UID), Unread: count,
		Summary: verb + " an import of " + catalog.Count(count, "row"),
	}
	return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
}
