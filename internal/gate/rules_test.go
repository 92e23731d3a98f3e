package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
)

// controllers adds people who decide only under rules. Cy, Cat and Con are controllers, and Fay is the CFO.
const controllers = `
tables: {vendors: {columns: {buyer: text, country: text}}}
roles:
  controller: {grants: ["vendors:*", "invoices:*", "payments:*", "invoices:pay"]}
  cfo: {grants: ["vendors:list", "invoices:list", "payments:list"]}
  reader: {grants: ["vendors:list", "invoices:list", "payments:list"]}
members:
  cy@example.com: {roles: [controller]}
  cat@example.com: {roles: [controller]}
  con@example.com: {roles: [controller]}
  fay@example.com: {roles: [cfo]}`

const twoControllers = `rules: {large: {table: payments, when: "new.amount > 50", approvers: [controller], approvals: 2}}`

// ruled is the books with those people and some rules.
type ruled struct {
	*nodetest.Books
	cy, cat, con, fay nodetest.Caller
}

func withRules(t *testing.T, node *nodetest.Fixture, overlays ...string) ruled {
	b := node.Books(t, append([]string{controllers}, overlays...)...)
	return ruled{b, b.Member("cy"), b.Member("cat"), b.Member("con"), b.Member("fay")}
}

func payment(caller nodetest.Caller, amount int) nodetest.Answer {
	return caller.Call("payments_create", `{"values": {"amount": %d, "invoice_uid": "<12>"}}`, amount)
}

func (b ruled) paid() string {
	return b.SQL("SELECT amount FROM payments WHERE uid <> '<21>' ORDER BY amount")
}

func (b ruled) inbox(person nodetest.Caller) int {
	count, err := b.Log.Count(b.T.Context(), actionlog.Query{Viewers: append(actionlog.Query{}.Viewers, person.Access()), ToDecide: true})
	b.Must(err)
	return count
}

