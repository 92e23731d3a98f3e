package tables

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

// Which columns a call has used is worked out here, and by no tool: a statement notes each field as it writes its SQL.
// An admin's row limit is not the caller's doing, and names its columns by another way.

// use notes some of a table's own columns.
func (s Session) use(columns ...*catalog.Column) {
	for _, column := range columns {
		s.useIDs(column.ID)
	}
}

func (s Session) useIDs(ids ...catalog.ID) {
	for _, id := range ids {
		if id >= catalog.FirstID {
			s.Used.Column(int32(id))
		}
	}
}

// useField notes a field, and the references that lead to it.
func (s Session) useField(f policy.Field) {
	s.use(f.Via...)
	s.use(f.Column)
}

// inspect reads rows for one of Remit's own checks. The caller is told none of their values, so has not used them.
func (s Session) inspect(ctx context.Context, view *policy.View, columns []*catalog.Column, uids []string) (map[string]catalog.Row, error) {
	s.Used = nil
	return s.rows(ctx, view, policy.AllRows(), columns, uids)
}
