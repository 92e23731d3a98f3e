package actionlog

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/models"
)

// CountUndoable counts the executed actions that changed a table's column, under any of its ids, from or to a value
// other than those that are kept.
func CountUndoable(ctx context.Context, db database.Querier, app uuid.UUID, table catalog.ID, ids []catalog.ID, kept []string) (count int, err error) {
	err = db.QueryRow(ctx, `
		SELECT count(DISTINCT a.uid) FROM remit.journal j JOIN remit.actions a ON a.uid = j.action_uid, unnest($3::integer[]) id,
			LATERAL (VALUES (j.before->>id::text, j.after->>id::text)) cell (was, now)
		WHERE a.app_uid = $1 AND a.status = 'executed' AND j.table_id = $2 AND was IS DISTINCT FROM now
			AND (was <> ALL ($4::text[]) OR now <> ALL ($4::text[]))`, app, table, ids, kept).Scan(&count)
	return count, err
}

// UnattendedSQL selects the uid, created_at and row_count of the writes of the agent $1 since $2 that nobody approved. One
// that was undone still counts. A simulation, $3, counts only its own, since the real ones are those that it replays.
// The trigger drop_ledgers says the same of one action.
const UnattendedSQL = `SELECT uid, created_at, row_count FROM remit.actions WHERE agent_uid = $1 AND created_at > $2 AND row_count > 0
	AND decided_at IS NULL AND status IN ('executed', 'undone', 'running', 'unknown') AND (via = '` + string(models.ViaSimulation) + "') = $3"

// LatestWrites reads the last 5,000 writes to a table since a time, newest first, but for those of imports and undos.
// A row is the table's id, the images before and after, and the time. They can be large, so the caller weighs each.
func LatestWrites(ctx context.Context, db database.Querier, app uuid.UUID, table catalog.ID, since time.Time) (pgx.Rows, error) {
	return db.Query(ctx, `
		SELECT j.table_id, j.before, j.after, a.created_at FROM remit.actions a JOIN remit.journal j ON j.action_uid = a.uid
		WHERE a.app_uid = $1 AND a.row_count > 0 AND a.undoes_uid IS NULL AND a.kind <> 'import'
			AND a.created_at > $2 AND j.table_id = $3
		ORDER BY a.uid DESC, j.position DESC LIMIT 5000`, app, since, table)
}
