package tables_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/models"
)

// set holds values by the names of their columns.
type set map[string]string

// row reads values as the arguments of a call are read.
func (w *world) row(table *catalog.Table, values set) catalog.Row {
	w.Helper()
	row := catalog.Row{}
	for name, text := range values {
		switch column := table.Column(name); {
		case column == nil:
			w.Fatalf("%s has no column %s, only %v", table.Name, name, catalog.Names(table.Columns))
		case text == null:
			row[column.ID] = nil
		case column.Type.Is().Link:
			row[column.ID] = new(w.uid(strings.TrimPrefix(text, "@")))
		default:
			canonical, err := column.Parse(text)
			w.must(err)
			row[column.ID] = &canonical
		}
	}
	return row
}

// action is some writes under one uid, and what came of them.
type action struct {
	w      *world
	uid    uuid.UUID
	writes []delta.Change
	// count is the number of rows that the write says it touched.
	count int
	err   error
}

// act runs work as the gate runs a write: journaled, then checked against the caller's rights, and taken back if refused.
func (w *world) act(access *policy.Access, work func(tables.Session) (int, error)) action {
	a, ctx, s := action{w: w, uid: models.NewUID()}, w.Context(), w.session()
	a.err = w.guarded(func() (err error) {
		w.inBoth(fmt.Sprintf("SET LOCAL %s = '%s'; SET LOCAL %s = '%s'; SELECT %s", journal.ActionSetting, a.uid, journal.AppSetting, w.app.UID, journal.Limit))
		if a.count, err = work(s); err != nil {
			return err
		}
		w.exec("SET LOCAL " + journal.ActionSetting + " = ''")
		if w.source != "" {
			w.must(journal.Fetch(ctx, w.tx, a.uid))
		}
		if a.writes, err = journal.WritesAfter(ctx, w.tx.Home(), a.uid, 0); err != nil {
			return err
		}
		return s.CheckEffect(ctx, access, delta.Net(a.writes))
	})
	return a
}

func valuesPath(_ int, column string) string { return "values." + column }

func (w *world) insert(s tables.Session, v *policy.View, all ...set) error {
	rows := make([]catalog.Row, len(all))
	for i, values := range all {
		rows[i] = w.row(v.Table, values)
		rows[i][catalog.UIDColumn] = new(models.NewUID().String())
	}
	if err := s.CheckReferences(w.Context(), v.Access, v.Table.Columns, rows, valuesPath); err != nil {
		return err
	}
	if err := s.Insert(w.Context(), v, rows); err != nil {
		return err
	}
	for i, row := range rows {
		w.uids[all[i][firstColumn(v.Table)]] = *row[catalog.UIDColumn]
	}
	return nil
}

func (w *world) change(s tables.Session, v *policy.View, names string, values set) error {
	var uids []string
	for name := range strings.FieldsSeq(names) {
		uids = append(uids, w.uid(name))
	}
	uids, err := s.Lock(w.Context(), v, catalog.Update, uids...)
	if err != nil {
		return err
	}
	row := w.row(v.Table, values)
	if err := s.CheckReferences(w.Context(), v.Access, v.Table.Columns, []catalog.Row{row}, valuesPath); err != nil {
		return err
	}
	return s.Update(w.Context(), v, uids, row)
}

func (w *world) create(access *policy.Access, table string, all ...set) action {
	return w.act(access, func(s tables.Session) (int, error) { return len(all), w.insert(s, view(access, table), all...) })
}

// update sets values in the rows that are named, with spaces between them.
func (w *world) update(access *policy.Access, table, names string, values set) action {
	return w.act(access, func(s tables.Session) (int, error) { return 0, w.change(s, view(access, table), names, values) })
}

func (w *world) delete(access *policy.Access, table, name string, strategy tables.Strategy) action {
	return w.act(access, func(s tables.Session) (int, error) {
		return s.Delete(w.Context(), view(access, table), w.uid(name), strategy)
	})
}

func (w *world) undo(access *policy.Access, a action) action {
	undo := w.act(access, func(s tables.Session) (int, error) { return s.Revert(w.Context(), access, a.uid, a.writes) })
	if undo.err == nil {
		w.cancelled = append(w.cancelled, a.uid.String(), undo.uid.String())
	}
	return undo
}

func (a action) ok() action {
	a.w.Helper()
	a.w.must(a.err)
	return a
}

func (a action) refused(code fault.Code, texts ...string) action {
	a.w.Helper()
	a.w.refused(a.err, code, texts...)
	return a
}

func (a action) hides(texts ...string) {
	a.w.Helper()
	a.w.hides(a.err, texts...)
}

// did fails the test unless the journal holds just these changes, in any order: "delete I-1", "update I-2 amount 1>2".
func (a action) did(want ...string) action {
	a.w.Helper()
	var got []string
	for _, change := range delta.Net(a.ok().writes) {
		line := string(change.Op()) + " " + a.w.nameOf(change.UID.String())
		for _, id := range change.Changed() {
			if column := a.w.app.TableByID(change.Table).ColumnByID(id); change.Op() == catalog.Update {
				line += fmt.Sprintf(" %s %s>%s", column.Name, a.w.show(column, change.Before[id]), a.w.show(column, change.After[id]))
			}
		}
		got = append(got, line)
	}
	slices.Sort(got)
	a.w.want(strings.Join(got, "; "), strings.Join(slices.Sorted(slices.Values(want)), "; "))
	return a
}
