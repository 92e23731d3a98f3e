package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// UniqueKeys lists the sets of columns by which the database tells a table's rows apart, and that the caller may set.
func UniqueKeys(view *policy.View) (keys [][]*catalog.Column) {
	if !view.Table.Attached() {
		for _, column := range view.Writable {
			if column.Unique {
				keys = append(keys, []*catalog.Column{column})
			}
		}
		return keys
	}
	for _, constraint := range view.Table.Source.Relation.Constraints {
		var key []*catalog.Column
		left := slices.Clone(constraint.Columns)
		for _, column := range view.Writable {
			if !slices.ContainsFunc(column.Stored.In, func(name string) bool { return !slices.Contains(constraint.Columns, name) }) {
				key, left = append(key, column), slices.DeleteFunc(left, func(name string) bool { return slices.Contains(column.Stored.In, name) })
			}
		}
		if constraint.Unique && len(left) == 0 && !slices.ContainsFunc(keys, func(other []*catalog.Column) bool { return slices.Equal(key, other) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// LockByKey holds the rows that have the values which some rows give a unique key, and returns the uid for each of
// those, or nothing. A row that is hidden from the caller is not found, so a new one will clash with it.
// A refusal comes with the place of the row that it is about, or -1.
//
// Such calls take turns on a table, so that the second of two finds the row that the first has made.
func (s Session) LockByKey(ctx context.Context, tx *database.Tx, view *policy.View, key []*catalog.Column, rows []catalog.Row) (uids []string, place int, err error) {
	if err := tx.Lock(ctx, "remit.match "+storedName(view.Access.App, view.Table)); err != nil {
		return nil, -1, err
	}
	s.use(key...)
	keys := lists.Map(rows, func(row catalog.Row) catalog.Row {
		own := catalog.Row{}
		for _, column := range key {
			own[column.ID] = row[column.ID]
		}
		return own
	})
	var records []record
	if view.Table.Attached() {
		place, err := s.Culprit(ctx, len(keys), func(from, to int) (err error) {
			records, err = s.records(ctx, view, keys[from:to])
			return err
		})
		if err != nil {
			return nil, place, err
		}
	}
	if place, err := s.firstRepeat(ctx, view, keys, records); err != nil {
		return nil, place, err
	}
	st, uids := s.on(view), make([]string, len(rows))
	given, own, theirs := st.keyList(keys, records)
	sql := fmt.Sprintf("SELECT x.n, %s FROM %s JOIN %s t ON (%s) = (%s) ORDER BY 2 FOR UPDATE OF t",
		uidSQL(view.Access.App, view.Table, "t"), given, storedName(view.Access.App, view.Table), theirs, own)
	err = st.each(ctx, sql, func(cells []catalog.Cell) bool {
		n, _ := strconv.Atoi(*cells[0])
		uids[n-1] = *cells[1]
		return true
	})
	if err != nil {
		return nil, -1, err
	}
	place, err = s.keepUpdatable(ctx, view, uids)
	return uids, place, err
}

// keyList is a FROM item called x that numbers keys from 1 as n, and lists of what to compare in it and in the stored row t.
func (s *statement) keyList(keys []catalog.Row, records []record) (from, own, theirs string) {
	var values, left, right []string
	compare := func(name, value string, spell func(string) string) {
		alias := "k" + strconv.Itoa(len(values))
		values, left, right = append(values, value+" AS "+alias), append(left, spell("x."+alias)), append(right, spell("t."+quote(name)))
	}
	asItIs := func(value string) string { return value }
	if table := s.view.Table; table.Attached() {
		var read []string
		from, read = s.recordSet(table, records[0].names(), records)
		for i, name := range records[0].names() {
			a, spell := table.Source.Relation.Attribute(name), asItIs
			if a.Family == "citext" { // whose operators are found only if their schema is on the search path
				spell = func(value string) string { return spelling(a, value) }
			} else if a.Nondeterministic {
				read[i] += " COLLATE " + a.Collation
			}
			compare(name, read[i], spell)
		}
	} else {
		column := table.ColumnByID(slices.Collect(maps.Keys(keys[0]))[0])
		from = "unnest(" + s.param(lists.Map(keys, func(key catalog.Row) catalog.Cell { return key[column.ID] })) + "::text[]) x (v)"
		compare(column.Name, "x.v::"+column.Type.SQL(), asItIs)
	}
	return "(SELECT row_number() OVER () AS n, " + strings.Join(values, ", ") + " FROM " + from + ") x", strings.Join(left, ", "), strings.Join(right, ", ")
}

// firstRepeat refuses a key that an earlier one equals. Only the database knows that of 1.0 and 1.00, or of A and a.
func (s Session) firstRepeat(ctx context.Context, view *policy.View, keys []catalog.Row, records []record) (place int, err error) {
	if len(keys) == 1 {
		return -1, nil
	}
	st := s.on(view)
	given, own, _ := st.keyList(keys, records)
	found, err := st.all(ctx, fmt.Sprintf("SELECT n - 1, earliest - 1 FROM (SELECT n, min(n) OVER (PARTITION BY %s) AS earliest FROM %s) y WHERE n > earliest ORDER BY n LIMIT 1", own, given))
	if err != nil || len(found) == 0 {
		return -1, err
	}
	place, _ = strconv.Atoi(*found[0][0])
	return place, fault.New(fault.Invalid, "has the same key to match as rows.%s", *found[0][1])
}

// keepUpdatable takes the hidden rows out of some that were found, and refuses one that is visible but not the caller's to update.
func (s Session) keepUpdatable(ctx context.Context, view *policy.View, uids []string) (place int, err error) {
	found := slices.DeleteFunc(slices.Clone(uids), func(uid string) bool { return uid == "" })
	if len(found) == 0 {
		return -1, nil
	}
	open, err := s.rows(ctx, view, view.Rows(catalog.Update), []*catalog.Column{catalog.UID()}, found)
	if err != nil || len(open) == len(found) {
		return -1, err
	}
	visible, err := s.rows(ctx, view, view.ReachRows(), []*catalog.Column{catalog.UID()}, found)
	if err != nil {
		return -1, err
	}
	for i, uid := range uids {
		switch {
		case open[uid] != nil:
		case visible[uid] == nil:
			uids[i] = ""
		case view.Table.Locked(catalog.Update):
			return i, errLocked(view, catalog.Update)
		default:
			return i, fault.New(fault.Forbidden, "matches a row of %s that you may not update", view.Table.Name)
		}
	}
	return -1, nil
}
