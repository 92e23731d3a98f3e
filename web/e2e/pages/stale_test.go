package pages

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/web/webtest"
)

const payEndpoint = `
endpoints:
  pay:
    action: invoices:pay
    input: {amount: decimal}
    script: "def handle(input):\n    return {}\n"
    expose: {tool: pay, description: Pays.}
templates: {note: Hello}
playbooks:
  look:
    agent: night
    trigger: {type: user_triggered}
    steps: [{tool: invoices_list}]
`

const capped = "def handle(input):\n    fail(\"over the cap\")\n"

func TestAStaleFormSavesOnlyWhatWasChanged(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply(booksFile + payEndpoint)
	for _, c := range []struct {
		path, button string
		typed        []string
		meanwhile    func(*catalog.App)
		// saved makes by hand the change that the form should.
		saved func(*catalog.App)
	}{
		{"/roles/owner", "Save role", []string{"description", "Owns"},
			func(app *catalog.App) {
				role := app.Role("owner")
				role.Rows, role.Redact, role.Grants = map[string]string{"invoices": "amount < 5"}, map[string][]string{"vendors": {"iban"}}, role.Grants[:2]
			},
			func(app *catalog.App) { app.Role("owner").Description = "Owns" }},
		{"/tables/invoices/design", "Save the table", []string{"description", "Bills", "locks", "create"},
			func(app *catalog.App) { app.Table("invoices").Locks = []catalog.Op{catalog.Delete} },
			func(app *catalog.App) {
				app.Table("invoices").Description, app.Table("invoices").Locks = "Bills", []catalog.Op{catalog.Delete, catalog.Create}
			}},
		{"/tables/invoices/columns/amount", "Save column", []string{"description", "Gross"},
			func(app *catalog.App) { app.Table("invoices").Column("amount").Required = true },
			func(app *catalog.App) { app.Table("invoices").Column("amount").Description = "Gross" }},
		{"/agents/night", "Save", []string{"instructions", "Be\nbrief"},
			func(app *catalog.App) {
				app.Agent("night").AutoApprove, app.Agent("night").RateLimit = false, "5/minute"
			},
			func(app *catalog.App) { app.Agent("night").Instructions = "Be\nbrief" }},
		{"/endpoints/pay", "Save endpoint", []string{"expose.description", "Pays up."},
			func(app *catalog.App) {
				pay := app.Endpoint("pay")
				pay.Script, pay.Input = capped, append(pay.Input, &catalog.Column{Name: "why", Type: catalog.TypeDate, Required: true})
			},
			func(app *catalog.App) { app.Endpoint("pay").Expose.Description = "Pays up." }},
		{"/playbooks/look", "Save", nil,
			func(app *catalog.App) { app.Playbook("look").Guardrails.RiskTier = catalog.DraftAndApprove }, func(*catalog.App) {}},
		{"/playbooks?template=note", "Save template", nil, func(app *catalog.App) { app.Template("note").Text = "Dear" }, func(*catalog.App) {}},
		{"/settings", "Save", []string{"name", "Ledger"}, func(app *catalog.App) { app.ApprovalExpiry = "1h" }, func(app *catalog.App) { app.Name = "Ledger" }},
		{"/graduations", "Save", []string{"allowed_recipients", "example.com"},
			func(app *catalog.App) { app.Outbound.ExcludeRecipientsIn = []string{"vendors.name"} },
			func(app *catalog.App) { app.Outbound.AllowedRecipients = []string{"example.com"} }},
		{"/members", "Save", []string{"roles", "owner"},
			func(app *catalog.App) { app.Members[0].Roles = nil }, func(app *catalog.App) { app.Members[0].Roles = []string{"owner"} }},
	} {
		stale := b.admin.Get(home + c.path)
		b.Change("books", c.meanwhile)
		want := b.App("books").Clone()
		c.saved(want)
		stale.Press(c.button, c.typed...).Want(200)
		if got := b.App("books").Encode(); got != want.Encode() {
			t.Errorf("%s\n got %s\nwant %s", c.path, got, want.Encode())
		}
	}
}

func TestAClashIsRefusedAndWhatWasTypedIsKept(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply(booksFile + payEndpoint)
	endpoint, role, table := b.admin.Get(home+"/endpoints/pay"), b.admin.Get(home+"/roles/owner"), b.admin.Get(invoices+"/design")
	b.Change("books", func(app *catalog.App) {
		app.Endpoint("pay").Script = capped
		apps.RenameTable(app, app.Table("invoices"), "bills")
	})
	before, mine := b.App("books").Encode(), "def handle(input):\n    return 1\n"

	clash := endpoint.Press("Save endpoint", "script", mine).Want(409, "someone else", "over the cap").Marks("script").Holds("script", mine)
	role.Press("Save role", "rows.invoices", "amount < 7").Want(409, "amount < 7")
	role.Press("Save role", "grants", "-invoices:delete").Want(409)
	table.Press("Save the table", "description", "Typed at length").Want(404, "Typed at length")
	b.admin.Get(home+"/playbooks").Press("Save template", "name", "note", "text", "Other").Want(409, "Hello").Holds("text", "Other")
	webtest.Same(t, b.App("books").Encode(), before)

	clash.Press("Save endpoint").Want(200, "Saved")
	webtest.Same(t, b.App("books").Endpoint("pay").Script, mine)
}

