// Package journal is the record of what actions did to rows. A trigger on each table writes it; the 25-row rule, the
// inbox's diff, the staleness check, the last check of grants and undo all read it.
package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
	"remit/internal/platform/memory"
)

// ActionSetting is the transaction-local setting from which the triggers take the action's uid. A write made without
// it, by an import or by plain SQL, is not journaled.
const ActionSetting = "remit.action"

// AppSetting holds the uid of the action's app, so that a cascade into another app's attached table is not taken for its own.
const AppSetting = "remit.app"

// Read returns the effect that an action committed, or ErrTooLargeToLoad.
func Read(ctx context.Context, db database.Querier, action uuid.UUID) (delta.Effect, error) {
	writes, err := Writes(ctx, db, action)
	return delta.Net(writes), err
}

// Writes returns each of an action's writes in order, or ErrTooLargeToLoad. One row may be among them several times.
func Writes(ctx context.Context, db database.Querier, action uuid.UUID) ([]delta.Change, error) {
	sizes, err := Sizes(ctx, db, action)
	if err != nil {
		return nil, err
	} else if sizes[0] > MaxStored {
		return nil, ErrTooLargeToLoad
	}
	if err := memory.Take(ctx, Footprint*sizes[0]); err != nil {
		return nil, err
	}
	rows, _ := db.Query(ctx, writesSQL, action) // CollectRows reports the error
	return pgx.CollectRows(rows, scanChange)
}

// SoFar returns the effect of the action under way.
func SoFar(ctx context.Context, tx *database.Tx, action uuid.UUID) (delta.Effect, error) {
	writes, err := WritesAfter(ctx, tx, action, 0)
	return delta.Net(writes), err
}

// WritesAfter returns the writes of the action under way, without the first few.
func WritesAfter(ctx context.Context, db database.Querier, action uuid.UUID, known int) ([]delta.Change, error) {
	rows, _ := db.Query(ctx, writesSQL+" OFFSET $2", action, known) // collect reports the error
	return collect(ctx, rows)
}

const writesSQL = "SELECT table_id, row_uid, before, after FROM remit.journal WHERE action_uid = $1 ORDER BY position"

// collect reads the writes of the action under way. Limit has bounded them, so their size need not be asked for first.
func collect(ctx context.Context, rows pgx.Rows) ([]delta.Change, error) {
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (delta.Change, error) {
		raw := row.RawValues()
		if err := memory.Take(ctx, Footprint*int64(len(raw[2])+len(raw[3]))); err != nil {
			return delta.Change{}, err
		}
		return scanChange(row)
	})
}

func scanChange(row pgx.CollectableRow) (c delta.Change, err error) {
	err = row.Scan(&c.Table, &c.UID, &c.Before, &c.After)
	for id, cell := range c.After {
		if was, had := c.Before[id]; had && cell != nil && was != nil && *cell == *was {
			c.After[id] = was // most cells of an update stay as they are, and need not be held twice
		}
	}
	return c, err
}
