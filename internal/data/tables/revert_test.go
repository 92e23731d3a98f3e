package tables_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/models"
)

// undoable are writes of every shape.
var undoable = map[string]func(*world) action{
	"create": func(w *world) action {
		return w.create(w.admin, "invoices", set{"number": "N-1", "vendor_uid": "@Cove"}, set{"number": "N-2"})
	},
	"update": func(w *world) action {
		return w.update(w.admin, "invoices", "I-1 I-3 I-5", set{"amount": "1", "vendor_uid": "@Cove", "details": null, "status": "closed"})
	},
	"delete":  func(w *world) action { return w.delete(w.admin, "invoices", "I-5", tables.Restrict) },
	"cascade": func(w *world) action { return w.delete(w.admin, "vendors", "Acme", tables.Cascade) },
	"nullify": func(w *world) action { return w.delete(w.admin, "vendors", "Acme", tables.Nullify) },
	"a new row that an old one is pointed at": func(w *world) action {
		return w.act(w.admin, func(s tables.Session) (int, error) {
			w.must(w.insert(s, view(w.admin, "vendors"), set{"name": "Echo"}))
			return 0, w.change(s, view(w.admin, "invoices"), "I-2", set{"vendor_uid": "@Echo"})
		})
	},
	"a new row with a deleted one's unique value": func(w *world) action {
		return w.act(w.admin, func(s tables.Session) (int, error) {
			_, err := s.Delete(w.Context(), view(w.admin, "vendors"), w.uid("Cove"), tables.Restrict)
			return 0, errors.Join(err, w.insert(s, view(w.admin, "vendors"), set{"name": "Cove", "region": "new"}))
		})
	},
	"a swap of unique values": func(w *world) action {
		vendors := view(w.admin, "vendors")
		return w.act(w.admin, func(s tables.Session) (int, error) {
			w.must(w.change(s, vendors, "Acme", set{"name": "-"}))
			w.must(w.change(s, vendors, "Bolt", set{"name": "Acme"}))
			return 0, w.change(s, vendors, "Acme", set{"name": "Bolt"})
		})
	},
	"an old row with the unique value of one that went in a cascade": func(w *world) action {
		return w.act(w.admin, func(s tables.Session) (int, error) {
			_, err := s.Delete(w.Context(), view(w.admin, "vendors"), w.uid("Acme"), tables.Cascade)
			return 0, errors.Join(err, w.change(s, view(w.admin, "vendors"), "Bolt", set{"name": "Acme"}))
		})
	},
	"a new row that takes over an old one's name and references": func(w *world) action {
		return w.act(w.admin, func(s tables.Session) (int, error) {
			w.must(w.change(s, view(w.admin, "vendors"), "Bolt", set{"name": "Bolt (old)"}))
			w.must(w.insert(s, view(w.admin, "vendors"), set{"name": "Bolt"}))
			return 0, w.change(s, view(w.admin, "invoices"), "I-2", set{"vendor_uid": "@Bolt"})
		})
	},
	"several writes to one row": func(w *world) action {
		invoices := view(w.admin, "invoices")
		return w.act(w.admin, func(s tables.Session) (int, error) {
			w.must(w.change(s, invoices, "I-2", set{"amount": "1"}))
			w.must(w.change(s, invoices, "I-2", set{"amount": "2", "units": "2"}))
			return s.Delete(w.Context(), invoices, w.uid("I-2"), tables.Restrict)
		})
	},
}

// byUID is everyRow without the names that the cases have for rows, which a write may reassign.
func (w *world) byUID() string {
	plain := *w
	plain.uids = nil
	return plain.everyRow()
}

