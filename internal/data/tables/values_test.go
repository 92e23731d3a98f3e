package tables_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/data/tables"
)

// exactValues are spelled as they must come back.
var exactValues = []struct{ column, value string }{
	{"amount", "100000000.00000001"},
	{"amount", "1.10"},
	{"amount", "-0.000000000000000000001"},
	{"amount", strings.Repeat("9", 100) + "." + strings.Repeat("9", 100)},
	{"units", "9007199254740993"},
	{"units", "9223372036854775807"},
	{"units", "-9223372036854775808"},
	{"sent", "true"},
	{"sent", "false"},
	{"due", "2024-02-29"},
	{"due", "0044-03-15 BC"},
	{"due", "infinity"},
	{"received", "2026-03-29T01:30:00.000001Z"},
	{"received", "1969-12-31T23:59:59.999999Z"},
	{"received", "0044-03-15T12:00:00Z BC"},
	{"received", "-infinity"},
	{"status", "draft"},
	{"details", `{"a": 1.10, "b": [9007199254740993, null]}`},
	{"details", `"text"`},
	{"details", `null`},
	{"notes", ""},
	{"notes", "  padded\t\r\n"},
	{"notes", `it's "quoted" \N \\ $1 ? @name {{ now }} <script> %`},
	{"notes", "größe 日本語 🙂"},
	{"notes", "null"},
	{"vendor_uid", "@Cove"},
}

func TestValues(t *testing.T) {
	onEveryStorage(t, cases{
		"each is stored, journaled and restored exactly": func(w *world) {
			for _, c := range exactValues {
				w.try(c.column+" "+c.value, func(w *world) {
					column := w.app.Table("invoices").Column(c.column)
					created := w.create(w.admin, "invoices", set{"number": "N", c.column: c.value}).did("create N")
					w.want(w.cells("invoices", "N", c.column), c.value)
					w.want(w.show(column, created.writes[0].After[column.ID]), c.value)

					emptied := w.update(w.admin, "invoices", "N", set{c.column: null}).did("update N " + c.column + " " + c.value + ">NULL")
					w.want(w.cells("invoices", "N", c.column), null)
					w.undo(w.admin, emptied).ok()
					w.want(w.cells("invoices", "N", c.column), c.value)

					w.undo(w.admin, w.delete(w.admin, "invoices", "N", tables.Restrict).ok()).ok()
					w.want(w.cells("invoices", "N", c.column), c.value)
				})
			}
		},
		"rows that are inserted together keep their own values": func(w *world) {
			var rows []set
			for i, c := range exactValues {
				rows = append(rows, set{"number": "N" + strings.Repeat("'", i), c.column: c.value})
			}
			w.create(w.admin, "invoices", rows...).ok()
			for i, c := range exactValues {
				w.want(w.cells("invoices", rows[i]["number"], c.column), c.value)
			}
		},
		"each is found by itself": func(w *world) {
			invoices := view(w.admin, "invoices")
			for _, c := range exactValues {
				w.try(c.column+" "+c.value, func(w *world) {
					w.update(w.admin, "invoices", "I-1", set{c.column: null}).ok()
					w.update(w.admin, "invoices", "I-2", set{c.column: c.value}).ok()
					q := w.query(invoices, "number <= 'I-2'", "")
					q.Equal = w.row(invoices.Table, set{c.column: c.value})
					rows, _, err := w.page(invoices, q)
					w.must(err)
					w.want(strings.Join(rows, " "), "I-2")
				})
			}
		},
		"a default fills what is left out, and not what is null": func(w *world) {
			w.create(w.admin, "invoices", set{"number": "N-1"}, set{"number": "N-2", "status": null}, set{"number": "N-3", "status": "draft"}).ok()
			w.want(w.list(w.admin, "invoices", "number LIKE 'N-%'", "status"), "open NULL draft")
		},
		"what only plain SQL can store is read, and comes back after a delete": func(w *world) {
			w.exec("UPDATE $schema.invoices SET amount = 'NaN' WHERE number = 'I-2'; UPDATE $schema.invoices SET amount = '-Infinity' WHERE number = 'I-3'")
			w.undo(w.admin, w.delete(w.admin, "invoices", "I-2", tables.Restrict).ok()).ok()
			w.want(w.sorted(w.admin, "invoices", "", "amount, number", "amount"), "-Infinity 500.00 500 NaN NULL")
		},
		"the journal holds whole rows": func(w *world) {
			table := w.app.Table("invoices")
			write := w.update(w.admin, "invoices", "I-1", set{"units": "4"}).ok().writes[0]
			rows, err := w.session().Rows(w.Context(), view(w.admin, "invoices"), w.uid("I-1"))
			w.must(err)
			w.want(write.Table, table.ID)
			for _, column := range table.AllColumns() {
				after, held := write.After[column.ID]
				w.want(held, true)
				w.want(w.show(column, after), w.show(column, rows[w.uid("I-1")][column.ID]))
				if column.Name != "units" && column.ID != catalog.UpdatedAtColumn {
					w.want(w.show(column, write.Before[column.ID]), w.show(column, after))
				}
			}
		},
		"the journal holds each write in order": func(w *world) {
			vendors := view(w.admin, "vendors")
			a := w.act(w.admin, func(s tables.Session) (int, error) {
				w.must(w.insert(s, vendors, set{"name": "Echo"}))
				w.must(w.change(s, vendors, "Echo", set{"region": "east"}))
				w.must(w.change(s, vendors, "Cove", set{"region": "west"}))
				return s.Delete(w.Context(), vendors, w.uid("Echo"), tables.Restrict)
			}).did("update Cove region NULL>west")
			var ops []string
			for _, write := range a.writes {
				ops = append(ops, string(write.Op()))
			}
			w.want(strings.Join(ops, " "), "create update update delete")
			w.want(len(delta.Net(a.writes)), 1)
		},
		"plain SQL is not journaled": func(w *world) {
			before := w.value("SELECT count(*) FROM $own.journal")
			w.exec("UPDATE $schema.invoices SET units = 1; DELETE FROM $schema.lines; INSERT INTO $schema.vendors (name) VALUES ('Echo')")
			w.want(w.value("SELECT count(*) FROM $own.journal"), before)
		},
	})
}
