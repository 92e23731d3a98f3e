package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/database"
)

// ActionSetting is the transaction-local setting from which the triggers take the action's uid. A write made without
// it, by an import or by plain SQL, is not journaled.
const ActionSetting = "remit.action"

// AppSetting holds the uid of the action's app, so that a cascade into another app's attached table is not taken for its own.
const AppSetting = "remit.app"

// Read returns an action's effect: inside its transaction, what it has done so far; afterwards, what it committed.
func Read(ctx context.Context, db database.Querier, action uuid.UUID) (Effect, error) {
	writes, err := Writes(ctx, db, action)
	return Net(writes), err
}

// Writes returns each of an action's writes in order. One row may be among them several times.
func Writes(ctx context.Context, db database.Querier, action uuid.UUID) ([]Change, error) {
	return WritesAfter(ctx, db, action, 0)
}

// WritesAfter is Writes without the first few.
func WritesAfter(ctx context.Context, db database.Querier, action uuid.UUID, known int) ([]Change, error) {
	rows, err := db.Query(ctx, writesSQL+" OFFSET $2", action, known)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scanChange)
}

const writesSQL = "SELECT table_id, row_uid, before, after FROM remit.journal WHERE action_uid = $1 ORDER BY position"

func scanChange(row pgx.CollectableRow) (c Change, err error) {
	err = row.Scan(&c.Table, &c.UID, &c.Before, &c.After)
	return c, err
}

// Reading is Read for an action whose last write may bring its effect back in the same round trip.
type Reading struct {
	Action uuid.UUID
	writes []Change
}

// Ask adds the question to a batch that holds the action's last write.
func (r *Reading) Ask(batch *pgx.Batch) {
	batch.Queue(writesSQL, r.Action).Query(func(rows pgx.Rows) (err error) {
		r.writes, err = pgx.CollectRows(rows, scanChange)
		return err
	})
}

// Effect returns the answer, asking now if no batch did.
func (r *Reading) Effect(ctx context.Context, db database.Querier) (Effect, error) {
	if r.writes == nil {
		return Read(ctx, db, r.Action)
	}
	return Net(r.writes), nil
}

// ActionsOn lists the latest actions that wrote a row, newest first.
func ActionsOn(ctx context.Context, db database.Querier, row uuid.UUID, limit int) ([]uuid.UUID, error) {
	rows, err := db.Query(ctx, `
		SELECT action_uid FROM remit.journal WHERE row_uid = $1
		GROUP BY action_uid ORDER BY max(position) DESC LIMIT $2`, row, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
}
