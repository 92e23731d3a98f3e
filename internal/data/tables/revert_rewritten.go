package tables

import (
	"context"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
)

// rewrite is a value that the journal saw the database put in a cell unasked, as a trigger does with updated_at.
type rewrite struct {
	row    string
	column catalog.ID
	value  string
}

type rewrites map[rewrite]bool

// rewrites returns those of the attached rows that some changes created.
func (s Session) rewrites(ctx context.Context, changes []delta.Change) (rewrites, error) {
	var uids []string
	for _, change := range changes {
		if change.Op() == catalog.Create && change.Attached() {
			uids = append(uids, change.UID.String())
		}
	}
	if len(uids) == 0 {
		return nil, nil
	}
	rows, _ := s.DB.At("").Query(ctx, `
		SELECT DISTINCT row_uid::text, id::integer, after->>id FROM remit.journal, unnest(string_to_array(after->>$2::integer::text, ',')) id
		WHERE row_uid = ANY ($1::text[]::uuid[]) AND after->>id IS NOT NULL AND before->>id IS DISTINCT FROM after->>id`,
		uids, int32(catalog.SetByDatabaseColumns)) // ForEachRow reports the error
	found, one := rewrites{}, rewrite{}
	_, err := pgx.ForEachRow(rows, []any{&one.row, &one.column, &one.value}, func() error {
		found[one] = true
		return nil
	})
	return found, err
}

// explain reports whether what a created row now holds in a column is the database's doing, and so no sign of an edit.
func (r rewrites) explain(table *catalog.Table, change delta.Change, column *catalog.Column, now catalog.Cell) bool {
	return table.Attached() && table.Source.Relation.Attribute(column.Stored.In[0]).Rewritten &&
		(column.Generated() || now != nil && r[rewrite{change.UID.String(), column.ID, *now}])
}
