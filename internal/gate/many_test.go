package gate_test

import (
	"strconv"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const raise = `{"filter": "status = 'open'", "compute": {"amount": "amount * 2"}}`

func TestAWriteThatAddressesNoRowAnswersAtOnce(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: invoices_update, tier: draft_and_approve}]`)
	const update, remove = `{"filter": "amount < 0", "values": {"note": "x"}}`, `{"table": "invoices", "filter": "amount < 0"}`
	const steps = `{"steps": [{"tool": "invoices_update", "arguments": ` + update + `}, {"tool": "deleteWhere", "arguments": ` + remove + `}`
	for tool, arguments := range map[string]string{
		"invoices_update": update, "deleteWhere": remove, "applyChanges": steps + "]}",
		"update_records": `{"collection": "invoices", "filter": "amount < 0", "set": {"note": "x"}}`,
	} {
		b.Careful.Call(tool, arguments).Want("executed", `{"count":0}`)
	}
	expect.Same(t, len(b.Held()), 0)
	b.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 100}}`).Held() // it addresses a row, changed or not
	b.Careful.Call("applyChanges", steps+`, {"tool": "send_email", "arguments": {"to": "a@acme.example", "subject": "s", "body": "b"}}]}`).Held()
}

func TestAPendingCallCountsTheRowsThatItsCallerMayKnowOf(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {blind: {grants: [invoices:update, invoices:pay, vendors:delete]}}`, `agents: {blind: {roles: [blind]}}`)
	const pay = `{"invoice_uid": "<11>", "amount": 100}`
	for _, c := range []struct{ agent, tool, arguments, want string }{
		{"careful", "invoices_update", raise, "2"},
		{"careful", "deleteWhere", `{"table": "vendors", "filter": "true", "deleteStrategy": "cascade"}`, "6"},
		{"careful", "pay_invoice", pay, "2"},
		{"blind", "pay_invoice", pay, "0"},
		{"blind", "invoices_update", `{"uids": ["<11>", "<12>"], "values": {"note": "x"}}`, "2"},
		{"blind", "vendors_delete", `{"uid": "<1>", "deleteStrategy": "nullify"}`, "1"},
		{"blind", "applyChanges", `{"steps": [{"tool": "pay_invoice", "arguments": ` + pay + `}, {"tool": "invoices_update", "arguments": {"uid": "<12>", "values": {"note": "x"}}}]}`, "1"},
	} {
		agent := b.Agent(c.agent)
		answer := agent.Call(c.tool, c.arguments)
		expect.Same(t, strconv.Itoa(*answer.RowCount), c.want)
		expect.Same(t, strconv.Itoa(*b.Log.Envelope(b.Action(answer.Held()), agent.Access()).RowCount), c.want)
	}
	held := b.Careful.Call("invoices_update", raise).Held()
	b.SQL("UPDATE invoices SET status = 'open'")
	b.Ada.Approve(held).Want("stale")
	expect.Same(t, *b.Careful.Call("invoices_update", raise).RowCount, 3)
}

func TestAnEditedComputeRunsAtOnceOnlyIfItFollowsFromTheCard(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := b.Careful.Call("invoices_update", raise).Held()
	b.Ada.Edit(held, `{"filter": "status = 'open'", "compute": {"amount": "amount + 1"}}`).Ran()
	expect.Same(t, b.Invoices(), "A-1 101 open, A-2 201 open, G-1 300 paid")

	held = b.Careful.Call("invoices_update", raise).Held()
	b.Ada.Edit(held, `{"filter": "status = 'open'", "compute": {"note": "vendor.iban"}}`).Want("stale")
	held = b.Careful.Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "amount * 2"}}`).Held()
	b.SQL("UPDATE invoices SET amount = 5000 WHERE uid = '<11>'")
	b.Ada.Edit(held, `{"uid": "<11>", "compute": {"amount": "amount * 3"}}`).Want("stale")
	expect.Same(t, b.SQL("SELECT amount, note FROM invoices ORDER BY uid"), "5000, 201, 300")
}

