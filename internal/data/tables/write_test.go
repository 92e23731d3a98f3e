package tables_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// noise is text that does not compress.
func noise(bytes int) (text string) {
	for len(text) < bytes {
		text += rand.Text()
	}
	return text
}

func TestWrites(t *testing.T) {
	onEveryStorage(t, cases{
		"an update touches only its rows and columns": func(w *world) {
			w.update(w.admin, "invoices", "I-2 I-3 I-2", set{"amount": "7", "vendor_uid": "@Cove"}).
				did("update I-2 vendor_uid @Bolt>@Cove amount 0.10>7", "update I-3 vendor_uid @Dusk>@Cove amount -5>7")
			w.want(w.list(w.admin, "invoices", "", "amount", "owner"), "500.00|ann 7|bob 7|ann 500|bob NULL|NULL")
		},
		"an update to the same values changes nothing": func(w *world) {
			w.update(w.admin, "invoices", "I-1", set{"amount": "500.00", "vendor_uid": "@Acme"}).did("update I-1")
		},
		"a row keeps its uid whatever is changed": func(w *world) {
			w.update(w.admin, "vendors", "Acme", set{"name": "Apex", "region": null, "iban": null}).ok()
			w.want(w.cells("vendors", "Acme", "name"), "Apex")
			w.want(w.cells("invoices", "I-1", "vendor_uid", "vendor.name"), "@Acme|Apex")
		},
		"no two rows share a uid": func(w *world) {
			seen := map[string]bool{}
			for _, uid := range w.uids {
				seen[uid] = true
			}
			w.want(len(seen), 12)
		},
		"a broken constraint names its column": func(w *world) {
			w.create(w.admin, "vendors", set{"name": "Acme"}).refused(fault.Conflict, "values.name: must be unique")
			w.create(w.admin, "vendors", set{"name": "Echo"}, set{"name": "Echo"}).refused(fault.Conflict, "values.name: must be unique")
			w.update(w.admin, "vendors", "Bolt", set{"iban": "MARKER-1"}).refused(fault.Conflict, "values.iban: must be unique")
			w.create(w.admin, "vendors", set{"iban": "MARKER-3"}).refused(fault.Invalid, "values.name: is required")
			w.update(w.admin, "vendors", "Acme", set{"name": null}).refused(fault.Invalid, "values.name: is required")
			w.update(w.admin, "lines", "L-1", set{"invoice_uid": null}).refused(fault.Invalid, "values.invoice_uid: is required")
		},
		"but not one that is hidden": func(w *world) {
			w.create(w.without("vendors", "name"), "vendors", set{"region": "x"}).refused(fault.Invalid, "required").hides("name")
			w.update(w.without("vendors", "iban"), "vendors", "Bolt", set{"iban": "MARKER-1"}).refused(fault.Conflict, "unique").hides("iban")
		},
		"a value that is too long for its index is the caller's mistake": func(w *world) {
			w.create(w.admin, "vendors", set{"name": noise(6000)}).refused(fault.Invalid)
		},
		"a lock holds a row against other writers, and no other row": func(w *world) {
			_, err := w.session().Lock(w.Context(), view(w.admin, "vendors"), catalog.Update, w.uid("Cove"))
			w.must(err)
			var free string
			w.must(w.db.Pool.At(w.source).QueryRow(w.Context(),
				"SELECT string_agg(name, ' ' ORDER BY name) FROM (SELECT name FROM "+w.schema+".vendors FOR UPDATE SKIP LOCKED) v").Scan(&free))
			w.want(free, "Acme Bolt Dusk")
		},
	})
}

