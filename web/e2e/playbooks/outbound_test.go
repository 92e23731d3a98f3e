package playbooks

import (
	"fmt"
	"io"
	"net/http"
	"net/mail"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/web/webtest"
)

func TestPromise5NothingLeavesUnapprovedOrTwice(t *testing.T) {
	t.Parallel()
	w := start(t, "outbound: {private_hosts: ['$HOST']}")
	nodes := []*webtest.Site{w.Site, w.Node()}
	var held []string
	for tool, arguments := range map[string]string{
		"send_email": hello, "send_slack": `{"channel":"#wins","text":"Hi"}`, "send_sms": `{"to":"+49 30 123456","body":"Hi"}`,
		"call_external": `{"method":"POST","url":"` + w.api.URL + `/hook","body":{"n":9007199254740993}}`,
	} {
		held = append(held, w.auto.Call(tool, arguments).Want(202, "pending").UID())
	}
	w.WantValue("0", "SELECT count(*) FROM remit.river_job")
	w.wantSent(0, 0)
	var approvals atomic.Int32
	var racing sync.WaitGroup
	for i := range 40 {
		racing.Go(func() {
			if w.admin.On(nodes[i/4%2]).Decide("approve", held[i%4], "").Status == 200 {
				approvals.Add(1)
			}
		})
	}
	racing.Wait()
	if _, posts := w.wantSent(1, 3); approvals.Load() != 4 || !strings.Contains(fmt.Sprint(posts), `{"n":9007199254740993}`) {
		t.Fatalf("%d approvals, and the requests %v", approvals.Load(), posts)
	}
	for _, uid := range held {
		w.auto.Outcome(uid).Want(200, `"ok":true`)
		w.admin.Decide("undo", uid, "").Want(409, "cannot be recalled")
	}
}

func TestRunOrHold(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.deal("one", "")
	w.Exec("INSERT INTO app_crm.deals (name) SELECT 'many' FROM generate_series(1, 26); INSERT INTO app_crm.lists (opted_in) VALUES ('0049 30 123456')")
	const (
		email  = `{tool: send_email, to: ann@acme.example, subject: s, body: b}`
		update = `{tool: update_records, collection: deals, filter: "name = 'one'", set: {amount: 5}}`
	)
	for i, c := range []struct{ agent, tier, graduation, step, want string }{
		{"auto", "auto", "{tool: send_email, tier: auto}", `{tool: send_email, to: not an address, subject: s, body: b}`, "refused"},
		{"careful", "draft_and_approve", "", `{tool: notify_user, user_id: seller@example.com, title: t}`, "executed"},
		{"auto", "draft_and_approve", "", update, "pending"},
		{"auto", "draft_and_approve", "{tool: send_email, tier: auto}", email, "pending"},
		{"careful", "auto", "{tool: send_email, tier: auto}", email, "executed"},
		{"careful", "auto", "{tool: send_email, tier: auto_with_undo}", email, "delayed"},
		{"careful", "auto_with_undo", "{tool: send_email, tier: auto}", email, "delayed"},
		{"careful", "auto", "{tool: send_email, tier: auto}, {tool: send_email, recipients: [acme.example], tier: auto_with_undo}", email, "delayed"},
		{"careful", "auto", "{tool: update_records, tier: auto}", update, "executed"},
		{"careful", "auto", "{tool: update_records, tier: auto}", strings.Replace(update, "one", "many", 1), "pending"},
		{"careful", "auto", `{tool: update_records, when: "set.amount < 10"}`, update, "executed"},
		{"careful", "auto", `{tool: update_records, when: "set.amount < 5"}`, update, "pending"},
		{"auto", "auto", "{tool: send_email, tier: auto, recipients: [acme.example]}", strings.Replace(email, "}", ", cc: bob@sub.acme.example}", 1), "pending"},
		{"auto", "auto", "{tool: send_email, tier: auto, playbook: other}", email, "pending"},
		{"auto", "auto", "{tool: send_sms, tier: auto, opted_in: lists.opted_in}", `{tool: send_sms, to: "+4930123456", body: b}`, "executed"},
		{"auto", "auto", "{tool: send_sms, tier: auto, opted_in: lists.opted_in}", `{tool: send_sms, to: "+4930123457", body: b}`, "pending"},
		{"auto", "auto", "", email, "pending"},
		{"auto", "auto_with_undo", "", email, "pending"},
		{"auto", "auto", "", update, "executed"},
		{"careful", "auto_with_undo", "", update, "pending"},
	} {
		name := fmt.Sprint("p", i)
		w.apply(fmt.Sprintf("graduations: [%s]\nplaybooks:\n  %s: &p {agent: %s, trigger: {type: user_triggered}, guardrails: {risk_tier: %s}, steps: [%s]}\n  other: *p",
			c.graduation, name, c.agent, c.tier, c.step))
		w.AwaitValue(c.want, "SELECT CASE WHEN send_at IS NOT NULL THEN 'delayed' ELSE status END FROM remit.actions WHERE run_uid = $1", w.fire(name, ""))
	}
	w.wantSent(1, 1)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email, tier: auto}, {tool: send_slack, tier: auto}]")
	w.auto.Call("send_email", `{"to":"ann@acme.example\r\nBcc: eve@evil.example","subject":"s","body":"b"}`).Want(422, `"to"`)
	w.auto.Call("send_email", `{"to":["ann@acme.example"],"subject":"Hi\r\nBcc: eve@evil.example","body":"{{ secrets.key }}"}`).Want(200, `"delivered":true`)
	w.auto.Call("send_slack", `{"channel":"#a","text":"<!channel> & co","blocks":[{"type":"section","text":{"type":"mrkdwn","text":"<!here>"}}]}`).Want(200, `"message_id":"1.2"`)
	mails, posts := w.wantSent(1, 1)
	if strings.Contains(mails[0], "\nBcc:") || !strings.Contains(mails[0], "Subject: Hi Bcc:") || !strings.Contains(mails[0], "{{ secrets.key }}") {
		t.Errorf("the email is %s", mails[0])
	}
	if message, err := mail.ReadMessage(strings.NewReader(mails[0])); err != nil {
		t.Error(err)
	} else if _, domain, _ := strings.Cut(message.Header.Get("From"), "@"); !strings.HasSuffix(message.Header.Get("Message-ID"), "@"+domain) {
		t.Errorf("the message's id is not in its sender's domain: %v", message.Header)
	}
	if form := posts[0].form(); form.Get("text") != "&lt;!channel&gt; &amp; co" || strings.Contains(form.Get("blocks"), "<") {
		t.Errorf("Slack got %v", form)
	}
}