func TestUndo(t *testing.T) {
	onEveryStorage(t, cases{
		"it restores every row exactly, and can itself be undone": func(w *world) {
			for name, write := range undoable {
				w.try(name, func(w *world) {
					before := w.byUID()
					a := write(w).ok()
					after := w.byUID()
					w.want(after != before, true)
					undo := w.undo(w.admin, a).ok()
					w.want(w.byUID(), before)
					w.undo(w.admin, undo).ok()
					w.want(w.byUID(), after)
				})
			}
		},
		"it restores rows that refer to one another": func(w *world) {
			w.update(w.admin, "invoices", "I-1", set{"replaces_uid": "@I-2"}).ok()
			w.update(w.admin, "invoices", "I-2", set{"replaces_uid": "@I-1"}).ok()
			before := w.everyRow()
			w.want(w.undo(w.admin, w.delete(w.admin, "invoices", "I-2", tables.Cascade).ok()).ok().count, 4)
			w.want(w.everyRow(), before)
		},
		"it keeps what others have written to other columns": func(w *world) {
			a := w.update(w.admin, "invoices", "I-2", set{"amount": "1", "owner": "bob"}).ok()
			w.update(w.admin, "invoices", "I-2", set{"units": "7", "owner": "cy"}).ok()
			w.undo(w.admin, a).did("update I-2 amount 1>0.10")
			w.want(w.cells("invoices", "I-2", "amount", "units", "owner"), "0.10|7|cy")
		},
		"it leaves alone a column that the action changed and changed back": func(w *world) {
			invoices := view(w.admin, "invoices")
			a := w.act(w.admin, func(s tables.Session) (int, error) {
				return 0, errors.Join(w.change(s, invoices, "I-2", set{"owner": "cy", "units": "1"}), w.change(s, invoices, "I-2", set{"owner": "bob"}))
			}).ok()
			w.update(w.admin, "invoices", "I-2", set{"owner": "dee"}).ok()
			w.undo(w.admin, a).did("update I-2 units 1>10")
		},
		"also where a unique value has to be handed back": func(w *world) {
			vendors := view(w.admin, "vendors")
			a := w.act(w.admin, func(s tables.Session) (int, error) {
				w.must(w.change(s, vendors, "Acme", set{"name": "Apex", "region": "east"}))
				w.must(w.change(s, vendors, "Bolt", set{"name": "Acme"}))
				return 0, w.change(s, vendors, "Acme", set{"region": "north"})
			}).ok()
			w.update(w.admin, "vendors", "Acme", set{"region": "west"}).ok()
			w.undo(w.admin, a).did("update Acme name Apex>Acme", "update Bolt name Acme>Bolt")
		},
		"actions are undone in turn, newest first": func(w *world) {
			first := w.update(w.admin, "invoices", "I-2", set{"amount": "1"}).ok()
			second := w.update(w.admin, "invoices", "I-2", set{"amount": "2"}).ok()
			w.undo(w.admin, first).refused(fault.Conflict, "changed in amount")
			w.undo(w.admin, second).ok()
			w.undo(w.admin, first).did("update I-2 amount 1>0.10")
		},
		"it needs the caller's own rights": func(w *world) {
			deleted := w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok()
			w.undo(w.ann(), deleted).refused(fault.Forbidden)
			w.undo(w.locked("invoices", catalog.Create), deleted).refused(fault.Forbidden, "Undoing it would create rows of invoices")
			w.undo(w.locked("invoices", catalog.Delete), deleted).did("create I-2")
		},
		"it ends when a table or a written column is dropped": func(w *world) {
			a := w.update(w.admin, "lines", "L-1", set{"item": "new"}).ok()
			app := w.app.Clone()
			lines := app.Table("lines")
			app.Retired = map[catalog.ID]catalog.Retired{lines.ID: {Name: "lines"}, lines.Column("item").ID: {Name: "item"}}
			lines.Columns = slices.DeleteFunc(lines.Columns, func(c *catalog.Column) bool { return c.Name == "item" })
			w.undo(policy.Authority(app), a).refused(fault.Conflict, "The column item has since been dropped")
			app.Tables = app.Tables[:2]
			w.undo(policy.Authority(app), a).refused(fault.Conflict, "The table lines has since been dropped")
			w.undo(policy.For(app, policy.Caller{Agent: &catalog.Agent{}}), a).refused(fault.Conflict, "A table").hides("lines")
		},
	})
}

