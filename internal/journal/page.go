package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/database"
)

// pageBytes is the size near which a page of writes stops.
const pageBytes = 8 << 20

// Page is a part of what an action committed. An import's may be far larger than memory.
type Page struct {
	Effect Effect
	// Next is where the following page starts, or 0 on the last.
	Next int64
}

// ReadPage returns an action's writes from a place on, which is 0 or the Next of the page before.
func ReadPage(ctx context.Context, db database.Querier, action uuid.UUID, from int64) (Page, error) {
	var writes []Change
	// Each query asks for as many rows as are likely to fit, going by those so far.
	for size, wanted := 0, 32; ; wanted = max(1, min(4*len(writes), MaxRows-len(writes), (pageBytes-size)/(size/len(writes)+1))+1) {
		rows, _ := db.Query(ctx, `
			SELECT position, table_id, row_uid, before, after FROM remit.journal
			WHERE action_uid = $1 AND position >= $2 ORDER BY position LIMIT $3`, action, from, wanted) // CollectRows reports the error
		var next int64
		read, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (struct{}, error) {
			var c Change
			var position int64
			if next != 0 {
				return struct{}{}, nil
			}
			err := row.Scan(&position, &c.Table, &c.UID, &c.Before, &c.After)
			if size >= pageBytes || len(writes) == MaxRows {
				next = position
			} else {
				writes, from, size = append(writes, c), position+1, size+len(row.RawValues()[3])+len(row.RawValues()[4])
			}
			return struct{}{}, err
		})
		if err != nil || next != 0 || len(read) < wanted {
			return Page{Net(writes), next}, err
		}
	}
}