func TestDeletes(t *testing.T) {
	onEveryStorage(t, cases{
		"a row that nothing refers to goes by any strategy": func(w *world) {
			for _, strategy := range tables.Strategies() {
				w.try(strategy, func(w *world) {
					w.want(w.delete(w.admin, "vendors", "Cove", tables.Strategy(strategy)).did("delete Cove").count, 1)
					w.want(w.list(w.admin, "vendors", ""), "Acme Bolt Dusk")
					w.delete(w.admin, "vendors", "Cove", tables.Strategy(strategy)).refused(fault.NotFound)
				})
			}
		},
		"restrict says what refers to the row, and what would work": func(w *world) {
			w.delete(w.admin, "vendors", "Acme", tables.Restrict).refused(fault.Conflict, "2 rows of invoices (vendor_uid)", `"nullify"`)
			w.delete(w.admin, "vendors", "Acme", "").refused(fault.Conflict, "2 rows of invoices")
			w.delete(w.admin, "invoices", "I-4", tables.Restrict).refused(fault.Conflict, "1 row of lines", `"cascade"`).hides("nullify")
		},
		"restrict counts and names only what the caller may see": func(w *world) {
			w.delete(w.ann(), "vendors", "Acme", tables.Restrict).refused(fault.Conflict, "1 row of invoices")
			for _, access := range []*policy.Access{w.ann(), w.without("invoices", "vendor_uid"), w.as(catalog.Role{Grants: []string{"vendors:*"}})} {
				w.delete(access, "vendors", "Bolt", tables.Restrict).refused(fault.Conflict, "other rows").hides("invoices", "vendor_uid")
			}
		},
		"a row's reference to itself does not keep it": func(w *world) {
			w.update(w.admin, "invoices", "I-2", set{"replaces_uid": "@I-2"}).ok()
			for _, strategy := range tables.Strategies() {
				w.try(strategy, func(w *world) {
					w.want(w.delete(w.admin, "invoices", "I-2", tables.Strategy(strategy)).did("delete I-2").count, 1)
				})
			}
		},
		"cascade takes all that depends on the row, and nothing that it depends on": func(w *world) {
			w.update(w.admin, "invoices", "I-5", set{"replaces_uid": "@I-4"}).ok()
			w.update(w.admin, "invoices", "I-1", set{"replaces_uid": "@I-2"}).ok()
			deleted := w.delete(w.admin, "vendors", "Acme", tables.Cascade).
				did("delete Acme", "delete I-1", "delete I-4", "delete I-5", "delete L-1", "delete L-2", "delete L-3")
			w.want(deleted.count, 7)
			w.want(w.list(w.admin, "invoices", ""), "I-2 I-3")
		},
		"cascade ends in a circle": func(w *world) {
			w.update(w.admin, "invoices", "I-2", set{"replaces_uid": "@I-3"}).ok()
			w.update(w.admin, "invoices", "I-3", set{"replaces_uid": "@I-2"}).ok()
			w.want(w.delete(w.admin, "invoices", "I-2", tables.Cascade).did("delete I-2", "delete I-3").count, 2)
		},
		"cascade needs the right to delete each row": func(w *world) {
			w.delete(w.ann(), "vendors", "Acme", tables.Cascade).refused(fault.Forbidden, "rows of invoices that you may not delete").hides("I-4")
			w.delete(w.as(catalog.Role{Grants: []string{"vendors:*"}}), "vendors", "Bolt", tables.Cascade).refused(fault.Forbidden, "other rows").hides("invoices")
			w.delete(w.locked("lines", catalog.Delete), "vendors", "Acme", tables.Cascade).refused(fault.Forbidden, "rows of lines", "a lock forbids")
			w.delete(w.locked("lines", catalog.Delete), "vendors", "Bolt", tables.Cascade).did("delete Bolt", "delete I-2")
		},
		"nullify empties the references and keeps their rows": func(w *world) {
			deleted := w.delete(w.admin, "vendors", "Acme", tables.Nullify).did("delete Acme", "update I-1 vendor_uid @Acme>NULL", "update I-4 vendor_uid @Acme>NULL")
			w.want(deleted.count, 1)
			w.want(w.list(w.admin, "invoices", "", "vendor_uid"), "NULL @Bolt @Dusk NULL NULL")
		},
		"nullify cannot empty a required reference": func(w *world) {
			w.delete(w.admin, "invoices", "I-1", tables.Nullify).refused(fault.Conflict, "2 rows of lines", "required")
			w.delete(w.as(catalog.Role{Grants: []string{"invoices:*"}}), "invoices", "I-1", tables.Nullify).refused(fault.Conflict, "other rows").hides("lines")
		},
		"nullify needs the right to set each reference": func(w *world) {
			w.delete(w.ann(), "vendors", "Acme", tables.Nullify).refused(fault.Forbidden, "may not update")
			w.delete(w.locked("invoices", catalog.Update), "vendors", "Acme", tables.Nullify).refused(fault.Forbidden, "a lock forbids")
			w.delete(w.as(catalog.Role{Grants: w.everything(), Readonly: map[string][]string{"invoices": {"vendor_uid"}}}), "vendors", "Acme", tables.Nullify).
				refused(fault.Forbidden, "may not set")
		},
	})
}

