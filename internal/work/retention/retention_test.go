package retention_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/retention"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const marked = `{"uid": "<11>", "values": {"note": "marker"}}`

func TestNothingIsPrunedBeforeItsSpan(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	action := b.Trusted.Call("invoices_update", marked).Ran()
	b.Must(b.Chain.Extend(t.Context()))
	for _, c := range []struct{ given, stands string }{
		{"", retention.Forever}, {"23h", retention.Forever}, {"24h", "24h"}, {"-5d", "24h"}, {"never", "24h"}, {"90d", "90d"}, {retention.Forever, retention.Forever},
	} {
		expect.Same(t, b.Retention.SetSpan(t.Context(), audit.Actor{}, c.given) == nil, c.given == c.stands)
		span, err := b.Retention.Span(t.Context())
		b.Must(err)
		expect.Same(t, span, c.stands)
		b.Must(b.Retention.Sweep(t.Context()))
		expect.Contains(t, b.Action(action).Arguments, "marker")
	}
}

func TestWhatPruningSpares(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	write := func(b *nodetest.Books) string { return b.Trusted.Call("invoices_update", marked).Ran() }
	cases := []struct {
		name, app string
		act       func(b *nodetest.Books) string
		spared    bool
	}{
		{"a write", "", write, false},
		{"a write that a budget still counts", `agents: {trusted: {budgets: [{rows_written: 9, per: hour}]}}`, write, true},
		{"a write, where only another agent has a budget", `agents: {careful: {budgets: [{rows_written: 9, per: hour}]}}`, write, false},
		{"a refusal, which spends no budget", `agents: {trusted: {budgets: [{rows_written: 9, per: hour}]}}`, func(b *nodetest.Books) string {
			b.Trusted.Call("vendors_update", marked).Want("invalid")
			return b.Actions(actionlog.Query{Agent: "trusted"})[0].UID.String()
		}, false},
		{"a held call", "", func(b *nodetest.Books) string { return b.Careful.Call("invoices_update", marked).Held() }, true},
		{"a skipped call", "", func(b *nodetest.Books) string {
			return b.Ada.Skip(b.Careful.Call("invoices_update", marked).Held()).ActionUID
		}, false},
	}
	var b *nodetest.Books
	actions := make([]string, len(cases))
	for i, c := range cases {
		b = node.Books(t, c.app)
		actions[i] = c.act(b)
	}
	b.Must(b.Chain.Extend(t.Context()))
	_, err := b.Retention.Prune(t.Context(), audit.Actor{}, time.Now().Add(time.Second))
	b.Must(err)
	for i, c := range cases {
		action := b.Action(actions[i])
		expect.Same(t, fmt.Sprint(c.name, action.PrunedAt == nil), fmt.Sprint(c.name, c.spared))
		stored, err := json.Marshal(action)
		b.Must(err)
		expect.Same(t, strings.Contains(string(stored), "marker"), c.spared)
	}
	verdict, err := b.Chain.Verify(t.Context())
	b.Must(err)
	expect.Same(t, len(verdict.Breaks), 0)
}

func TestPruningEndsUndoButNoRunThatStillWaits(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `playbooks: {copy: {agent: careful, trigger: {type: user_triggered, collection: invoices}, steps: [
		{tool: notify_user, user_id: ada@example.com, title: "{{ trigger.record.note }}"},
		{tool: invoices_get, uid: "<11>", as: got}, {tool: payments_create, values: {}},
		{tool: vendors_create, values: {name: "{{ got.row.note }} {{ trigger.record.note }}"}}]}}`)
	write := b.Trusted.Call("invoices_update", marked).Ran()
	for range 2 {
		_, err := b.Playbooks.Start(t.Context(), b.Admin.Access(), "copy", nodetest.UIDs("<11>"))
		b.Must(err)
	}
	settle := func(decide func(string) nodetest.Answer) {
		b.Must(b.Playbooks.Drain(t.Context()))
		decide(b.Held()[0].UID.String())
		b.Must(b.Playbooks.Drain(t.Context()))
	}
	settle(b.Ada.Skip)
	b.Must(b.Chain.Extend(t.Context()))
	_, err := b.Retention.Prune(t.Context(), audit.Actor{}, time.Now().Add(time.Second))
	b.Must(err)

	b.Admin.Undo(write).Want("conflict", "pruned")
	b.WantValue("0", "SELECT count(*) FROM remit.notifications")
	b.WantValue("waiting", "SELECT string_agg(DISTINCT r.status, ' ') FROM remit.runs r JOIN remit.run_steps s ON run_uid = uid WHERE (r, s)::text LIKE '%marker%'")
	settle(b.Ada.Approve)
	settle(b.Ada.Approve)
	expect.Same(t, b.SQL("SELECT name FROM vendors WHERE email IS NULL"), "marker marker")
}
