package actionlog

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Answerable reports whether a person may undo an action with no grant: they are an admin, or owned or approved it.
func Answerable(action *models.Action, viewer *policy.Access) bool {
	if viewer.Agent != nil || !viewer.Member() || !same(action.AppUID, &viewer.App.UID) {
		return false
	}
	return viewer.Admin() || same(action.OwnerUID, &viewer.Person.UID) || same(action.DecidedByUID, &viewer.Person.UID) ||
		action.Ruling.Approved(viewer.Person.UID)
}

// MayUndo also admits the caller who made the action, who then needs the grants for the inverse writes.
func MayUndo(action *models.Action, viewer *policy.Access) bool {
	return Answerable(action, viewer) || MadeBy(action, viewer)
}

// UndoObstacle returns what stands in the way of undoing an action whatever becomes of its rows, or nil.
func UndoObstacle(viewer *policy.Access, action *models.Action, effect delta.Effect) *fault.Error {
	var kept keptPreview
	if action.Preview != nil {
		_ = json.Unmarshal([]byte(*action.Preview), &kept) // one that cannot be read says nothing
	}
	return undoObstacle(viewer, action, effect, kept)
}

// keptPreview is what an action's own preview says about undoing it.
type keptPreview struct {
	Facts  []Fact
	Effect []struct{}
}

func undoObstacle(viewer *policy.Access, action *models.Action, effect delta.Effect, kept keptPreview) *fault.Error {
	if action.PrunedAt != nil {
		return fault.New(fault.Conflict, "Its rows have been pruned from the log, which ends undo.")
	}
	if action.Kind.Is().Outbound || (HasMessages(action) && len(effect) == 0) {
		return fault.New(fault.Conflict, "What has been sent cannot be recalled.")
	}
	if len(effect) == 0 && !action.Kind.Is().Revocable {
		return fault.New(fault.Conflict, "It writes no row, so there is nothing that Remit can take back.")
	}
	if action.Status == models.Executed && len(kept.Effect) > 0 {
		return fault.New(fault.Conflict, "It was written after the backup from which Remit was restored, so Remit has no record of its rows.")
	}
	if i := slices.IndexFunc(kept.Facts, func(fact Fact) bool { return fact.Lasting }); i >= 0 {
		return fault.New(fault.Conflict, "%s Remit keeps no record of those rows, so it cannot put them back.", kept.Facts[i].Text)
	}
	return tables.Irreversible(viewer, effect)
}

// MarkUndone records that an action, which tx has locked, is undone by another, and suspends the graduations that
// cover it. If it was itself an undo, what it undid stands again, and so on down the chain.
func MarkUndone(ctx context.Context, tx *database.Tx, action *models.Action, by uuid.UUID) (err error) {
	if tx.Linked() {
		return mustBeOnlyUndo(ctx, tx, action) // Complete does the rest, once the source has committed
	}
	if err := suspend(ctx, tx, action); err != nil {
		return err
	}
	for undone := true; ; undone = !undone {
		from := action.Status
		if action.Status, action.UndoneByUID = models.Executed, nil; undone {
			action.Status, action.UndoneByUID = models.Undone, &by
		}
		if err := Transition(ctx, tx, action, from); err != nil || action.UndoesUID == nil {
			return err
		}
		if action, err = Lock(ctx, tx, *action.UndoesUID); err != nil {
			return err
		}
	}
}

func mustBeOnlyUndo(ctx context.Context, tx *database.Tx, action *models.Action) error {
	var begun bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.attempts WHERE undoes_uid = $1 AND NOT settled)", action.UID).Scan(&begun); err != nil || !begun {
		return err
	}
	return fault.New(fault.Conflict, "Another undo of this action is under way.")
}

// RecentWrites lists the writes that the maker of call has made or asked for since a time and that still stand, newest
// first, within call's conversation if it has one. Undos are not among them.
func RecentWrites(ctx context.Context, tx *database.Tx, call *models.Action, since time.Time, limit int) (writes []*models.Action, err error) {
	query := tx.Gorm(ctx).Select("uid", "tool", "summary", "status", "created_at").
		Where("app_uid = ? AND agent_uid = ? AND person_uid IS NOT DISTINCT FROM ?", call.AppUID, call.AgentUID, call.PersonUID).
		Where("(status IN ('executed', 'pending') OR send_at > now() AND status = 'running') AND undoes_uid IS NULL AND changeset_uid IS NULL AND pruned_at IS NULL AND coalesce(decided_at, created_at) >= ?", since)
	if call.KeyUID != nil {
		query = query.Where("key_uid = ?", call.KeyUID)
	} else {
		scope, _ := json.Marshal(call.Scope) // strings cannot fail
		query = query.Where("key_uid IS NULL AND coalesce(scope, 'null') = ?::jsonb", string(scope))
	}
	if call.Conversation == "" {
		query = query.Where("row_count > 0")
	} else {
		query = query.Where("conversation <> '' AND conversation = ? AND (row_count > 0 OR preview IS NOT NULL)", call.Conversation)
	}
	err = query.Order("uid DESC").Limit(limit).Find(&writes).Error
	return writes, err
}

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
