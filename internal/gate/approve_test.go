package gate_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestAnApprovalCommitsOnlyTheEffectThatWasShown(t *testing.T) {
	t.Parallel()
	byFilter := call{"invoices_update", `{"filter": "status = 'open'", "values": {"note": "seen"}}`}
	cascade := call{"invoices_delete", `{"uid": "<13>", "deleteStrategy": "cascade"}`}
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name      string
		call      call
		meanwhile string
		want      string
	}{
		{"nothing has changed", update, "SELECT", "executed"},
		{"another row has", update, "UPDATE invoices SET amount = 1 WHERE uid = '<12>'", "executed"},
		{"only its updated_at has", update, "UPDATE invoices SET updated_at = now() + '1 hour' WHERE uid = '<11>'", "executed"},
		{"it has changed and changed back", update, "UPDATE invoices SET amount = amount + 1; UPDATE invoices SET amount = amount - 1", "executed"},
		{"the column that it sets", update, "UPDATE invoices SET amount = 120 WHERE uid = '<11>'", "stale"},
		{"to the very value that it sets", update, "UPDATE invoices SET amount = 150 WHERE uid = '<11>'", "stale"},
		{"another column on the card", update, "UPDATE invoices SET vendor_uid = '<2>' WHERE uid = '<11>'", "stale"},
		{"the filter finds one more", byFilter, "UPDATE invoices SET status = 'open'", "stale"},
		{"the filter finds one fewer", byFilter, "DELETE FROM invoices WHERE uid = '<12>'", "stale"},
		{"the filter finds as many, but others", byFilter, "UPDATE invoices SET status = CASE number WHEN 'A-1' THEN 'paid' ELSE 'open' END", "stale"},
		{"the cascade reaches further", cascade, "INSERT INTO payments (uid, amount, invoice_uid) VALUES ('<22>', 1, '<13>')", "stale"},
		{"the script would now write less", pay, "UPDATE invoices SET amount = 500 WHERE uid = '<11>'", "stale"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			held := c.call.by(b.Careful).Held()
			b.SQL(c.meanwhile)
			const everything = "SELECT (SELECT array_agg(i ORDER BY uid) FROM invoices i), (SELECT array_agg(p ORDER BY uid) FROM payments p)"
			before := b.SQL(everything)
			answer := b.Ada.Approve(held).Want(c.want)
			if c.want == "stale" {
				expect.Same(t, answer.Status, models.Pending)
				expect.Same(t, answer.Revision, 2)
				b.Ada.Approve(held).Want("stale", "revision 2")
				expect.Same(t, b.SQL(everything), before)

				again := b.Ada.Decision(held)
				again.Revision = 2
				b.Answer(b.Gate.Approve(t.Context(), again)).Want("executed")
			}
			after := b.SQL(everything)
			expect.Same(t, after != before, true)
			expect.Same(t, b.Action(held).DecidedBy, "ada@example.com")
			b.Admin.Approve(held).Want("conflict")
			expect.Same(t, b.SQL(everything), after)
		})
	}
}

func TestApprovingChecksTheAppAsItIsNow(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name       string
		call       call
		amend, sql string
		want       models.Status
	}{
		{name: "the grant is revoked", call: update, amend: `agents: {careful: {roles: [reader]}}`, want: models.Failed},
		{name: "the table is locked", call: update, amend: `tables: {invoices: {locks: [update]}}`, want: models.Failed},
		{name: "a table that the script writes is locked", call: pay, amend: `tables: {payments: {locks: [create]}}`, want: models.Failed},
		{name: "the row has left the agent's limit", call: update, amend: `roles: {clerk: {rows: {invoices: "amount > 100"}}}`, want: models.Failed},
		{name: "the write would leave the agent's limit", call: update, amend: `roles: {clerk: {rows: {invoices: "amount <= 100"}}}`, want: models.Failed},
		{name: "the column is readonly", call: update, amend: `roles: {clerk: {readonly: {invoices: [amount]}}}`, want: models.Failed},
		{name: "the agent is gone", call: update, amend: `agents: {careful: null}`, want: models.Failed},
		{name: "the recipient is barred", call: email, amend: `outbound: {exclude_recipients_in: [vendors.email]}`, want: models.Failed},
		{name: "the number is taken", call: create, sql: "UPDATE invoices SET number = 'B-1' WHERE uid = '<12>'", want: models.Failed},
		{name: "the row is gone", call: update, sql: "DELETE FROM invoices WHERE uid = '<11>'", want: models.Failed},
		{name: "the invoice is paid", call: pay, sql: "UPDATE payments SET invoice_uid = '<11>'", want: models.Failed},
		{name: "the script is another", call: pay, want: models.Pending,
			amend: `endpoints: {pay: {script: "def handle(input):\n  return {}"}}`},
		{name: "a budget is no bar to a person", call: update, amend: `agents: {careful: {budgets: [{rows_written: 0, per: day}]}}`, want: models.Executed},
		{name: "nor is a hold", call: update, amend: `graduations: [{tool: invoices_update, tier: draft_and_approve}]`, want: models.Executed},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			held := c.call.by(b.Careful).Held()
			b.Amend(c.amend)
			b.SQL(c.sql)
			before := b.Invoices()
			expect.Same(t, b.Admin.Approve(held).Status, c.want)
			expect.Same(t, b.Action(held).Status, c.want)
			expect.Same(t, b.Invoices() != before, c.want == models.Executed)
		})
	}
}

