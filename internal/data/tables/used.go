package tables

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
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

// useConstraint notes the columns of a constraint that has refused a write, since that tells of their values.
func (s Session) useConstraint(view *policy.View, err error) {
	pg, is := errors.AsType[*pgconn.PgError](err)
	if s.Used == nil || !is || !slices.Contains([]string{database.UniqueViolation, database.CheckViolation, database.ExclusionViolation}, pg.Code) {
		return
	}
	if !view.Table.Attached() {
		s.useIDs(constraintColumn(pg.ConstraintName))
		return
	}
	// A partition's errors come under its own name, and its indexes'.
	table := cmp.Or(view.Access.App.AttachedAs(catalog.RelationName{Database: view.Table.Database(), Schema: pg.SchemaName, Table: pg.TableName}), view.Table)
	constraints := table.Source.Relation.Constraints
	at := slices.IndexFunc(constraints, func(c catalog.Constraint) bool { return c.Name == pg.ConstraintName })
	for _, column := range table.Columns {
		if at < 0 || slices.ContainsFunc(column.Stored.In, func(name string) bool { return slices.Contains(constraints[at].Columns, name) }) {
			s.use(column)
		}
	}
}
