package gate_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// call is a tool with its arguments.
type call struct{ tool, arguments string }

func (c call) by(caller nodetest.Caller) nodetest.Answer { return caller.Call(c.tool, c.arguments) }

var (
	list   = call{"invoices_list", `{}`}
	create = call{"invoices_create", `{"values": {"number": "B-1", "amount": 50}}`}
	update = call{"invoices_update", `{"uid": "<11>", "values": {"amount": 150}}`}
	remove = call{"invoices_delete", `{"uid": "<11>"}`}
	pay    = call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 100}`}
	task   = call{"create_task", `{"title": "Call Acme"}`}
	email  = call{"send_email", `{"to": "ap@acme.example", "subject": "Hello", "body": "Hello."}`}
)

// updated is the invoices once update has run.
const updated = "A-1 150 open, A-2 200 open, G-1 300 paid"

// playbook is one that the agent trusted runs, with some guardrails.
func playbook(guardrails string) string {
	return `playbooks: {nightly: {agent: trusted, trigger: {type: user_triggered}, steps: [{tool: invoices_list}], guardrails: {` + guardrails + `}}}`
}

// The cases follow the table of docs/guides/approvals.md. Where two lines fit a call, the earlier must win.
func TestRunOrHold(t *testing.T) {
	t.Parallel()
	const (
		noBudget       = `agents: {trusted: {budgets: [{rows_written: 0, per: day}]}}`
		updatesAlone   = `graduations: [{tool: invoices_update, tier: auto}]`
		emailsAlone    = `graduations: [{tool: send_email, tier: auto}]`
		updatesAreHeld = `graduations: [{tool: invoices_update, tier: draft_and_approve}]`
		lowPay         = `endpoints: {pay: {expose: {risk: low}}}`
	)
	drafts := playbook("risk_tier: draft_and_approve")
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name        string
		app         []string
		agent, book string
		call        call
		want        string
	}{
		{name: "not granted", app: []string{`agents: {trusted: {roles: [reader]}}`}, call: update, want: "not_found"},
		{name: "a graduation grants nothing", app: []string{`agents: {trusted: {roles: [reader]}}`, updatesAlone}, call: update, want: "not_found"},
		{name: "locked", app: []string{`tables: {invoices: {locks: [update]}}`}, call: update, want: "not_found"},
		{name: "locked against a script", app: []string{`tables: {invoices: {locks: [update]}}`}, call: pay, want: "forbidden"},
		{name: "invalid", agent: "careful", call: call{"invoices_update", `{"uid": "<11>", "values": {"amount": "lots"}}`}, want: "invalid"},
		{name: "would clash", agent: "careful", call: call{"invoices_create", `{"values": {"number": "A-1"}}`}, want: "conflict"},
		{name: "its script would fail", agent: "careful", call: call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 101}`}, want: "invalid"},
		{name: "barred, though graduated", app: []string{`outbound: {allowed_recipients: [globex.example]}`, emailsAlone}, call: email, want: "forbidden"},

		{name: "a budget beats auto_approve", app: []string{noBudget}, call: update, want: "pending"},
		{name: "a budget beats low risk", app: []string{noBudget, lowPay}, call: pay, want: "pending"},
		{name: "a budget beats a graduation", app: []string{noBudget, updatesAlone}, call: update, want: "pending"},
		{name: "a budget holds no read", app: []string{noBudget}, call: list, want: "executed"},

		{name: "a hold beats auto_approve", app: []string{updatesAreHeld}, call: update, want: "pending"},
		{name: "a hold beats a low script that updates", app: []string{updatesAreHeld, lowPay}, call: pay, want: "pending"},
		{name: "a hold on updates spares a create", app: []string{updatesAreHeld}, call: create, want: "executed"},

		{name: "a read", agent: "careful", call: list, want: "executed"},
		{name: "a low write", agent: "careful", call: task, want: "executed"},
		{name: "a low script", agent: "careful", app: []string{lowPay}, call: pay, want: "executed"},
		{name: "low beats a playbook's tier", app: []string{drafts}, book: "nightly", call: task, want: "executed"},

		{name: "a playbook's tier beats auto_approve", app: []string{drafts}, book: "nightly", call: update, want: "pending"},
		{name: "a playbook's tier beats a graduation", app: []string{drafts, updatesAlone}, book: "nightly", call: update, want: "pending"},
		{name: "a playbook's tier binds only its own calls", app: []string{drafts}, call: update, want: "executed"},
		{name: "a playbook at auto relaxes nothing", app: []string{playbook("risk_tier: auto"), `agents: {trusted: {auto_approve: false}}`}, book: "nightly", call: update, want: "pending"},

		{name: "graduated", agent: "careful", app: []string{updatesAlone}, call: update, want: "executed"},
		{name: "another tool is graduated", agent: "careful", app: []string{updatesAlone}, call: remove, want: "pending"},
		{name: "a script does what is graduated", agent: "careful", app: []string{updatesAlone}, call: pay, want: "pending"},
		{name: "a graduated email", agent: "careful", app: []string{emailsAlone}, call: email, want: "running"},
		{name: "a graduated email from another sender", app: []string{emailsAlone}, want: "pending",
			call: call{"send_email", `{"to": "ap@acme.example", "from": "ceo@example.com", "subject": "Hello", "body": "Hello."}`}},

		{name: "outbound beats auto_approve", call: email, want: "pending"},
		{name: "auto_approve, moderate", call: update, want: "executed"},
		{name: "auto_approve, high", call: remove, want: "executed"},
		{name: "anything else", agent: "careful", call: create, want: "pending"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, c.app...)
			agent := b.Agent(cmp.Or(c.agent, "trusted"))
			agent.Playbook = c.book
			answer := c.call.by(agent).Want(c.want)

			expect.Same(t, answer.OK, c.want == "executed")
			expect.Same(t, len(b.Held()) == 1, c.want == "pending")
			if c.want != "executed" {
				expect.Same(t, b.Invoices(), nodetest.Untouched)
				expect.Same(t, b.SQL("SELECT uid FROM payments"), "<21>")
			}
			logged := b.Actions(actionlog.Query{Tool: c.call.tool})
			if len(logged) != 1 || logged[0].Status != answer.Status || logged[0].Reason == "" {
				t.Errorf("the call must have one entry, with its status and a reason: %+v", logged)
			}
		})
	}
}

