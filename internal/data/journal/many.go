package journal

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
)

// WritesOf is Writes for several actions at once.
func WritesOf(ctx context.Context, db database.Querier, actions []uuid.UUID) (map[uuid.UUID][]delta.Change, error) {
	rows, err := db.Query(ctx, `
		SELECT action_uid, table_id, row_uid, before, after FROM remit.journal WHERE action_uid = ANY($1) ORDER BY position`, actions)
	if err != nil {
		return nil, err
	}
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
