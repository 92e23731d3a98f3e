package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// ErrNoRow answers for a row that is missing or hidden, which must not be told apart.
func ErrNoRow(table *catalog.Table) *fault.Error {
	return fault.New(fault.NotFound, "%s has no row with that uid.", table.Name)
}

// Update sets values in rows that Lock has returned. It refuses if the database passes over one of them.
func (s Session) Update(ctx context.Context, view *policy.View, uids []string, values catalog.Row) error {
	count, err := s.UpdateSome(ctx, view, uids, values)
	if err == nil && count < len(uids) {
		return ErrKept(view, "changed")
	}
	return err
}

// UpdateSome is Update where a trigger may keep rows as they are. It returns how many were written.
func (s Session) UpdateSome(ctx context.Context, view *policy.View, uids []string, values catalog.Row) (int, error) {
	// The journal would refuse this too, but only once PostgreSQL had written every row.
	if len(uids)*sizeOf(slices.Collect(maps.Values(values))) > journal.MaxStored {
		return 0, database.ErrEffectTooLarge
	}
	if view.Table.Attached() {
		return s.updateAttached(ctx, view, uids, values)
	}
	st := s.on(view)
	err := st.write(ctx, st.update(uids, values))
	return st.affected, err
}

func (s *statement) update(uids []string, values catalog.Row) string {
	now := s.stamp()
	assignments := "updated_at = " + s.value(catalog.TypeTimestamp, &now)
	for _, column := range s.view.Table.Columns {
		if cell, given := values[column.ID]; given {
			assignments += ", " + quote(column.Name) + " = " + s.value(column.Type, cell)
		}
	}
	return "UPDATE " + s.table() + " t SET " + assignments + " WHERE " + s.among("t.uid", uids)
}

// Remove deletes rows that Lock has returned, leaving references to them to the foreign keys.
func (s Session) Remove(ctx context.Context, view *policy.View, uids []string) error {
	if view.Table.Attached() {
		return s.removeTogether(ctx, []batch{{view, uids}})
	}
	st := s.on(view)
	return st.write(ctx, "DELETE FROM "+st.table()+" WHERE "+st.among("uid", uids))
}

func (s *statement) write(ctx context.Context, sql string) error {
	return explain(s.view, s.each(ctx, sql, func([]catalog.Cell) bool { return true }))
}

// Lock holds the named rows for op, or refuses if one is out of the caller's reach. It returns them in order of uid.
func (s Session) Lock(ctx context.Context, view *policy.View, op catalog.Op, uids ...string) ([]string, error) {
	uids = slices.Compact(slices.Sorted(slices.Values(uids)))
	st := s.on(view)
	locked, err := st.lock(ctx, st.rowsIn(uids)+" AND "+st.limit(view.Rows(op), "t"))
	if err != nil || len(locked) == len(uids) {
		return locked, err
	}
	others := slices.DeleteFunc(uids, func(uid string) bool { _, found := slices.BinarySearch(locked, uid); return found })
	readable, err := s.rows(ctx, view, view.ReadRows(), []*catalog.Column{catalog.UID()}, others)
	if err != nil {
		return nil, err
	}
	for _, uid := range others {
		if _, found := readable[uid]; found {
			continue
		}
		if len(locked)+len(others) == 1 {
			return nil, ErrNoRow(view.Table)
		}
		return nil, fault.New(fault.NotFound, "%s has no row with the uid %s.", view.Table.Name, uid)
	}
	return nil, fault.New(fault.Forbidden, "You may read the %s %s but not %s it.", view.Table.Noun(), others[0], op)
}

// LockMatching holds the rows that pass a filter, among those that the caller may list and that op may touch.
func (s Session) LockMatching(ctx context.Context, view *policy.View, op catalog.Op, filter *policy.Filter) ([]string, error) {
	st := s.on(view)
	return st.lock(ctx, st.matching(filter, nil)+" AND "+st.limit(view.Rows(op), "t"))
}

func (s *statement) lock(ctx context.Context, where string) ([]string, error) {
	uids, err := s.column(ctx, fmt.Sprintf("SELECT t.uid%s%s WHERE %s ORDER BY t.uid LIMIT %d%s", s.learning(), s.from(), forLocking(where), delta.MaxRows+1, s.forUpdate()))
	if len(uids) > delta.MaxRows {
		return nil, delta.ErrTooLarge
	}
	return uids, err
}

const noTarget = "there is no row with that uid to refer to"

// CheckReferences refuses rows that point at a row which is missing or, what must look the same, out of the caller's
// reach. The columns need not be a table's. path names the input behind a row's column.
func (s Session) CheckReferences(ctx context.Context, access *policy.Access, columns []*catalog.Column, rows []catalog.Row, path func(row int, column string) string) error {
	var problems fault.Problems
	for _, column := range columns {
		if column.Type != catalog.TypeReference {
			continue
		}
		named := map[string]bool{}
		for _, row := range rows {
			if uid := row[column.ID]; uid != nil {
				named[*uid] = true
			}
		}
		if len(named) == 0 {
			continue
		}
		target := access.View(access.App.Table(column.Table))
		found, err := s.rows(ctx, target, target.ReachRows(), []*catalog.Column{catalog.UID()}, slices.Collect(maps.Keys(named)))
		if err != nil {
			return err
		}
		for i, row := range rows {
			if uid := row[column.ID]; uid != nil && found[*uid] == nil {
				problems.Add(path(i, column.Name), noTarget)
			}
		}
	}
	return problems.Err()
}

// Deferred runs writes whose references need hold only once all of them are done.
func (s Session) Deferred(ctx context.Context, view *policy.View, writes func() error) error {
	if _, err := s.DB.Exec(ctx, "SET CONSTRAINTS ALL DEFERRED"); err != nil {
		return err
	}
	if err := writes(); err != nil {
		return err
	}
	_, err := s.DB.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
	return explain(view, err)
}
