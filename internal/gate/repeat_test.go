package gate_test

import (
	"strings"
	"sync"
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestWhichHeldCallsAreOneAction(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `agents: {twin: {roles: [clerk]}}`)
	inThread, forAda := b.Careful, b.Careful
	inThread.Conversation, forAda.Person = "thread", b.Ada.Person
	first := update.by(b.Careful).Held()
	for _, c := range []struct {
		name      string
		caller    nodetest.Caller
		arguments string
		same      bool
	}{
		{"again", b.Careful, update.arguments, true},
		{"in another order", b.Careful, `{"values":{"amount":150},"uid":"<11>"}`, true},
		{"with a numeric string and a null", b.Careful, `{"uid": "<11>", "uids": null, "values": {"amount": "150"}}`, true},
		{"another amount", b.Careful, `{"uid": "<11>", "values": {"amount": 151}}`, false},
		{"with a column emptied", b.Careful, `{"uid": "<11>", "values": {"amount": 150, "note": null}}`, false},
		{"another agent", b.Agent("twin"), update.arguments, false},
		{"another conversation", inThread, update.arguments, false},
		{"for a person", forAda, update.arguments, false},
	} {
		if same := c.caller.Call(update.tool, c.arguments).Held() == first; same != c.same {
			t.Errorf("%s: the same action is %t", c.name, same)
		}
	}

	folded := b.Careful.Request("updateRecord", `{"table": "invoices", "uid": "<11>", "values": {"amount": 150}}`)
	b.Answer(b.Gate.Call(t.Context(), folded)).Want("not_found")
	folded.Compact = true
	expect.Same(t, b.Answer(b.Gate.Call(t.Context(), folded)).Held(), first)

	b.Ada.Skip(first).Want("skipped")
	expect.Same(t, update.by(b.Careful).Held() != first, true)
}

func TestAHeldCallIsNotRunByRepeatingItOnceItsAgentIsTrusted(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := map[call]string{create: create.by(b.Careful).Held(), pay: pay.by(b.Careful).Held()}
	b.Amend(`agents: {careful: {auto_approve: true}}`)
	for call, uid := range held {
		expect.Same(t, call.by(b.Careful).Held(), uid)
	}
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

// A table's own write is pipelined and the rest are not, so each way is tried.
func TestAnIdempotencyKeyGetsTheFirstAction(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		first, other call
		rows         string
	}{
		{call{"payments_create", `{"values": {"amount": 5}}`}, call{"payments_create", `{"values": {"amount": 6}}`}, "2"},
		{call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 5}`}, call{"pay_invoice", `{"invoice_uid": "<12>", "amount": 5}`}, "2"},
		{call{"payments_delete", `{"uid": "<21>"}`}, call{"invoices_delete", `{"uid": "<11>"}`}, "0"},
		{call{"payments_list", `{}`}, call{"vendors_list", `{}`}, "1"},
	} {
		t.Run(c.first.tool, func(t *testing.T) {
			b := node.Books(t)
			b.Trusted.Key = "once"
			answers := make([]nodetest.Answer, 4)
			var calls sync.WaitGroup
			for i := range answers {
				calls.Go(func() { answers[i] = c.first.by(b.Trusted) })
			}
			calls.Wait()
			expect.Same(t, b.SQL("SELECT count(*) FROM payments"), c.rows)

			b.SQL("UPDATE payments SET amount = 99")
			for _, answer := range append(answers, c.first.by(b.Trusted)) {
				expect.Same(t, string(answer.Want("executed").JSON()), string(answers[0].JSON()))
			}
			c.other.by(b.Trusted).Want("conflict")
			expect.Same(t, len(b.Actions(actionlog.Query{Agent: "trusted", Status: models.Executed})), 1)
		})
	}
}

func TestAnIdempotencyKeyFollowsItsAction(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Careful.Key, b.Trusted.Key = "k", "k"

	// A refusal does not use the key up.
	b.Careful.Call("invoices_update", `{"uid": "<99>", "values": {"amount": 1}}`).Want("not_found")
	held := update.by(b.Careful).Held()
	b.Ada.Edit(held, `{"uid": "<11>", "values": {"amount": 50}}`).Want("executed")
	expect.Same(t, update.by(b.Careful).Want("executed", `"amount":50`).ActionUID, held)
	b.Ada.Undo(held).Want("executed")
	update.by(b.Careful).Want("undone")
	expect.Same(t, b.Invoices(), nodetest.Untouched)

	// Each agent has keys of its own.
	expect.Same(t, update.by(b.Trusted).Ran() != held, true)
}

func TestLabelsAreShortText(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for label, want := range map[string]string{
		strings.Repeat("é", 200): "executed", strings.Repeat("k", 201): "invalid", "a\x00b": "invalid", "a\xffb": "invalid",
	} {
		keyed, threaded := b.Trusted, b.Trusted
		keyed.Key, threaded.Conversation = label, label
		list.by(keyed).Want(want)
		list.by(threaded).Want(want)
	}
}

func TestAStepIsOneActionWhateverItsArguments(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, playbook(""))
	run, err := b.Playbooks.Start(t.Context(), b.Admin.Access(), "nightly", "")
	b.Must(err)
	b.Trusted.Playbook = "nightly"
	take := func(step string, amount int) string {
		request := b.Trusted.Request("payments_create", `{"values": {"amount": %d}}`, amount)
		request.Run, request.Step = &run, step
		return b.Answer(b.Gate.Call(t.Context(), request)).Ran()
	}
	first := take("1", 5)
	expect.Same(t, take("1", 6), first)
	expect.Same(t, take("2", 5) != first, true)
	expect.Same(t, b.SQL("SELECT amount FROM payments ORDER BY amount"), "5, 5, 300")
}

func TestAHeldCallFollowsARename(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Careful.Key = "k"
	held := b.Careful.Call("invoices_update", `{"filter": "note IS NULL AND number != 'note'", "values": {"note": "note"}}`).Held()
	b.Amend(`tables: {invoices: {columns: {note: null, memo: {type: text, renamed_from: note}}}}`)

	renamed := call{"invoices_update", `{"filter": "memo IS NULL AND number != 'note'", "values": {"memo": "note"}}`}
	expect.Same(t, renamed.by(b.Careful).Held(), held)
	b.Careful.Key = ""
	expect.Same(t, renamed.by(b.Careful).Held(), held)
	b.Ada.Approve(held).Want("executed")
	expect.Same(t, b.SQL("SELECT memo FROM invoices"), "note, note, note")
}
