package tables_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

func TestLimits(t *testing.T) {
	// addInvoices gives Bolt more invoices like its one.
	addInvoices := func(w *world, n int) {
		reference := "vendor_uid"
		if stored := w.app.Table("invoices").Column(reference).Stored; stored != nil {
			reference = stored.In[0]
		}
		w.exec(fmt.Sprintf("INSERT INTO $schema.invoices (number, %s) SELECT 'N' || n, %[1]s FROM $schema.invoices, generate_series(1, %d) n WHERE number = 'I-2'", reference, n))
	}
	onEveryStorage(t, cases{
		"a write reaches at most 10,000 rows": func(w *world) {
			addInvoices(w, delta.MaxRows)
			invoices := view(w.admin, "invoices")
			uids, err := w.session().LockMatching(w.Context(), invoices, catalog.Update, w.query(invoices, "number LIKE 'N%'", "").Filter)
			w.must(err)
			w.want(len(uids), delta.MaxRows)
			_, err = w.session().LockMatching(w.Context(), invoices, catalog.Update, w.query(invoices, "vendor.name = 'Bolt'", "").Filter)
			w.refused(err, fault.TooLarge, "10,000 rows")
			w.delete(w.admin, "vendors", "Bolt", tables.Cascade).refused(fault.TooLarge, "10,000 rows")
			w.delete(w.admin, "vendors", "Bolt", tables.Nullify).refused(fault.TooLarge, "10,000 rows")
			w.refused(w.session().CheckEffect(w.Context(), w.admin, make(delta.Effect, delta.MaxRows+1)), fault.TooLarge)
		},
		"an update that is sure to be too large is never sent": func(w *world) {
			invoices := view(w.admin, "invoices")
			uids := []string{w.uid("I-1"), w.uid("I-2"), w.uid("I-3")}
			huge := catalog.Row{invoices.Table.Column("notes").ID: new(strings.Repeat("x", 14<<20))}
			w.refused(w.session().Update(w.Context(), invoices, uids, huge), fault.TooLarge)
			w.want(w.cells("invoices", "I-2", "notes"), "50% off")
		},
		"a long cell is fetched whole, or as far as its clip": func(w *world) {
			long := strings.Repeat("ä", 40_000) + "end"
			w.update(w.admin, "invoices", "I-1", set{"notes": long}).ok()
			invoices := view(w.admin, "invoices")
			for clip, want := range map[int]string{0: long, 35_000: strings.Repeat("ä", 35_001)} {
				cells, err := w.session().Get(w.Context(), invoices, w.query(invoices, "", "", "notes").Fields, clip, w.uid("I-1"))
				w.must(err)
				w.want(*cells[0], want)
			}
		},
		"rows past 48 MiB are not loaded at once": func(w *world) {
			w.exec("UPDATE $schema.invoices SET notes = repeat('x', 17 << 20) WHERE number <= 'I-3'")
			_, err := w.session().Rows(w.Context(), view(w.admin, "invoices"), w.uid("I-1"), w.uid("I-2"), w.uid("I-3"))
			w.refused(err, fault.TooLarge, "48 MiB")
			rows, err := w.session().Rows(w.Context(), view(w.without("invoices", "notes"), "invoices"), w.uid("I-1"), w.uid("I-2"), w.uid("I-3"))
			w.must(err)
			w.want(len(rows), 3)
		},
	})
}
