package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/platform/database"
)

const ofRow = " FROM remit.journal WHERE action_uid = $1 AND table_id = $2 AND row_uid = $3"

// OnRow returns what an action did to one row, which is nothing if it made the row and deleted it again. Long cells are
// cut, so it is only for showing.
func OnRow(ctx context.Context, db database.Querier, action uuid.UUID, table catalog.ID, row uuid.UUID) (delta.Effect, error) {
	rows, _ := db.Query(ctx, "SELECT table_id, row_uid, "+shortened("before")+", "+shortened("after")+
		" FROM (SELECT *"+ofRow+" OFFSET 0) w ORDER BY position", action, table, row) // CollectRows reports the error
	writes, err := pgx.CollectRows(rows, scanChange)
	return delta.Net(writes), err
}

// PlaceOf returns where an action last wrote a row, as ReadPage takes it, or 0 if it did not.
func PlaceOf(ctx context.Context, db database.Querier, action, row uuid.UUID) (position int64, err error) {
	// The OFFSET keeps PostgreSQL from reading through a large action in its order.
	err = db.QueryRow(ctx, "SELECT coalesce(max(position), 0) FROM (SELECT position FROM remit.journal WHERE action_uid = $1 AND row_uid = $2 OFFSET 0) w", action, row).Scan(&position)
	return position, err
}
