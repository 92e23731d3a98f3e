package pages

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"remit/web/webtest"
)

// wideApp is the file of an app with many tables, shelf_1 and on.
func wideApp(tables int) string {
	var file strings.Builder
	file.WriteString("app: wide\nroles: {all: {grants: [")
	for n := 1; n <= tables; n++ {
		fmt.Fprintf(&file, `"shelf_%d:*", `, n)
	}
	file.WriteString("]}}\nagents: {stocker: {roles: [all]}}\ntables:\n")
	for n := 1; n <= tables; n++ {
		fmt.Fprintf(&file, "  shelf_%d: {columns: {name: text}}\n", n)
	}
	return file.String()
}

func searchFor(browser *webtest.Browser, text string) *webtest.Page {
	return browser.Get("/search?for="+url.QueryEscape(text)).Want(200).In("main", "Search")
}

func TestTheFrameStaysShortAndReachesEverything(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply(wideApp(14))
	b.Exec(`INSERT INTO app_wide.shelf_14 (uid, created_at, updated_at, name) VALUES (gen_random_uuid(), now(), now(), 'Last nut')`)

	side := b.admin.Get("/apps/wide/tables/shelf_14").In("nav", "Inbox").Want(200, "Shelf 5", "Shelf 14", "8 more…")
	if links := side.Texts("a"); len(links) > 30 || slices.Contains(links, "Shelf 6") {
		t.Errorf("the sidebar has %q", links)
	}
	list := side.Follow("8 more…").Press("Filter", "find", "shelf 13").In("main", "Tables").Want(200, "Shelf 13")
	list.Press("Filter", "find", "drawer").Want(200, "No table matches").Follow("Clear the filter").Want(200, "Shelf 12")
	b.admin.Get(home).Follow("Integrations").Follow("Webhooks").Want(200, "Webhooks").Follow("Access").Follow("Members").Want(200, "clerk@example.com")
	b.clerk().Get(home).Want(200, "Invoices").Lacks("Build", "/settings/people", home+"/roles", "/apps/wide")

	// Rows are searched some tables at a time, or in the one that is named.
	searchFor(b.admin, "last nut").Want(200, "6 tables left").Follow("Search the rows of more").Follow("Last nut").Want(200, "Last nut")
	searchFor(b.admin, "shelf 14 nut").Want(200, "Last nut")
}

func TestSearchFindsOnlyWhatThePersonMaySee(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply("app: search\ntables: {salaries: {columns: {name: text}}}\nagents: {payroll: {}}")
	clerk := b.clerk()
	for text, want := range map[string][2]string{ // the first hit of an admin, and of a clerk
		"invoices":       {invoices, invoices},
		"acm":            {home + "/tables/vendors/rows/" + acme, home + "/tables/vendors/rows/" + acme},
		firstInvoice:     {invoices + "/rows/" + firstInvoice, invoices + "/rows/" + firstInvoice},
		hiddenInvoice:    {invoices + "/rows/" + hiddenInvoice, ""},
		"I-4":            {invoices + "/rows/" + hiddenInvoice, ""},
		"keeper":         {home + "/agents/keeper", home + "/chat"},
		"junior":         {home + "/agents/junior", ""},
		"vendors_delete": {home + "/agents/keeper/tools/vendors_delete", ""},
		"salaries":       {"/apps/search/tables/salaries", ""},
		"secrets":        {"/settings/secrets", ""},
		"%":              {"", ""},
		"' OR true OR '": {"", ""},
		"<script>":       {"", ""},
	} {
		for i, browser := range []*webtest.Browser{b.admin, clerk} {
			if got := append(searchFor(browser, text).Attributes("a", "href"), "")[0]; got != want[i] {
				t.Errorf("%q leads person %d to %q, want %q", text, i, got, want[i])
			}
		}
	}
	searchFor(clerk, "ltd").Lacks(hidden()...)
	searchFor(clerk, "marker").Want(200, "Nothing found")
	clerk.Get("/search?for=a&in=search.salaries").Want(404)
	b.admin.Get("/search?for=" + strings.Repeat("a", 201)).Want(422).Marks("for")
	b.admin.Get("/search?for=a%00").Want(422).Marks("for")
	// The page's address takes nothing from an app of that name.
	(&webtest.Client{Site: b.Site}).Do("GET", "/search/agent/tools", "").Want(401)

	b.Exec(`SET LOCAL session_replication_role = replica; INSERT INTO app_search.salaries (uid, created_at, updated_at, name)
		SELECT gen_random_uuid(), now(), now(), 'Wage ' || n FROM generate_series(1, 10001) n`)
	searchFor(b.admin, "wage 10001").Follow("Search in Salaries").Follow("Wage 10001").Want(200)
}