func TestWhatARuleMatches(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const create, update, remove = "payments_create", "payments_update", "payments_delete"
	for name, c := range map[string]struct{ rule, tool, arguments, want string }{
		"above":                  {`table: payments, when: "new.amount > 50"`, create, `{"values": {"amount": 50.01}}`, "pending"},
		"at the line":            {`table: payments, when: "new.amount > 50"`, create, `{"values": {"amount": 50}}`, "executed"},
		"null":                   {`table: payments, when: "new.amount > 50"`, create, `{"values": {}}`, "executed"},
		"null is unequal":        {`table: payments, when: "new.amount != 5"`, create, `{"values": {}}`, "pending"},
		"one row of several":     {`table: payments, when: "new.amount > 50"`, create, `{"rows": [{"amount": 1}, {"amount": 51}]}`, "pending"},
		"new of a delete":        {`table: payments, when: "new.amount > 50"`, remove, `{"uid": "<21>"}`, "executed"},
		"old of a delete":        {`table: payments, when: "old.amount > 50"`, remove, `{"uid": "<21>"}`, "pending"},
		"another op":             {`table: payments, ops: [create]`, update, `{"uid": "<21>", "values": {"amount": 1}}`, "executed"},
		"another table":          {`table: invoices`, create, `{"values": {"amount": 1}}`, "executed"},
		"changed":                {`table: vendors, when: "changed('iban')"`, "vendors_update", `{"uid": "<1>", "values": {"iban": "X"}}`, "pending"},
		"set to what it was":     {`table: vendors, when: "changed('iban')"`, "vendors_update", `{"uid": "<1>", "values": {"iban": "DE-ACME"}}`, "executed"},
		"changed by a create":    {`table: vendors, when: "changed('iban')"`, "vendors_create", `{"values": {"name": "N", "iban": "X"}}`, "pending"},
		"left null by a create":  {`table: vendors, when: "changed('iban')"`, "vendors_create", `{"values": {"name": "N"}}`, "executed"},
		"an error":               {`table: payments, when: "1 / new.amount > 5"`, create, `{"values": {"amount": 0}}`, "pending"},
		"a date":                 {`table: invoices, when: "old.due < '2026-02-01'"`, "invoices_update", `{"uid": "<11>", "values": {"note": "x"}}`, "pending"},
		"through a reference":    {`table: payments, when: "new.invoice.status = 'paid'"`, create, `{"values": {"invoice_uid": "<13>"}}`, "pending"},
		"to another row":         {`table: payments, when: "new.invoice.status = 'paid'"`, create, `{"values": {"invoice_uid": "<11>"}}`, "executed"},
		"to no row":              {`table: payments, when: "new.invoice.status = 'paid'"`, create, `{"values": {}}`, "executed"},
		"what a reference reads": {`table: payments, when: "new.invoice.status = 'paid'"`, "invoices_update", `{"uid": "<13>", "values": {"status": "open"}}`, "pending"},
		"what it does not":       {`table: payments, when: "new.invoice.status = 'paid'"`, "invoices_update", `{"uid": "<13>", "values": {"note": "x"}}`, "executed"},
		"the owner's column":     {`table: vendors, ops: [delete], owner: old.buyer`, "vendors_update", `{"uid": "<1>", "values": {"buyer": "x"}}`, "pending"},
		"a new row's owner":      {`table: vendors, ops: [update], owner: old.buyer`, "vendors_create", `{"values": {"name": "N", "buyer": "x"}}`, "pending"},
		"a new row with none":    {`table: vendors, ops: [update], owner: old.buyer`, "vendors_create", `{"values": {"name": "N"}}`, "executed"},
		"a new target":           {`table: invoices, when: "new.vendor.iban = 'X'"`, "vendors_create", `{"values": {"name": "N", "iban": "Y"}}`, "pending"},
		"a target that goes":     {`table: invoices, ops: [create], when: "new.vendor.iban = 'X'"`, "vendors_delete", `{"uid": "<1>", "deleteStrategy": "nullify"}`, "pending"},
		"a new referring row":    {`table: invoices, when: "new.amount > 50", owner: new.vendor.buyer`, "invoices_create", `{"values": {"amount": 5, "vendor_uid": "<1>"}}`, "executed"},
		"a script":               {`table: payments, when: "new.amount > 50"`, "pay_invoice", `{"invoice_uid": "<12>", "amount": 60}`, "pending"},
		"a cascade":              {`table: payments, ops: [delete]`, "vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`, "pending"},
		"a deleted target":       {`table: payments, when: "old.invoice.note = 'other'"`, "invoices_delete", `{"uid": "<13>", "deleteStrategy": "cascade"}`, "executed"},
		"update_records":         {`table: invoices, when: "changed('amount')"`, "update_records", `{"collection": "invoices", "filter": "amount = 100", "set": {"amount": 1}}`, "pending"},
		"a changeset": {`table: payments, when: "new.amount > 50"`, "applyChanges",
			`{"steps": [{"tool": "payments_create", "as": "p", "arguments": {"values": {"amount": 1}}}, {"tool": "payments_update", "arguments": {"uid": "$p", "values": {"amount": 99}}}]}`, "pending"},
		"a low risk":           {`tools: [notify_user]`, "notify_user", `{"user_id": "ada@example.com", "title": "x"}`, "pending"},
		"a tool's arguments":   {`tools: [pay_invoice], when: "amount > 50"`, "pay_invoice", `{"invoice_uid": "<12>", "amount": "60"}`, "pending"},
		"lesser arguments":     {`tools: [pay_invoice], when: "amount > 50"`, "pay_invoice", `{"invoice_uid": "<12>", "amount": 50}`, "executed"},
		"an endpoint's name":   {`tools: [pay]`, "pay_invoice", `{"invoice_uid": "<12>", "amount": 5}`, "pending"},
		"a tool as a step":     {`tools: [pay_invoice], when: "amount > 50"`, "applyChanges", `{"steps": [{"tool": "pay_invoice", "arguments": {"invoice_uid": "<12>", "amount": 60}}]}`, "pending"},
		"a total":              {`table: payments, total: {sum: amount, over: 50}`, create, `{"rows": [{"amount": 30}, {"amount": -21}]}`, "pending"},
		"a total at the line":  {`table: payments, total: {sum: amount, over: 50}`, create, `{"rows": [{"amount": 30}, {"amount": 20}]}`, "executed"},
		"a total of changes":   {`table: payments, total: {sum: amount, over: 50}`, update, `{"uid": "<21>", "values": {"amount": 260}}`, "executed"},
		"a total of some rows": {`table: payments, when: "new.amount < 30", total: {sum: amount, over: 50}`, create, `{"rows": [{"amount": 29}, {"amount": 30}]}`, "executed"},
		"a total by a column": {`table: payments, total: {sum: amount, over: 50, by: invoice_uid}`, create,
			`{"rows": [{"amount": 30, "invoice_uid": "<11>"}, {"amount": 30, "invoice_uid": "<12>"}]}`, "executed"},
		"a row that moves": {`table: payments, total: {sum: amount, over: 50, by: invoice_uid}`, update, `{"uid": "<21>", "values": {"invoice_uid": "<11>"}}`, "pending"},
		"a refusal":        {`table: payments, refuse: The books are closed.`, create, `{"values": {}}`, "forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			b := withRules(t, node, "rules: {the_rule: {"+c.rule+"}}")
			const everything = "SELECT (SELECT array_agg(p) FROM payments p), (SELECT array_agg(i ORDER BY uid) FROM invoices i), (SELECT array_agg(v ORDER BY uid) FROM vendors v)"
			before := b.SQL(everything)
			answer := b.Trusted.Call(c.tool, c.arguments).Want(c.want)
			if c.want != "executed" {
				expect.Same(t, b.SQL(everything), before)
			}
			switch c.want {
			case "pending":
				expect.SameList(t, answer.Rules, "the_rule")
				expect.Lacks(t, string(answer.JSON()), "amount", "iban", "status =")
			case "forbidden":
				expect.Same(t, answer.Says(), "The books are closed.")
				expect.Same(t, b.Actions(actionlog.Query{})[0].Reason, "The rule the_rule refuses it.")
			}
		})
	}
}

