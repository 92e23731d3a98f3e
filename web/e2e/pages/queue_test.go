package pages

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/web/webtest"
)

const cards = "/autopilot/actions/"

// polled asks for the inbox's list again, as an open page does.
func polled(b *webtest.Browser, page *webtest.Page) *webtest.Page {
	addresses := page.Attributes("div", "hx-get")
	polling := webtest.Browser{Site: b.Site, Jar: b.Jar, Header: http.Header{"Hx-Request": {"true"}}}
	return polling.Get(addresses[slices.IndexFunc(addresses, func(address string) bool { return strings.HasPrefix(address, "/autopilot?") })])
}

func TestADecisionLeadsToTheNextCallOfTheSameList(t *testing.T) {
	t.Parallel()
	b := open(t)
	keeper := b.agent("keeper")
	var deletes []string
	for _, n := range []string{"1", "2", "3"} {
		deletes = append(deletes, keeper.Call("invoices_delete", `{"uid": "00000000-0000-7000-9000-00000000000%s"}`, n).Want(202).UID())
		keeper.Call("vendors_create", `{"values": {"name": "V%s"}}`, n).Want(202)
	}
	list := b.admin.Get("/autopilot").Want(200, "high (3)", "moderate (3)", "vendors_create (3)").Press("Filter", "risk", "high").Want(200, "3 of 6 calls")
	page := list.Follow("keeper wants to delete invoice I-2").Press("Skip").Want(200, "Skipped: delete invoice I-2.").Lacks("create vendor")
	webtest.Same(t, page.URL.RequestURI(), cards+deletes[0]+"?risk=high")

	// A call that someone else has decided meanwhile leaves the list in view.
	b.admin.Get(cards + deletes[0]).Press("Skip").Want(200)
	page = page.Press("Approve").Want(409, "no longer waits", "1 of 4 calls").Follow("keeper wants to delete invoice I-3")
	page = page.Follow("Edit").Press("Approve with these values").Want(200, "Approved: delete invoice I-3.", "Nothing matches the filter", "It hides 3 waiting calls.", "high (0)")
	page = page.Lacks("Nothing waits for you").Follow("Clear the filter").Want(200, "create vendor V3")

	// One leaves and another arrives, so the count stays.
	polled(b.admin, page).Want(204)
	b.admin.Get("/autopilot").Follow("keeper wants to create vendor V1").Press("Skip").Want(200)
	keeper.Call("vendors_create", `{"values": {"name": "V4"}}`).Want(202)
	polled(b.admin, page).Want(200, "V4").Lacks("V1", "Approve")
}

func TestTheNoteOutlastsAPreviewAndAStaleApproval(t *testing.T) {
	t.Parallel()
	b := open(t)
	action := b.hold(`{"amount": 50}`)
	card := b.admin.Get("/autopilot").Follow("Edit").Press("Preview", "values.amount", "60", "note", "A little more")
	card.Want(200, "Nothing has run yet", "Amount 500 60").Holds("note", "A little more")
	b.Exec("UPDATE app_books.invoices SET amount = 600")
	card = card.Press("Approve").Want(409, "Amount 600 60").Holds("note", "A little more")
	card.Press("Approve", "note", strings.Repeat("x", 2001)).Want(422).Marks("note")
	card.Press("Approve").Want(200, "Approved:")
	b.agent("keeper").Outcome(action).Want(200, "A little more")
}

func TestACardsBackgroundStaysWithinTheViewersRights(t *testing.T) {
	t.Parallel()
	b := open(t)
	keeper, clerk := b.agent("keeper"), b.clerk()
	done := func(tool, arguments string, values ...any) {
		b.admin.Get(cards + keeper.Call(tool, arguments, values...).Want(202).UID()).Press("Approve").Want(200)
	}
	done("invoices_update", `{"uid": %q, "values": {"units": 4141, "margin": 77777.75}}`, firstInvoice)
	done("vendors_update", `{"uid": %q, "values": {"iban": "MARKER 2"}}`, acme)
	done("invoices_create", `{"values": {"number": "MARKER-9", "vendor_uid": %q, "private": true}}`, acme)
	done("invoices_create", `{"values": {"number": "I-8", "vendor_uid": %q, "private": false}}`, acme)
	done("invoices_create", `{"values": {"number": "UNRELATED", "private": false}}`)
	b.agent("night").Call("invoices_update", `{"uid": %q, "values": {"notes": "by another agent"}}`, firstInvoice).Want(200)

	path := cards + b.hold(`{"amount": 50}`)
	all := b.admin.Get(path).Want(200, "Refers to vendor Acme Iban MARKER 2").Lacks("UNRELATED")
	all.In("section", "lately did").Want(200, "Created invoice I-8", "Created invoice MARKER-9", "Updated vendor Acme", "Updated invoice I-1", "4141")
	webtest.Same(t, len(all.In("section", "lately did").Texts("li")), 4)
	some := clerk.Get(path).Want(200, "Refers to vendor Acme", "Created invoice I-8", "4141").Lacks(hidden()...).Lacks("Updated vendor")
	webtest.Same(t, len(some.In("section", "lately did").Texts("li")), 2)

	// The third invoice is of a vendor that the clerk may not see.
	path = cards + keeper.Call("invoices_update", `{"uid": "00000000-0000-7000-9000-000000000003", "values": {"units": 1}}`).UID()
	b.admin.Get(path).Want(200, "Refers to vendor MARKER Ltd")
	clerk.Get(path).Want(200).Lacks(hidden()...).Lacks("Refers to")
}

