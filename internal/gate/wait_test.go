package gate_test

import (
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func await(caller nodetest.Caller, action string) nodetest.Answer {
	return caller.Call("awaitApproval", `{"action_uid": %q, "wait": 0}`, action)
}

func TestAnOverdueActionCannotBeDecidedThoughNoSweepHasSeenIt(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	patient := remove.by(b.Careful).Held()
	b.Amend("approval_expiry: 1us")
	overdue := update.by(b.Careful).ActionUID
	question := b.Careful.Call("ask_human", `{"user_id": "ada@example.com", "question": "Pay?"}`).ActionUID
	for _, answer := range []nodetest.Answer{
		b.Ada.Approve(overdue), b.Ada.Skip(overdue), b.Ada.Edit(overdue, `{"uid": "<11>", "values": {"amount": 1}}`),
		b.Answer(b.Gate.Answer(t.Context(), b.Ada.Decision(question), "yes")),
	} {
		answer.Want("conflict", "no longer waits")
	}
	expect.Same(t, b.Invoices(), nodetest.Untouched)

	// Asking again is a new action, and one that was held earlier keeps the time that it was given.
	b.Amend("approval_expiry: 1h")
	expect.Same(t, update.by(b.Careful).Held() != overdue, true)
	await(b.Careful, overdue).Want("expired")
	await(b.Careful, question).Want("executed", `{"answer":null}`)
	b.Ada.Approve(patient).Ran()
}

func TestAnAgentLearnsTheOutcomeUnderItsRightsOfNow(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, amend string
		told        bool
	}{
		{"nothing has changed", "", true},
		{"it has lost a write", `roles: {clerk: {grants: ["vendors:*", "payments:*", invoices:list, invoices:get, invoices:update]}}`, true},
		{"a column is hidden", `roles: {clerk: {redact: {invoices: [note]}}}`, false},
		{"the row is hidden", `roles: {clerk: {rows: {invoices: "amount > 1000"}}}`, false},
		{"it may no longer read", `roles: {clerk: {grants: [invoices:update]}}`, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			b.SQL("UPDATE invoices SET note = 'marker'")
			keyed := b.Careful
			keyed.Key = "k"
			action := b.Ada.Approve(update.by(keyed).Held()).Ran()
			b.Amend(c.amend)
			for _, answer := range []nodetest.Answer{await(b.Careful, action), update.by(keyed)} {
				expect.Same(t, answer.Ran(), action)
				expect.Same(t, answer.At("row.note") == "marker", c.told)
			}
			await(b.Trusted, action).Want("not_found")
		})
	}
}

func TestADeciderIsToldTheResultOnlyAsFarAsTheySee(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {approver: {redact: {invoices: [note]}}}`)
	b.SQL("UPDATE invoices SET note = 'marker'")
	held := update.by(b.Careful).Held()
	expect.Lacks(t, string(b.Ada.Approve(held).Want("executed").JSON()), "marker")
	await(b.Careful, held).Want("executed", "marker")
}

func TestWhatTheLogKeepsOfARead(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for _, c := range []struct {
		key  string
		kept bool
	}{{"", false}, {"k", true}} {
		request := b.Careful.Request("invoices_list", `{"limit": "2", "sort": null}`)
		request.Via, request.IdempotencyKey, request.Conversation, request.Reasoning = models.ViaMCP, c.key, "thread", "To see."
		entry := b.Action(b.Answer(b.Gate.Call(t.Context(), request)).Want("executed", "A-1").ActionUID)
		expect.SameList(t, []string{entry.Agent, string(entry.Via), entry.Conversation, entry.Reasoning, entry.Arguments, string(entry.Risk)},
			"careful", "mcp", "thread", "To see.", `{"limit":2}`, "low")
		expect.Same(t, entry.Result != "", c.kept)
	}
	expect.Same(t, len(b.Actions(actionlog.Query{Agent: "careful"})), 2)
}