func TestBarredRecipientsAreCheckedWhenDraftingAndSending(t *testing.T) {
	t.Parallel()
	w := start(t, "outbound: {allowed_recipients: [acme.example, '+49'], exclude_recipients_in: [lists.barred]}\ngraduations: [{tool: send_email, recipients: [late@acme.example]}]")
	w.Exec("INSERT INTO app_crm.lists (barred) VALUES (' Bob <BOB@acme.example>'), ('+49 (0)30 555-0100')")
	w.auto.Call("send_email", `{"to":"ann@acme.example","cc":"Bob@Acme.example","subject":"s","body":"b"}`).Want(403, "must not be contacted")
	w.auto.Call("send_email", `{"to":"ann@acme.example.org","subject":"s","body":"b"}`).Want(403, "not among the allowed")
	w.auto.Call("send_sms", `{"to":"+49305550100","body":"b"}`).Want(403, "must not be contacted")
	w.auto.Call("draft_for_approval", `{"underlying":"send_email","payload":{"to":"bob@acme.example","subject":"s","body":"b"}}`).Want(403)
	w.WantValue("0", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")

	held := w.auto.Call("send_email", hello).Want(202).UID()
	delayed := w.auto.Call("send_email", strings.Replace(hello, "ann", "late", 1)).Want(202, "running", "recalled").UID()
	w.admin.Decide("approve", held, `{"arguments":{"to":"bob@acme.example","subject":"s","body":"b"}}`).Want(403)
	w.Exec("INSERT INTO app_crm.lists (barred) VALUES ('ann@acme.example'), ('late@acme.example')")
	w.admin.Decide("approve", held, "").Want(403, "failed")
	w.skipDelays()
	w.AwaitValue("failed", "SELECT status FROM remit.actions WHERE uid = $1", delayed)
	w.wantSent(0, 0)
}

func (w *world) skipDelays() {
	w.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE state IN ('available', 'running')")
	w.Exec("UPDATE remit.actions SET send_at = now() WHERE send_at IS NOT NULL; UPDATE remit.river_job SET state = 'available', scheduled_at = now() WHERE state = 'scheduled'")
}

func TestRecallSuspendsTheGraduation(t *testing.T) {
	t.Parallel()
	const graduated = "graduations: [{tool: send_email, tier: auto_with_undo}]"
	w := start(t, graduated)
	kept := w.auto.Call("send_email", strings.Replace(hello, "Hello", "Kept", 1)).Want(202, "running").UID()
	recalled := w.auto.Call("send_email", hello).Want(202, "running").UID()
	w.admin.Decide("undo", recalled, "").Want(200)
	w.auto.Outcome(recalled).Want(200, "undone")
	w.skipDelays()
	w.AwaitValue("executed", "SELECT status FROM remit.actions WHERE uid = $1", kept)
	w.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE state <> 'completed'")
	if mails, _ := w.wantSent(1, 0); !strings.Contains(mails[0], "Kept") {
		t.Fatal(mails[0])
	}
	w.apply("")
	w.apply(strings.Replace(graduated, "auto_with_undo", "auto", 1))
	w.auto.Call("send_email", hello).Want(202, "pending")
	w.WantValue("2", "SELECT count(*) FROM remit.actions WHERE tool LIKE 'admin.app.%' AND arguments LIKE '%without a clean history%'")
	w.SignIn("admin@example.com").Get("/apps/crm/graduations").Want(200, "Suspended by an undo").Press("Resume").Want(200, "applies again")
	w.auto.Call("send_email", strings.Replace(hello, "Hello", "Again", 1)).Want(200)
}

func TestASuspensionDoesNotLiftAHold(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: deals_create, tier: auto}]")
	w.admin.Decide("undo", w.Agent("crm", "careful").Call("deals_create", `{"values":{"name":"a"}}`).Want(200).UID(), "").Want(200)
	w.apply("graduations: [{tool: deals_create, tier: draft_and_approve}]")
	w.auto.Call("deals_create", `{"values":{"name":"b"}}`).Want(202, "pending")
}

