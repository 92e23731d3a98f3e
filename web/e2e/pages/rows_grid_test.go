package pages

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/importer"
	"remit/internal/gate"
	"remit/internal/platform/expect"
	"remit/models"
	"remit/web/webtest"
)

const (
	secondInvoice = "00000000-0000-7000-9000-000000000002"
	vendors       = home + "/tables/vendors"
)

func TestTheGridFindsAndAddsUpWhatItShows(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Exec("UPDATE app_books.invoices SET amount = 1200.50, due = '2026-03-04' WHERE number = 'I-1'")
	b.Exec("UPDATE app_books.invoices SET received = '2026-02-28 22:00Z', status = 'paid' WHERE number = 'I-2'")
	admin, clerk := b.admin.Get(invoices), b.clerk().Get(invoices)
	for text, want := range map[string]string{
		"acme": "I-1 I-4", "1,200.50": "I-1", "1,200": "I-1", "1.200,5": "I-1", "-5": "I-3", "2026-03-04": "I-1", "4 March 2026": "I-1", "PAI": "I-2",
		"2026-02-28": "I-2", "2026-03-01 00:30": "I-1 I-3 I-4", "2026-03-01 00:30:00.123456 CET": "I-1 I-3 I-4", "2026-02": "I-2", secondInvoice: "I-2", "marker l": "I-3",
	} {
		wantNumbers(t, admin.Press("Apply", "search", text).Want(200), want)
	}
	for _, text := range []string{"ltd", "77,777"} {
		clerk.Press("Apply", "search", text).Want(200, "No rows to show")
	}

	for _, c := range [][4]string{
		{"amount", "is at least", "1,200.50", "I-1 I-4"}, {"vendor_uid", "is", "Bolt", "I-2"}, {"vendor_uid", "is not", "Acme", "I-2 I-3"}, {"vendor_uid", "contains", "CM", "I-1 I-4"},
		{"received", "is at most", "2026-02-28", "I-2"}, {"received", "is above or after", "28.02.2026", "I-1 I-3 I-4"}, {"due", "is not empty", "", "I-1"},
		{"status", "is", "PAID", "I-2"}, {"private", "is", "yes", "I-4"}, {"notes", "is empty", "", "I-3"}, {"notes", "is", "' OR true OR '", ""},
	} {
		wantNumbers(t, admin.Press("Add", "column.1", c[0], "test.1", c[1], "value.1", c[2]).Want(200), c[3])
	}
	two := admin.Press("Add", "column.1", "vendor_uid", "value.1", "Acme").Press("Add", "column.2", "private", "value.2", "no")
	wantNumbers(t, two, "I-1")
	wantNumbers(t, two.Follow("Remove"), "I-1 I-2 I-3")
	two.Follow("Remove").In("form", "Apply").Holds("column.1", "private", "column.2", "")
	expect.Same(t, strings.Count(two.Follow("CSV").Body, "I-"), 1)
	admin.Press("Add", "column.1", "amount", "value.1", "lots").Want(422).Marks("value.1").Holds("value.1", "lots")
	admin.Press("Add", "column.1", "due", "value.1", "3/4/2026").Want(422, "could be 3 April").Marks("value.1")
	admin.Press("Add", "column.1", "amount", "test.1", "contains", "value.1", "1").Want(422).Marks("test.1")
	wantNumbers(t, clerk.Press("Add", "column.1", "vendor_uid", "test.1", "contains", "value.1", "Ltd"), "")

	few := two.Press("Show these", "show", "-notes", "show", "created_at")
	if headers := few.Texts("th"); slices.Contains(headers, "Notes") || !slices.Contains(headers, "Created at") || len(numbers(few)) != 1 {
		t.Errorf("the grid has %q, and %q", headers, numbers(few))
	}
	clerk.In("tfoot", "Total").Want(200, "1,195.60").Lacks(hidden()...)
	b.Exec("INSERT INTO app_books.invoices (number, amount, private) SELECT 'N-' || n, 0.01, false FROM generate_series(1, 100) n")
	clerk.Press("Apply").Want(200, "103 rows").In("tfoot", "Total").Want(200, "1,196.60")
	b.Exec("INSERT INTO app_books.invoices (number, amount, private) SELECT 'M-' || n, 1, false FROM generate_series(1, 10000) n")
	clerk.Press("Apply").Want(200, "More than 10,000 rows").Lacks("<tfoot").Follow("Count and add up all").Want(200, "10,103 rows", "11,196.60")
}

