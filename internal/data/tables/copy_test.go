package tables_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/models"
)

// file is a load of lines with | between their cells. The first names the columns: *name is the key, and
// vendor_uid:name a reference by its target's name.
func (w *world) file(app *catalog.App, table string, lines ...string) *tables.Load {
	load := &tables.Load{Table: app.Table(table), Refuse: func(bad tables.BadRow) error {
		if bad.Column != nil {
			bad.Problem = bad.Column.Name + " " + bad.Problem
		}
		return fault.New(bad.Code, "line %d: %s", bad.Line, bad.Problem)
	}}
	for header := range strings.SplitSeq(lines[0], "|") {
		header, isKey := strings.CutPrefix(header, "*")
		name, by, _ := strings.Cut(header, ":")
		column := tables.LoadColumn{Column: catalog.Named(load.Table.AllColumns(), name)}
		if by != "" {
			column.By = catalog.Named(app.Table(column.Table).AllColumns(), by)
		}
		if load.Columns = append(load.Columns, column); isKey {
			load.Key = column.Column
		}
	}
	load.Rows = func(add func(int, []catalog.Cell, []string) error) error {
		for i, line := range lines[1:] {
			written := strings.Split(line, "|")
			cells := make([]catalog.Cell, len(written))
			for j, text := range written {
				if text = strings.TrimSpace(text); text != "" {
					cells[j] = &text
				}
			}
			if err := add(i+2, cells, written); err != nil {
				return err
			}
		}
		return nil
	}
	return load
}

// load imports files as one action.
func (w *world) load(app *catalog.App, loads ...*tables.Load) action {
	a := action{w: w, uid: models.NewUID()}
	a.err = w.guarded(func() (err error) {
		if err := tables.Copy(w.Context(), w.tx, app, a.uid, loads, func() {}); err != nil {
			return err
		}
		w.exec("DISCARD TEMP") // the commit would
		a.writes, err = journal.Writes(w.Context(), w.tx, a.uid)
		return err
	})
	for _, write := range a.writes {
		if name := write.Row()[app.TableByID(write.Table).Columns[0].ID]; write.Op() == catalog.Create {
			w.uids[*name] = write.UID.String()
		}
	}
	return a
}

func (w *world) loadInto(table string, lines ...string) action {
	return w.load(w.app, w.file(w.app, table, lines...))
}

func (w *world) undoLoad(access *policy.Access, loaded uuid.UUID) action {
	a := action{w: w, uid: models.NewUID()}
	a.err = w.guarded(func() (err error) {
		a.count, err = w.session().RevertCopy(w.Context(), access, loaded, a.uid)
		return err
	})
	if a.err == nil {
		w.cancelled = append(w.cancelled, loaded.String(), a.uid.String())
	}
	return a
}

func TestImports(t *testing.T) {
	all := cases{
		"new rows keep the file's order, their text and their defaults": func(w *world) {
			w.loadInto("invoices", "number|notes|status|amount", "N-2|a\tb\\N\nc||1.10", `N-1|\N|draft|`).did("create N-1", "create N-2")
			w.want(w.sorted(w.admin, "invoices", "number LIKE 'N%'", "", "notes", "status", "amount"), "a\tb\\N\nc|open|1.10 \\N|draft|NULL")
		},
		"a key updates what differs, and counts the rest as neither": func(w *world) {
			load := w.file(w.app, "invoices", "*number|amount|status", "I-1|500|open", "I-2|7|", "N|1|")
			w.load(w.app, load).did("update I-2 amount 0.10>7 status closed>NULL", "create N")
			w.want(fmt.Sprint(load.Created, load.Updated), "1 1")
			w.want(w.list(w.admin, "invoices", "number IN ('I-1', 'N')", "amount", "status"), "500.00|open 1|open")
		},
		"a cell that says what its row holds leaves it so": func(w *world) {
			w.update(w.admin, "invoices", "I-1", set{"notes": " a "}).ok()
			w.loadInto("invoices", "*number|notes|units", "I-1| a |4", "I-3||4", "I-2| b |10").
				did("update I-1 units 3>4", "update I-3 units NULL>4", "update I-2 notes 50% off>b")
		},
		"the uid may be the key": func(w *world) {
			w.loadInto("vendors", "*uid|name", w.uid("Cove")+"|Cave", "|Echo").did("update Cove name Cove>Cave", "create Echo")
		},
		"a reference is found by name, in another case if it must be": func(w *world) {
			w.create(w.admin, "vendors", set{"name": "BOLT"}).ok()
			w.loadInto("invoices", "number|vendor_uid:name", "N-1|acme", "N-2|BOLT", "N-3|Bolt", "N-4|").ok()
			w.want(w.list(w.admin, "invoices", "number LIKE 'N%'", "vendor_uid"), "@Acme @BOLT @Bolt NULL")
			w.loadInto("invoices", "number|vendor_uid:name", "N-5|bolt").refused(fault.Invalid, "2 rows of vendors")
		},
		"files refer to one another, and a line to a later one": func(w *world) {
			w.load(w.app, w.file(w.app, "invoices", "number|vendor_uid:name|replaces_uid:number", "N-1|Echo|N-2", "N-2|Acme|I-1"), w.file(w.app, "vendors", "name", "Echo")).ok()
			w.want(w.list(w.admin, "invoices", "number LIKE 'N%'", "vendor_uid", "replaces_uid"), "@Echo|@N-2 @Acme|@I-1")
		},
		"a lock refuses only the lines that would break it": func(w *world) {
			lines := []string{"*name|region", "Acme|north", "Bolt|east", "Echo|"}
			noCreate, noUpdate := w.locked("vendors", catalog.Create).App, w.locked("vendors", catalog.Update).App
			w.load(noCreate, w.file(noCreate, "vendors", lines...)).refused(fault.Forbidden, "line 4", "create is locked")
			w.load(noUpdate, w.file(noUpdate, "vendors", lines...)).refused(fault.Forbidden, "line 3", "update is locked")
			w.load(noUpdate, w.file(noUpdate, "vendors", lines[0], lines[1], lines[3])).did("create Echo")
		},
	}
	for says, c := range map[string]struct {
		code  fault.Code
		table string
		lines []string
	}{
		"line 3: name is required":                         {fault.Invalid, "vendors", []string{"name|region", "Echo|", "|east"}},
		"line 2: name is required, and the file has no":    {fault.Invalid, "vendors", []string{"region", "east"}},
		"line 4: name must be unique, and line 2":          {fault.Conflict, "vendors", []string{"name", "Echo", "Fern", "Echo"}},
		"line 3: name must be unique, and a row of":        {fault.Conflict, "vendors", []string{"name", "Echo", "Cove"}},
		"line 3: name must be unique, and line 2":          {fault.Conflict, "vendors", []string{"*name", "Cove", "Cove"}},
		"line 2: name is the key":                          {fault.Invalid, "vendors", []string{"*name|region", "|east"}},
		"line 2: uid vendors has no row":                   {fault.Invalid, "vendors", []string{"*uid|name", missing + "|Echo"}},
		`line 2: owner "ann" matches 2 rows`:               {fault.Conflict, "invoices", []string{"*owner|units", "ann|1"}},
		`line 3: vendor_uid no row of vendors has the nam`: {fault.Invalid, "invoices", []string{"number|vendor_uid:name", "N-1|Acme", "N-2|Echo"}},
		"line 3: name is too long":                         {fault.Invalid, "vendors", []string{"name", "Echo", noise(6000)}},
	} {
		all[says] = func(w *world) { w.loadInto(c.table, c.lines...).refused(c.code, says) }
	}
	onNative(t, all)
}

