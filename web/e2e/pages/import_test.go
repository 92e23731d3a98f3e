package pages

import (
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

const upload = "Upload and preview"

// imported presses Import, and looks again for as long as the page says to.
func (b books) imported(preview *webtest.Page, pairs ...string) *webtest.Page {
	b.T.Helper()
	page := preview.Press("Import", pairs...)
	for page.Header.Get("Refresh") != "" {
		page = b.admin.Get(page.URL.Path)
	}
	return page
}

func TestNewAppFromAWorkbook(t *testing.T) {
	t.Parallel()
	b := open(t)
	workbook := excelize.NewFile()
	b.Must(workbook.SetSheetName("Sheet1", "Orders"))
	_, err := workbook.NewSheet("Customers")
	b.Must(err)
	for sheet, rows := range map[string][][]string{
		"Orders":    {{"Order no", "Customer", "Total", "Junk"}, {"A1", "Ann", "$1,200.00", "x"}, {"A2", "Bo", "$0.10", "y"}},
		"Customers": {{"Name", "Zip"}, {"Ann", "05023"}, {"Bo", "10115"}},
	} {
		for i, row := range rows {
			b.Must(workbook.SetSheetRow(sheet, "A"+string(rune('1'+i)), &row))
		}
	}
	file, err := workbook.WriteToBuffer()
	b.Must(err)

	preview := b.admin.Get("/apps").Upload(upload, "shop.xlsx", file.String()).Want(200, "Orders 2 rows", "05023").Holds("name", "Shop", "sheet.0.2.type", "decimal")
	preview = b.imported(preview, "app", "books", "sheet.0.1.type", "names a row of the sheet Customers", "sheet.0.3.type", "leave it out", "sheet.0.2.name", "sum_due")
	preview.Want(409).Marks("app").Holds("sheet.0.2.name", "sum_due")
	done := b.imported(preview, "app", "").Want(200, "Imported shop.xlsx")
	b.WantValue("Ann 05023 1200.00", "SELECT concat_ws(' ', name, zip, sum_due) FROM app_shop.orders o JOIN app_shop.customers c ON c.uid = o.customer_uid WHERE order_no = 'A1'")
	assistant := webtest.Client{Site: b.Site, App: "shop", Secret: secretOn(done.Follow("Connect assistant").Press("Create a key"))}
	assistant.Do("GET", "/shop/agent/tools", "").Want(200, "orders_update").Lacks("orders_delete", "junk")
}

func TestImportIntoATableByKey(t *testing.T) {
	t.Parallel()
	b := open(t)
	preview := b.admin.Get(invoices).In("main", "Invoices").Follow("Import").Upload(upload, "march.csv", "Number;Vendor;Sum;Due\nI-1;Bolt;1,5;01/02/2026\nI-7;Acme;2,25;03/04/2026\n")
	preview = b.imported(preview.Holds("sheet.0.into", "invoices"), "sheet.0.key", "number", "sheet.0.2.name", "amount").Want(422, "Due", "say which beside that column").Lacks("--date").Holds("sheet.0.key", "number", "sheet.0.2.name", "amount")
	b.WantValue("4", "SELECT count(*) FROM app_books.invoices")
	b.imported(preview, "sheet.0.3.dates", "Day first: 1 February").Want(200, "Imported march.csv").Follow("See the rows").Want(200, "I-1 Bolt 1.5", "2026-02-01", "I-7 Acme 2.25", "2026-04-03", "5 rows")
}

func TestBadFileImportsNothing(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home + "/import")
	page.Upload(upload, "empty.csv", "").Want(422)
	preview := page.Upload(upload, "parts.csv", "name,size\nnut,1\nbolt,big\n")
	b.imported(preview, "sheet.0.1.type", "integer").Want(422, "ine 3", "size").Holds("sheet.0.1.type", "integer")
	if b.App("books").Table("parts") != nil {
		t.Error("the table was made")
	}
	// Another destination has other columns, which are shown before anything is imported.
	preview = preview.Press("Import", "sheet.0.into", "vendors").Want(200, "Update the rows that match on")
	b.imported(preview, "sheet.0.1.name", "leave it out").Want(200, "Imported parts.csv")
	preview.Press("Import", "sheet.0.1.name", "leave it out").Want(200, "Imported parts.csv")
	b.WantValue("5", "SELECT count(*) FROM app_books.vendors")
}