func TestARuleComesBeforeAGraduationAndBindsADraft(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), twoControllers, `
graduations: [{tool: payments_create, tier: auto}, {tool: send_email, tier: auto}]
rules: {rivals: {tools: [send_email], when: "to = 'ceo@rival.example'", approvers: [cfo]}}`)
	payment(b.Careful, 50).Ran()
	payment(b.Careful, 51).Held()
	const mail = `{"to": ["a@acme.example", "CEO@rival.example"], "subject": "s", "body": "b"}`
	expect.SameList(t, b.Careful.Call("send_email", mail).Want("pending").Rules, "rivals")

	draft := b.Careful.Call("draft_for_approval", `{"underlying": "send_email", "owner": "ada@example.com", "payload": `+mail+`}`).Want("executed").At("draft_uid")
	expect.Same(t, b.Ada.Approve(draft).Want("pending").Needed, 1)
	b.Admin.Approve(draft).Want("forbidden")
	b.fay.Approve(draft).Want("running")
}

func TestTwoControllers(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), twoControllers)
	asked := b.Trusted
	asked.Person = b.con.Person
	answer := payment(asked, 100)
	held := answer.Held()
	expect.Same(t, answer.Needed, 2)
	expect.Same(t, fmt.Sprint(b.inbox(b.cy), b.inbox(b.con), b.inbox(b.Ada), b.inbox(b.Admin)), "1 0 0 1")

	b.Ada.Approve(held).Want("not_found")
	b.Ada.Skip(held).Want("not_found")
	b.con.Approve(held).Want("forbidden", "You asked")
	b.con.Skip(held).Want("forbidden")
	b.Admin.Approve(held).Want("forbidden", "do not name you")
	b.Admin.Edit(held, `{"values": {"amount": 1}}`).Want("forbidden")

	first := b.cy.Decision(held)
	first.Note = "checked the invoice"
	expect.Same(t, b.Answer(b.Gate.Approve(t.Context(), first)).Want("pending").Needed, 1)
	b.cy.Approve(held).Want("conflict", "already")
	expect.Same(t, b.paid(), "")
	expect.Same(t, fmt.Sprint(b.inbox(b.cy), b.inbox(b.cat)), "0 1")
	card := b.cat.Card(held)
	expect.Same(t, fmt.Sprint(card.Rules, card.Approvals[0].By, card.Approvals[0].Note, card.Awaited, card.MayApprove(), b.cy.Card(held).MayApprove()),
		"[{large a write to payments where new.amount > 50 needs 2 people with the role controller}]cy@example.comchecked the invoice[1 person with the role controller] true false")

	b.cat.Approve(held).Ran()
	expect.Same(t, b.paid(), "100")
	expect.Same(t, len(b.cy.Card(held).Approvals), 2)
	expect.Same(t, b.cy.Card(held).Undoable, true)
	verdict, err := b.Chain.Verify(t.Context())
	b.Must(err)
	expect.Same(t, len(verdict.Breaks), 0)
}

