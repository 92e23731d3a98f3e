package tables

import (
	"context"
	"strconv"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/catalog"
)

// overwritten returns, by action and row, the columns that later actions have changed, even if back to the same value.
// One that has been undone cancels out with its undo. Neither counts, nor do those in ignored.
func (s Session) overwritten(ctx context.Context, app *catalog.App, actions, ignored []uuid.UUID) (map[uuid.UUID]map[uuid.UUID][]catalog.ID, error) {
	rows, _ := s.DB.Query(ctx, `
		WITH own AS MATERIALIZED (
			SELECT action_uid, table_id, row_uid, max(position) AS position FROM remit.journal WHERE action_uid = ANY ($1) GROUP BY 1, 2, 3),
		later AS MATERIALIZED (
			SELECT r.table_id, r.row_uid, id, max(j.position) AS position
			FROM (SELECT table_id, row_uid, min(position) AS position FROM own GROUP BY 1, 2) r,
				LATERAL (SELECT * FROM remit.journal j WHERE j.row_uid = r.row_uid AND j.table_id = r.table_id AND j.position > r.position
					AND j.action_uid NOT IN (SELECT unnest($2::uuid[]))
					AND (SELECT status <> 'undone' AND undoes_uid IS NULL AND app_uid = $3 FROM remit.actions WHERE uid = j.action_uid) OFFSET 0) j,
				jsonb_object_keys(j.after) id
			WHERE j.before->>id IS DISTINCT FROM j.after->>id AND id <> ALL (string_to_array(coalesce(j.after->>$4, ''), ','))
			GROUP BY 1, 2, 3)
		SELECT action_uid, row_uid, id::integer FROM own JOIN later USING (table_id, row_uid) WHERE later.position > own.position`,
		actions, ignored, app.UID, strconv.Itoa(int(catalog.LooseColumns))) // ForEachRow reports the error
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