func TestUndoOfAnImport(t *testing.T) {
	loaded := func(w *world) uuid.UUID {
		return w.load(w.app, w.file(w.app, "vendors", "name", "Echo"),
			w.file(w.app, "invoices", "*number|amount|vendor_uid:name", "I-2|7|Echo", "N|1|Echo")).ok().uid
	}
	all := cases{
		"it restores every row, and can itself be undone": func(w *world) {
			before, uid := w.everyRow(), loaded(w)
			after := w.everyRow()
			undo := w.undoLoad(w.admin, uid).ok()
			w.want(undo.count, 3)
			w.want(w.everyRow(), before)
			w.undoLoad(w.admin, undo.uid).ok()
			w.want(w.everyRow(), after)
		},
		"it keeps what others have written to other columns": func(w *world) {
			uid := loaded(w)
			w.update(w.admin, "invoices", "I-2", set{"units": "1"}).ok()
			w.undoLoad(w.admin, uid).ok()
			w.want(w.cells("invoices", "I-2", "amount", "units", "vendor_uid"), "0.10|1|@Bolt")
		},
		"a lock forbids it": func(w *world) {
			w.undoLoad(w.locked("vendors", catalog.Delete), loaded(w)).refused(fault.Forbidden, "would delete rows of vendors")
		},
		"it goes over a retype that loses nothing": func(w *world) {
			uid := w.loadInto("invoices", "*number|due|units", "I-1|2026-07-01|4").ok().uid
			w.redesign(func(r *redesign) {
				r.retype("due", catalog.TypeTimestamp)
				r.retype("units", catalog.TypeJSON)
			})
			w.undoLoad(w.admin, uid).ok()
			w.want(w.cells("invoices", "I-1", "due", "units"), "2026-01-30T23:00:00Z|3")
		},
	}
	for says, since := range map[string]func(*world){
		"invoice I-2 has since been changed in amount": func(w *world) {
			w.update(w.admin, "invoices", "I-2", set{"amount": "8"}).ok()
			w.update(w.admin, "invoices", "I-2", set{"amount": "7"}).ok()
		},
		"invoice N has since been changed in notes":      func(w *world) { w.exec("UPDATE app_books.invoices SET notes = 'x' WHERE number = 'N'") },
		"invoice I-2 has since been deleted":             func(w *world) { w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok() },
		"Echo is now referred to by rows of invoices":    func(w *world) { w.update(w.admin, "invoices", "I-5", set{"vendor_uid": "@Echo"}).ok() },
		"referred in vendor_uid to a row that has since": func(w *world) { w.delete(w.admin, "vendors", "Bolt", tables.Restrict).ok() },
		"referred to by rows of public.contracts": func(w *world) {
			w.exec("CREATE TABLE public.contracts (vendor uuid REFERENCES app_books.vendors ON DELETE CASCADE); INSERT INTO public.contracts VALUES ('" + w.uid("Echo") + "')")
		},
	} {
		all[says] = func(w *world) {
			uid := loaded(w)
			since(w)
			w.undoLoad(w.admin, uid).refused(fault.Conflict, "cannot be undone", says)
		}
	}
	onNative(t, all)
}
