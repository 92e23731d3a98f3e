package tables

import (
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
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
	columns := s.view.Table.AllColumns()
	names, values := make([]string, 0, len(columns)), make([]string, 0, len(columns))
	for _, column := range columns {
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

// Readback returns the open columns of those of some rows, just written, that the caller may read.
func (s Session) Readback(ctx context.Context, view *policy.View, uids []string) ([][]catalog.Cell, error) {
	if !view.Readable() {
		return nil, nil
	}
	return s.Fetch(ctx, view, view.ReadRows(), FieldsOf(view.Open...), uids...)
}