func TestWhatVoidsAnApproval(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const raise = `{"uid": "<21>", "values": {"amount": 400}}`
	for name, c := range map[string]struct {
		between  func(b ruled, held string)
		revision int
		want     string
	}{
		"nothing": {func(ruled, string) {}, 1, "executed"},
		"an edit": {func(b ruled, held string) {
			b.con.Edit(held, `{"uid": "<21>", "values": {"amount": 401}}`).Want("pending")
			b.con.Approve(held).Want("forbidden", "changed what its rule reads")
		}, 2, "pending"},
		"a changed row": {func(b ruled, held string) {
			b.SQL("UPDATE payments SET amount = 299")
			b.con.Approve(held).Want("stale")
		}, 2, "pending"},
		"a revoked role": {func(b ruled, _ string) { b.Amend("members: {cy@example.com: {roles: [reader]}}") }, 1, "pending"},
		"a role given back": {func(b ruled, _ string) {
			b.Amend("members: {cy@example.com: {roles: [reader]}}")
			b.Amend("members: {cy@example.com: {roles: [controller]}}")
		}, 1, "pending"},
		"a narrower sight": {func(b ruled, _ string) {
			b.Amend("roles: {blind: {redact: {payments: [amount]}}}\nmembers: {cy@example.com: {roles: [controller, blind]}}")
		}, 1, "pending"},
		"a rename": {func(b ruled, _ string) {
			b.Change(b.Slug, func(app *catalog.App) {
				apps.RenameColumn(app, app.Table("payments").Column("amount"), "total")
				apps.PutRole(app, "controller", &catalog.Role{Name: "checker", Grants: app.Role("controller").Grants})
			})
			expect.Same(b.T, b.Current().Rules[0].String(), "a write to payments where new.total > 50 needs 2 people with the role checker")
		}, 1, "executed"},
		"a further rule": {func(b ruled, _ string) { b.Amend("rules: {also: {table: payments, approvers: [cfo]}}") }, 1, "pending"},
		"a refusing one": {func(b ruled, _ string) { b.Amend("rules: {also: {table: payments, refuse: Closed.}}") }, 1, "forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			b := withRules(t, node, twoControllers)
			held := b.Trusted.Call("payments_update", raise).Held()
			b.cy.Approve(held).Want("pending")
			c.between(b, held)
			second := b.cat.Decision(held)
			second.Revision = c.revision
			b.Answer(b.Gate.Approve(t.Context(), second)).Want(c.want)
			expect.Same(t, strings.HasPrefix(b.SQL("SELECT p::text ~ ',40[01],' FROM payments p"), "t"), c.want == "executed")
		})
	}
}