func TestFailingProviders(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email, tier: auto}, {tool: send_slack, tier: auto}]")
	const slack = `{"channel":"#a","text":"t"}`
	says := func(status int, body string) http.HandlerFunc {
		return func(out http.ResponseWriter, _ *http.Request) { http.Error(out, body, status) }
	}
	w.answerWith(func(string) error { return &smtp.SMTPError{Code: 550, Message: "mailbox is full"} }, says(200, `{"ok":false,"error":"channel_not_found"}`))
	w.auto.Call("send_email", hello).Want(502, "failed", "mailbox is full")
	w.auto.Call("send_slack", slack).Want(502, "failed", "channel_not_found")
	w.wantSent(0, 1)

	var mails, posts atomic.Int32
	w.answerWith(func(string) error {
		if mails.Add(1) == 1 {
			return &smtp.SMTPError{Code: 451, Message: "later"}
		}
		return nil
	}, func(out http.ResponseWriter, r *http.Request) {
		says(map[bool]int{true: 429, false: 200}[posts.Add(1) == 1], `{"ok":true,"ts":"1"}`)(out, r)
	})
	w.auto.Call("send_email", hello).Want(200, `"delivered":true`)
	w.auto.Call("send_slack", slack).Want(200, `"delivered":true`)
	w.wantSent(1, 3)

	w.answerWith(func(string) error { return io.EOF }, says(500, ""))
	email, post := w.auto.Call("send_email", hello).Want(502, "unknown").UID(), w.auto.Call("send_slack", slack).Want(502, "unknown").UID()
	w.wantSent(2, 4)
	w.answerWith(nil, nil)
	browser := w.SignIn("admin@example.com")
	browser.Get("/autopilot").Want(200, "Did these arrive?")
	browser.Get("/autopilot/outbox").Want(200, "channel_not_found", "mailbox is full")
	browser.Get("/autopilot/actions/" + email).Press("It arrived").Want(200)
	browser.Get("/autopilot/actions/" + post).Press("Send it again, even if that makes two").Want(200)
	w.AwaitValue("2", "SELECT count(*) FROM remit.actions WHERE status = 'executed' AND uid IN ($1, $2)", email, post)
	w.wantSent(2, 5)
}

