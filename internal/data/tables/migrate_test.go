package tables_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// redesign is a change to an app that is being made.
type redesign struct {
	*catalog.App
	retyped map[catalog.ID]catalog.ID
	// undoable is what the log would count for a retype that ends undo.
	undoable int
}

func (r *redesign) invoice(column string) *catalog.Column { return r.Table("invoices").Column(column) }

func (r *redesign) add(table string, column catalog.Column) {
	r.LastID++
	column.ID = r.LastID
	r.Table(table).Columns = append(r.Table(table).Columns, &column)
}

func (r *redesign) drop(table, column string) {
	r.Table(table).Columns = slices.DeleteFunc(r.Table(table).Columns, func(c *catalog.Column) bool { return c.Name == column })
}

// retype gives a column of the invoices another type and, as the package apps would, a new id if its cells change.
func (r *redesign) retype(name string, to catalog.Type) *catalog.Column {
	column := r.invoice(name)
	if was := *column; !was.Type.SpelledAs(to) {
		r.LastID++
		column.ID, r.retyped[r.LastID] = r.LastID, was.ID
		retired := catalog.Retired{Name: name, Type: was.Type, Became: column.ID}
		if was.Type.Fits(to) {
			retired.As, retired.Zone = to, r.Timezone
		}
		r.Retired[was.ID] = retired
	}
	column.Type, column.Values, column.Table, column.Default = to, nil, "", nil
	return column
}

// versions keeps the cases apart, which share connections and so the statements that were prepared for a version.
var versions atomic.Int64

// migrate changes the app, and returns the steps with what each loses in brackets.
func (w *world) migrate(edit func(*redesign)) (string, error) {
	r := &redesign{App: w.app.Clone(), retyped: map[catalog.ID]catalog.ID{}}
	if r.Retired == nil {
		r.Retired = map[catalog.ID]catalog.Retired{}
	}
	edit(r)
	var steps []tables.Step
	err := w.guarded(func() (err error) {
		steps, err = tables.Migrate(w.Context(), w.tx, w.app, r.App, r.retyped,
			func(context.Context, database.Querier, uuid.UUID, catalog.ID, []catalog.ID, []string) (int, error) {
				return r.undoable, nil
			})
		return err
	})
	if err != nil {
		return "", err
	}
	r.Version += versions.Add(1)
	w.app, w.admin = r.App, policy.Authority(r.App)
	lines := make([]string, len(steps))
	for i, step := range steps {
		if lines[i] = step.Text; step.Loss != "" {
			lines[i] += " [" + step.Loss + "]"
		}
	}
	return strings.Join(lines, "; "), nil
}

func (w *world) redesign(edit func(*redesign)) string {
	w.Helper()
	steps, err := w.migrate(edit)
	w.must(err)
	return steps
}