func TestADisabledApproverNoLongerCounts(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), twoControllers)
	held := payment(b.Trusted, 100).Held()
	b.cy.Approve(held).Want("pending")
	b.Must(b.Auth.Disable(t.Context(), audit.Actor{}, "cy@example.com"))
	b.Must(b.Auth.Enable(t.Context(), audit.Actor{}, "cy@example.com"))
	expect.Same(t, b.Log.Envelope(b.Action(held), b.Trusted.Access()).Needed, 2)
	expect.Same(t, b.cat.Card(held).Missing, 2)
	b.cat.Approve(held).Want("pending")
	b.con.Approve(held).Ran()
}

func TestAnEarlierApproverWhoSawMoreIsAskedAgain(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), `
roles: {blind: {redact: {vendors: [iban]}}}
members: {cat@example.com: {roles: [controller, blind]}}
rules: {two: {table: vendors, approvers: [controller], approvals: 2}}`)
	held := b.Trusted.Call("vendors_update", `{"uid": "<1>", "values": {"country": "CH"}}`).Held()
	b.cy.Approve(held).Want("pending")
	b.SQL("UPDATE vendors SET iban = 'XX'")
	b.cat.Approve(held).Want("stale")
	expect.Same(t, b.cat.Card(held).Missing, 2)
}

func TestAnEditorCountsUnlessTheRuleReadsWhatTheyChanged(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), twoControllers, "members: {ada@example.com: {roles: [approver, controller]}}")
	second := func(person nodetest.Caller, held string) nodetest.Answer {
		decision := person.Decision(held)
		decision.Revision = 2
		return b.Answer(b.Gate.Approve(t.Context(), decision))
	}
	held := payment(b.Trusted, 100).Held()
	b.cy.Approve(held).Want("pending")
	expect.Same(t, b.cat.Edit(held, `{"values": {"amount": 100, "invoice_uid": "<11>"}}`).Want("pending").Needed, 1)
	second(b.cy, held).Ran()

	// An edit can bring a call under a rule.
	small := payment(b.Careful, 10).Held()
	expect.Same(t, b.Ada.Edit(small, `{"values": {"amount": 5000, "invoice_uid": "<12>"}}`).Want("pending").Needed, 2)
	second(b.Ada, small).Want("forbidden")
	b.Answer(b.Gate.Withdraw(t.Context(), b.cy.Decision(small))).Want("forbidden")
	b.Answer(b.Gate.Withdraw(t.Context(), b.Ada.Decision(small))).Want("cancelled")

	// One that takes it out leaves it to those who decide other calls.
	large := payment(b.Trusted, 200).Held()
	b.cy.Edit(large, `{"values": {"amount": 20, "invoice_uid": "<12>"}}`).Want("pending")
	expect.Same(t, b.paid(), "100")
	second(b.Ada, large).Ran()
}

func TestARuleThatIsAddedOrRemovedWhileACallWaits(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t))
	held := payment(b.Careful, 100).Held()
	script := b.Careful.Call("applyChanges", `{"steps": [{"tool": "pay_invoice", "arguments": {"invoice_uid": "<11>", "amount": 5}}]}`).Held()
	b.Amend(twoControllers, "rules: {paying: {tools: [pay_invoice], approvers: [cfo]}}")
	expect.Same(t, fmt.Sprint(b.inbox(b.Ada), b.inbox(b.cy), b.inbox(b.fay)), "0 1 1")
	b.fay.Approve(script).Ran()
	b.cy.Approve(held).Want("pending")

	// Lowering the quorum runs nothing by itself.
	b.Amend("rules: {large: {approvals: 1}}")
	expect.Same(t, fmt.Sprint(b.paid(), " ", b.inbox(b.cy)), "5 1")
	b.Amend("rules: {large: null}")
	b.cat.Approve(held).Want("not_found")
	b.Ada.Approve(held).Ran()
}