func TestSelectedRowsChangeTogetherThroughTheGate(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk := b.clerk()
	const state = "SELECT string_agg(concat_ws(':', number, amount, notes IS NULL), ' ' ORDER BY number) FROM app_books.invoices WHERE NOT private"
	grid := func() *webtest.Page { return clerk.Get(invoices + "?sort=amount") }
	both := []string{"uid", firstInvoice, "uid", secondInvoice}
	grid().Press("Edit selected…").Want(200, "tick some rows first")
	editing := grid().Press("Edit selected…", both...).Want(200, "Edit 2 invoices").Lacks("values.status").Lacks(hidden()...)
	editing.Press("Preview").Want(422, "Fill in at least one")
	editing.Press("Preview", "values.amount", "1,200").Want(422, "could be 1200 or 1.200").Marks("values.amount").Holds("values.amount", "1,200")
	editing.Press("Preview", "values.private", "true").Want(403)
	asked := editing.Press("Preview", "values.amount", "€1.200,50", "empty", "notes").Want(200, "1,200.50")
	asked.Press("Go back").Holds("values.amount", "€1.200,50", "empty", "notes")
	b.Exec("UPDATE app_books.invoices SET amount = 7 WHERE number = 'I-2'")
	asked = asked.Press("Update 2 invoices").Want(409, "no longer as you saw")
	b.WantValue("I-1:500:f I-2:7:f I-3:-5:t", state)
	expect.Same(t, asked.Press("Update 2 invoices").Want(200, "Changed 2 invoices.").URL.RawQuery, "sort=amount")
	b.WantValue("I-1:1200.50:t I-2:1200.50:t I-3:-5:t", state)
	b.WantValue("1", "SELECT count(*) FROM remit.actions WHERE row_count > 0")

	clerk.Post(invoices+"/selected/delete", url.Values{"uid": {firstInvoice, hiddenInvoice}}).Want(200, "has no row").Lacks("seal").Lacks(hidden()...)
	asked = grid().Press("Delete selected…", both...).Want(200, "Delete 2 invoices?")
	b.Change("books", func(app *catalog.App) { app.Table("invoices").Locks = []catalog.Op{catalog.Delete} })
	asked.Press("Delete 2 invoices").Want(404)
	b.Apply(booksFile + "rules:\n  careful: {table: invoices, ops: [delete], approvers: [owner]}\n")
	asked.Press("Delete 2 invoices").Want(200, "The rule careful holds it")
	b.WantValue("4", "SELECT count(*) FROM app_books.invoices")
	b.Apply(booksFile)
	grid().Press("Delete selected…", "uid", secondInvoice).Press("Delete invoice I-2").Want(200, "Deleted 1 invoice.")
	b.WantValue("I-1:1200.50:t I-3:-5:t", state)
}