func TestMigrations(t *testing.T) {
	onNative(t, cases{
		"no change takes no step": func(w *world) { w.want(w.redesign(func(*redesign) {}), "") },
		"two columns and two tables swap their names, and keep their rows": func(w *world) {
			a := w.update(w.admin, "invoices", "I-2", set{"owner": "cy"}).ok()
			w.want(w.redesign(func(r *redesign) {
				owner, notes, vendors, lines := r.invoice("owner"), r.invoice("notes"), r.Table("vendors"), r.Table("lines")
				owner.Name, notes.Name, vendors.Name, lines.Name = "notes", "owner", "lines", "vendors"
				r.invoice("vendor_uid").Table = "lines"
			}), "rename table vendors to lines; rename table lines to vendors; rename column invoices.notes to owner; rename column invoices.owner to notes")
			w.want(w.cells("invoices", "I-2", "notes", "owner", "vendor.name"), "cy|50% off|Bolt")
			w.undo(w.admin, a).did("update I-2 notes cy>bob")
			w.create(w.admin, "lines", set{"name": "Acme"}).refused(fault.Conflict, "values.name")
		},
		"a drop counts what it loses": func(w *world) {
			w.want(w.redesign(func(r *redesign) {
				r.drop("invoices", "amount")
				r.drop("invoices", "replaces_uid")
				r.Tables = r.Tables[:2]
			}), "drop table lines [3 rows]; drop column invoices.amount [4 values]; drop column invoices.replaces_uid")
			w.delete(w.admin, "invoices", "I-1", tables.Restrict).did("delete I-1")
		},
		"a new column is filled, journaled, and no obstacle to an older undo": func(w *world) {
			created, deleted := w.create(w.admin, "vendors", set{"name": "Echo"}).ok(), w.delete(w.admin, "vendors", "Cove", tables.Restrict).ok()
			w.redesign(func(r *redesign) {
				r.add("vendors", catalog.Column{Name: "order", Type: catalog.TypeText, Required: true, Default: new("it's 100%")})
			})
			w.update(w.admin, "vendors", "Acme", set{"order": "x"}).did("update Acme order it's 100%>x")
			w.undo(w.admin, created).did("delete Echo")
			w.undo(w.admin, deleted).did("create Cove")
			w.want(w.cells("vendors", "Cove", "order"), "it's 100%")
		},
		"a column becomes required only if every row can have a value": func(w *world) {
			_, err := w.migrate(func(r *redesign) { r.invoice("due").Required = true })
			w.refused(err, fault.Invalid, "tables.invoices.columns.due.required", "1 row")
			w.want(w.redesign(func(r *redesign) { r.invoice("status").Required = true }), "make invoices.status required; fill 1 empty value of invoices.status with the default")
			w.want(w.list(w.admin, "invoices", "", "status"), "open closed draft open open")
			w.update(w.admin, "invoices", "I-5", set{"status": null}).refused(fault.Invalid, "required")
			w.redesign(func(r *redesign) { r.invoice("status").Required = false })
			w.update(w.admin, "invoices", "I-5", set{"status": null}).ok()
		},
		"a default serves plain SQL too": func(w *world) {
			w.redesign(func(r *redesign) { r.invoice("units").Default, r.invoice("status").Default = new("1"), nil })
			w.exec("INSERT INTO app_books.invoices (number) VALUES ('N')")
			w.want(w.list(w.admin, "invoices", "number IN ('I-3', 'N')", "units", "status"), "NULL|draft 1|NULL")
		},
		"a column becomes unique only if it is": func(w *world) {
			_, err := w.migrate(func(r *redesign) { r.invoice("amount").Unique = true })
			w.refused(err, fault.Invalid, "amount.unique", "share a value")
			w.redesign(func(r *redesign) { r.invoice("due").Unique, r.invoice("number").Unique = true, false })
			w.create(w.admin, "invoices", set{"number": "N", "due": "2026-01-31"}).refused(fault.Conflict, "values.due")
			w.create(w.admin, "invoices", set{"number": "I-1"}).ok()
		},
		"an index is refused for values that are too long": func(w *world) {
			w.update(w.admin, "invoices", "I-1", set{"notes": noise(6000)}).ok()
			_, err := w.migrate(func(r *redesign) { r.invoice("notes").Index = true })
			w.refused(err, fault.Invalid, "too long to be indexed")
		},
		"an enum gains values freely, and counts the rows of those it loses": func(w *world) {
			w.want(w.redesign(func(r *redesign) { r.invoice("status").Values = []string{"draft", "open", "closed", "it's lost"} }), "")
			w.update(w.admin, "invoices", "I-5", set{"status": "it's lost"}).ok()
			steps := w.redesign(func(r *redesign) { r.invoice("status").Values, r.undoable = []string{"open", "closed", "it's lost"}, 2 })
			_, loss, _ := strings.Cut(steps, "[")
			w.want(loss, `1 value that the new type cannot hold exactly, such as "draft", and the undo of 2 earlier actions]`)
			w.want(w.list(w.admin, "invoices", "", "status"), "open closed NULL open it's lost")
		},
		"someone's view keeps its column": func(w *world) {
			w.exec("CREATE VIEW public.totals AS SELECT sum(amount) FROM app_books.invoices")
			_, err := w.migrate(func(r *redesign) { r.drop("invoices", "amount") })
			w.refused(err, fault.Conflict, "totals")
		},
		"dropping the schema leaves nothing": func(w *world) {
			w.must(tables.DropSchema(w.Context(), w.tx, w.app))
			w.want(w.value("to_regnamespace('app_books')"), null)
		},
	})
}