func TestWithNoProviderAMessageStaysInTheOutbox(t *testing.T) {
	t.Parallel()
	providers, site := start(t, ""), webtest.New(t)
	site.Apply(base)
	agent, admin := site.Agent("crm", "auto"), site.Admin("crm")
	uid := agent.Call("send_slack", `{"channel":"#a","text":"t"}`).Want(202).UID()
	admin.Decide("approve", uid, "").Want(200, `"delivered":false`, "Outbox")
	browser := site.SignIn("admin@example.com")
	browser.Get("/autopilot/outbox").Want(200, "not delivered")
	browser.Get("/settings/providers").In("section", "Bot token").Press("Save and send a test", "slack_token", "xoxb-MARKER", "slack_url", providers.api.URL, "to", "#test").
		Want(200, "took the test message").Lacks("MARKER")
	browser.Get("/autopilot/actions/" + uid).Press("Send it now").Want(200)
	agent.Do(http.MethodGet, "/crm/agent/actions/"+uid+"?wait=25", "").Want(200, `"delivered":true`)
	providers.wantSent(0, 2)
}

func TestSecretsAreFilledOnlyWhereAnAdminWroteThem(t *testing.T) {
	t.Parallel()
	w := start(t, `
outbound: {private_hosts: ['$HOST']}
playbooks:
  sync:
    agent: auto
    trigger: {type: user_triggered, collection: deals}
    steps:
      - tool: draft_for_approval
        underlying: call_external
        payload:
          method: POST
          url: "$API/sync?name={{ trigger.record.name }}"
          headers: {Authorization: "Bearer {{ secrets.key }}", X-Name: "{{ trigger.record.name }}"}`)
	w.Must(w.Secrets.Set(t.Context(), audit.Actor{}, "key", "s3cr3t-MARKER"))
	w.fire("sync", `{"record_uid":"`+w.deal("{{ secrets.key }}&a=b", "")+`"}`)
	w.settled("completed")
	draft := w.held()
	arguments := w.admin.Action(draft).Want(200, "Bearer {{ secrets.key }}").At("action.arguments")
	w.admin.Decide("approve", draft, `{"arguments":`+strings.Replace(arguments.String(), w.api.URL, "https://elsewhere.example", 1)+`}`).Want(422, "host cannot be changed")
	w.admin.Decide("approve", draft, "").Want(200, "Bearer [secret]")
	own := w.auto.Call("call_external", `{"url":%q,"headers":{"Authorization":"Bearer {{ secrets.key }}"}}`, w.api.URL).Want(202).UID()
	w.admin.Decide("approve", own, "").Want(200)
	_, posts := w.wantSent(0, 2)
	if first := posts[0]; first.header.Get("Authorization") != "Bearer s3cr3t-MARKER" || first.header.Get("X-Name") != "{{ secrets.key }}&a=b" ||
		strings.Contains(first.path, "&a=") || strings.Contains(first.path+fmt.Sprint(posts[1]), "MARKER") {
		t.Errorf("the service got %v", posts)
	}
	for _, table := range []string{"actions", "runs", "run_steps", "river_job"} {
		w.WantValue("0", "SELECT count(*) FROM remit."+table+" t WHERE t::text LIKE '%s3cr3t%'")
	}
}

func TestCallExternalReachesOnlyListedPrivateHosts(t *testing.T) {
	t.Parallel()
	w, unlisted := start(t, "outbound: {private_hosts: ['$HOST']}\ngraduations: [{tool: call_external, tier: auto, recipients: [none.example]}]"), start(t, "")
	w.auto.Call("call_external", `{"url":%q}`, unlisted.api.URL).Want(403, "private_hosts")
	w.auto.Call("call_external", `{"url":%q,"body":"\u0000"}`, w.api.URL).Want(422, "body: cannot hold a NUL")
	w.answerWith(nil, func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, unlisted.api.URL, http.StatusFound)
	})
	w.admin.Decide("approve", w.auto.Call("call_external", `{"url":%q}`, w.api.URL).Want(202).UID(), "").Want(403, "redirect")
	unlisted.wantSent(0, 0)
}

