package tables

import (
	"cmp"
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

// A write of one row of a table that is not attached is as a rule one statement, which also reads the row back: where the
// caller may refer to any row, the foreign key is check enough. The statement is only queued, so it can travel with others.

// Queued sends such a statement, if nothing else has, and returns its row if the caller may read it.
type Queued func() ([][]catalog.Cell, error)

// QueueInsert is CheckReferences, Insert and Readback.
func (s Session) QueueInsert(ctx context.Context, tx *database.Tx, view *policy.View, row catalog.Row, path func(row int, column string) string) (Queued, error) {
	if err := s.checkWrite(ctx, view, row, path); err != nil {
		return nil, err
	} else if s.Together != nil {
		return s.Together.gather(ctx, s, view, row), nil
	}
	st := s.on(view)
	return st.queue(ctx, tx, st.insert([]catalog.Row{row}), path), nil
}

// UpdatesAtOnce reports whether QueueUpdate serves a caller. A limit that follows a reference must be read anew once the row is locked.
func UpdatesAtOnce(view *policy.View) bool {
	follows := func(f policy.Field) bool { return f.Via != nil }
	return !view.Table.Attached() && !slices.ContainsFunc(append(view.Rows(catalog.Update).Fields(), view.ReadRows().Fields()...), follows)
}

// QueueUpdate is Lock, CheckReferences, Update and Readback. Unlike Lock, it answers ErrNoRow for any row that it cannot change.
func (s Session) QueueUpdate(ctx context.Context, tx *database.Tx, view *policy.View, uid string, values catalog.Row, path func(row int, column string) string) (Queued, error) {
	if err := s.checkWrite(ctx, view, values, path); err != nil {
		return nil, err
	}
	if t := s.Together; t != nil {
		if err := t.journal.Open(ctx, t.Action); err != nil {
			return nil, err
		}
	}
	st := s.on(view)
	return st.queue(ctx, tx, st.update([]string{uid}, values)+" AND "+st.limit(view.Rows(catalog.Update), "t"), path), nil
}

// checkWrite checks those references among the values for which the foreign key is not enough.
func (s Session) checkWrite(ctx context.Context, view *policy.View, values catalog.Row, path func(row int, column string) string) error {
	if err := s.Require(view.Table); err != nil {
		return err
	}
	limited := slices.DeleteFunc(slices.Clone(view.Writable), func(column *catalog.Column) bool {
		target := view.Access.App.Table(column.Table)
		return target == nil || (!target.Attached() && view.Access.View(target).ReachRows().All())
	})
	return s.CheckReferences(ctx, view.Access, limited, []catalog.Row{values}, path)
}

// queue queues sql, which writes one row, and has it read that back.
func (s *statement) queue(ctx context.Context, tx *database.Tx, sql string, path func(row int, column string) string) Queued {
	view := s.view
	found, visible, cells := false, false, make([]catalog.Cell, len(view.Open))
	returned, into := make([]string, 1+len(cells)), make([]any, 1+len(cells))
	returned[0], into[0] = s.limit(view.ReadRows(), "t")+" IS TRUE", &visible
	for i, column := range view.Open {
		returned[1+i], into[1+i] = column.Type.TextSQL("t."+quote(column.Name)), &cells[i]
	}
	var batch pgx.Batch
	batch.Queue(s.versioned(sql+" RETURNING "+strings.Join(returned, ", ")), s.args[1:]...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, func() error { found = true; return nil })
		return err
	})
	early := tx.Queue(ctx, &batch)
	return func() ([][]catalog.Cell, error) {
		err := cmp.Or(early, tx.Flush(ctx))
		s.useConstraint(view, err)
		if pg, ok := errors.AsType[*pgconn.PgError](err); ok && pg.Code == database.ForeignKeyViolation {
			if id := constraintColumn(pg.ConstraintName); view.Sets(id) {
				return nil, fault.Field(path(0, view.Table.ColumnByID(id).Name), noTarget)
			}
		}
		switch {
		case err != nil:
			return nil, explain(view, err)
		case !found:
			return nil, ErrNoRow(view.Table)
		case !visible || !view.Readable():
			return nil, nil
		}
		s.use(view.Open...)
		return [][]catalog.Cell{cells}, nil
	}
}
