package rewind_test

import (
	"fmt"
	"testing"
	"time"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func set(caller nodetest.Caller, row, values string) string {
	return caller.Call("invoices_update", `{"uid": %q, "values": {%s}}`, row, values).Ran()
}

func tally(r *models.RewindReport) string {
	return fmt.Sprintf("%d of %d undone, %d kept, %d cancelled, %d gone", r.Undone, r.Writes, len(r.Conflicts), len(r.Cancelled), len(r.NotRecallable))
}

// rewound rewinds trusted, and fails the test unless the preview has foreseen the report and changed nothing.
func rewound(b *nodetest.Books, since time.Time) *models.RewindReport {
	b.T.Helper()
	ctx, before := b.T.Context(), b.Invoices()
	preview, err := b.Rewinds.Preview(ctx, b.Admin.Access(), "trusted", since)
	b.Must(err)
	expect.Same(b.T, b.Invoices(), before)
	expect.Same(b.T, b.Current().Agent("trusted").Paused, false)

	uid, err := b.Rewinds.Start(ctx, b.Admin.Access(), models.ViaREST, "trusted", since)
	b.Must(err)
	report, err := b.Rewinds.Get(ctx, b.Admin.Access(), uid.String(), time.Minute)
	b.Must(err)
	expect.Same(b.T, report.Status, models.Completed)
	expect.Same(b.T, tally(preview), tally(report))
	expect.Same(b.T, b.Current().Agent("trusted").Paused, true)
	return report
}

func TestWhatARewindUndoesAndWhatItKeeps(t *testing.T) {
	t.Parallel()
	const others = "A-2 200 open, G-1 300 paid"
	create := func(b *nodetest.Books) string {
		return b.Trusted.Call("invoices_create", `{"values": {"number": "Z-1"}}`).At("row.uid")
	}
	node := nodetest.Working(t)
	for _, c := range []struct {
		name            string
		history         func(b *nodetest.Books)
		tally, invoices string
	}{
		{"nothing but reads and refusals", func(b *nodetest.Books) {
			b.Trusted.Call("invoices_list", `{}`)
			b.Trusted.Call("invoices_delete", `{"uid": "<13>"}`)
		}, "0 of 0 undone, 0 kept, 0 cancelled, 0 gone", nodetest.Untouched},
		{"writes that build on each other", func(b *nodetest.Books) {
			set(b.Trusted, create(b), `"amount": 1`)
			set(b.Trusted, "<11>", `"amount": 1`)
			b.Trusted.Call("vendors_delete", `{"uid": "<1>", "deleteStrategy": "cascade"}`).Ran()
		}, "4 of 4 undone, 0 kept, 0 cancelled, 0 gone", nodetest.Untouched},
		{"a new row that has since got columns with defaults", func(b *nodetest.Books) {
			create(b)
			b.Amend(`tables: {invoices: {columns: {meta: {type: json, default: {bb: 1e2, a: [1, 2]}}, fee: {type: decimal, default: 1.50}}}}`)
		}, "1 of 1 undone, 0 kept, 0 cancelled, 0 gone", nodetest.Untouched},
		{"a new row in which plain SQL has changed such a column", func(b *nodetest.Books) {
			create(b)
			b.Amend(`tables: {invoices: {columns: {meta: {type: json, default: {a: 1}}}}}`)
			b.SQL(`UPDATE invoices SET meta = '{"a": 2}'`)
		}, "0 of 1 undone, 1 kept, 0 cancelled, 0 gone", nodetest.Untouched + ", Z-1 open"},
		{"a write that the agent has taken back itself", func(b *nodetest.Books) {
			b.Trusted.Call("revertChanges", `{"action_uid": %q}`, set(b.Trusted, "<11>", `"amount": 1`)).Ran()
		}, "0 of 0 undone, 0 kept, 0 cancelled, 0 gone", nodetest.Untouched},
		{"another agent's write", func(b *nodetest.Books) {
			b.Ada.Approve(b.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Held()).Ran()
		}, "0 of 0 undone, 0 kept, 0 cancelled, 0 gone", "A-1 1 open, " + others},
		{"one cell of two is someone's since", func(b *nodetest.Books) {
			set(b.Trusted, "<11>", `"amount": 1, "note": "wrong"`)
			set(b.Ada, "<11>", `"amount": 2`)
		}, "1 of 1 undone, 1 kept, 0 cancelled, 0 gone", "A-1 2 open, " + others},
		{"a person's value lies between two of the agent's", func(b *nodetest.Books) {
			set(b.Trusted, "<11>", `"amount": 1`)
			set(b.Ada, "<11>", `"amount": 2`)
			set(b.Trusted, "<11>", `"amount": 3`)
		}, "1 of 2 undone, 1 kept, 0 cancelled, 0 gone", "A-1 2 open, " + others},
		{"a new row that someone refers to", func(b *nodetest.Books) {
			b.Ada.Call("payments_create", `{"values": {"invoice_uid": %q}}`, create(b)).Ran()
		}, "0 of 1 undone, 1 kept, 0 cancelled, 0 gone", nodetest.Untouched + ", Z-1 open"},
		{"a changed row that someone has deleted", func(b *nodetest.Books) {
			set(b.Trusted, "<11>", `"amount": 1`)
			b.Ada.Call("invoices_delete", `{"uid": "<11>"}`).Ran()
		}, "0 of 1 undone, 1 kept, 0 cancelled, 0 gone", others},
		{"a lock leaves one action whole", func(b *nodetest.Books) {
			b.Trusted.Call("pay_invoice", `{"invoice_uid": "<11>", "amount": 100}`).Ran()
			set(b.Trusted, "<12>", `"amount": 1`)
			b.Amend(`tables: {payments: {locks: [delete]}}`)
		}, "1 of 2 undone, 1 kept, 0 cancelled, 0 gone", "A-1 100 paid, " + others},
		{"what waits, what is delayed and what has been said", func(b *nodetest.Books) {
			b.Amend(`graduations: [{tool: send_slack}]`)
			b.Trusted.Call("send_sms", `{"to": "+4930123456", "body": "Hello."}`).Held()
			b.Trusted.Call("send_slack", `{"channel": "#books", "text": "Hello."}`).Want("running")
			b.Trusted.Call("notify_user", `{"user_id": "ada@example.com", "title": "Hello"}`).Ran()
		}, "0 of 0 undone, 0 kept, 2 cancelled, 1 gone", nodetest.Untouched},
		{"what its write set off in another agent's playbook", func(b *nodetest.Books) {
			b.Amend(`{agents: {careful: {auto_approve: true}}, playbooks: {mark: {agent: careful, trigger: {type: data_change, collection: payments},
				steps: [{tool: invoices_update, uid: "<11>", values: {note: marked}}, {tool: send_sms, to: "+4930123456", body: Hello.}]}}}`)
			b.Trusted.Call("payments_create", `{"values": {}}`).Ran()
			expect.Eventually(b.T, "the run waits", func() bool { return len(b.Held()) == 1 })
		}, "2 of 2 undone, 0 kept, 1 cancelled, 0 gone", nodetest.Untouched},
	} {
		t.Run(c.name, func(t *testing.T) {
			b, since := node.Books(t), time.Now()
			c.history(b)
			expect.Same(t, tally(rewound(b, since)), c.tally)
			expect.Same(t, b.Invoices(), c.invoices)
			expect.Same(t, len(b.Held()), 0)
		})
	}
}

func TestAnApprovedWriteCountsFromWhenItRan(t *testing.T) {
	t.Parallel()
	b := nodetest.Working(t).Books(t, `graduations: [{tool: invoices_delete, tier: draft_and_approve}]`)
	set(b.Trusted, "<11>", `"note": "earlier"`)
	approvedLater := b.Trusted.Call("invoices_delete", `{"uid": "<12>"}`).Held()
	b.Trusted.Call("invoices_delete", `{"uid": "<11>"}`).Held()
	since := time.Now()
	b.Ada.Approve(approvedLater).Ran()
	expect.Same(t, tally(rewound(b, since)), "1 of 1 undone, 0 kept, 1 cancelled, 0 gone")
	expect.Same(t, b.Invoices(), "A-1 100 open earlier, A-2 200 open, G-1 300 paid")
}

func TestARewindThatIsRefusedPausesNobody(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	b := node.Books(t)
	underWay, err := b.Rewinds.Start(t.Context(), b.Admin.Access(), models.ViaREST, "careful", time.Now())
	b.Must(err)
	for _, c := range []struct {
		person nodetest.Caller
		agent  string
		ahead  time.Duration
		want   string
	}{
		{b.Ada, "trusted", 0, "admin"}, {b.Admin, "nobody", 0, "no such agent"}, {b.Admin, "trusted", time.Hour, "future"}, {b.Admin, "careful", 0, "already"},
	} {
		_, err := b.Rewinds.Start(t.Context(), c.person.Access(), models.ViaREST, c.agent, time.Now().Add(c.ahead))
		expect.Error(t, err, c.want)
	}
	expect.Same(t, b.Current().Agent("trusted").Paused, false)

	for viewer, want := range map[*nodetest.Caller]string{&b.Admin: "", &b.Ada: "admin", &node.Books(t).Admin: "no such"} {
		_, err := b.Rewinds.Get(t.Context(), viewer.Access(), underWay.String(), 0)
		expect.Error(t, err, want)
	}
}