func TestARuleBindsPeople(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), `rules:
  large: {table: payments, when: "new.amount > 50 OR old.amount > 50", approvers: [controller]}
  robots: {table: vendors, refuse: Not for agents., people: false}`)
	typed := payment(b.cy, 100).Held()
	expect.Same(t, payment(b.cy, 100).Held(), typed)
	b.cy.Approve(typed).Want("forbidden")
	b.cat.Approve(typed).Ran()

	undo := b.Admin.Undo(typed).Held()
	expect.Same(t, b.paid(), "100")
	b.con.Approve(undo).Ran()
	expect.Same(t, b.paid()+string(b.Action(typed).Status), "undone")

	left := payment(b.cy, 70).Held()
	b.Amend("members: {cy@example.com: {roles: [reader]}}")
	b.cat.Approve(left).Want("forbidden", "may no longer")

	b.cat.Call("vendors_update", `{"uid": "<1>", "values": {"country": "CH"}}`).Ran()
	b.Trusted.Call("vendors_update", `{"uid": "<1>", "values": {"country": "DE"}}`).Want("forbidden", "Not for agents.")
}

func TestOwners(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const both = `{"filter": "name IS NOT NULL", "values": {"iban": "X"}}`
	for name, c := range map[string]struct {
		rule, acme, globex, arguments string
		// approvers each count, and the last of them runs it.
		approvers, outsiders string
	}{
		"one":                {"", "Bob@Example.com ", "cy@example.com", `{"uid": "<1>", "values": {"iban": "X"}}`, "bob", "cy admin ada"},
		"each":               {"", "bob@example.com", "cy@example.com", both, "bob cy", "cat admin"},
		"nobody":             {"", "bob@example.com", "", both, "bob admin", "cy"},
		"a stranger":         {"", "eve@example.com", "eve@example.com", both, "admin", "cy"},
		"the requester":      {"", "con@example.com", "con@example.com", both, "admin", "con cy"},
		"the earlier":        {"", "bob@example.com", "", `{"uid": "<1>", "values": {"buyer": "cy@example.com"}}`, "bob", "cy"},
		"with approvers":     {", approvers: [controller]", "cy@example.com", "cy@example.com", both, "cy cat", "admin"},
		"one who cannot see": {"", "blind@example.com", "blind@example.com", both, "admin", "blind"},
	} {
		t.Run(name, func(t *testing.T) {
			b := withRules(t, node, `rules: {bank: {table: vendors, when: "changed('iban')", owner: new.buyer`+c.rule+`}}
roles: {blind: {grants: ["vendors:list"], redact: {vendors: [iban]}}}
members: {blind@example.com: {roles: [blind]}}`)
			b.SQL(fmt.Sprintf("UPDATE vendors SET buyer = CASE name WHEN 'Acme' THEN '%s' ELSE nullif('%s', '') END", c.acme, c.globex))
			asked := b.Trusted
			asked.Person = b.con.Person
			held := asked.Call("vendors_update", c.arguments).Held()
			for name := range strings.FieldsSeq(c.outsiders) {
				if outcome := b.Member(name).Approve(held).Outcome(); outcome != "forbidden" && outcome != "not_found" {
					t.Errorf("%s's approval gave %s", name, outcome)
				}
			}
			approvers := strings.Fields(c.approvers)
			for i, name := range approvers {
				expect.Same(t, b.Member(name).Card(held).Missing, len(approvers)-i)
				expect.Same(t, b.inbox(b.Member(name)), 1)
				expect.Same(t, b.Member(name).Approve(held).OK, i == len(approvers)-1)
			}
		})
	}
}

func TestNobodyPicksAnOwnerByMakingARow(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), `rules:
  direct: {table: vendors, when: "changed('iban')", owner: new.buyer}
  beyond: {table: invoices, when: "new.amount > 50", owner: new.vendor.email}`)
	b.SQL("UPDATE vendors SET email = 'bob@example.com'")
	b.Bob.Approve(b.Trusted.Call("invoices_create", `{"values": {"amount": 99, "vendor_uid": "<1>"}}`).Held()).Ran()

	named := b.Trusted.Call("vendors_create", `{"values": {"name": "N", "iban": "X", "buyer": "bob@example.com"}}`).Held()
	b.Bob.Approve(named).Want("not_found")
	b.Admin.Approve(named).Ran()

	both := b.Trusted.Call("applyChanges", `{"steps": [
		{"tool": "vendors_create", "as": "v", "arguments": {"values": {"name": "M", "email": "bob@example.com"}}},
		{"tool": "invoices_create", "arguments": {"values": {"amount": 99, "vendor_uid": "$v"}}}]}`).Held()
	b.Bob.Approve(both).Want("pending")
	b.Admin.Approve(both).Ran()
}