func TestWhoDecides(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, app     string
		call          call
		approve, skip string
	}{
		{"a decider", "", update, "executed", "conflict"},
		{"with no approvals:decide", `roles: {approver: {grants: ["invoices:*"]}}`, update, "not_found", "not_found"},
		{"no longer a member", `members: {ada@example.com: null}`, update, "not_found", "not_found"},
		{"who may not read the table", `roles: {approver: {grants: [approvals:decide]}}`, update, "forbidden", "skipped"},
		{"who may only read it", `roles: {approver: {grants: [approvals:decide, invoices:get]}}`, update, "executed", "conflict"},
		{"from whom the row is hidden", `roles: {approver: {rows: {invoices: "amount > 1000"}}}`, update, "forbidden", "skipped"},
		{"from whom the changed column is hidden", `roles: {approver: {redact: {invoices: [amount]}}}`, update, "forbidden", "skipped"},
		{"from whom another column is hidden", `roles: {approver: {redact: {invoices: [due]}}}`, update, "executed", "conflict"},
		{"from whom a deleted column is hidden", `roles: {approver: {redact: {invoices: [due]}}}`, remove, "forbidden", "skipped"},
		{"from whom a script's other table is hidden", `roles: {approver: {grants: [approvals:decide, "invoices:*"]}}`, pay, "forbidden", "skipped"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, c.app)
			held := c.call.by(b.Careful).Held()
			approved := b.Ada.Approve(held).Want(c.approve)
			b.Ada.Skip(held).Want(c.skip)
			expect.Same(t, b.Invoices() != nodetest.Untouched, approved.OK)
		})
	}
}

func TestABadDecisionLeavesTheActionWaiting(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b, other := node.Books(t), node.Books(t)
	held := update.by(b.Careful).Held()
	for name, c := range map[string]struct {
		change func(*gate.Decision)
		want   string
	}{
		"a later revision":      {func(d *gate.Decision) { d.Revision = 2 }, "stale"},
		"no revision":           {func(d *gate.Decision) { d.Revision = 0 }, "stale"},
		"by way of another app": {func(d *gate.Decision) { d.App = other.Current().UID }, "not_found"},
		"no such action":        {func(d *gate.Decision) { d.Action = uuid.NewString() }, "not_found"},
		"not a uid":             {func(d *gate.Decision) { d.Action = "latest" }, "not_found"},
		"a long note":           {func(d *gate.Decision) { d.Note = strings.Repeat("n", 2001) }, "invalid"},
		"a note with a NUL":     {func(d *gate.Decision) { d.Note = "a\x00b" }, "invalid"},
		"a disabled person": {func(d *gate.Decision) {
			disabled := *d.Person
			disabled.Disabled, d.Person = true, &disabled
		}, "not_found"},
	} {
		decision := b.Ada.Decision(held)
		c.change(&decision)
		expect.Same(t, name+": "+b.Answer(b.Gate.Approve(t.Context(), decision)).Outcome(), name+": "+c.want)
	}
	b.Answer(b.Gate.Answer(t.Context(), b.Ada.Decision(held), "yes")).Want("conflict", "not a question")
	expect.Same(t, b.Invoices(), nodetest.Untouched)
	b.Ada.Approve(held).Want("executed")
}

