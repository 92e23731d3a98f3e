package pages

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/web/webtest"
)

func TestOnePageSaysWhoCanSeeOrChangeAColumn(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply(booksFile + strings.Replace(payEndpoint, "return {}", `return db.list('invoices')`, 1))
	b.Change("books", func(app *catalog.App) {
		app.Table("invoices").Locks, app.Table("invoices").Sensitive.Confidential = []catalog.Op{catalog.Delete}, []string{"notes"}
		app.Roles = append(app.Roles, &catalog.Role{Name: "support", Grants: []string{"invoices:pay"}, Rows: map[string]string{"invoices": "vendor_uid = scope.vendor"}})
		app.Agent("junior").Roles = append(app.Agent("junior").Roles, "support")
	})
	page := b.admin.Get(home+"/roles").Follow("Who can see").Press("Filter", "table", "invoices").Want(200, "Nobody can delete", "Confidential notes")
	page.In("tr", "admin@example.com").Want(200, "all rows all rows all rows all rows locked being an admin")
	page.In("tr", "clerk@example.com").Want(200, "some rows private = false", "Hidden: margin Readonly: status clerk")
	page.In("tr", "junior").Want(200, "vendor_uid = scope.vendor private = false None without a scoped key", "Only if named: notes")
	page.In("section", "Other ways").Want(200, "The script of pay names the table", "called by admins, junior.", "The playbook look uses it with the rights of night")
	page.Press("Filter", "column", "margin").In("tr", "clerk@example.com").Want(200, "no: hidden no: hidden no: hidden no: hidden locked")
	page.Press("Filter", "column", "status").In("tr", "clerk@example.com").Want(200, "private = false no: readonly no: readonly locked")
	b.Exec("UPDATE remit.people SET disabled = true WHERE email = 'clerk@example.com'")
	b.admin.Get(home + "/access?table=invoices").Lacks("clerk@example.com")
	b.admin.Get(home + "/access?table=nowhere").Want(404)
}

func TestARolesPreviewHasItsMembersAndWarnings(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.admin.Get(home+"/roles/clerk").Press("Save role", "grants", "-approvals:decide", "grants", "vendors:update", "redact.invoices", "notes").
		Want(200, "Not saved yet", "clerk@example.com gains vendors:update loses approvals:decide changes invoices:create")
	page := b.admin.Get(home+"/roles/owner").Want(200, "scope.customer").Press("Save role", "rows.invoices", "notes = user.email", "readonly.vendors", "name").
		Want(200, "Not saved yet", "The agent night finds no rows in invoices", "The role owner can create no row in vendors").
		Lacks("The agent keeper finds") // a member may have it act for them
	page.Press("Save role").Want(200, "Saved", "but the ")
	b.admin.Get(home+"/agents/night").Want(200, "finds no rows in invoices", "can create no row in vendors")
}

func TestWhatIsInUseSaysSoBeforeItIsRemoved(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Must(b.Secrets.Set(t.Context(), audit.Actor{}, "key", "hush"))
	b.Apply(booksFile + "playbooks: {hook: {agent: night, trigger: {type: webhook, secret: key}, steps: [{tool: invoices_list}]}}")
	asked := b.admin.Get("/settings/secrets").Press("Remove").Want(200, "Nothing has changed yet", "The playbook hook, in Books")
	b.Change("books", func(app *catalog.App) { app.Playbooks[0].Name = "other" })
	asked = asked.Press("Remove the secret").Want(200, "Nothing has changed yet", "The playbook other")
	b.WantValue("1", "SELECT count(*) FROM remit.secrets WHERE name = 'key'")
	asked.Press("Remove the secret").Want(200, "The secret is removed.")

	chart := b.admin.Get(home+"/charts/new?table=invoices").Press("Draw the chart", "title", "Owed").Press("Make a public link")
	b.admin.Get(invoices+"/design").Press("Drop the table…").Want(200, "1 chart of it", "playbook other")
	link := chart.Texts("pre")[0]
	asked = chart.Press("Delete").Want(200, "Nothing has changed yet", link)
	b.Browser().Get(link).Want(200)
	asked.Press("Delete the chart").Want(200, "The chart is deleted")
	b.Browser().Get(link).Want(404)
}