func TestThePickerReachesEveryRowAndChoosesOnlyWithoutDoubt(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) { app.Table("vendors").Column("name").Unique = false })
	b.Exec(`INSERT INTO app_books.vendors (uid, name, iban, private) VALUES ('00000000-0000-7000-8000-000000000011', 'Lee', 'MARKER', false),
		('00000000-0000-7000-8000-000000000012', 'Kim', 'MARKER-DE', false), ('00000000-0000-7000-8000-000000000013', 'Kim', 'MARKER-FR', false)`)
	b.Exec("INSERT INTO app_books.vendors (name, private) SELECT 'Ann Lee ' || n, false FROM generate_series(1, 1100) n")
	clerk := b.clerk()
	find := func(browser *webtest.Browser, text string) *webtest.Page {
		return browser.Get(vendors + "/choices?" + url.Values{"field": {"v"}, "v": {acme}, "find": {text}}.Encode())
	}
	for _, c := range [][3]string{
		{"lee", "11", "Ann Lee"}, {"nobody", "01", `No vendor matches "nobody"`}, {"kim", "01", "2 vendors match"}, {"Kim", "01", "Kim · MARKER-DE Kim · MARKER-FR"},
		{"kim fr", "13", "Kim"}, {"ann", "01", "More than 1,000 vendors match"}, {b.URL + vendors + "/rows/00000000-0000-7000-8000-000000000012", "12", "Kim"},
	} {
		expect.Contains(t, find(b.admin, c[0]).Want(200, c[2]).Body, `-0000000000`+c[1]+`" selected`)
	}
	find(clerk, "kim").Want(200, "Kim · …000012").Lacks(hidden()...)
	find(clerk, "kim fr").Want(200, "No vendor matches")

	// Without scripts, the form comes back with what was found.
	page := clerk.Get(invoices+"/new").Press("Create invoice", "values.number", "I-9", "values.private", "false", "look.values.vendor_uid", "Lee").Want(422)
	b.WantValue("4", "SELECT count(*) FROM app_books.invoices")
	page.Press("Create invoice").Want(200, "The invoice is created.")
	b.WantValue("Lee", "SELECT name FROM app_books.invoices i JOIN app_books.vendors v ON v.uid = vendor_uid WHERE number = 'I-9'")
}

func TestAColumnOfTextIsLinkedAndRetypedWithNothingLost(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) {
		table := app.Table("invoices")
		for _, name := range []string{"broker", "agent", "price", "sent", "vague"} {
			table.Columns = append(table.Columns, &catalog.Column{Name: name, Type: catalog.TypeText})
		}
		app.Role("clerk").Redact["invoices"] = []string{"margin", "broker"}
	})
	b.Exec("INSERT INTO app_books.vendors (name) VALUES ('BOLT')")
	b.Exec(`UPDATE app_books.invoices i SET broker = v.broker, agent = v.broker, price = v.price, sent = v.sent, vague = v.vague FROM (VALUES
		('I-1', ' acme ', '1.234', '01/02/2026', '1,234'), ('I-2', 'Bolt', '5,50 €', '13/02/2026', NULL), ('I-3', 'bolt', NULL, NULL, NULL), ('I-4', 'Nut', NULL, NULL, NULL))
		v (number, broker, price, sent, vague) WHERE i.number = v.number`)
	column := func(name string) *webtest.Page { return b.admin.Get(invoices + "/columns/" + name) }

	page := column("broker").Press("Save column", "type", "reference", "table", "vendors").Want(200, "Matched: 2 rows", "bolt 1 2 vendors have it", "Nut 1 No vendor has it")
	page = page.Press("Add 1 missing vendor").Want(200, "Added 1 vendor.", "Matched: 3 rows")
	page.Press("Link 3 rows", "name", "vendor").Want(422).Holds("name", "vendor")
	page.Press("Link 3 rows").Want(200, "Saved")
	b.WantValue(" acme =Acme|Bolt=Bolt|bolt|Nut=Nut",
		"SELECT string_agg(concat_ws('=', broker_text, name), '|' ORDER BY number) FROM app_books.invoices LEFT JOIN app_books.vendors v ON v.uid = broker_uid")
	b.clerk().Get(invoices).Want(200).Lacks("broker", "Broker")

	column("price").Press("Save column", "type", "decimal").Want(200, "Saved")
	column("sent").Press("Save column", "type", "date").Want(200, "Saved")
	column("vague").Press("Save column", "type", "decimal").Want(200, `destroys 1 value`, `"1,234"`)
	b.WantValue("1234 2026-02-01|5.50 2026-02-13", "SELECT string_agg(price || ' ' || sent, '|' ORDER BY number) FROM app_books.invoices")

	// An app file's retype matches too, and is refused while a value would be lost.
	retype := func(app *catalog.App) {
		agent := app.Table("invoices").Column("agent")
		agent.Name, agent.Type, agent.Table = "agent_uid", catalog.TypeReference, "vendors"
	}
	_, err := b.Apps.Change(t.Context(), audit.Actor{}, b.App("books").UID, apps.Options{}, func(app *catalog.App) error { retype(app); return nil })
	expect.Error(t, err, `1 value that the new type cannot hold exactly, such as "bolt"`)
	b.Exec("UPDATE app_books.invoices SET agent = $1 WHERE agent = 'bolt'", acme)
	b.Change("books", retype)
	b.WantValue("Acme Bolt Acme Nut", "SELECT string_agg(name, ' ' ORDER BY number) FROM app_books.invoices JOIN app_books.vendors v ON v.uid = agent_uid")
}