func TestASettledActionIsNotDecidedAgain(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for status, settle := range map[models.Status]func(b *nodetest.Books, held string){
		models.Skipped:   func(b *nodetest.Books, held string) { b.Ada.Skip(held) },
		models.Cancelled: func(b *nodetest.Books, held string) { b.Answer(b.Gate.Cancel(b.T.Context(), b.Careful.ID(), held)) },
		models.Undone: func(b *nodetest.Books, held string) {
			b.Ada.Approve(held)
			b.Ada.Undo(held)
		},
	} {
		t.Run(string(status), func(t *testing.T) {
			b := node.Books(t)
			held := update.by(b.Careful).Held()
			settle(b, held)
			b.Admin.Approve(held).Want("conflict")
			b.Admin.Skip(held).Want("conflict")
			b.Answer(b.Gate.Cancel(t.Context(), b.Careful.ID(), held)).Want("conflict")
			expect.Same(t, b.Action(held).Status, status)
			expect.Same(t, b.Invoices(), nodetest.Untouched)
		})
	}
}

func TestOnlyItsOwnAgentCancelsACall(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	forAda := b.Careful
	forAda.Person = b.Ada.Person
	alone, inChat := update.by(b.Careful).Held(), update.by(forAda).Held()
	for _, c := range []struct {
		caller     nodetest.Caller
		held, want string
	}{
		{b.Trusted, alone, "not_found"}, {b.Careful, inChat, "not_found"}, {forAda, inChat, "cancelled"}, {b.Careful, alone, "cancelled"},
	} {
		b.Answer(b.Gate.Cancel(t.Context(), c.caller.ID(), c.held)).Want(c.want)
	}
}

func TestThePersonTalkingBoundsAnApprovalToo(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b := node.Books(t)
	forAda, forBob := b.Careful, b.Careful
	forAda.Person, forBob.Person = b.Ada.Person, b.Bob.Person
	update.by(forBob).Want("not_found")

	demoted, disabled := update.by(forAda).Held(), create.by(forAda).Held()
	b.Amend(`roles: {approver: {grants: [invoices:create]}}`)
	expect.Same(t, b.Admin.Approve(demoted).Status, models.Failed)
	b.Must(b.Auth.Disable(t.Context(), audit.Actor{}, "ada@example.com"))
	expect.Same(t, b.Admin.Approve(disabled).Status, models.Failed)
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestAHeldCreateKeepsItsUIDs(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := b.Careful.Call("invoices_create", `{"rows": [{"number": "B-1"}, {"number": "B-2"}]}`).Held()
	var shown []string
	for _, change := range b.Ada.Card(held).Changes {
		shown = append(shown, change.UID.String())
	}
	answer := b.Ada.Approve(held).Want("executed")
	expect.SameList(t, shown, answer.At("rows.0.uid"), answer.At("rows.1.uid"))
	expect.Same(t, b.SQL("SELECT uid FROM invoices WHERE number LIKE 'B%' ORDER BY number"), strings.Join(shown, ", "))
}

func TestAPausedAgent(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	waiting, unwanted := update.by(b.Careful).Held(), remove.by(b.Careful).Held()
	b.Pause("careful", true)
	for _, refused := range []call{list, update, task, email, {"findCapability", `{"query": "invoices"}`}} {
		refused.by(b.Careful).Want("forbidden", "paused")
	}
	list.by(b.Trusted).Want("executed")
	b.Ada.Approve(waiting).Want("forbidden", "paused")
	b.Ada.Edit(waiting, `{"uid": "<11>", "values": {"amount": 1}}`).Want("forbidden", "paused")
	b.Ada.Skip(unwanted).Want("skipped")

	b.Amend(`name: Renamed`)
	list.by(b.Careful).Want("forbidden")
	expect.Same(t, len(b.Actions(actionlog.Query{Status: models.Refused})), 6)
	b.Pause("careful", false)
	b.Ada.Approve(waiting).Want("executed")
	expect.Same(t, b.Invoices(), updated)
}

func TestAnsweringAQuestion(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ options, answer, want, says string }{
		{`["yes", "no"]`, " no ", "executed", `{"answer":"no"}`},
		{`["yes", "no"]`, "No", "invalid", "one of yes, no"},
		{`null`, `Say "when"`, "executed", `{"answer":"Say \"when\""}`},
		{`null`, " ", "invalid", "answer"},
		{`null`, strings.Repeat("a", 2001), "invalid", "2000"},
	} {
		t.Run(c.says, func(t *testing.T) {
			b := node.Books(t)
			asked := b.Trusted.Call("ask_human", `{"user_id": "bob@example.com", "question": "Pay?", "options": %s}`, c.options).Held()
			b.Answer(b.Gate.Answer(t.Context(), b.Ada.Decision(asked), "yes")).Want("not_found")
			b.Bob.Approve(asked).Want("conflict", "question")
			answer := b.Answer(b.Gate.Answer(t.Context(), b.Bob.Decision(asked), c.answer)).Want(c.want, c.says)
			expect.Same(t, len(b.Held()) == 0, answer.OK)
		})
	}
}