func TestANewEndpointsDryRunFollowsItsInputs(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.admin.Header.Set("HX-Request", "true")
	typed := form("name", "pay", "action", "invoices:pay", "script", payScript, "input.0.name", "amount", "input.0.type", "decimal", "try.amount", "5")
	b.admin.Post(home+"/endpoints/_new", typed).Want(200).Holds("try.amount", "5").Lacks("Save endpoint")
	webtest.Same(t, len(b.App("books").Endpoints), 0)
}

// wideFile is an app of many tables, all of which its role, its agent and its member may use.
func wideFile(tables int) string {
	var file, grants strings.Builder
	file.WriteString("app: wide\ntables:\n")
	for i := range tables {
		fmt.Fprintf(&file, "  ledger_%d: {columns: {name: text, amount: decimal, units: integer, due: date, notes: text}}\n", i)
		fmt.Fprintf(&grants, `"ledger_%d:*", `, i)
	}
	return file.String() + `roles:
  clerk: {grants: [` + grants.String() + `"tools:*"], rows: {ledger_29: amount < 5}, redact: {ledger_29: [notes]}}
agents: {keeper: {roles: [clerk]}}
members: {clerk@example.com: {roles: [clerk]}}
playbooks:
  first: &p
    agent: keeper
    trigger: {type: data_change, collection: ledger_1}
    steps:
      - {tool: query_collection, collection: ledger_2, as: found}
      - {for_each: "{{ found.rows }}", as: row, steps: [{tool: ledger_2_update, uid: "{{ row.uid }}", values: {units: 1}}]}
  second: *p
  third: *p
`
}

func openWide(t testing.TB, tables int) books {
	site := webtest.New(t)
	site.Apply(wideFile(tables))
	site.Admin("wide")
	return books{site, site.SignIn("admin@example.com")}
}

func TestARoleOverManyTablesIsEditedAFewAtATime(t *testing.T) {
	t.Parallel()
	b := openWide(t, 30)
	page := b.admin.Get("/apps/wide/roles/clerk").Want(200, "1–25 of 30 tables").Lacks("ledger_29")
	page.Press("Save role").Want(200, "Nothing was changed.")
	page = page.Press("Next", "grants", "-ledger_0:delete", "rows.ledger_1", "units > 1").Want(200, "26–30 of 30").Lacks("ledger_2:").
		Holds("rows.ledger_1", "units > 1", "redact.ledger_29", "notes").
		Press("Find", "readonly.ledger_28", "due", "find", "ledger_7").Want(200, "1–3 of 3").Lacks("ledger_29")
	b.Change("wide", func(app *catalog.App) { app.Role("clerk").Rows["ledger_9"] = "units = 9" })
	page.Press("Save role", "rows.ledger_7", "unit = 7").Want(422).Marks("rows.ledger_7").
		Press("Save role", "rows.ledger_7", "").Want(200, "Not saved yet", "loses ledger_0_delete").Press("Save role").Want(200, "Saved")
	role := b.App("wide").Role("clerk")
	webtest.Same(t, fmt.Sprint(role.Rows, role.Redact, role.Readonly), "map[ledger_1:units > 1 ledger_29:amount < 5 ledger_9:units = 9] map[ledger_29:[notes]] map[ledger_28:[due]]")
	webtest.Same(t, len(role.Grants), 29+4+1)
	b.admin.Get("/apps/wide/agents/keeper").Want(200, "1–100 of").Press("Find", "tool", "ledger_29_get").Want(200).Follow("ledger_29_get").Want(200)
}

// BenchmarkBuildingPages reports the time and weight of the pages on which admins build, in an app of 500 tables.
func BenchmarkBuildingPages(b *testing.B) {
	site := openWide(b, 500)
	weigh := func(name string, get func() *webtest.Page) {
		get()
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(get().Want(200).Body)
			}
			b.ReportMetric(float64(size)/1000, "kB")
		})
	}
	for _, path := range []string{"roles/clerk", "agents/keeper", "access", "playbooks", "playbooks/first", "playbooks/_new", "rules", "rules/_new?table=ledger_1", "graduations"} {
		weigh(path, func() *webtest.Page { return site.admin.Get("/apps/wide/" + path) })
	}
	site.admin.Header.Set("HX-Request", "true")
	typed := url.Values{"name": {"clerk"}, "part": {"true"}, "tables": {fmt.Sprint(site.App("wide").Tables[0].ID)}, "grants": {"tools:*"}}
	weigh("a role's preview", func() *webtest.Page { return site.admin.Post("/apps/wide/roles/clerk", typed) })
}
