package tables

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Insert adds rows, each of which has its uid. A column that a row leaves out takes its default. In an attached table
// the uid follows from the key, and is written to where the row's uid cell points.
func (s Session) Insert(ctx context.Context, view *policy.View, rows []catalog.Row) error {
	if view.Table.Attached() {
		return s.insertAttached(ctx, view, rows)
	}
	st := s.on(view)
	return st.write(ctx, st.insert(rows))
}

func (s *statement) insert(rows []catalog.Row) string {
	now := s.stamp()
	var names, values []string
	for _, column := range s.view.Table.AllColumns() {
		fallback := column.Default
		if column.Builtin() {
			fallback = &now
		}
		cells := make([]catalog.Cell, len(rows))
		for i, row := range rows {
			cell, given := row[column.ID]
			if !given {
				cell = fallback
			}
			cells[i] = cell
		}
		names = append(names, quote(column.Name))
		if len(cells) == 1 {
			values = append(values, s.value(column.Type, cells[0]))
		} else {
			values = append(values, "unnest("+s.param(cells)+"::text[])::"+column.Type.SQL())
		}
	}
	return "INSERT INTO " + s.table() + " AS t (" + strings.Join(names, ", ") + ") SELECT " + strings.Join(values, ", ")
}

// InsertOne is CheckReferences, Insert and Readback for one row of a table that is not attached, as a rule in one
// statement: where the caller may refer to any row, the foreign key is check enough.
func (s Session) InsertOne(ctx context.Context, tx *database.Tx, view *policy.View, row catalog.Row, path func(row int, column string) string) ([][]catalog.Cell, error) {
	if err := s.Require(view.Table); err != nil {
		return nil, err
	}
	limited := slices.DeleteFunc(slices.Clone(view.Writable), func(column *catalog.Column) bool {
		target := view.Access.App.Table(column.Table)
		return target == nil || (!target.Attached() && view.Access.View(target).ReachRows().All())
	})
	if err := s.CheckReferences(ctx, view.Access, limited, []catalog.Row{row}, path); err != nil {
		return nil, err
	}
	st := s.on(view)
	sql := st.insert([]catalog.Row{row}) + " RETURNING " + st.limit(view.ReadRows(), "t") + " IS TRUE"
	visible, cells := false, make([]catalog.Cell, len(view.Open))
	into := []any{&visible}
	for i, column := range view.Open {
		sql, into = sql+", "+column.Type.TextSQL("t."+quote(column.Name)), append(into, &cells[i])
	}
	var batch pgx.Batch
	batch.Queue(st.versioned(sql), st.args[1:]...).QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
	if s.Finally != nil {
		s.Finally(&batch)
	}
	err := tx.Send(ctx, &batch)
	s.useConstraint(view, err)
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok && pg.Code == database.ForeignKeyViolation {
		if id := constraintColumn(pg.ConstraintName); view.Sets(id) {
			return nil, fault.Field(path(0, view.Table.ColumnByID(id).Name), noTarget)
		}
	}
	if err != nil || !visible || !view.Readable() {
		return nil, explain(view, err)
	}
	s.use(view.Open...)
	return [][]catalog.Cell{cells}, nil
}

// Readback returns the open columns of those of some rows, just written, that the caller may read.
func (s Session) Readback(ctx context.Context, view *policy.View, uids []string) ([][]catalog.Cell, error) {
	if !view.Readable() {
		return nil, nil
	}
	return s.Fetch(ctx, view, view.ReadRows(), FieldsOf(view.Open...), uids...)
}