func TestExportImportsAgain(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Exec("UPDATE app_books.invoices SET units = 9007199254740993, due = '2026-01-02', margin = 100000000.00000001")
	const all = "SELECT string_agg((number, vendor_uid, amount::numeric(30, 2), units, status, due, received, notes, margin, private)::text, ' ' ORDER BY number) FROM app_books.invoices"
	before, grid := b.Value(all), b.admin.Get(invoices)
	grid.Press("Apply", "filter", "amount < 1").Follow("CSV").Want(200, "I-2", "'=1+1").Lacks("I-1")
	for _, format := range []string{"CSV", "XLSX"} {
		file := grid.Follow(format).Want(200).Body
		b.Exec("UPDATE app_books.invoices SET amount = 0, notes = NULL, vendor_uid = NULL, units = 0, received = NULL")
		b.imported(b.admin.Get(home+"/import").Upload(upload, "invoices."+format, file), "sheet.0.key", "uid").Want(200, "Imported")
		b.WantValue(before, all)
	}
}

func TestCommaThatWasTakenForThousandsIsCorrected(t *testing.T) {
	t.Parallel()
	b := open(t)
	preview := b.admin.Get(home+"/import").Upload(upload, "parts.csv", "name,kilos\nnut,\"1,250\"\n").Want(200, "is read as marking thousands").Lacks("--decimal")
	preview = b.imported(preview, "sheet.0.1.numbers", "The comma: 1.234,5").Want(422, "kilos") // it is no integer then
	b.imported(preview, "sheet.0.1.type", "decimal").Want(200, "Imported").Lacks("thousands")
	b.WantValue("1.250", "SELECT kilos FROM app_books.parts")
}

func TestAnExportKeepsAwkwardTextToTheLetter(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) {
		table := app.Table("invoices")
		table.Columns = append(table.Columns, &catalog.Column{Name: "extra", Type: catalog.TypeJSON})
	})
	texts := []string{"", "NULL", `\N`, " a ", "\t", "a\vb", "\v", "a\r\nb\r", "e\u0308", "'=1", " -x", `="007"`, `"q"`, "_x000D_", "n/a", "007", "0,5", "\u00a0"}
	b.Exec(`INSERT INTO app_books.invoices (uid, number, notes, amount, extra)
		SELECT gen_random_uuid(), 'T-' || n, notes, 1.234, 'null' FROM unnest($1::text[]) WITH ORDINALITY AS t (notes, n)`, texts)
	const values = "SELECT string_agg((notes, trim_scale(amount), extra)::text, ' ' ORDER BY uid) FROM app_books.invoices"
	for _, format := range []string{"CSV", "XLSX"} {
		whole, before, file := b.Value(allInvoices), b.Value(values), b.admin.Get(invoices).Follow(format).Want(200).Body
		done, _ := b.load("invoices."+format, file, "sheet.0.key", "uid")
		done.Want(200, "0 created, 0 updated, 22 unchanged").Lacks("Undo this import")
		b.WantValue(whole, allInvoices)
		b.Exec("UPDATE app_books.invoices SET notes = 'lost', amount = 0, extra = '1'")
		b.load("invoices."+format, file, "sheet.0.key", "uid")
		b.WantValue(before, values)
	}
}

func TestThePreviewAsksWhatTheFileCannotSay(t *testing.T) {
	t.Parallel()
	b := open(t)
	preview := b.admin.Get("/apps").Upload(upload, "Отчёт.csv", "Tag;Text\n15.12.2025;B\xe4ckerei\n").Want(422, "line 2", "is not UTF-8").Lacks("--encoding", "\uFFFD")
	if len(preview.Attributes("details", "open")) == 0 {
		t.Error("the choice of encoding is not open")
	}
	b.imported(preview.Press("Read it again", "encoding", "windows-1252").Want(200, "Bäckerei")).Want(200, "Imported")
	b.WantValue("2025-12-15 Bäckerei", "SELECT tag || ' ' || text FROM app_otchiot.otchiot")

	preview = b.admin.Get(home+"/import").Upload(upload, "rent.csv", "2026-03-14,Rent\n2026-03-15,Fee\n").Want(422, "holds values").Lacks("--no-header")
	b.imported(preview.Press("Read it again", "no_header", "true").Want(200, "2 rows, with no header")).Want(200, "rent: 2 created")
}
