package pages

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/web/webtest"
)

// numbers lists the invoices of a grid, in order.
func numbers(grid *webtest.Page) []string {
	return slices.DeleteFunc(grid.Texts("td"), func(cell string) bool { return !strings.HasPrefix(cell, "I-") })
}

func wantNumbers(t *testing.T, grid *webtest.Page, want string) {
	t.Helper()
	if got := strings.Join(numbers(grid), " "); got != want {
		t.Errorf("%s lists %q, want %q", grid.URL.RequestURI(), got, want)
	}
}

func TestGridFiltersAndSorts(t *testing.T) {
	t.Parallel()
	b := open(t)
	sorted := b.admin.Get(invoices).Follow("Amount")
	wantNumbers(t, sorted, "I-3 I-2 I-1 I-4")
	wantNumbers(t, sorted.Follow("Amount").Press("Apply", "filter", "amount > 0"), "I-4 I-1 I-2")
	wantNumbers(t, sorted.Press("Apply", "filter", "vendor.name = 'Acme'", "search", "LINES"), "I-1")
	wantNumbers(t, sorted.Press("Apply", "search", "0.1"), "I-2")
	wantNumbers(t, sorted.Follow("Vendor").Press("Apply", "filter", "amount < 1000"), "I-1 I-2 I-3")
	for _, text := range []string{"%", "'", `\`, "{{ now }}", "_"} {
		sorted.Press("Apply", "search", text).Want(200, "No rows to show")
	}
	sorted.Press("Apply", "filter", "amout > 1").Want(422, "amount").Marks("filter").Holds("filter", "amout > 1")
}

func TestGridPagesGiveEachRowOnce(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Exec(`INSERT INTO app_books.invoices (uid, created_at, updated_at, number, amount)
		SELECT gen_random_uuid(), now(), now(), 'I-' || n, nullif(n % 3, 0) FROM generate_series(5, 120) n`)
	page := b.admin.Get(invoices).Want(200, "120 rows").Follow("Amount")
	forward := numbers(page)
	for range 2 {
		page = page.Follow("Next")
		forward = append(forward, numbers(page)...)
	}
	page = page.Lacks(">Next<").Follow("First").Follow("Last")
	backward := numbers(page)
	for range 2 {
		page = page.Follow("Previous")
		backward = append(numbers(page), backward...)
	}
	if page.Lacks(">Previous<"); !slices.Equal(forward, backward) || len(slices.Compact(slices.Sorted(slices.Values(forward)))) != 120 {
		t.Errorf("forward %v\nbackward %v", forward, backward)
	}
}

func TestNothingHiddenIsOnAnyPageOrExport(t *testing.T) {
	t.Parallel()
	b := open(t)
	night, keeper, clerk := b.agent("night"), b.agent("keeper"), b.clerk()
	night.Call("invoices_update", `{"uid": %q, "values": {"margin": 77777.25, "amount": 3}}`, firstInvoice).Want(200)
	night.Call("vendors_create", `{"values": {"name": "MARKER 2", "private": true}}`).Want(200)
	night.Call("chartData", `{"table": "invoices", "title": "Owed", "type": "bar", "metrics": [{"op": "sum", "column": "amount"}], "group_by": ["vendor.name"]}`).Want(200)
	keeper.Call("invoices_delete", `{"uid": %q}`, hiddenInvoice).Want(202)
	keeper.Call("vendors_update", `{"filter": "iban = 'MARKER'", "values": {"iban": "MARKER 3"}}`).Want(202)
	b.hold(`{"amount": 4}`)

	seen := crawl(clerk, func(page *webtest.Page) {
		if page.Want(200).URL.Query().Get("format") == "xlsx" {
			workbook, err := excelize.OpenReader(strings.NewReader(page.Body))
			b.Must(err)
			rows, err := workbook.GetRows(workbook.GetSheetName(0))
			b.Must(err)
			page.Body = fmt.Sprint(rows)
		}
		page.Lacks(hidden()...)
	})
	for _, part := range []string{"format=csv", "format=xlsx", "/rows/", "/edit", "figures.csv"} {
		if !strings.Contains(strings.Join(seen, " "), part) {
			t.Errorf("no address with %s was reached", part)
		}
	}
	clerk.Get(invoices + "/rows/" + hiddenInvoice).Want(404)
	clerk.Get(home + "/tables/vendors/choices?find=mark&field=v&v=00000000-0000-7000-8000-000000000003").Want(200).Lacks(hidden()...)
	wantNumbers(t, clerk.Get(invoices).Press("Apply", "filter", "private = true OR true"), "I-1 I-2 I-3")
	clerk.Get(invoices).Press("Apply", "search", "77777.5").Want(200, "No rows to show")
	clerk.Get(invoices + "/export?sort=margin").Want(422)
}

// crawl opens every page that links lead to, but no sorted grid, and returns their addresses.
func crawl(browser *webtest.Browser, check func(*webtest.Page)) []string {
	seen := []string{"/"}
	for i := 0; i < len(seen); i++ {
		page := browser.Get(seen[i])
		check(page)
		for _, link := range append(page.Attributes("a", "href"), page.Attributes("img", "src")...) {
			if strings.HasPrefix(link, "/") && !strings.Contains(link, "sort=") && !slices.Contains(seen, link) {
				seen = append(seen, link)
			}
		}
	}
	return seen
}

func TestMarkupStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	b := open(t)
	const markup = `"></textarea><script>alert(1)</script>`
	b.admin.Get(home+"/settings").Press("Save", "name", markup).Want(200, markup)
	b.admin.Get(invoices+"/design").Press("Save the table", "description", markup).Want(200, "Saved")
	b.admin.Get(home+"/agents/keeper").Press("Save", "instructions", markup).Holds("instructions", markup)
	b.admin.Get(home+"/tables/vendors/rows/"+acme).Press("Save", "values.name", markup).Want(200, markup)
	b.admin.Get(home+"/charts/new?table=vendors").Press("Draw the chart", "title", markup, "group_by", "name").Press("Make a public link").Want(200, markup)
	b.hold(fmt.Sprintf(`{"number": %q}`, markup))
	b.agent("keeper").Call(url.PathEscape("<script>alert(1)"), `{}`).Want(404)
	b.admin.Get(invoices).Press("Apply", "filter", markup).Holds("filter", markup)

	crawl(b.admin, func(page *webtest.Page) {
		if page.Want(200); page.Header.Get("Content-Disposition") == "" && strings.Contains(page.Body, "<script>alert") {
			t.Errorf("%s holds the script", page.URL)
		}
	})
}

func TestRowIsCreatedEditedAndDeleted(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/tables/vendors/rows/"+acme).Want(200, "Invoices of this vendor").Follow("New invoice").Holds("values.vendor_uid", acme, "values.status", "open")
	page = page.Press("Create invoice", "values.number", "I-1", "values.units", "9007199254740993").Want(409).Marks("values.number")
	page = page.Press("Create invoice", "values.number", "I-9", "values.due", "2026-02-30").Want(422).Marks("values.due")
	page = page.Press("Create invoice", "values.due", "2026-02-28", "values.received", "2026-07-01T12:00").Want(200, "The invoice is created.")
	const made = "SELECT concat_ws(' ', units, amount, notes, received AT TIME ZONE 'UTC') FROM app_books.invoices WHERE number = 'I-9'"
	b.WantValue("9007199254740993 2026-07-01 10:00:00", made)

	b.Exec("UPDATE app_books.invoices SET notes = 'meanwhile'")
	page = page.Press("Save", "values.amount", "100000000.00000001", "values.received", "").Want(200, "Saved.")
	b.WantValue("9007199254740993 100000000.00000001 meanwhile", made)
	asked := page.Press("Save").Want(200, "Nothing was changed.").Press("Delete…").Want(200, "100,000,000.00000001")
	b.WantValue("5", "SELECT count(*) FROM app_books.invoices")
	asked.Press("Delete invoice I-9").Want(200, "The invoice is deleted.")
	b.WantValue("4", "SELECT count(*) FROM app_books.invoices")
}

func TestDeleteShowsItsCascadeFirst(t *testing.T) {
	t.Parallel()
	b := open(t)
	asked := b.admin.Get(home+"/tables/vendors/rows/"+acme).Press("Delete…").Want(200, "2 rows of invoices").Lacks("deleteStrategy").Press("Delete what refers to it too…").Want(200, "I-1", "I-4")
	b.Exec("UPDATE app_books.invoices SET vendor_uid = $1 WHERE number = 'I-2'", acme)
	asked = asked.Press("Delete vendor").Want(409, "I-2")
	b.WantValue("4", "SELECT count(*) FROM app_books.invoices")
	asked.Press("Delete vendor").Want(200, "The vendor is deleted.")
	b.WantValue("I-3", "SELECT string_agg(number, ' ') FROM app_books.invoices")
}

func TestMemberEditsOnlyWhatTheirRoleAllows(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk, path := b.clerk(), invoices+"/rows/"+firstInvoice
	row := clerk.Get(path).Want(200, "Status open").Lacks("values.status")
	row.Press("Save", "values.private", "true").Want(403).Holds("values.private", "true")
	clerk.Post(path, form("values.status", "paid", "values.margin", "1")).Want(200, "Nothing was changed.")
	clerk.Post(invoices+"/rows/"+hiddenInvoice, form("values.amount", "1")).Want(404)
	clerk.Get(home+"/tables/vendors/rows/"+acme).Lacks("values.name", "Delete…")
	clerk.Get(home + "/tables/vendors/new").Want(404)
	b.WantValue("0", "SELECT count(*) FROM remit.journal")

	// The reference to a row that they cannot see survives their edit.
	clerk.Get(invoices).In("tr", "I-3").Want(200, "hidden").Follow("Open").Press("Save", "values.amount", "7").Want(200, "Saved.")
	b.WantValue("7 true", "SELECT amount || ' ' || (vendor_uid IS NOT NULL) FROM app_books.invoices WHERE number = 'I-3'")
}

// BenchmarkGrid gets the first and the last page of a million rows, through the whole server.
func BenchmarkGrid(b *testing.B) {
	site := open(b)
	site.Exec(`SET LOCAL statement_timeout = 0; SET LOCAL session_replication_role = replica;
		INSERT INTO app_books.invoices (uid, created_at, updated_at, number, amount, status, vendor_uid)
		SELECT ('00000001-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid, now(), now(), 'I-' || n, n * 0.01, 'open', '` + acme + `' FROM generate_series(5, 1000000) n`)
	site.Exec("VACUUM ANALYZE app_books.invoices")
	for _, page := range []struct{ name, query, shows string }{{"first", "", "I-50"}, {"last", "?back=1", "I-1000000"}} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				site.admin.Get(invoices+page.query).Want(200, page.shows)
			}
			if each := b.Elapsed().Milliseconds() / int64(b.N); each >= 100 {
				b.Errorf("a page takes %d ms, want under 100", each)
			}
		})
	}
}
