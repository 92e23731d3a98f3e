package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
)

const writesOfSQL = "SELECT action_uid, table_id, row_uid, before, after FROM remit.journal WHERE action_uid = ANY($1) ORDER BY position"

// WritesOf is Writes for several actions at once.
func WritesOf(ctx context.Context, db database.Querier, actions []uuid.UUID) (map[uuid.UUID][]delta.Change, error) {
	rows, err := db.Query(ctx, writesOfSQL, actions)
	if err != nil {
		return nil, err
	}
	return collectByAction(rows)
}

func collectByAction(rows pgx.Rows) (map[uuid.UUID][]delta.Change, error) {
	defer rows.Close()
	writes := map[uuid.UUID][]delta.Change{}
	for rows.Next() {
		var action uuid.UUID
		var c delta.Change
		if err := rows.Scan(&action, &c.Table, &c.UID, &c.Before, &c.After); err != nil {
			return nil, err
		}
		writes[action] = append(writes[action], c)
	}
	return writes, rows.Err()
}
