package actionlog

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
)

// StandsSQL is the condition that an action is the app's, and is neither undone nor an undo.
func StandsSQL(app uuid.UUID, action string) string {
	return "(SELECT status <> 'undone' AND undoes_uid IS NULL AND app_uid = '" + app.String() + "' FROM remit.actions WHERE uid = " + action + ")"
}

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