func TestAnEditorLearnsNothingHiddenByComputing(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {approver: {rows: {invoices: "amount < 300", vendors: "name = 'Globex'"}, redact: {invoices: [due]}}}`)
	held := b.Careful.Call("invoices_update", raise).Held()
	b.Ada.Edit(held, raise).Want("forbidden") // the second row would leave her sight
	held = b.Careful.Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "amount + 1"}}`).Held()
	b.Ada.Edit(held, `{"uid": "<11>", "compute": {"note": "vendor.iban"}}`).Want("forbidden", "hidden from you")
	b.Ada.Edit(held, `{"uid": "<11>", "compute": {"amount": "due - today"}}`).Want("forbidden", "hidden from you")
	b.Ada.Edit(held, `{"uid": "<11>", "compute": {"amount": "1 / (amount - 100)"}}`).Want("invalid", "divides by zero")
	right := b.Ada.Edit(held, `{"uid": "<13>", "compute": {"amount": "1 / (amount - 300)"}}`).Want("forbidden")
	wrong := b.Ada.Edit(held, `{"uid": "<13>", "compute": {"amount": "1 / (amount - 301)"}}`).Want("forbidden")
	expect.Same(t, right.Says(), wrong.Says())

	held = b.Careful.Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "due - due"}}`).Held()
	expect.Same(t, b.Ada.Card(held).CallHidden, true)
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestHeldWritesOfManyRowsAndTheirGraduationsFollowARename(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: deleteWhere, tier: auto, when: "table = 'invoices'"}]`)
	held := []string{
		b.Careful.Call("invoices_update", raise).Held(),
		b.Careful.Call("invoices_create", `{"match": ["number"], "rows": [{"number": "G-1", "amount": 7}]}`).Held(),
		b.Careful.Call("deleteWhere", `{"table": "payments", "filter": "invoice.number = 'G-1'"}`).Held(),
	}
	// It covers the deletes of one table, and so no cascade.
	b.Careful.Call("deleteWhere", `{"table": "invoices", "uids": ["<13>"], "deleteStrategy": "cascade"}`).Held()
	b.Change(b.Slug, func(app *catalog.App) {
		invoices := app.Table("invoices")
		apps.RenameColumn(app, invoices.Column("amount"), "total")
		apps.RenameColumn(app, invoices.Column("number"), "code")
		apps.RenameTable(app, invoices, "bills")
		apps.RenameTable(app, app.Table("payments"), "transfers")
	})
	for _, uid := range held {
		b.Ada.Approve(uid).Ran()
	}
	b.Careful.Call("deleteWhere", `{"table": "bills", "filter": "total = 200"}`).Ran()
	expect.Same(t, b.SQL("SELECT code, total, (SELECT count(*) FROM transfers) FROM bills ORDER BY 1"), "A-2 400 0, G-1 7 0")
}

func TestAGraduationCoversNoMoreThanItsOwnOperation(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: invoices_create, tier: auto}, {tool: invoices_delete, tier: auto},
		{tool: invoices_update, tier: auto, when: "values.amount < 300"}, {tool: payments_delete, tier: draft_and_approve}]`)
	b.Careful.Call("invoices_create", `{"match": ["number"], "rows": [{"number": "A-1", "amount": 1}]}`).Held()
	b.Careful.Call("invoices_create", `{"match": ["number"], "rows": [{"number": "N-1", "status": "paid"}]}`).Ran()
	b.Careful.Call("invoices_update", raise).Held()
	b.Careful.Call("invoices_update", `{"uid": "<11>", "compute": {"amount": "amount * 2"}}`).Ran()
	b.Careful.Call("deleteWhere", `{"table": "invoices", "uids": ["<11>"]}`).Held()
	b.Trusted.Call("deleteWhere", `{"table": "payments", "filter": "true"}`).Held()
}