func TestDraftsAndQuestionsGoToTheirOwners(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email, tier: auto}]")
	seller, decider := w.Member("crm", "seller@example.com"), w.Member("crm", "decider@example.com")
	const draft = `{"underlying":"send_email","owner":%q,"payload":` + hello + `}`
	w.auto.Call("draft_for_approval", draft, "seller@example.com").Want(403, "may not decide")
	w.auto.Call("draft_for_approval", draft, "stranger@example.com").Want(422, "not a member")
	w.auto.Call("draft_for_approval", `{"underlying":"send_email","payload":{"to":"a@b.example"}}`).Want(422, "payload.subject")
	uid := w.auto.Call("draft_for_approval", draft, "decider@example.com").Want(200).Text("result.draft_uid")
	w.auto.Call("draft_for_approval", draft, "decider@example.com").Want(200, uid)
	w.wantSent(0, 0)
	seller.Decide("approve", uid, "").Want(404)
	decider.Action(uid).Want(200, `"owner":"decider@example.com"`)
	w.SignIn("decider@example.com").Get("/autopilot").Want(200, "ann@acme.example", "Hello").Follow("Edit").Press("Approve with these values", "body", "Edited").Want(200, "Approved")
	w.auto.Outcome(uid).Want(200, "Edited", `"delivered":true`)

	question := w.auto.Call("ask_human", `{"user_id":"seller@example.com","question":"Go?","options":["yes","no"]}`).Want(202, "pending").UID()
	decider.Decide("answer", question, `{"answer":"yes"}`).Want(404)
	seller.Decide("approve", question, "").Want(409)
	seller.Decide("answer", question, `{"answer":"maybe"}`).Want(422, "yes, no")
	seller.Decide("answer", question, `{"answer":"no"}`).Want(200)
	w.auto.Outcome(question).Want(200, `"answer":"no"`)
	w.auto.Call("awaitApproval", `{"action_uid":%q}`, w.auto.Call("ask_human", `{"user_id":"seller@example.com","question":"Go?","timeout":"1ms"}`).UID()).Want(200, `"answer":null`)
}

func TestRegistryToolsNeedTheTablesOwnGrants(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.deal("one", "")
	w.deal("hidden", "")
	w.auto.Call("query_collection", `{"collection":"deals"}`).Want(200, "one", "rows_limited").Lacks("hidden")
	w.auto.Call("query_collection", `{"collection":"contacts"}`).Want(200).Lacks("MARKER", "pin")
	w.auto.Call("query_collection", `{"collection":"lists"}`).Want(422, "no table")
	w.auto.Call("update_records", `{"collection":"contacts","filter":"true","set":{"name":"x"}}`).Want(403)
	w.auto.Call("update_records", `{"collection":"deals","filter":"","set":{"name":"x"}}`).Want(422, "filter")
	w.auto.Call("update_records", `{"collection":"deals","filter":"true","set":{"nudges":"{{ record.nudges + 1 }}"}}`).Want(422, "set.nudges")
	w.auto.Call("update_records", `{"collection":"deals","filter":"true","set":{"nudges":7}}`).Want(200, `"count":1`)
	w.auto.Call("notify_user", `{"user_id":"seller@example.com","title":"t","link":"//evil.example"}`).Want(422, "link")
	w.Change("crm", func(app *catalog.App) { app.Role("ops").Grants = []string{"tools:draft_for_approval"} })
	w.auto.Call("send_email", hello).Want(404)
	w.auto.Call("draft_for_approval", `{"underlying":"send_email","payload":`+hello+`}`).Want(403, "do not hold")
}

func TestDecidersAreToldOnceWithNoData(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.SignIn("admin@example.com").Get("/settings/account").Press("Save how I am told", "channel", "email").Want(200, "Saved")
	careful := w.Agent("crm", "careful")
	careful.Call("deals_create", `{"values":{"name":"MARKER"}}`).Want(202)
	careful.Call("deals_create", `{"values":{"name":"MARKER 2"}}`).Want(202)
	w.Must(w.Notices.Tell(t.Context()))
	w.Must(w.Notices.Tell(t.Context()))
	if mails, _ := w.wantSent(1, 0); strings.Contains(mails[0], "MARKER") || !strings.Contains(mails[0], "2 new actions") || !strings.Contains(mails[0], "/autopilot") {
		t.Fatal(mails[0])
	}
}
