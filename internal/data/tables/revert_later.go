package tables

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
)

// laterSQL selects the id and position of each column that other actions have changed in the row of a journal entry
// since, even if back to the same value. An action that has been undone cancels out with its undo, so neither counts.
// The later entries, called l, must also meet a condition. Adding 0 leaves PostgreSQL only the index on row_uid: it takes a table
// whose entries it has not yet counted for one with few, and would read all of them for each row.
func (s Session) laterSQL(app *catalog.App, entry, condition string) string {
	return fmt.Sprintf(`SELECT id, l.position FROM (
			SELECT * FROM remit.journal l WHERE l.row_uid = %[1]s.row_uid AND l.table_id + 0 = %[1]s.table_id AND l.position + 0 > %[1]s.position AND %[2]s
				AND %[3]s OFFSET 0) l,
			jsonb_object_keys(l.after) id
		WHERE l.before->>id IS DISTINCT FROM l.after->>id AND id <> ALL (string_to_array(coalesce(l.after->>'%[4]d', ''), ','))`,
		entry, condition, s.StandsSQL(app.UID, "l.action_uid"), catalog.SetByDatabaseColumns)
}

// overwritten returns, by action and row, the columns that later actions have changed, but for those that are ignored.
func (s Session) overwritten(ctx context.Context, app *catalog.App, actions, ignored []uuid.UUID) (map[uuid.UUID]map[uuid.UUID][]catalog.ID, error) {
	// Each row's history is read once, however many of the actions wrote it.
	rows, _ := s.DB.At("").Query(ctx, `
		WITH own AS MATERIALIZED (
			SELECT action_uid, table_id, row_uid, max(position) AS position FROM remit.journal WHERE action_uid = ANY ($1) GROUP BY 1, 2, 3),
		later AS MATERIALIZED (
			SELECT r.table_id, r.row_uid, id, max(since.position) AS position
			FROM (SELECT table_id, row_uid, min(position) AS position FROM own GROUP BY 1, 2) r,
				LATERAL (`+s.laterSQL(app, "r", "l.action_uid NOT IN (SELECT unnest($2::uuid[]))")+`) since
			GROUP BY 1, 2, 3)
		SELECT action_uid, row_uid, id::integer FROM own JOIN later USING (table_id, row_uid) WHERE later.position > own.position`,
		actions, ignored) // ForEachRow reports the error
	found := map[uuid.UUID]map[uuid.UUID][]catalog.ID{}
	var action, row uuid.UUID
	var id catalog.ID
	_, err := pgx.ForEachRow(rows, []any{&action, &row, &id}, func() error {
		if found[action] == nil {
			found[action] = map[uuid.UUID][]catalog.ID{}
		}
		found[action][row] = append(found[action][row], app.Successor(id))
		return nil
	})
	return found, err
}
