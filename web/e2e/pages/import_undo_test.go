package pages

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/models"
	"remit/web/webtest"
)

const allInvoices = "SELECT string_agg((to_jsonb(i) - 'updated_at')::text, ' ' ORDER BY uid) FROM app_books.invoices i"

// load imports a file by upload, and returns the page that says so and the import's action.
func (b books) load(name, file string, choices ...string) (*webtest.Page, string) {
	b.T.Helper()
	done := b.imported(b.admin.Get(home+"/import").Upload(upload, name, file), choices...).Want(200, "Imported")
	return done, b.Value("SELECT uid::text FROM remit.actions WHERE tool = 'admin.import' ORDER BY uid DESC LIMIT 1")
}

func (b books) loadByNumber() (*webtest.Page, string) {
	b.T.Helper()
	return b.load("invoices.csv", "number,amount,vendor\nI-1,1,Bolt\nI-2,0.1,Bolt\nI-8,8,Acme\n", "sheet.0.key", "number")
}

func TestAnImportIsUndoneAsOneAction(t *testing.T) {
	t.Parallel()
	b := open(t)
	admin, before := b.api(), b.Value(allInvoices)
	done, action := b.loadByNumber()
	after := b.Value(allInvoices)
	admin.Action(action).Want(200, `"undoable":true`, `"op":"update"`, `"op":"create"`)
	b.Member("books", "clerk@example.com").Decide("undo", action, "").Want(404)
	b.agent("night").Call("revertChanges", `{"action_uid": %q}`, action).Want(404)

	done.Press("Undo this import").Want(200)
	b.WantValue(before, allInvoices)
	admin.Decide("undo", action, "").Want(409)

	undo := b.Value("SELECT undone_by_uid::text FROM remit.actions WHERE uid = $1", action)
	admin.Decide("undo", undo, "").Want(200, `"count":2`)
	b.WantValue(after, allInvoices)

	b.Exec("UPDATE app_books.invoices SET notes = 'later' WHERE number = 'I-1'")
	b.admin.Get("/autopilot/actions/"+action).Want(200, "3 rows into invoices from invoices.csv").Press("Undo this").Want(200)
	b.WantValue("500 later 4", first("concat_ws(' ', amount, notes, (SELECT count(*) FROM app_books.invoices))"))
}

func TestWhatStopsTheUndoOfAnImport(t *testing.T) {
	t.Parallel()
	change := func(edit func(*catalog.Table)) func(books) {
		return func(b books) { b.Change("books", func(app *catalog.App) { edit(app.Table("invoices")) }) }
	}
	sql := func(sql string) func(books) { return func(b books) { b.Exec(sql) } }
	for want, since := range map[string]func(books){
		"invoice I-1 has since been changed in amount":   sql("UPDATE app_books.invoices SET amount = 2 WHERE number = 'I-1'"),
		"invoice I-8 has since been changed in notes":    sql("UPDATE app_books.invoices SET notes = 'x' WHERE number = 'I-8'"),
		"invoice I-1 has since been deleted":             sql("DELETE FROM app_books.invoices WHERE number = 'I-1'"),
		"referred in vendor_uid to a row that has since": sql("DELETE FROM app_books.invoices WHERE number IN ('I-4', 'I-8'); DELETE FROM app_books.vendors WHERE name = 'Acme'"),
		"which a lock forbids":                           change(func(t *catalog.Table) { t.Locks = []catalog.Op{catalog.Delete} }),
		"amount has since been dropped":                  change(func(t *catalog.Table) { t.Column("amount").ID = 0; t.Column("amount").Name = "sum" }),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			b := open(t)
			_, action := b.loadByNumber()
			since(b)
			before, status := b.Value(allInvoices), 409
			if strings.Contains(want, "lock") {
				status = 403
			}
			b.api().Decide("undo", action, "").Want(status, want)
			b.WantValue(before, allInvoices)
		})
	}
}

func TestAnImportedRowThatIsReferredToStays(t *testing.T) {
	t.Parallel()
	b := open(t)
	admin := b.api()
	_, vendors := b.load("vendors.csv", "name\nCork\n")
	_, invoices := b.load("invoices.csv", "number,vendor\nI-9,Cork\n")
	admin.Decide("undo", vendors, "").Want(409, "vendor Cork is now referred to by rows of invoices")
	admin.Decide("undo", invoices, "").Want(200)
	b.Exec(`CREATE TABLE public.audits (vendor uuid REFERENCES app_books.vendors ON DELETE CASCADE);
		INSERT INTO public.audits SELECT uid FROM app_books.vendors WHERE name = 'Cork'`)
	admin.Decide("undo", vendors, "").Want(409, "referred to by rows of public.audits")
	b.Exec("DELETE FROM public.audits")
	admin.Decide("undo", vendors, "").Want(200)
	b.WantValue("3", "SELECT count(*) FROM app_books.vendors")
}

func TestAnImportPastTheLimitOfAnEffectIsUndoneAndMadeAnew(t *testing.T) {
	t.Parallel()
	b := open(t)
	admin := b.api()
	var file strings.Builder
	file.WriteString("code,name\n")
	for n := range 10_001 {
		fmt.Fprintf(&file, "%d,part\n", n)
	}
	_, action := b.load("parts.csv", file.String())
	again := func() *webtest.Page {
		preview := b.admin.Get(home+"/import").Upload(upload, "parts.csv", "code\n7\n").Press("Import", "sheet.0.into", "A new table")
		return b.imported(preview, "sheet.0.0.type", "text")
	}
	again().Want(409, "already a table parts")
	b.admin.Get("/autopilot/actions/"+action).Want(200, "10001 rows into parts", "Undo this").Lacks("9999 part")
	undo := admin.Decide("undo", action, "").Want(200, `"count":10001`).UID()
	b.WantValue("0 10001", "SELECT (SELECT count(*) FROM app_books.parts) || ' ' || row_count FROM remit.actions WHERE uid = $1", undo)
	again().Want(200, "parts: 1 created")
	b.WantValue("text", "SELECT pg_typeof(code)::text FROM app_books.parts")
}

func TestPruningRemovesTheRowsOfAnImport(t *testing.T) {
	t.Parallel()
	b := open(t)
	_, action := b.loadByNumber()
	_, err := actionlog.Chain{DB: b.DB}.Prune(t.Context(), actionlog.Pruning{Before: time.Now(), Spared: func(*models.Action) bool { return false }})
	b.Must(err)
	b.WantValue("0", "SELECT count(*) FROM remit.journal")
	b.api().Decide("undo", action, "").Want(409, "pruned")
}