func TestAFormOutlivesItsSignIn(t *testing.T) {
	t.Parallel()
	b := open(t)
	signIn := func(page *webtest.Page, password string) *webtest.Page {
		return page.Press("Sign in", "email", "admin@example.com", "password", password)
	}
	form := b.admin.Get(home + "/tables/vendors/new")
	b.Exec("DELETE FROM remit.sign_ins")
	login := form.Press("Create", "values.name", "Typed & <kept>").Want(200, "Your sign-in has ended").Lacks("Typed")
	unsent := signIn(signIn(login, "wrong").Want(401, "Your sign-in has ended"), webtest.Password).Want(200, "has not been sent", "Typed & <kept>")
	const made = "SELECT count(*) FROM app_books.vendors WHERE name = 'Typed & <kept>'"
	b.WantValue("0", made)

	// It goes only where it was going, and only as it was.
	sealed := unsent.In("form", "Send it now").Attributes("input", "value")[0]
	b.admin.Post("/apps", url.Values{"_unsent": {sealed}}).Want(422, "cannot be read")
	b.admin.Post(home+"/tables/vendors/new", url.Values{"_unsent": {sealed[4:]}}).Want(422, "cannot be read")
	unsent.Press("Send it now").Want(200, "Typed & <kept>")
	unsent.Press("Send it now").Want(200)
	b.WantValue("1", made)

	form = b.admin.Get("/settings/secrets")
	b.Exec("DELETE FROM remit.sign_ins")
	unsent = signIn(form.In("main", "Secrets").Press("Save", "name", "bank", "value", "hunter2").Lacks("hunter2"), webtest.Password).Lacks("hunter2")
	unsent.Press("Send it now").Want(200, "bank")
}

func TestMembersMarksThoseWhoCannotUseTheirRoles(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.clerk()
	b.admin.Get(home+"/members").Lacks("has not joined", "disabled").Press("Add member", "email", "new@example.com").Want(200)
	b.admin.Get("/settings/people/clerk@example.com").Press("Disable").Want(200)
	members := b.admin.Get(home + "/members")
	members.In("form", "clerk@example.com").Want(200, "disabled").Follow("enabled").Want(200, "Enable")
	members.In("form", "new@example.com").Want(200, "has not joined").Follow("make a new link").Want(200, "Make a link")
}

// BenchmarkFrame opens the pages that grow with an app's tables, of which one has a million rows.
func BenchmarkFrame(b *testing.B) {
	site := open(b)
	site.Apply(wideApp(500))
	site.Exec(`SET LOCAL statement_timeout = 0; SET LOCAL session_replication_role = replica;
		INSERT INTO app_wide.shelf_1 (uid, created_at, updated_at, name)
		SELECT ('00000001-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid, now(), now(), 'Nut ' || n FROM generate_series(1, 1000000) n`)
	site.Exec("VACUUM ANALYZE app_wide.shelf_1")
	for _, page := range [][2]string{
		{"frame", "/apps/wide/settings"}, {"home", "/apps/wide"}, {"tables", "/apps/wide/tables"},
		{"search_many", "/search?for=shelf"}, {"search_none", "/search?for=zebra"}, {"search_million", "/search?for=zebra&in=wide.shelf_1"},
	} {
		b.Run(page[0], func(b *testing.B) {
			size := len(site.admin.Get(page[1]).Want(200).Body)
			for b.Loop() {
				site.admin.Get(page[1]).Want(200)
			}
			if b.ReportMetric(float64(size)/1000, "kB"); size >= 300_000 {
				b.Errorf("it weighs %d bytes", size)
			}
		})
	}
}
