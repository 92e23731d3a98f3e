package actionlog

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Begun reports whether an action is a write that is logged, and that its source may or may not have committed.
func Begun(action *models.Action) bool {
	return action.Status == models.Running && OnRows(action.Kind)
}

// OnRows reports whether the actions of a kind can write to a source. The table of tasks may be in one.
func OnRows(kind models.Kind) bool {
	return kind.Is().WritesRows || kind == models.KindTask || kind == models.KindImport
}

// begunSQL is the condition that an action is Begun.
func begunSQL(action string) string {
	return "EXISTS (SELECT FROM remit.attempts WHERE action_uid = " + action + " AND NOT settled)"
}

// Begin records an attempt, in the transaction that logs its action as running.
func Begin(ctx context.Context, tx *database.Tx, a *models.Attempt) error {
	_, err := tx.Exec(ctx, "INSERT INTO remit.attempts (uid, action_uid, source, undoes_uid, held, decisions) VALUES ($1, $2, $3, $4, $5, $6)",
		a.UID, a.ActionUID, a.Source, a.UndoesUID, a.Held, a.Decisions)
	return err
}

// Attempts lists those whose receipts have not been cleared, without their held actions. It leaves out the newest open ones, which
// their own calls are about to settle.
func Attempts(ctx context.Context, db database.Querier) ([]*models.Attempt, error) {
	rows, _ := db.Query(ctx, `SELECT uid, action_uid, source, undoes_uid, settled FROM remit.attempts
		WHERE settled OR created_at < now() - interval '1s' ORDER BY settled, uid LIMIT 20000`) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByNameLax[models.Attempt])
}

// Claim marks an attempt as settled, which tx must then make it. It returns false if another has done so.
func Claim(ctx context.Context, tx *database.Tx, a *models.Attempt) (claimed bool, err error) {
	err = tx.QueryRow(ctx, `
		UPDATE remit.attempts a SET settled = true, held = NULL FROM (SELECT held FROM remit.attempts WHERE uid = $1) was
		WHERE uid = $1 AND NOT settled RETURNING true, was.held, decisions`, a.UID).Scan(&claimed, &a.Held, &a.Decisions)
	return claimed, optional(err)
}

// Complete ends the action of an attempt that its source has committed.
func Complete(ctx context.Context, tx *database.Tx, a *models.Attempt) error {
	if a.UndoesUID != nil {
		target, err := Lock(ctx, tx, *a.UndoesUID)
		if err != nil {
			return err
		}
		if err := MarkUndone(ctx, tx, target, a.ActionUID); err != nil {
			return err
		}
	}
	return bulkTransition{from: models.Running, to: models.Executed, set: "error = NULL", where: "uid = $1"}.run(ctx, tx, a.ActionUID)
}

// Void ends an attempt that its source has not committed, and now cannot. A call that was approved waits again, as it did
// before. Any other fails, and its idempotency key is free for another try.
func Void(ctx context.Context, tx *database.Tx, a *models.Attempt) error {
	action, err := Lock(ctx, tx, a.ActionUID)
	if err != nil {
		return err
	}
	if err := journal.Discard(ctx, tx, action.UID); err != nil {
		return err
	}
	if a.Held != nil && !HasMessages(action) { // its messages have entries of their own by now
		held := &models.Action{}
		if err := json.Unmarshal([]byte(*a.Held), held); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM remit.decisions WHERE action_uid = $1 AND position IN (
			SELECT position FROM remit.decisions WHERE action_uid = $1 ORDER BY position DESC LIMIT $2)`, action.UID, a.Decisions)
		if err != nil {
			return err
		}
		return Transition(ctx, tx, held, models.Running)
	}
	if _, err := tx.Exec(ctx, "DELETE FROM remit.idempotency_keys WHERE action_uid = $1", action.UID); err != nil {
		return err
	}
	action.Status, action.Result, action.RowCount, action.Graduation = models.Failed, "", 0, ""
	action.Error = Failure(fault.New(fault.Unavailable, "The source %s was lost before the write could commit. Nothing was written; make the call again.", a.Source))
	if action.RunUID != nil && !HasMessages(action) {
		action.Status = models.Refused // as if the source had been down, so that the step is taken again
	}
	return endUnsent(ctx, tx, action)
}

// Doubt ends an attempt of which nobody can say any more whether it was committed.
func Doubt(ctx context.Context, tx *database.Tx, a *models.Attempt) error {
	action, err := Lock(ctx, tx, a.ActionUID)
	if err != nil {
		return err
	}
	action.Status, action.Result = models.Unknown, ""
	action.Error = Failure(fault.New(fault.Unavailable, "The source %s has lost its receipts, so it is not known whether the write committed. Look at the rows.", a.Source))
	return endUnsent(ctx, tx, action)
}

// ConfirmUndo follows a person's word that an action in doubt was written. If it is an undo, its target is then undone.
func ConfirmUndo(ctx context.Context, tx *database.Tx, action *models.Action) error {
	if action.UndoesUID == nil {
		return nil
	}
	target, err := Lock(ctx, tx, *action.UndoesUID)
	if err != nil || target.Status != models.Executed {
		return err
	}
	return MarkUndone(ctx, tx, target, action.UID)
}

// endUnsent stores how a begun action has ended, and cancels its messages.
func endUnsent(ctx context.Context, tx *database.Tx, action *models.Action) error {
	if err := Transition(ctx, tx, action, models.Running); err != nil || !HasMessages(action) {
		return err
	}
	return bulkTransition{from: models.Running, to: models.Cancelled, set: "note = 'The writes of its changeset did not commit.'", where: "changeset_uid = $1"}.run(ctx, tx, action.UID)
}

// Forget removes settled attempts, whose receipts have been cleared.
func Forget(ctx context.Context, db database.Querier, attempts database.UIDs) error {
	_, err := db.Exec(ctx, "DELETE FROM remit.attempts WHERE uid = ANY($1) AND settled", attempts)
	return err
}
