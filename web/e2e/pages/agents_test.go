package pages

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestAgentIsMadePausedAndDeleted(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/agents").Press("Create agent", "name", "keeper", "roles", "clerk").Want(422).Marks("name").Holds("roles", "clerk")
	page = page.Press("Create agent", "name", "Helper").Want(200, "Saved")
	page.In("tr", "invoices_delete").Want(200, "high waits clerk")
	page = page.Press("Create key", "expires", "30d")
	helper := &webtest.Client{Site: b.Site, App: "books", Secret: secretOn(page)}
	helper.Call("invoices_list", `{}`).Want(200)

	page = page.Press("Pause").Want(200, "paused").Lacks(helper.Secret)
	helper.Call("invoices_list", `{}`).Want(403)
	page = page.Press("Resume").Press("Save", "auto_approve", "true").Want(200, "Saved")
	helper.Call("invoices_delete", `{"uid": %q}`, firstInvoice).Want(200)
	page = page.Press("Revoke").Want(200, "The key is revoked.")
	helper.Call("invoices_list", `{}`).Want(401)
	page.Press("Delete the agent…").Press("Make this change").Want(200, "Saved").Lacks(">helper<")
}

func TestWhyCannotIt(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) { app.Table("invoices").Locks = []catalog.Op{catalog.Delete} })
	page := b.admin.Get(home + "/agents/junior")
	for asked, answer := range map[string]string{
		"invoices:delete": "lock", "vendors_update": "owner", "invoices_update": "each call waits for a person",
		"invoices:list": "private = false", "findCapability": "It holds", "shareChart": "owner", "fly": "fly",
	} {
		page.Press("Explain", "why", asked).In("section", "Why can't it").Want(200, answer)
	}
}

func TestToolIsTried(t *testing.T) {
	t.Parallel()
	b := open(t)
	agent := b.admin.Get(home + "/agents/junior")
	agent.Follow("invoices_list").Press("Dry run", "filter", "amount > 0", "fields", "number\nnotes", "limit", "5").Want(200, "The call would run.", "I-2").Lacks("MARKER", "I-3")
	agent.Follow("aggregateRecords").Press("Dry run", "table", "invoices", "metrics", `[{"op": "sum", "column": "amount"}]`).Want(200, "495.10")
	page := agent.Follow("invoices_update").Press("Dry run", "uid", firstInvoice, "values.amount", "x").Want(422).Marks("values.amount")
	page = page.Press("Dry run", "values.amount", "5").Want(200, "would wait in the inbox", "Amount 500 5")
	b.admin.Get("/autopilot").Want(200, "Nothing waits for you")
	page.Press("Make the call").Want(200, "pending").Follow("Open the action").Want(200, "junior wants to", "admin@example.com made this call")
	b.WantValue("500", first("amount"))
}

func TestConnectConfirmsTheFirstCall(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/agents/junior").Follow("Connect").Want(200, "YOUR_KEY").Press("Create a key").Lacks("YOUR_KEY")
	key := secretOn(page)
	for _, client := range []string{"curl", "Claude Code", "Cursor", "Claude Desktop"} {
		page.In("section", client).Want(200, key, b.URL+"/books/")
	}
	watch := page.Attributes("p", "hx-get")[0]
	b.admin.Get(watch).Want(200, "Waiting for the first call")
	b.agent("keeper").Call("vendors_list", `{}`).Want(200)
	(&webtest.Client{Site: b.Site, App: "books", Secret: key}).Call("invoices_list", `{}`).Want(200)
	b.admin.Get(watch).Want(200, "Its first call was invoices_list")
}

const payScript = `def handle(input):
    invoice = db.get("invoices", input["invoice_uid"])
    if input["amount"] > invoice["amount"]:
        fail("too much")
    db.update("invoices", invoice["uid"], {"amount": invoice["amount"] - input["amount"]})
    return {"paid": input["amount"]}
`

func TestEndpointIsWrittenTriedAndExposed(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home+"/endpoints").Follow("New endpoint").Holds("expose.risk", "moderate").Press("Save endpoint",
		"name", "pay", "action", "invoices:pay", "script", strings.Replace(payScript, "fail(", "fial(", 1),
		"input.0.name", "invoice_uid", "input.0.type", "reference", "input.0.of", "bills", "input.0.required", "true", "input.1.name", "amount", "input.1.type", "decimal")
	page.Want(422, `Line 4: fial("too much")`).Marks("input.0.of", "script")
	page = page.Press("More rows", "input.0.of", "invoices").Want(200).Holds("input.1.name", "amount", "input.4.type", "text")
	page = page.Press("Dry run", "script", payScript, "try.invoice_uid", "I-1", "try.amount", "501").Want(422, "too much")
	page = page.Press("Dry run", "try.amount", "x").Want(422).Marks("try.amount")
	page.Press("Dry run", "try.amount", "1", "script", strings.Replace(payScript, `{"paid": input["amount"]}`, `input["nope"]`, 1)).Want(422, "Line 6: return")
	page = page.Press("Dry run", "try.amount", "0.01").Want(200, "nothing was kept", "Amount 500 499.99")
	b.WantValue("500", first("amount"))
	if len(b.App("books").Endpoints) > 0 {
		t.Error("a dry run saved the endpoint")
	}

	page = page.Press("Save endpoint", "expose", "true", "expose.tool", "invoices_get", "expose.description", "Pay.").Want(422).Marks("expose.tool")
	page = page.Press("Save endpoint", "expose.tool", "", "expose.risk", "low").Want(200, "Saved", "low").Holds("script", payScript)
	page.Press("Save endpoint").Want(200, "Nothing was changed.")
	keeper := b.agent("keeper")
	keeper.Call("pay", `{"invoice_uid": %q, "amount": 1}`, firstInvoice).Want(404)
	b.admin.Get(home+"/roles/owner").Press("Save role", "grants", "invoices:pay").Want(200, "gains pay").Press("Save role")
	keeper.Call("pay", `{"invoice_uid": %q, "amount": 1}`, firstInvoice).Want(200)
	page.Press("Delete the endpoint…").Press("Make this change").Want(200, "No endpoints yet")
}

func TestForwardNamesASecretThatIsNeverShown(t *testing.T) {
	t.Parallel()
	b := open(t)
	editor := b.admin.Get(home+"/endpoints/_new").Press("Save endpoint", "name", "sync", "action", "ledger:sync", "handler", "forward",
		"forward.method", "POST", "forward.url", "nowhere", "forward.headers", "Authorization: Bearer {{ secrets.ledger }}").Want(422).Marks("forward.url")
	editor.Press("Save endpoint", "forward.url", b.URL+"/healthz").Want(200, "Saved", "The secret ledger is not set.")

	secrets := b.admin.Get("/settings/secrets").Press("Save secret", "name", "no good", "value", "hush-hush").Want(422).Marks("name").Lacks("hush-hush")
	secrets = secrets.Press("Save secret", "name", "ledger", "value", "hush-hush").Want(200, "is set").Lacks("hush-hush")
	b.admin.Get(home+"/endpoints/sync").Lacks("is not set").Press("Dry run").Want(200, "nothing was kept or sent", "/healthz").Lacks("hush-hush")
	b.admin.Get("/autopilot/log").Lacks("hush-hush")
	secrets.Press("Remove").Want(200, "The endpoint sync").Press("Remove the secret").Want(200, "The secret is removed.")
}