func TestUndoRefusesToOverwrite(t *testing.T) {
	update := func(table, name string, values set) func(*world) action {
		return func(w *world) action { return w.update(w.admin, table, name, values) }
	}
	create := func(table string, values set) func(*world) action {
		return func(w *world) action { return w.create(w.admin, table, values) }
	}
	remove := func(table, name string) func(*world) action {
		return func(w *world) action { return w.delete(w.admin, table, name, tables.Restrict) }
	}
	plain := func(sql string) func(*world) action {
		return func(w *world) action { w.exec(sql); return action{w: w} }
	}
	type steps []func(*world) action
	amount, echo := update("invoices", "I-2", set{"amount": "1"}), create("vendors", set{"name": "Echo"})
	all := cases{
		"a conflict names no hidden column or row": func(w *world) {
			a := amount(w).ok()
			w.update(w.admin, "invoices", "I-2", set{"amount": "2"}).ok()
			w.undo(w.without("invoices", "amount"), a).refused(fault.Conflict, "another column").hides("amount")
			w.undo(w.ann(), a).refused(fault.Conflict, "a row has changed since").hides("I-2", "amount")
		},
		"nor a hidden row that refers to a new one": func(w *world) {
			a := echo(w).ok()
			w.update(w.admin, "invoices", "I-2", set{"vendor_uid": "@Echo"}).ok()
			w.undo(w.ann(), a).refused(fault.Conflict, "other rows").hides("invoices")
		},
		"many conflicts are cut short": func(w *world) {
			rows := make([]set, 12)
			for i := range rows {
				rows[i] = set{"name": fmt.Sprint("V", i)}
			}
			a := w.create(w.admin, "vendors", rows...).ok()
			w.exec("UPDATE $schema.vendors SET region = 'x'")
			w.want(strings.Count(w.undo(w.admin, a).refused(fault.Conflict, "and more").err.Error(), "changed in region"), 10)
		},
	}
	// In each, the first step is the one to be undone.
	for name, c := range map[string]struct {
		steps
		says string
	}{
		"a later value":            {steps{amount, update("invoices", "I-2", set{"amount": "2"})}, "invoice I-2 has since been changed in amount"},
		"a value set by plain SQL": {steps{amount, plain("UPDATE $schema.invoices SET amount = 2")}, "changed in amount"},
		"a value set again":        {steps{amount, update("invoices", "I-2", set{"amount": "2"}), amount}, "changed in amount"},
		"one row of several":       {steps{update("invoices", "I-1 I-2 I-3", set{"units": "1"}), update("invoices", "I-3", set{"units": null})}, "I-3 has since"},
		"a deleted row":            {steps{amount, remove("invoices", "I-2")}, "I-2 has since been deleted"},
		"a new row that is edited": {steps{echo, update("vendors", "Echo", set{"region": "east"})}, "Echo has since been changed in region"},
		"a new row that is gone":   {steps{echo, remove("vendors", "Echo")}, "Echo has since been deleted"},
		"a new row that is in use": {steps{echo, update("invoices", "I-5", set{"vendor_uid": "@Echo"})}, "Echo is now referred to by rows of invoices"},
		"a reference to nothing":   {steps{remove("invoices", "I-2"), remove("vendors", "Bolt")}, "referred in vendor_uid to a row that has since been deleted"},
		"one taken from several":   {steps{update("vendors", "Acme Bolt", set{"iban": null}), update("vendors", "Cove", set{"iban": "MARKER-1"})}, "must be unique"},
		"a unique value now taken": {steps{remove("vendors", "Cove"), update("vendors", "Bolt", set{"name": "Cove"})}, "must be unique"},
	} {
		all[name] = func(w *world) {
			first := c.steps[0](w).ok()
			for _, step := range c.steps[1:] {
				step(w).ok()
			}
			w.undo(w.admin, first).refused(fault.Conflict, "This cannot be undone, and nothing was changed", c.says)
		}
	}
	onEveryStorage(t, all)
}

