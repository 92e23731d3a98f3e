package registry_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/registry"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func TestWhichToolsAGrantGivesAndAtWhatRisk(t *testing.T) {
	t.Parallel()
	for grants, want := range map[string]string{
		`"tools:*"`: "ask_human low, call_external high, create_task low, draft_for_approval low, notify_user low, query_collection low, " +
			"send_email high, send_slack high, send_sms high, update_records moderate",
		`tools:send_sms, "invoices:*"`: "send_sms high",
		`"invoices:*"`:                 "",
	} {
		app := nodetest.Definition(t, `roles: {clerk: {grants: [`+grants+`]}}`)
		box := toolbox.Toolbox{registry.Tools(nil, nil)}
		var got []string
		for _, tool := range box.For(policy.For(app, policy.Caller{Agent: app.Agent("careful")})).All {
			got = append(got, tool.Name+" "+string(tool.Risk))
			expect.Same(t, tool.Kind.Is().Outbound, tool.Risk == models.High)
		}
		expect.Same(t, strings.Join(got, ", "), want)
		expect.Same(t, len(box.For(policy.For(app, policy.Caller{Person: &models.Person{Admin: true}})).All), 0)
	}
}

func TestRowToolsNeedTheTablesOwnGrants(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {secrets: {columns: {text: text}}}`, `roles: {clerk: {
		grants: ["tools:*", invoices:list, invoices:update, vendors:list, payments:update], rows: {invoices: "amount < 250"}, readonly: {invoices: [status]}}}`)
	update := func(table, filter, set string) string {
		return fmt.Sprintf(`{"collection": %q, "filter": %q, "set": %s}`, table, filter, set)
	}
	for _, c := range []struct{ tool, arguments, want, says string }{
		{"query_collection", `{"collection": "payments"}`, "forbidden", "may not list"},
		{"query_collection", `{"collection": "secrets"}`, "invalid", "use one of vendors, invoices"},
		{"query_collection", `{"collection": "invoices", "fields": ["number"], "filter": "amount > 100"}`, "executed", `[{"number":"A-2"}],"rows_limited":true`},
		{"update_records", update("vendors", "true", `{"iban": "x"}`), "forbidden", "may not update"},
		{"update_records", update("payments", "true", `{"amount": 1}`), "forbidden", "may not list"},
		{"update_records", update("invoices", "", `{"amount": 1}`), "invalid", "filter"},
		{"update_records", update("invoices", "true", `{}`), "invalid", "set"},
		{"update_records", update("invoices", "true", `{"status": "paid"}`), "invalid", "set.status: is readonly"},
		{"update_records", update("invoices", "true", `{"amount": 250}`), "forbidden", ""},
		{"update_records", update("invoices", "true", `{"note": "{{ record.number }}"}`), "executed", `{"count":2}`},
	} {
		b.Trusted.Call(c.tool, c.arguments).Want(c.want, c.says)
	}
	expect.Same(t, b.Invoices(), "A-1 100 open {{ record.number }}, A-2 200 open {{ record.number }}, G-1 300 paid")
}

func TestANotificationGoesToAMemberAndLeadsNowhereElse(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `members: {bob@example.com: null}`)
	for _, c := range []struct{ user, link, stored, refusal string }{
		{" ADA@example.com ", "", "", ""},
		{b.Ada.Person.UID.String(), "/autopilot?a=b", "/autopilot?a=b", ""},
		{"admin@example.com", "/invoices/<11>", "/apps/" + b.Slug + "/tables/invoices/rows/<11>", ""},
		{"bob@example.com", "", "", "is not a member"},
		{"nobody@example.com", "", "", "is not a member"},
		{"ada@example.com", "https://other.example", "", "link"},
		{"ada@example.com", "//other.example", "", "link"},
		{"ada@example.com", `/\other.example`, "", "link"},
		{"ada@example.com", "/\t/other.example", "", "link"},
		{"ada@example.com", "javascript:void(0)", "", "link"},
	} {
		answer := b.Careful.Call("notify_user", `{"user_id": %q, "title": "Hello", "link": %q}`, c.user, c.link)
		if c.refusal != "" {
			answer.Want("invalid", c.refusal)
			continue
		}
		expect.Same(t, b.SQL("SELECT link FROM remit.notifications WHERE uid = '"+answer.Want("executed").At("notification_uid")+"'"), c.stored)
	}
	b.WantValue("3", "SELECT count(*) FROM remit.notifications")
}

func TestAQuestionWaitsForItsPersonAndItsTime(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, "approval_expiry: 48h", `roles: {reader: {grants: [tools:ask_human]}}`)
	forBob := b.Trusted
	forBob.Person = b.Bob.Person
	for _, c := range []struct {
		caller    nodetest.Caller
		arguments string
		waits     time.Duration
		refusal   string
	}{
		{b.Trusted, `"user_id": "bob@example.com"`, 48 * time.Hour, ""},
		{b.Trusted, `"user_id": "bob@example.com", "timeout": "90m"`, 90 * time.Minute, ""},
		{forBob, `"options": []`, 48 * time.Hour, ""},
		{b.Trusted, `"options": []`, 0, "user_id: is required"},
		{b.Trusted, `"user_id": "bob@example.com", "timeout": "soon"`, 0, "timeout"},
		{b.Trusted, `"user_id": "bob@example.com", "options": ["yes ", "no"]`, 0, "options"},
	} {
		answer := c.caller.Call("ask_human", `{"question": "Pay?", `+c.arguments+`}`)
		if c.refusal != "" {
			answer.Want("invalid", c.refusal)
			continue
		}
		asked := b.Action(answer.Held())
		expect.Same(t, *asked.OwnerUID, b.Bob.Person.UID)
		expect.Same(t, asked.ExpiresAt.Sub(asked.CreatedAt), c.waits)
	}
}

func TestADraftAlwaysWaitsForSomeoneWhoMayDecideIt(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `roles: {clerk: {grants: [tools:draft_for_approval, tools:send_slack, "invoices:*"]}}`, `graduations: [{tool: send_slack, tier: auto}]`,
		`playbooks: {nightly: {agent: trusted, trigger: {type: user_triggered}, steps: [{tool: invoices_list}]}}`)
	for _, c := range []struct{ playbook, underlying, owner, channel, want, says string }{
		{owner: "null", want: "executed"},
		{owner: `"ada@example.com"`, want: "executed"},
		{owner: `"bob@example.com"`, want: "forbidden", says: "may not decide"},
		{owner: `"bob@example.com"`, playbook: "nightly", want: "executed"},
		{owner: "null", underlying: "send_sms", want: "forbidden", says: "do not hold"},
		{owner: "null", underlying: "invoices_delete", want: "invalid", says: "underlying"},
		{owner: "null", channel: "two words", want: "invalid", says: "payload.channel"},
	} {
		agent := b.Trusted
		agent.Playbook = c.playbook
		draft := func() nodetest.Answer {
			return agent.Call("draft_for_approval", `{"underlying": %q, "owner": %s, "reasoning": "It is late.", "payload": {"channel": %q, "text": "Hello."}}`,
				cmp.Or(c.underlying, "send_slack"), c.owner, cmp.Or(c.channel, "#books"))
		}
		if answer := draft().Want(c.want, c.says); answer.OK {
			held := b.Action(answer.At("draft_uid"))
			expect.Same(t, fmt.Sprint(held.Tool, held.Status, held.Reasoning, held.OwnerUID == nil), fmt.Sprint("send_slack", models.Pending, "It is late.", c.owner == "null"))
			expect.Same(t, draft().At("draft_uid"), held.UID.String())
		}
	}
	expect.Same(t, len(b.Held()), 3)
	b.WantValue("0", "SELECT count(*) FROM remit.river_job")

	bobs := b.Held()[0].UID.String()
	b.Ada.Approve(bobs).Want("not_found")
	b.Bob.Approve(bobs).Want("running")
}

func TestTheTasksTableIsMadeOnFirstNeedAndThenIsAsAnyOther(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	_, err := b.Gate.Rehearse(t.Context(), b.Admin.Person, b.Careful.Request("create_task", `{"title": "Tried"}`))
	b.Must(err)
	expect.Same(t, b.Current().Table("tasks"), nil)

	b.Careful.Call("create_task", `{"title": "Call", "assignee": %q, "due_date": "2026-03-01"}`, b.Bob.Person.UID).Ran()
	b.Careful.Call("create_task", `{"title": " "}`).Want("invalid", "title")
	b.Careful.Call("create_task", `{"title": "Call", "assignee": "nobody@example.com"}`).Want("invalid", "assignee")
	b.Careful.Call("tasks_list", `{}`).Want("not_found")
	b.Admin.Undo(b.Careful.Call("create_task", `{"title": "Undone"}`).Ran()).Ran()
	b.Amend("name: A file that leaves tasks out")
	expect.Same(t, b.SQL("SELECT title, assignee, due_date, status FROM tasks"), "Call bob@example.com 2026-03-01 open")

	b.Amend(`tables: {tasks: {locks: [create], columns: {title: text}}}`)
	b.Careful.Call("create_task", `{"title": "Call", "description": "Soon."}`).Want("conflict", "has been changed")
	b.Careful.Call("create_task", `{"title": "Call"}`).Want("forbidden")
}
