package gate_test

import (
	"cmp"
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestAnEditRunsAtOnceOnlyIfAllOfItWasShownOrTyped(t *testing.T) {
	t.Parallel()
	both := call{"invoices_update", `{"uids": ["<11>", "<12>"], "values": {"note": "x"}}`}
	open := call{"invoices_update", `{"filter": "status = 'open'", "values": {"note": "x"}}`}
	part := call{"pay_invoice", `{"invoice_uid": "<11>", "amount": 40}`}
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name            string
		call            call
		meanwhile, edit string
		// after is empty if the card must return.
		after string
	}{
		{"another value", update, "", `{"uid": "<11>", "values": {"amount": 50}}`, "A-1 50 open, A-2 200 open, G-1 300 paid"},
		{"one more column", update, "", `{"uid": "<11>", "values": {"amount": 150, "note": "ok"}}`, "A-1 150 open ok, A-2 200 open, G-1 300 paid"},
		{"an emptied column", update, "", `{"uid": "<11>", "values": {"amount": null}}`, "A-1 open, A-2 200 open, G-1 300 paid"},
		{"fewer rows", both, "", `{"uids": ["<12>"], "values": {"note": "x"}}`, "A-1 100 open, A-2 200 open x, G-1 300 paid"},
		{"a new row's value", create, "", `{"values": {"number": "B-1", "amount": 5}}`, "A-1 100 open, A-2 200 open, B-1 5 open, G-1 300 paid"},
		{"a script's input", part, "", `{"invoice_uid": "<11>", "amount": 30}`, nodetest.Untouched},

		{"another row", update, "", `{"uid": "<12>", "values": {"amount": 150}}`, ""},
		{"a wider filter", open, "", `{"filter": "amount > 0", "values": {"note": "x"}}`, ""},
		{"one more new row", create, "", `{"rows": [{"number": "B-1", "amount": 50}, {"number": "B-2"}]}`, ""},
		{"an input that makes the script write more", part, "", `{"invoice_uid": "<11>", "amount": 100}`, ""},
		{"a row that has changed meanwhile", update, "UPDATE invoices SET due = NULL", `{"uid": "<11>", "values": {"amount": 50}}`, ""},
		{"a filter that has lost a row meanwhile", open, "DELETE FROM invoices WHERE uid = '<12>'", `{"filter": "status = 'open'", "values": {"note": "y"}}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			held := c.call.by(b.Careful).Held()
			asked := b.Action(held).Arguments
			b.SQL(c.meanwhile)
			before := b.Invoices()
			answer := b.Ada.Edit(held, c.edit)
			if c.after == "" {
				expect.Same(t, answer.Want("stale").Revision, 2)
			} else {
				expect.Same(t, string(answer.Want("executed").Arguments), b.Action(held).Arguments)
			}
			expect.Same(t, b.Invoices(), cmp.Or(c.after, before))
			expect.Same(t, b.Action(held).OriginalArguments, asked)
			expect.Same(t, len(b.Actions(actionlog.Query{Tool: "admin.action.edit"})), 1)
		})
	}
}

func TestARefusedEditLeavesTheActionAsItWas(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles:
  clerk: {rows: {invoices: "amount < 250"}, readonly: {invoices: [status]}}
  approver: {redact: {invoices: [due]}, rows: {vendors: "name = 'Acme'"}}`)
	held := update.by(b.Careful).Held()
	asked := b.Action(held).Arguments
	for _, c := range []struct{ name, edit, want string }{
		{"not JSON", `{"uid":`, "invalid"},
		{"a value of the wrong type", `{"uid": "<11>", "values": {"amount": "lots"}}`, "invalid"},
		{"a column that the agent may not set", `{"uid": "<11>", "values": {"status": "paid"}}`, "invalid"},
		{"a row that the agent may not touch", `{"uid": "<13>", "values": {"amount": 1}}`, "not_found"},
		{"a value past the agent's limit", `{"uid": "<11>", "values": {"amount": 250}}`, "forbidden"},
		{"a clash", `{"uid": "<11>", "values": {"number": "A-2"}}`, "conflict"},
		{"a column that is hidden from the editor", `{"uid": "<11>", "values": {"due": "2026-01-15"}}`, "forbidden"},
		{"a filter on that column", `{"filter": "due < '2026-02-01'", "values": {"amount": 150}}`, "forbidden"},
		{"a filter into rows that are hidden from the editor", `{"filter": "vendor.iban LIKE 'DE%'", "values": {"amount": 150}}`, "forbidden"},
	} {
		expect.Same(t, c.name+": "+b.Ada.Edit(held, c.edit).Outcome(), c.name+": "+c.want)
		action := b.Action(held)
		if action.Status != models.Pending || action.Revision != 1 || action.Arguments != asked || action.OriginalArguments != "" {
			t.Fatalf("%s changed the action: %+v", c.name, action)
		}
	}
	expect.Lacks(t, b.Ada.Edit(held, `{"uid": "<11>", "values": {"dues": 1}}`).Says(), `"due"`)
	expect.Same(t, len(b.Actions(actionlog.Query{Tool: "admin.action.edit"})), 0)
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestTheSameArgumentsSpelledAnewAreNoEdit(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := update.by(b.Careful).Held()
	answer := b.Ada.Edit(held, `{"values": "{\"amount\": \"150\"}", "filter": null, "uid": "<11>"}`).Want("executed")
	expect.Same(t, string(answer.Arguments), "")
	expect.Same(t, b.Action(held).OriginalArguments, "")
}

func TestRevisingRunsNothingAndOutdatesWhatOthersRead(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := update.by(b.Careful).Held()
	for i, amount := range []string{"60", "70"} {
		decision := b.Ada.Decision(held)
		decision.Revision, decision.Arguments = i+1, []byte(nodetest.UIDs(`{"uid": "<11>", "values": {"amount": `+amount+`}}`))
		expect.Same(t, b.Answer(b.Gate.Revise(t.Context(), decision)).Want("pending").Revision, i+2)
	}
	b.Admin.Approve(held).Want("stale")
	expect.Same(t, b.Invoices(), nodetest.Untouched)

	// The agent's own call is still this action, and its first arguments are kept through both edits.
	expect.Same(t, update.by(b.Careful).Held(), held)
	expect.Contains(t, b.Action(held).OriginalArguments, "150")
	edits := b.Admin.Card(held).Edits
	expect.SameList(t, append(edits[0].Lines, edits[1].Lines...), "values.amount: 150 → 60", "values.amount: 60 → 70")

	decision := b.Admin.Decision(held)
	decision.Revision, decision.Note = 3, "Agreed by phone."
	answer := b.Answer(b.Gate.Approve(t.Context(), decision)).Want("executed")
	expect.Same(t, answer.Note+" "+answer.At("row.amount"), "Agreed by phone. 70")
}