// rewind takes back actions, given oldest first, and says what was kept. Its preview must say the same, and write nothing.
func (w *world) rewind(actions ...action) string {
	w.Helper()
	describe := func(kept []models.Kept) (text string) {
		for _, k := range kept {
			text += k.Label + ": " + k.Reason + " "
		}
		return text
	}
	before, preview, foreseen := w.everyRow(), tables.NewPartialUndo(nil), ""
	for _, a := range actions {
		preview.Planned = append(preview.Planned, a.ok().uid)
	}
	for i := range actions {
		a := actions[len(actions)-1-i]
		w.must(preview.Survey(w.Context(), w.session(), w.admin, []uuid.UUID{a.uid}, a.writes))
		_, kept := preview.Sift(w.admin, a.uid, a.writes)
		preview.Keep(kept)
		foreseen += describe(kept)
	}
	w.want(w.everyRow(), before)

	partial, said := tables.NewPartialUndo(nil), ""
	for i := range actions {
		a := actions[len(actions)-1-i]
		var kept []models.Kept
		undo := w.act(w.admin, func(s tables.Session) (count int, err error) {
			count, kept, err = partial.Revert(w.Context(), s, w.admin, a.uid, a.writes)
			return count, err
		}).ok()
		w.cancelled = append(w.cancelled, a.uid.String(), undo.uid.String())
		partial.Keep(kept)
		said += describe(kept)
	}
	w.want(foreseen, said)
	return strings.TrimSpace(said)
}

func TestPartialUndo(t *testing.T) {
	onEveryStorage(t, cases{
		"with nothing in the way it is whole": func(w *world) {
			before := w.everyRow()
			w.want(w.rewind(
				w.create(w.admin, "vendors", set{"name": "Echo"}),
				w.update(w.admin, "invoices", "I-1 I-2", set{"vendor_uid": "@Echo"}),
				w.delete(w.admin, "vendors", "Echo", tables.Cascade),
				w.delete(w.admin, "vendors", "Bolt", tables.Restrict)), "")
			w.want(w.everyRow(), before)
		},
		"it keeps another's cell and restores the rest": func(w *world) {
			a := w.update(w.admin, "invoices", "I-1 I-2", set{"amount": "1", "units": "1"})
			w.update(w.admin, "invoices", "I-2", set{"amount": "2"}).ok()
			w.want(w.rewind(a), "I-2: It has since been changed in amount.")
			w.want(w.list(w.admin, "invoices", "number <= 'I-2'", "amount", "units"), "500.00|3 2|10")
		},
		"what is kept of one action is kept of the older ones": func(w *world) {
			first, second := w.update(w.admin, "invoices", "I-2", set{"amount": "1"}), w.update(w.admin, "invoices", "I-2", set{"amount": "2"})
			w.exec("UPDATE $schema.invoices SET amount = 1 WHERE number = 'I-2'")
			w.want(strings.Count(w.rewind(first, second), "changed in amount"), 2)
			w.want(w.cells("invoices", "I-2", "amount"), "1")
		},
		"a new row that stays holds in place the one that it refers to": func(w *world) {
			vendors := w.create(w.admin, "vendors", set{"name": "Echo"}, set{"name": "Fern"})
			invoice := w.create(w.admin, "invoices", set{"number": "N", "vendor_uid": "@Echo"})
			w.update(w.admin, "invoices", "N", set{"notes": "mine"}).ok()
			w.want(w.rewind(vendors, invoice), "N: It has since been changed in notes, so it is not deleted. "+
				"Echo: It is referred to by rows of invoices that stay, so it is not deleted.")
			w.want(w.list(w.admin, "vendors", ""), "Acme Bolt Cove Dusk Echo")
		},
		"a row that cannot return keeps away those that refer to it": func(w *world) {
			deleted := w.delete(w.admin, "invoices", "I-4", tables.Cascade)
			w.delete(w.admin, "vendors", "Acme", tables.Nullify).ok()
			w.want(w.rewind(deleted), "I-4: It referred in vendor_uid to a row that has since been deleted. "+
				"L-3: It referred in invoice_uid to a row that has since been deleted.")
			w.want(w.list(w.admin, "lines", ""), "L-1 L-2")
		},
		"a row that another has deleted stays deleted": func(w *world) {
			a := w.update(w.admin, "invoices", "I-2 I-3", set{"units": "1"})
			w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok()
			w.want(w.rewind(a), "I-2: It has since been deleted.")
			w.want(w.list(w.admin, "invoices", "number IN ('I-2', 'I-3')", "number", "units"), "I-3|NULL")
		},
	})
}
