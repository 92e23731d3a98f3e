package undo_test

import (
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

type call struct{ tool, arguments string }

func (c call) by(caller nodetest.Caller) nodetest.Answer { return caller.Call(c.tool, c.arguments) }

var (
	create  = call{"vendors_create", `{"values": {"name": "Initech"}}`}
	update  = call{"invoices_update", `{"uid": "<11>", "values": {"amount": 150}}`}
	remove  = call{"invoices_delete", `{"uid": "<11>"}`}
	cascade = call{"vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`}
	nullify = call{"vendors_delete", `{"uid": "<1>", "deleteStrategy": "nullify"}`}
	pay     = call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 100}`}
)

// rows is every cell of the books but updated_at, which an undo sets.
func rows(b *nodetest.Books) string {
	return b.SQL(`SELECT row - 'updated_at' FROM (SELECT to_jsonb(v) AS row FROM vendors v
		UNION ALL SELECT to_jsonb(i) FROM invoices i UNION ALL SELECT to_jsonb(p) FROM payments p) every ORDER BY row->>'uid'`)
}

func TestAnUndoRestoresEveryCellAndCanItselfBeUndone(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for name, c := range map[string]struct {
		call  call
		count string
	}{
		"a create": {create, "1"}, "an update": {update, "1"}, "a delete": {remove, "1"},
		"a cascade": {cascade, "3"}, "a nullify": {nullify, "3"}, "a script": {pay, "2"},
		"awkward values": {call{"invoices_update", `{"uid": "<12>", "values": {"amount": null, "note": null, "due": "infinity"}}`}, "1"},
		"a unique value that moves between rows": {call{"applyChanges", `{"steps": [
			{"tool": "invoices_update", "arguments": {"uid": "<11>", "values": {"number": "spare"}}},
			{"tool": "invoices_update", "arguments": {"uid": "<12>", "values": {"number": "A-1"}}},
			{"tool": "invoices_update", "arguments": {"uid": "<11>", "values": {"number": "A-2"}}}]}`}, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t, `roles: {clerk: {redact: {vendors: [iban]}}}`)
			b.SQL(`UPDATE invoices SET amount = 100000000.00000001, note = '''?%{{ now }}' WHERE uid = '<12>'`)
			before := rows(b)
			action := c.call.by(b.Trusted).Ran()
			after := rows(b)

			undone := b.Admin.Undo(action)
			expect.Same(t, undone.Want("executed").At("count"), c.count)
			expect.Same(t, rows(b), before)
			expect.Same(t, b.Action(action).Status, models.Undone)
			b.Admin.Undo(action).Want("conflict", "undone")

			b.Admin.Undo(undone.ActionUID).Ran()
			expect.Same(t, rows(b), after)
			expect.Same(t, b.Action(action).Status, models.Executed)
		})
	}
}

func TestWhatStopsAnUndo(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name       string
		call       call
		sql, amend string
		want, says string
	}{
		{"the same column has changed", update, "UPDATE invoices SET amount = 1", "", "conflict", "amount"},
		{"the row is gone", update, "DELETE FROM invoices WHERE uid = '<11>'", "", "conflict", "deleted"},
		{"a created row has changed", create, "UPDATE vendors SET iban = 'x'", "", "conflict", "Initech"},
		{"a created row is referred to", create, "UPDATE invoices SET vendor_uid = (SELECT uid FROM vendors WHERE name = 'Initech')", "", "conflict", "refer"},
		{"a deleted row's number is taken", remove, "UPDATE invoices SET number = 'A-1' WHERE uid = '<12>'", "", "conflict", "number"},
		{"a deleted row's vendor is gone", remove, "DELETE FROM invoices WHERE uid = '<12>'; DELETE FROM vendors WHERE uid = '<1>'", "", "conflict", ""},
		{"an emptied reference is set again", nullify, "UPDATE invoices SET vendor_uid = '<2>' WHERE uid = '<12>'", "", "conflict", "vendor"},
		{"one of a script's rows has changed", pay, "UPDATE payments SET amount = 1", "", "conflict", ""},
		{"the column is dropped", update, "", `{tables: {invoices: {columns: {amount: null}}}}`, "conflict", "amount"},
		{"the column is retyped with loss", update, "", `tables: {invoices: {columns: {amount: integer}}}`, "conflict", "amount"},
		{"a lock forbids the inverse", create, "", `tables: {vendors: {locks: [delete]}}`, "forbidden", "lock"},
		{"a lock forbids part of it", cascade, "", `tables: {payments: {locks: [create]}}`, "forbidden", "lock"},
		{"it only read", call{"invoices_list", `{}`}, "", "", "conflict", ""},

		{"another column has changed", update, "UPDATE invoices SET note = 'kept'", "", "executed", ""},
		{"another column is dropped", update, "", `tables: {invoices: {columns: {due: null}}}`, "executed", ""},
		{"the column is renamed", update, "", `tables: {invoices: {columns: {amount: null, total: {type: decimal, renamed_from: amount}}}}`, "executed", ""},
		{"a lock forbids only what was done", create, "", `tables: {vendors: {locks: [create]}}`, "executed", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			action := c.call.by(b.Trusted).Ran()
			b.SQL(c.sql)
			b.Amend(c.amend)
			before := rows(b)
			undone := b.Admin.Undo(action).Want(c.want, c.says).OK
			expect.Same(t, rows(b) != before, undone)
			expect.Same(t, b.Action(action).Status == models.Undone, undone)
		})
	}
}

func TestWritesToOneCellAreUndoneNewestFirst(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	first := update.by(b.Trusted).Ran()
	away := b.Ada.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Ran()
	back := update.by(b.Ada).Ran()
	b.Ada.Call("invoices_update", `{"uid": "<11>", "values": {"note": "kept"}}`).Ran()
	b.Admin.Undo(first).Want("conflict", "amount")
	for _, action := range []string{back, away, first} {
		b.Admin.Undo(action).Ran()
	}
	expect.Same(t, b.Invoices(), "A-1 100 open kept, A-2 200 open, G-1 300 paid")
}

func TestWhoMayUndo(t *testing.T) {
	t.Parallel()
	const onlyReads = `roles: {approver: {grants: [approvals:decide, vendors:get]}}`
	unattended := func(b *nodetest.Books) string { return create.by(b.Trusted).Ran() }
	own := func(b *nodetest.Books) string { return create.by(b.Ada).Ran() }
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name        string
		act         func(b *nodetest.Books) string
		amend, want string
	}{
		{"its approver, with no grant", func(b *nodetest.Books) string { return b.Ada.Approve(create.by(b.Careful).Held()).Ran() }, onlyReads, "executed"},
		{"a decider who did not approve it", func(b *nodetest.Books) string { return b.Admin.Approve(create.by(b.Careful).Held()).Ran() }, "", "forbidden"},
		{"a decider, if nobody approved it", unattended, "", "forbidden"},
		{"a member who cannot know of it", unattended, `roles: {approver: {grants: ["vendors:*"]}}`, "not_found"},
		{"its maker, with the inverse's grant", own, "", "executed"},
		{"its maker, without", own, onlyReads, "forbidden"},
		{"its approver, while it still waits", func(b *nodetest.Books) string { return create.by(b.Careful).Held() }, "", "forbidden"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			action := c.act(b)
			b.Amend(c.amend)
			before := rows(b)
			undone := b.Ada.Undo(action).Want(c.want).OK
			expect.Same(t, rows(b) != before, undone)
		})
	}

	b, other := node.Books(t), node.Books(t)
	other.Admin.Undo(unattended(b)).Want("not_found")
}

func revert(caller nodetest.Caller, action string) nodetest.Answer {
	return caller.Call("revertChanges", `{"action_uid": %q}`, action)
}

func TestAnAgentsUndoIsJudgedAsItsInverseWrites(t *testing.T) {
	t.Parallel()
	grants := func(list string) string { return `roles: {clerk: {grants: [` + list + `]}}` }
	const careful = `agents: {trusted: {auto_approve: false}}`
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name        string
		call        call
		amend, want string
		risk        models.Risk
	}{
		{"an update", update, "", "executed", models.Moderate},
		{"a create is undone by a delete", create, careful, "pending", models.High},
		{"a delete is undone by a create", remove, careful, "pending", models.Moderate},
		{"with no grant to delete", create, grants(`vendors:create, vendors:get`), "forbidden", ""},
		{"with no grant on a table that the cascade reached", cascade, grants(`"vendors:*", "invoices:*"`), "forbidden", ""},
		{"with only the script's grant", pay, grants(`invoices:pay`), "forbidden", ""},
		{"back to outside its row limit", update, `roles: {clerk: {rows: {invoices: "amount > 120"}}}`, "forbidden", ""},
		{"on a column that is now readonly", update, `roles: {clerk: {readonly: {invoices: [amount]}}}`, "forbidden", ""},
		{"a graduation of the inverse does not cover it", update, `{agents: {trusted: {auto_approve: false}}, graduations: [{tool: invoices_update}]}`, "pending", models.Moderate},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			action := c.call.by(b.Trusted).Ran()
			b.Amend(c.amend)
			before := rows(b)
			answer := revert(b.Trusted, action).Want(c.want)
			expect.Same(t, answer.Risk, c.risk)
			expect.Same(t, rows(b) != before, answer.OK)
			expect.Same(t, b.Action(action).Status == models.Undone, answer.OK)
		})
	}
}

func TestWhichWriteAnAgentTakesBack(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	here, elsewhere := b.Trusted, b.Trusted
	here.Conversation, elsewhere.Conversation = "here", "elsewhere"
	here.Call("revertChanges", `{}`).Want("invalid", "no write")

	first, second := update.by(here).Ran(), create.by(here).Ran()
	other := cascade.by(elsewhere).Ran()
	here.Call("invoices_list", `{}`).Ran()
	b.Trusted.Call("revertChanges", `{}`).Want("invalid", first, second, other)
	revert(b.Careful, first).Want("not_found")

	here.Call("revertChanges", `{}`).Want("executed", second)
	here.Call("revertChanges", `{}`).Want("executed", first)
	expect.Lacks(t, here.Call("revertChanges", `{}`).Want("invalid", other).Says(), first, second)
	revert(here, other).Ran()
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestAHeldUndoStaysWithItsWrite(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Careful.Conversation = "chat"
	first := b.Ada.Approve(update.by(b.Careful).Held()).Ran()
	held := b.Careful.Call("revertChanges", `{}`).Held()
	b.Ada.Approve(create.by(b.Careful).Held()).Ran()
	b.Ada.Approve(held).Want("executed", first)
	expect.Same(t, b.Invoices(), nodetest.Untouched)
	expect.Same(t, b.SQL("SELECT count(*) FROM vendors"), "3")

	// Taking back what still waits needs nobody's approval.
	waiting := remove.by(b.Careful).Held()
	expect.Same(t, revert(b.Careful, waiting).Want("executed").Risk, models.Low)
	expect.Same(t, b.Action(waiting).Status, models.Cancelled)
}

func TestUndoingWhatAGraduationLetRunSuspendsIt(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for ran, c := range map[string]call{"executed": update, "running": {"send_slack", `{"channel": "#books", "text": "Hello."}`}} {
		b := node.Books(t, `graduations: [{tool: invoices_update}, {tool: send_slack}, {tool: vendors_create}]`)
		action := c.by(b.Careful).Want(ran).ActionUID
		b.Admin.Undo(action).Ran()
		expect.Same(t, b.Action(action).Status, models.Undone)

		b.Amend(`graduations: [{tool: invoices_update, tier: auto}, {tool: send_slack, tier: auto}, {tool: vendors_create}]`)
		c.by(b.Careful).Held()
		create.by(b.Careful).Ran()
	}
}