func TestRetypes(t *testing.T) {
	all := cases{
		"text becomes a reference where it names a row": func(w *world) {
			for name, notes := range map[string]string{"I-1": w.uid("Cove"), "I-2": missing, "I-3": w.uid("L-1")} {
				w.update(w.admin, "invoices", name, set{"notes": notes}).ok()
			}
			steps := w.redesign(func(r *redesign) { r.retype("notes", catalog.TypeReference).Table = "vendors" })
			w.want(strings.Contains(steps, "[3 values"), true)
			w.want(w.list(w.admin, "invoices", "", "notes"), "@Cove NULL NULL NULL NULL")
		},
		"every row is converted, however many there are": func(w *world) {
			w.exec("INSERT INTO app_books.invoices (number, notes) SELECT 'N' || n, ' ' || n FROM generate_series(1, 5001) n")
			w.redesign(func(r *redesign) { r.retype("notes", catalog.TypeInteger) })
			w.want(w.value("SELECT sum(notes) FROM app_books.invoices"), "12507501")
		},
		"an older action is undone over a retype that loses nothing": func(w *world) {
			a := w.update(w.admin, "invoices", "I-1", set{"due": "2026-07-01", "units": "4", "details": `"x"`, "sent": null}).ok()
			steps := w.redesign(func(r *redesign) {
				r.retype("due", catalog.TypeTimestamp)
				r.retype("units", catalog.TypeDecimal)
				r.retype("details", catalog.TypeText)
				r.retype("sent", catalog.TypeJSON)
				r.undoable = 1
			})
			w.want(strings.Contains(steps, "undo"), false)
			w.undo(w.admin, a).ok()
			w.want(w.cells("invoices", "I-1", "due", "units", "details", "sent"), `2026-01-30T23:00:00Z|3|{"a": 1}|true`)
		},
		"but not over one that may, unless it wrote other columns": func(w *world) {
			amount, units := w.update(w.admin, "invoices", "I-1", set{"amount": "7"}).ok(), w.update(w.admin, "invoices", "I-1", set{"units": "7"}).ok()
			w.want(strings.Contains(w.redesign(func(r *redesign) { r.retype("amount", catalog.TypeInteger) }), "ends undo"), true)
			w.undo(w.admin, amount).refused(fault.Conflict, "retyped")
			w.undo(w.admin, units).did("update I-1 units 7>3")
		},
	}
	for _, c := range []struct {
		column string
		to     catalog.Type
		want   string
		lost   string
	}{
		{"units", catalog.TypeDecimal, "3 10 NULL 3 9007199254740993", ""},
		{"amount", catalog.TypeInteger, "500 NULL -5 500 NULL", "1 value"},
		{"amount", catalog.TypeText, "500.00 0.10 -5 500 NULL", ""},
		{"sent", catalog.TypeText, "true false NULL false true", ""},
		{"sent", catalog.TypeInteger, "NULL NULL NULL NULL NULL", "4 values"},
		{"due", catalog.TypeTimestamp, "2026-01-30T23:00:00Z 2026-01-31T23:00:00Z NULL 2026-03-14T23:00:00Z 2025-12-30T23:00:00Z", ""},
		{"received", catalog.TypeDate, "2026-03-01 2026-02-28 NULL 2026-03-15 NULL", "3 values"},
		{"received", catalog.TypeText, "2026-02-28T23:30:00Z 2026-02-28T12:00:00Z NULL 2026-03-15T12:00:00.000001Z NULL", ""},
		{"status", catalog.TypeJSON, `"open" "closed" "draft" "open" NULL`, ""},
	} {
		all[c.column+" as "+string(c.to)] = func(w *world) {
			_, loss, _ := strings.Cut(w.redesign(func(r *redesign) { r.retype(c.column, c.to) }), "[")
			loss, _, _ = strings.Cut(loss, " that")
			w.want(loss, c.lost)
			w.want(w.list(w.admin, "invoices", "", c.column), c.want)
		}
	}
	onNative(t, all)
}

func TestWatches(t *testing.T) {
	watching := func(r *redesign) {
		r.Playbooks = []*catalog.Playbook{{Trigger: catalog.Trigger{Type: catalog.DataChange, Collection: "vendors"}}}
	}
	// watch adds the trigger as a change of the app does, and then ends the quiet that such a change keeps.
	watch := func(w *world, edit func(*redesign)) {
		before := w.app
		w.redesign(edit)
		w.must(tables.RunTriggerSQL(w.Context(), w.tx, tables.TriggerSQL(w.source, before, w.app)))
		w.exec("SET LOCAL remit.quiet = ''")
	}
	const events = "SELECT count(*) || ' ' || count(action_uid) FROM $own.events"
	onEveryStorage(t, cases{
		"every writer's changes to a watched table are queued": func(w *world) {
			watch(w, watching)
			a := w.update(w.admin, "vendors", "Cove", set{"region": "west"}).ok()
			w.want(w.value("SELECT action_uid FROM $own.events"), a.uid.String())
			w.exec("DELETE FROM $schema.vendors WHERE name = 'Cove'; UPDATE $schema.invoices SET units = 1")
			w.want(w.value(events), "2 1")
		},
		"a quiet transaction queues none": func(w *world) {
			watch(w, watching)
			w.exec(tables.Quiet + "; UPDATE $schema.vendors SET region = 'x'")
			w.want(w.value(events), "0 0")
		},
		"nor does a table that is no longer watched": func(w *world) {
			watch(w, watching)
			watch(w, func(r *redesign) { r.Playbooks[0].Paused = true })
			w.update(w.admin, "vendors", "Cove", set{"region": "west"}).did("update Cove region NULL>west")
			w.want(w.value(events), "0 0")
		},
	})
}
