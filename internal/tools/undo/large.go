package undo

import (
	"context"

	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// takeBackLarge is takeBack for a call whose writes are too large to load. It is undone as an import is, where that
// is exact: each row was written once, and is in one of Remit's own tables.
func takeBackLarge(ctx context.Context, call *toolbox.Call, target *models.Action) (toolbox.Outcome, error) {
	attached, err := wroteAttached(ctx, call, target)
	var once bool
	if err == nil {
		err = call.State.QueryRow(ctx, "SELECT count(*) = count(DISTINCT row_uid) FROM remit.journal WHERE action_uid = $1", target.UID).Scan(&once)
	}
	switch {
	case err != nil:
		return toolbox.Outcome{}, err
	case attached || !once:
		return toolbox.Outcome{}, journal.ErrTooLargeToLoad
	case call.Access.Agent != nil || !call.Access.Admin():
		return toolbox.Outcome{}, fault.New(fault.TooLarge, "The action's rows pass the limit of 40 MiB, so only an admin can undo it. Nothing was changed.")
	}
	count, err := call.RevertCopy(ctx, call.Access, target.UID, call.Action.UID)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	outcome := toolbox.Outcome{Risk: models.High, Undoes: &target.UID, Result: result(count, target.UID), Unloaded: count, Summary: "undo a call of " + target.Tool}
	return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
}

func wroteAttached(ctx context.Context, call *toolbox.Call, target *models.Action) (wrote bool, err error) {
	attached := []int32{}
	for _, table := range call.Access.App.AttachedTables() {
		attached = append(attached, int32(table.ID))
	}
	err = call.State.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.journal WHERE action_uid = $1 AND table_id = ANY($2))", target.UID, attached).Scan(&wrote)
	return wrote, err
}