func TestFormsSavedAtOnceAllCount(t *testing.T) {
	t.Parallel()
	b := open(t)
	var saving sync.WaitGroup
	ops := []string{"create", "delete", "update"}
	for _, op := range ops {
		stale := b.admin.Get(invoices + "/design")
		saving.Go(func() { stale.Press("Save the table", "locks", op) })
	}
	saving.Wait()
	b.admin.Get(invoices+"/design").Holds("locks", "create,update,delete")
}

func TestAddingAMemberAgainKeepsTheirRoles(t *testing.T) {
	t.Parallel()
	b := open(t)
	stale := b.admin.Get(home + "/members")
	stale.Press("Add member", "email", "Clerk@example.com", "roles", "owner").Want(409, "a member already")
	webtest.SameList(t, b.App("books").Members[0].Roles, "clerk")

	b.Change("books", func(app *catalog.App) { app.Members = nil })
	stale.Press("Save").Want(409, "no longer a member")
	webtest.Same(t, len(b.App("books").Members), 0)
}

func TestARowFormFollowsItsColumns(t *testing.T) {
	t.Parallel()
	b := open(t)
	row, blank := b.admin.Get(invoices+"/rows/"+firstInvoice), b.admin.Get(invoices+"/new")
	b.Change("books", func(app *catalog.App) {
		table := app.Table("invoices")
		apps.RenameColumn(app, table.Column("notes"), "remarks")
		table.Columns = append(table.Columns, &catalog.Column{Name: "notes", Type: catalog.TypeText})
		apps.DropColumn(app, table, table.Column("due"))
		table.Column("units").Type = catalog.TypeText
	})
	row.Press("Save", "values.due", "2026-05-04", "values.amount", "1").Want(409, "2026-05-04").Holds("values.amount", "1")
	row.Press("Save", "values.units", "12").Want(409, "another type").Holds("values.units", "12")
	b.WantValue("500", first("amount"))

	row.Press("Save", "values.notes", "Call them").Want(200, "Saved")
	blank.Press("Create", "values.number", "I-9", "values.notes", "New").Want(200)
	b.WantValue("Call them,New", "SELECT string_agg(remarks, ',' ORDER BY number) FROM app_books.invoices WHERE number IN ('I-1', 'I-9') AND notes IS NULL")
}

func TestAFormThatIsSentTwiceMakesOneThing(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Apply(strings.Replace(booksFile, ", unique: true}\n      iban", "}\n      iban", 1) + payEndpoint)
	for _, c := range []struct {
		path, button, count string
		typed               []string
	}{
		{home + "/tables/vendors/new", "Create", "app_books.vendors WHERE name = 'Twice'", []string{"values.name", "Twice"}},
		{home + "/agents/keeper", "Create", "remit.actions WHERE tool = 'admin.key.create'", nil},
		{"/settings/account", "Create", "remit.actions WHERE tool = 'admin.token.create' AND via = 'browser'", nil},
		{home + "/playbooks/look", "Run", "remit.runs", nil},
		{"/apps", "Create", "remit.apps WHERE slug = 'twice'", []string{"name", "Twice"}},
	} {
		form, statuses := b.admin.Get(c.path), make([]int, 4)
		var sending sync.WaitGroup
		for i := range 3 {
			sending.Go(func() { statuses[i] = form.Press(c.button, c.typed...).Status })
		}
		sending.Wait()
		statuses[3] = form.Press(c.button, c.typed...).Status
		if !slices.Equal(statuses, []int{200, 200, 200, 200}) {
			t.Errorf("%s answered %v", c.path, statuses)
		}
		b.WantValue("1", "SELECT count(*) FROM "+c.count)

		// A form that is opened anew makes another.
		if c.path != "/apps" {
			b.admin.Get(c.path).Press(c.button, c.typed...).Want(200)
			b.WantValue("2", "SELECT count(*) FROM "+c.count)
		}
	}
}

func TestEnterTwiceStartsOneChat(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llm.Anthropic, func(llm.Request) llmtest.Answer { return llmtest.Answer{Text: "Hello."} })
	b := open(t, func(c *core.Config) { c.Model = model.Config() })
	form := b.clerk().Get(home + "/chat")
	webtest.Same(t, form.Press("Send", "message", "Hi").Want(200).URL.Path, form.Press("Send", "message", "Hi").Want(200).URL.Path)
	b.WantValue("1", "SELECT count(*) FROM remit.conversations")
}
