package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
	"remit/internal/platform/memory"
)

// pageBytes is the size near which a page of writes stops.
const pageBytes = 8 << 20

// Page is a part of what an action committed. An import's may be far larger than memory.
type Page struct {
	Effect delta.Effect
	// Next is where the following page starts, or 0 on the last.
	Next int64
}

// ReadPage returns an action's writes from a place on, which is 0 or the Next of the page before. A write that is too
// large to load is a page by itself, with its long cells cut, so a page is only for showing.
func ReadPage(ctx context.Context, db database.Querier, action uuid.UUID, from int64) (Page, error) {
	count, bytes, next, err := measurePage(ctx, db, action, from)
	if err != nil {
		return Page{}, err
	}
	images := "before, after"
	if bytes > MaxStored {
		images, bytes = shortened("before")+", "+shortened("after"), 0
	}
	if err := memory.Take(ctx, Footprint*bytes); err != nil {
		return Page{}, err
	}
	rows, _ := db.Query(ctx, "SELECT table_id, row_uid, "+images+onward, action, from, count) // CollectRows reports the error
	writes, err := pgx.CollectRows(rows, scanChange)
	return Page{delta.Net(writes), next}, err
}

const onward = " FROM remit.journal WHERE action_uid = $1 AND position >= $2 ORDER BY position LIMIT $3"

// shortened is SQL for an image whose long cells are cut. Each ends in a hash of the whole, so a change still shows.
func shortened(image string) string {
	return `(SELECT jsonb_object_agg(key, CASE WHEN octet_length(value) > 4000 THEN left(value, 1000) || '… (cut; SHA-256 ' ||
		encode(sha256(convert_to(value, 'UTF8')), 'hex') || ')' ELSE value END) FROM jsonb_each_text(` + image + "))"
}

// measurePage returns how many writes make the page, their Bytes, and where the next page starts.
func measurePage(ctx context.Context, db database.Querier, action uuid.UUID, from int64) (count int, bytes, next int64, err error) {
	// Each query asks about as many rows as are likely to fit, going by those so far.
	for wanted := 32; ; wanted = max(1, min(4*count, delta.MaxRows-count, int((pageBytes-bytes)/(bytes/int64(count)+1)))+1) {
		rows, _ := db.Query(ctx, "SELECT position, "+Bytes+onward, action, from, wanted) // ForEachRow reports the error
		var position, size int64
		read, err := pgx.ForEachRow(rows, []any{&position, &size}, func() error {
			if next == 0 && count > 0 && (bytes >= pageBytes || bytes+size > MaxStored || count == delta.MaxRows) {
				next = position
			} else if next == 0 {
				count, bytes, from = count+1, bytes+size, position+1
			}
			return nil
		})
		if err != nil || next != 0 || int(read.RowsAffected()) < wanted {
			return count, bytes, next, err
		}
	}
}