func TestAnAdminSendsACallToItsRowsNewOwner(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), `rules: {bank: {table: vendors, when: "changed('iban')", owner: old.buyer}}`)
	b.SQL("UPDATE vendors SET buyer = 'cy@example.com'")
	held := b.Trusted.Call("vendors_update", `{"uid": "<1>", "values": {"iban": "X"}}`).Held()
	b.Admin.Approve(held).Want("forbidden")
	b.SQL("UPDATE vendors SET buyer = 'cat@example.com'")
	b.Admin.Approve(held).Want("stale")
	expect.Same(t, fmt.Sprint(b.inbox(b.cy), b.inbox(b.cat), " ", b.SQL("SELECT count(*) FROM vendors WHERE iban = 'X'")), "0 1 0")
}

func TestANewRuleStopsAMessageThatHasYetToLeave(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Idle(t), "graduations: [{tool: send_email, tier: auto_with_undo}]")
	send := func(to string) string {
		return b.Careful.Call("send_email", `{"to": %q, "subject": "s", "body": "b"}`, to).Want("running").ActionUID
	}
	rival, friend := send("a@rival.example"), send("a@acme.example")
	b.Amend(`rules: {rivals: {tools: [send_email], when: "to LIKE '%@rival.example'", approvers: [cfo]}}`)
	expect.Same(t, fmt.Sprint(b.Action(rival).Status, " ", b.Action(friend).Status), "failed running")
}

func TestANewRuleBindsSendingAMessageAgain(t *testing.T) {
	t.Parallel()
	b := withRules(t, nodetest.Working(t), "graduations: [{tool: send_email, tier: auto}]")
	undelivered := b.Action(b.Careful.Call("send_email", `{"to": "a@rival.example", "subject": "s", "body": "b"}`).Ran())
	b.Amend(`rules: {rivals: {tools: [send_email], when: "to LIKE '%@rival.example'", approvers: [cfo]}}`)
	expect.Error(t, b.Outbound.Choose(t.Context(), b.Ada.Access(), undelivered.UID, outbound.SendAgain), "The rule rivals")
	b.Amend(`rules: {rivals: {when: "to LIKE '%@other.example'"}}`)
	b.Must(b.Outbound.Choose(t.Context(), b.Ada.Access(), undelivered.UID, outbound.SendAgain))
}

// The two apps take turns, so that a busy machine slows both alike.
func BenchmarkTwentyRulesThatDoNotMatch(b *testing.B) {
	node, rules := nodetest.Idle(b), "rules:"
	for i := range 20 {
		rules += fmt.Sprintf("\n  r%d: {table: payments, when: %q}", i, []string{
			fmt.Sprint("new.amount > ", 1000+i), "old.amount > 0 AND changed('invoice_uid')", "new.amount < 0 OR new.invoice_uid IS NULL", "new.amount - old.amount > 500"}[i%4])
	}
	var requests [2]gate.Request
	for i, books := range []*nodetest.Books{node.Books(b), node.Books(b, rules)} {
		requests[i] = books.Trusted.Request("payments_create", `{"values": {"amount": 5, "invoice_uid": "<11>"}}`)
	}
	var took [2][]time.Duration
	for b.Loop() {
		for i, request := range requests {
			began := time.Now()
			if envelope, err := node.Gate.Call(b.Context(), request); !envelope.OK {
				b.Fatal(envelope.Status, err)
			}
			took[i] = append(took[i], time.Since(began))
		}
	}
	median := func(i int) float64 {
		return float64(slices.Sorted(slices.Values(took[i]))[len(took[i])/2].Microseconds())
	}
	b.ReportMetric(median(0), "µs-without")
	b.ReportMetric(100*(median(1)/median(0)-1), "%-added")
}