func TestALinkLeavesNoUndoOrRuleBehind(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) {
		app.Tables = append(app.Tables, &catalog.Table{Name: "bills", Columns: []*catalog.Column{{Name: "supplier", Type: catalog.TypeText}}})
		app.Rules = append(app.Rules, &catalog.Rule{Name: "fixed", Table: "bills", When: "new.supplier = 'Nobody'", Refuse: "No."})
	})
	ctx, app := t.Context(), b.App("books")
	admin, err := b.Auth.Person(ctx, "admin@example.com")
	b.Must(err)
	file := filepath.Join(t.TempDir(), "bills.csv")
	b.Must(os.WriteFile(file, []byte("supplier\nAcme\n"), 0o600))
	_, err = importer.Import(ctx, b.DB, b.Apps, audit.Actor{Person: admin}, importer.Job{Path: file, App: app.UID, Targets: []importer.Target{{Table: "bills"}}})
	b.Must(err)
	imported := b.Value("SELECT uid FROM remit.actions WHERE kind = 'import'")
	call := func(tool, arguments string) string {
		done, err := b.Gate.Call(ctx, gate.Request{Caller: gate.Caller{App: app.UID, Person: admin}, Via: models.ViaBrowser, Tool: tool, Arguments: []byte(arguments)})
		b.Must(err)
		return done.ActionUID
	}
	created := call("bills_create", `{"values": {"supplier": "Acme"}}`)
	call("bills_create", `{"rows": [{"supplier": "a"}, {"supplier": "b"}]}`)
	updated := call("bills_update", `{"filter": "supplier = 'a'", "values": {"supplier": "Bolt"}}`)
	deleted := call("deleteWhere", `{"table": "bills", "filter": "supplier = 'b'"}`)

	link := func() *webtest.Page {
		return b.admin.Get("/apps/books/tables/bills/columns/supplier").Press("Save column", "type", "reference", "table", "vendors").Press("Link 3 rows")
	}
	link().Want(409, "The rule fixed reads supplier")
	b.Change("books", func(app *catalog.App) { app.Rules = app.Rules[:len(app.Rules)-1] })
	link().Want(200, "Saved")
	for action, refusal := range map[string]string{imported: "", created: "", updated: "has since been linked", deleted: "has since been linked"} {
		_, err := b.Undoer.Undo(ctx, b.Gate.Viewer(b.App("books"), admin), models.ViaBrowser, action)
		expect.Error(t, err, refusal)
	}
	b.WantValue("Bolt Bolt", "SELECT string_agg(supplier_text || ' ' || name, ', ') FROM app_books.bills LEFT JOIN app_books.vendors v ON v.uid = supplier_uid")
}