func TestOnlyWhatCanWorkIsOffered(t *testing.T) {
	t.Parallel()
	b := open(t)
	path := cards + b.hold(`{"amount": 50}`)
	for why, obstruct := range map[string]func(*catalog.App, bool){
		"its agent is paused": func(app *catalog.App, on bool) { app.Agent("keeper").Paused = on },
		"no longer holds the tool": func(app *catalog.App, on bool) {
			app.Agent("keeper").Roles = map[bool][]string{false: {"owner"}}[on]
		},
	} {
		b.Change("books", func(app *catalog.App) { obstruct(app, true) })
		b.admin.Get(path).Want(200, why, "Skip").Lacks("Approve:", "/edit")
		b.admin.Get("/autopilot/bulk").Want(200, "Not here: 1 call").Lacks("update invoice")
		b.Change("books", func(app *catalog.App) { obstruct(app, false) })
		b.admin.Get(path).Want(200, "Approve:")
	}
	b.Exec("UPDATE remit.actions SET playbook = 'gone' WHERE status = 'pending'")
	b.admin.Get(path).Want(200, "Its playbook has been deleted").Lacks("Approve:")

	changeset := b.agent("keeper").Call("applyChanges", `{"steps": [{"tool": "vendors_create", "arguments": {"values": {"name": "Cog"}}},
		{"tool": "invoices_delete", "arguments": {"uid": %q}}]}`, hiddenInvoice).Want(202).UID()
	b.admin.Get(cards+changeset).Want(200, "It is high risk").Follow("Edit").Press("Preview", "drop", "1").Want(200, "It is moderate risk").Lacks("It is high risk")

	b.agent("night").Call("vendors_create", `{"values": {"name": "One"}}`).Want(200)
	b.agent("night").Call("vendors_create", `{"rows": [{"name": "%s"}]}`, strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), `"}, {"name": "`)).Want(200)
	webtest.Same(t, len(b.admin.Get("/autopilot/activity").In("table", "night").Texts("button")), 2)
	b.Change("books", func(app *catalog.App) { app.Table("vendors").Locks = []catalog.Op{catalog.Delete} })
	webtest.Same(t, len(b.admin.Get("/autopilot/activity").In("table", "night").Texts("button")), 0)
}

func TestDecidingSeveralGroupsLikeCallsAndPages(t *testing.T) {
	t.Parallel()
	b := open(t)
	keeper := b.agent("keeper")
	for i := range 52 {
		keeper.Call("invoices_create", `{"values": {"number": "N-%d", "vendor_uid": %q, "amount": %s}}`, i, acme, map[bool]string{true: "9000.5", false: "10"}[i == 7]).Want(202)
	}
	keeper.Call("invoices_delete", `{"uid": %q}`, firstInvoice).Want(202)
	b.Exec(`UPDATE remit.actions SET risk = 'low' WHERE arguments LIKE '%"N-51"%'`)

	page := b.admin.Get("/autopilot").Follow("Decide several").Want(200, "create 1 invoice, 50 times", "Amount totals 9,490.5.", "Vendor Acme", "1–50 of 52", "50 of 50 ticked", "Not here: 1 call")
	webtest.Same(t, strings.Count(page.Shown(), "(unlike most)"), 1)
	page.Want(200, "9,000.5 (unlike most)").Follow("Next").Want(200, "N-51").Lacks("N-7")
	page.Press("Filter", "risk", "low").Want(200, "N-51").Lacks("N-50")
	page.Follow("Select none").Want(200, "0 of 50 ticked").Press("Approve the ticked").Want(422, "Tick at least one")
	page.Press("Skip the ticked").Want(200, "50 actions skipped.", "N-51", "0 of 2 ticked")
}

func TestAMessageThatDidNotArriveSaysSo(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	defer service.Close()
	b := open(t)
	b.Change("books", func(app *catalog.App) {
		app.Role("owner").Grants = append(app.Role("owner").Grants, "tools:*")
		app.Outbound.PrivateHosts = []string{service.Listener.Addr().String()}
	})
	keeper := b.agent("keeper")
	keeper.Call("call_external", `{"method": "POST", "url": %q}`, service.URL).Want(202)
	b.admin.Get("/autopilot").Press("Approve").Want(200, "Approved, but answered with HTTP 500")
	keeper.Call("send_email", `{"to": "ann@example.com", "subject": "Hello", "body": "Hello"}`).Want(202)
	b.admin.Get("/autopilot").Press("Approve").Want(200, "Approved, but nothing was sent, as no provider is set")
	outbox := b.admin.Get("/autopilot/outbox").Want(200, "answered HTTP 500", "not delivered: no provider").Lacks(">delivered<")
	outbox.In("tr", "HTTP 500").Follow("keeper").Want(200, "The request was sent, but answered with HTTP 500")
}

func TestAChatShowsADelayedMailWithRecall(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llm.Anthropic, llmtest.Script(
		llmtest.Call("send_email", `{"to": "ann@example.com", "subject": "Overdue", "body": "Please pay."}`), llmtest.Answer{Text: "It was not sent."}))
	b := open(t, func(c *core.Config) { c.Model = model.Config() })
	b.Change("books", func(app *catalog.App) {
		app.Role("owner").Grants = append(app.Role("owner").Grants, "tools:*")
		app.Graduations = []*catalog.Graduation{{Tool: catalog.SendEmail, Tier: catalog.AutoWithUndo}}
	})
	chat := b.admin.Get(home+"/chat").Press("Send", "agent", "keeper", "message", "Remind Ann").Until("It leaves at").Want(200, "Please pay.")
	chat.Press("Recall it").Until("It was not sent.").Lacks("It leaves at")
	b.WantValue("undone", "SELECT status FROM remit.actions WHERE tool = 'send_email'")
}