func TestWritesToRemitsOwnTables(t *testing.T) {
	insertOne := func(w *world, access *policy.Access, values set) (rows [][]catalog.Cell, a action) {
		invoices := view(access, "invoices")
		row := w.row(invoices.Table, values)
		row[catalog.UIDColumn] = new(models.NewUID().String())
		a = w.act(w.admin, func(s tables.Session) (_ int, err error) {
			queued, err := s.QueueInsert(w.Context(), w.tx, invoices, row, valuesPath)
			if err == nil {
				rows, err = queued()
			}
			return 1, err
		})
		return rows, a
	}
	onNative(t, cases{
		"a row is stamped with its call's time": func(w *world) {
			w.act(w.admin, func(s tables.Session) (int, error) {
				s.Stamp = now.Add(time.Hour)
				return 1, w.change(s, view(w.admin, "vendors"), "Cove", set{"region": "west"})
			}).ok()
			w.want(w.cells("vendors", "Cove", "created_at", "updated_at"), "2026-02-28T23:45:00Z|2026-03-01T00:45:00Z")
			w.want(w.cells("vendors", "Bolt", "updated_at"), "2026-02-28T23:45:00Z")
		},
		"one row comes back as a list would give it": func(w *world) {
			access := w.without("invoices", "notes")
			rows, a := insertOne(w, access, set{"number": "N", "amount": "1.50", "sent": "true", "received": "2026-03-01T09:30:00+01:00"})
			columns := view(access, "invoices").Columns
			cells := make([]string, len(a.ok().writes)*len(rows[0]))
			for i, cell := range rows[0] {
				cells[i] = w.show(columns[i], cell)
			}
			w.want(strings.Join(cells, "|"), w.list(access, "invoices", "number = 'N'", catalog.Names(columns)...))
		},
		"one row does not come back to a caller who may not read it": func(w *world) {
			for number, access := range map[string]*policy.Access{"N-1": w.ann(), "N-2": w.as(catalog.Role{Grants: []string{"invoices:create"}})} {
				rows, a := insertOne(w, access, set{"number": number, "owner": "bob"})
				w.want(len(a.ok().writes), 1)
				w.want(len(rows), 0)
			}
		},
		"one row's reference is checked, by the foreign key or by the limit": func(w *world) {
			_, absent := insertOne(w, w.admin, set{"number": "N", "vendor_uid": "@" + missing})
			_, hidden := insertOne(w, w.limited("vendors", "region != 'secret'"), set{"number": "N", "vendor_uid": "@Dusk"})
			w.want(hidden.refused(fault.Invalid, "values.vendor_uid").err.Error(), absent.refused(fault.Invalid).err.Error())
		},
		"an enum holds against plain SQL": func(w *world) {
			_, err := w.tx.Exec(w.Context(), "UPDATE app_books.invoices SET status = 'lost'")
			w.want(database.State(err), database.CheckViolation)
		},
		"another schema's cascade is not set off by restrict or nullify": func(w *world) {
			w.exec("CREATE TABLE public.contracts (vendor uuid REFERENCES app_books.vendors ON DELETE CASCADE); INSERT INTO public.contracts VALUES ('" + w.uid("Cove") + "')")
			w.delete(w.as(catalog.Role{Grants: w.everything()}), "vendors", "Cove", tables.Restrict).refused(fault.Conflict, "public.contracts")
			w.delete(w.ann(), "vendors", "Cove", tables.Nullify).refused(fault.Conflict, "not attached").hides("contracts")
			w.want(w.delete(w.admin, "vendors", "Cove", tables.Cascade).ok().count, 2)
		},
	})
}