func TestAPersonsOwnCallIsNeverHeld(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: invoices_update, tier: draft_and_approve}]`)
	update.by(b.Bob).Want("not_found")
	entry := b.Action(update.by(b.Ada).Ran())
	expect.Same(t, entry.Person+"|"+entry.Agent, "ada@example.com|")
	expect.Same(t, b.Invoices(), updated)

	b.Amend(`tables: {invoices: {locks: [delete]}}`)
	remove.by(b.Admin).Want("not_found")
}

func TestEveryRowAddressedCountsTowardHighRisk(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, values string
		rows         int
		want         string
		risk         models.Risk
	}{
		{"25 rows", `{"amount": 2}`, 25, "executed", models.Moderate},
		{"26 rows", `{"amount": 2}`, 26, "pending", models.High},
		{"26 rows that stay as they are", `{"amount": 1}`, 26, "pending", models.High},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `graduations: [{tool: invoices_update, tier: auto}]`)
			b.AddInvoices(c.rows)
			answer := b.Careful.Call("invoices_update", `{"filter": "note = 'bulk'", "values": %s}`, c.values).Want(c.want)
			expect.Same(t, answer.Risk, c.risk)
			expect.Same(t, b.Action(answer.ActionUID).RowCount, c.rows)
		})
	}
}

func TestWhatAGraduationCovers(t *testing.T) {
	t.Parallel()
	to := func(fields string) call {
		return call{"send_email", `{` + fields + `, "subject": "Hello", "body": "Hello."}`}
	}
	text := func(number string) call { return call{"send_sms", `{"to": "` + number + `", "body": "Hello."}`} }
	b := nodetest.Idle(t).Books(t, `tables: {vendors: {columns: {phone: text}}}`, `graduations:
  - {tool: invoices_update, when: "values.amount < 160", tier: auto}
  - {tool: vendors_delete, tier: auto}
  - {tool: send_email, recipients: [acme.example], tier: auto}
  - {tool: send_sms, opted_in: vendors.phone, tier: auto}`)
	b.SQL("UPDATE vendors SET phone = '+49 30 123456' WHERE uid = '<1>'; INSERT INTO vendors (uid, name) VALUES ('<3>', 'Unused')")
	for _, c := range []struct {
		name string
		call call
		want string
	}{
		{"the condition holds", update, "executed"},
		{"at the condition's edge", call{"invoices_update", `{"uid": "<11>", "values": {"amount": 160}}`}, "pending"},
		{"one of two rows fails it", call{"invoices_update", `{"uids": ["<11>", "<12>"], "values": {"note": "x"}}`}, "pending"},
		{"the same effect by another tool", call{"update_records", `{"collection": "invoices", "filter": "number = 'A-1'", "set": {"amount": 1}}`}, "pending"},
		{"the same call in a changeset", call{"applyChanges", `{"steps": [{"tool": "invoices_update", "arguments": {"uid": "<11>", "values": {"amount": 1}}}]}`}, "pending"},
		{"a delete alone", call{"vendors_delete", `{"uid": "<3>"}`}, "executed"},
		{"a delete that cascades", call{"vendors_delete", `{"uid": "<1>", "deleteStrategy": "cascade"}`}, "pending"},
		{"a delete that empties references", call{"vendors_delete", `{"uid": "<1>", "deleteStrategy": "nullify"}`}, "pending"},
		{"the domain, in capitals", to(`"to": "AP@ACME.example"`), "running"},
		{"a subdomain", to(`"to": "ap@mail.acme.example"`), "pending"},
		{"a domain that ends alike", to(`"to": "ap@notacme.example"`), "pending"},
		{"the domain only in a name", to(`"to": "\"ap@acme.example\" <ap@globex.example>"`), "pending"},
		{"a stranger in cc", to(`"to": "ap@acme.example", "cc": "ap@globex.example"`), "pending"},
		{"a number that has opted in", text("+4930123456"), "running"},
		{"a number that has not", text("+4930123457"), "pending"},
	} {
		answer := c.call.by(b.Careful)
		expect.Same(t, c.name+": "+answer.Outcome(), c.name+": "+c.want)
		expect.Same(t, b.Action(answer.ActionUID).Graduation != "", c.want != "pending")
	}
}

func TestHowLongAGraduatedMessageWaits(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		graduation, guardrails string
		want                   time.Duration
	}{
		{"tier: auto", "", 0},
		{"tier: auto_with_undo", "", 5 * time.Minute},
		{"undo_window: 30m", "", 30 * time.Minute},
		{"tier: auto", "risk_tier: auto_with_undo", 5 * time.Minute},
		{"undo_window: 30m", "undo_window: 2h", 2 * time.Hour},
		{"undo_window: 30m", "undo_window: 10m", 30 * time.Minute},
	} {
		t.Run(c.graduation+" "+c.guardrails, func(t *testing.T) {
			b := node.Books(t, playbook(c.guardrails), fmt.Sprintf(`graduations: [{tool: send_email, %s}]`, c.graduation))
			b.Trusted.Playbook = "nightly"
			action := b.Action(email.by(b.Trusted).Want("running").ActionUID)
			expect.Same(t, cmp.Or(action.SendAt, &action.CreatedAt).Sub(action.CreatedAt), c.want)
		})
	}
}

func TestGuardrailsBindWhateverTheToolWrites(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, guardrails string
		call             call
		want, says       string
	}{
		{"as many rows as allowed", "max_records_per_call: 2", call{"invoices_update", `{"filter": "status = 'open'", "values": {"note": "x"}}`}, "executed", `"count":2`},
		{"one more", "max_records_per_call: 2", call{"invoices_update", `{"filter": "amount > 0", "values": {"note": "x"}}`}, "too_large", "max_records_per_call"},
		{"one more by a cascade", "max_records_per_call: 2", call{"vendors_delete", `{"uid": "<1>", "deleteStrategy": "cascade"}`}, "too_large", "3 rows"},
		{"one more by a script", "max_records_per_call: 1", pay, "too_large", "2 rows"},
		{"a table out of scope", "scope: [invoices]", call{"vendors_list", `{}`}, "not_found", "no tool"},
		{"a script that leaves the scope", "scope: [invoices]", pay, "forbidden", "scope"},
		{"a task is in any scope", "scope: [invoices]", task, "executed", "task_uid"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, playbook(c.guardrails))
			b.Trusted.Playbook = "nightly"
			if !c.call.by(b.Trusted).Want(c.want, c.says).OK {
				expect.Same(t, b.Invoices(), nodetest.Untouched)
			}
		})
	}
}
