package journal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/platform/database"
	"remit/models"
)

// scanRows is how many writes Scan holds at once.
const scanRows = 1000

// Writer is an action that wrote, as far as Scan's caller needs it.
type Writer struct {
	UID    uuid.UUID
	At     time.Time
	Agent  *uuid.UUID
	Ruling *models.Ruling
}

// Scan visits what some actions wrote to some tables, oldest first, however much that is. writers is SQL that selects
// them as uid, at, agent_uid and ruling. A large effect comes in pieces, and visit may use tx meanwhile.
//
// Rows have just the given columns, under today's ids. One that was added since is null.
func Scan(ctx context.Context, tx *database.Tx, app *catalog.App, writers string, args []any, tables []int32, columns []catalog.ID, visit func(Writer, delta.Effect) error) error {
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		DECLARE writes NO SCROLL CURSOR FOR SELECT w.uid, w.at, w.agent_uid, w.ruling, table_id, row_uid, %s, %s
		FROM (%s) w JOIN remit.journal ON action_uid = w.uid WHERE table_id = ANY($%d) ORDER BY w.at, w.uid, position`,
		only(app, "before", columns), only(app, "after", columns), writers, len(args)+1), append(append([]any{pgx.QueryExecModeSimpleProtocol}, args...), tables)...)
	type write struct {
		Writer
		change delta.Change
	}
	for read := scanRows; err == nil && read == scanRows; {
		rows, _ := tx.Query(ctx, fmt.Sprintf("FETCH %d FROM writes", scanRows)) // CollectRows reports the error
		var writes []write
		writes, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (w write, err error) {
			err = row.Scan(&w.UID, &w.At, &w.Agent, &w.Ruling, &w.change.Table, &w.change.UID, &w.change.Before, &w.change.After)
			return w, err
		})
		var piece []delta.Change
		for i := 0; err == nil && i < len(writes); i++ {
			if piece = append(piece, writes[i].change); i+1 == len(writes) || writes[i+1].UID != writes[i].UID {
				err, piece = visit(writes[i].Writer, delta.Net(piece)), nil
			}
		}
		read = len(writes)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "CLOSE writes")
	}
	return err
}

// only is SQL for an image with just some columns.
func only(app *catalog.App, image string, columns []catalog.ID) string {
	sql := "'{}'::jsonb"
	for _, column := range columns {
		var cells []string
		for _, id := range app.Lineage(column) {
			cells = append(cells, fmt.Sprintf("%s->>'%d'", image, id))
		}
		sql += fmt.Sprintf(" || jsonb_build_object('%d', coalesce(%s))", column, strings.Join(cells, ", "))
	}
	return "CASE WHEN " + image + " IS NOT NULL THEN " + sql + " END"
}
