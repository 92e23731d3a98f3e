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
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// announce tells the journal which columns the next statement sets, so that it can tell what the database did unasked.
func (s Session) announce(ctx context.Context, rows ...catalog.Row) error {
	given := map[catalog.ID]catalog.Cell{}
	for _, row := range rows {
		maps.Copy(given, row)
	}
	list := ","
	for id := range given {
		list += strconv.Itoa(int(id)) + ","
	}
	_, err := s.DB.Exec(ctx, "SELECT set_config($1, $2, true)", givenSetting, list)
	return err
}

func (s Session) insertAttached(ctx context.Context, view *policy.View, rows []catalog.Row) error {
	records, err := s.records(ctx, view, rows)
	if err != nil {
		return err
	}
	for _, r := range records {
		s.Shown.lend(view.Table, r)
		if err := errUnaccepted(view.Table, r); err != nil {
			return err
		}
	}
	// One statement takes each run of rows that give the same columns, since the others must take their defaults.
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && slices.Equal(records[n].names(), records[0].names()) {
			n++
		}
		if err := s.announce(ctx, rows[:n]...); err != nil {
			return err
		}
		st := s.on(view)
		uids, err := st.column(ctx, st.insertSQL(view.Table, records[:n])+" RETURNING "+uidSQL(view.Access.App, view.Table, "t"))
		if err != nil {
			return rejected(explainAttached(view, catalog.Create, err), err)
		}
		if len(uids) != n {
			return fault.New(fault.Conflict, "A trigger of %s kept a row from being stored. Nothing was written.", view.Table.Name)
		}
		for i, uid := range uids {
			*rows[i][catalog.UIDColumn] = uid
		}
		rows, records = rows[n:], records[n:]
	}
	return nil
}

// insertSQL adds records that all have the same columns.
func (s *statement) insertSQL(table *catalog.Table, records []record) string {
	names, list := records[0].names(), ""
	if len(names) > 0 {
		list = " (" + strings.Join(lists.Map(names, quote), ", ") + ") OVERRIDING SYSTEM VALUE"
	}
	from, values := s.recordSet(table, names, records)
	return fmt.Sprintf("INSERT INTO %s AS t%s SELECT %s FROM %s", storedName(s.view.Access.App, table), list, strings.Join(values, ", "), from)
}

// updateAttached sets values in rows, and returns how many the database wrote.
func (s Session) updateAttached(ctx context.Context, view *policy.View, uids []string, values catalog.Row) (int, error) {
	records, err := s.records(ctx, view, []catalog.Row{values})
	if err != nil {
		return 0, err
	}
	if err := s.keepKey(ctx, view, uids, records[0]); err != nil || len(records[0]) == 0 {
		return len(uids), err
	}
	st, names := s.on(view), records[0].names()
	from, read := st.recordSet(view.Table, names, records)
	err = st.assign(ctx, uids, names, from, read, values, nil)
	return st.affected, err
}

// assign sets the named columns of rows to values, which read the one record of from. given and exact are an Edit's.
func (s *statement) assign(ctx context.Context, uids, names []string, from string, values []string, given catalog.Row, exact record) error {
	if err := s.announce(ctx, given); err != nil {
		return err
	}
	table, assigned := s.view.Table, make([]string, len(names))
	for i, name := range names {
		value, old := "(SELECT "+values[i]+" FROM "+from+")", "t."+quote(name)
		// A list does not tell all of an array, such as its bounds or which nulls are JSON's, so one that reads the same stays.
		if table.Source.Relation.Attribute(name).Array && exact[name] == nil {
			value = fmt.Sprintf("CASE WHEN to_jsonb(%s)::text = to_jsonb(%s)::text THEN %[1]s ELSE %[2]s END", old, value)
		}
		assigned[i] = quote(name) + " = " + value
	}
	_, err := s.column(ctx, "UPDATE "+storedName(s.view.Access.App, table)+" t SET "+strings.Join(assigned, ", ")+" WHERE "+s.storedRowsIn(table, uids))
	return rejected(explainAttached(s.view, catalog.Update, err), err)
}

// keepKey takes from a record the parts of the rows' own key, which a reference may share but must not change.
func (s Session) keepKey(ctx context.Context, view *policy.View, uids []string, r record) error {
	for _, part := range keyOf(view.Table).parts {
		value, set := r[part.Name]
		delete(r, part.Name)
		if !set {
			continue
		}
		st := s.on(view)
		from, values := st.recordSet(view.Table, []string{part.Name}, []record{{part.Name: value}})
		others, err := st.column(ctx, fmt.Sprintf("SELECT 1 FROM %s t, %s WHERE %s AND t.%s IS DISTINCT FROM %s LIMIT 1",
			storedName(view.Access.App, view.Table), from, st.storedRowsIn(view.Table, uids), quote(part.Name), values[0]))
		if err != nil {
			return err
		}
		if len(others) > 0 {
			return errKeysDisagree.At("values")
		}
	}
	return nil
}

// storedRowsIn is rowsIn for a statement that names the stored table, as a write must.
func (s *statement) storedRowsIn(table *catalog.Table, uids []string) string {
	if !table.Attached() {
		return s.among("t.uid", uids)
	}
	return s.locate(keyOf(table), stored("t", table.Source.Relation.Key), uids)
}

// together runs writes to several tables as one statement. Foreign keys are checked when it ends, so their order
// does not matter even where they cannot be deferred.
func (s *statement) together(ctx context.Context, op catalog.Op, writes []string) error {
	sql := writes[0]
	for i, write := range writes[1:] {
		sql = fmt.Sprintf("w%d AS (%s) %s", i, write, sql)
		if i < len(writes)-2 {
			sql = ", " + sql
		} else {
			sql = "WITH " + sql
		}
	}
	_, err := s.column(ctx, sql)
	return rejected(explainAttached(s.view, op, err), err)
}
