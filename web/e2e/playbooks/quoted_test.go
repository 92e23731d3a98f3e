package playbooks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestAConditionOnRecipientsGoesByEachOfThem(t *testing.T) {
	t.Parallel()
	w := start(t, `
graduations:
  - {tool: send_email, when: "to LIKE '%@acme.example'", tier: auto}
  - {tool: send_email, when: "to = 'CFO@acme.example'", tier: draft_and_approve}
  - {tool: send_slack, tier: auto}
  - {tool: send_slack, when: "channel = '#exec'", tier: draft_and_approve}
`)
	for _, to := range []string{"cfo@acme.example", "x@acme.example, cfo@acme.example", "Cfo <cfo+a@acme.example>", "x@evil.example, y@acme.example"} {
		w.auto.Call("send_email", letter(to, "")).Want(202, `"pending"`)
	}
	w.auto.Call("send_email", letter("x@acme.example", `, "cc": "x@evil.example"`)).Want(202, `"pending"`)
	for _, channel := range []string{"exec", "#EXEC", "C0123ABCD"} {
		w.auto.Call("send_slack", `{"channel": %q, "text": "Hi"}`, channel).Want(202, `"pending"`)
	}
	w.wantSent(0, 0)
	w.auto.Call("send_email", letter("x@acme.example, Y <y@acme.example>", "")).Want(200)
	w.auto.Call("send_slack", `{"channel": "#wins", "text": "Hi"}`).Want(200)
}

func TestATemplateQuotesNothingToSomeoneFromWhomItIsHidden(t *testing.T) {
	t.Parallel()
	w := start(t, `
templates: {offer: "We offer {{ half }}"}
playbooks:
  draft:
    agent: auto
    trigger: {type: user_triggered, collection: deals}
    let: {half: trigger.record.amount / 2}
    steps:
      - {tool: draft_for_approval, underlying: send_email, owner: seller@example.com, payload: {to: a@acme.example, subject: Hi, template_id: offer}}
      - {tool: notify_user, user_id: seller@example.com, title: "About {{ trigger.record.name }}"}
      - {tool: notify_user, user_id: seller@example.com, title: "It is {{ trigger.record.amount }}"}
`)
	w.Change("crm", func(app *catalog.App) { app.Role("seller").Redact = map[string][]string{"deals": {"amount"}} })
	seller := w.Member("crm", "seller@example.com")
	run := w.fire("draft", fmt.Sprintf(`{"record_uid": %q}`, w.deal("Big", "")))
	w.settled("failed")
	w.run(run).Want(200, "quotes a column that is hidden from seller@example.com")

	w.admin.Action(w.held()).Want(200, "We offer 600.25")
	seller.Action(w.held()).Want(200, `"part_hidden":true`).Lacks("600")
	seller.Decide("approve", w.held(), "").Want(403)
	w.SignIn("seller@example.com").Get("/autopilot/notifications").Want(200, "About Big").Lacks("1200.50")
}

func TestAReplyThatIsLeftOutFailsItsStep(t *testing.T) {
	t.Parallel()
	w := start(t, `
outbound: {private_hosts: ["$HOST"]}
graduations: [{tool: call_external, tier: auto}]
playbooks:
  fetch:
    agent: auto
    trigger: {type: user_triggered}
    steps:
      - {tool: call_external, url: "$API", as: reply}
      - {tool: update_records, collection: deals, filter: "true", set: {name: "{{ reply.body }}"}}
`)
	w.deal("Kept", "")
	w.answerWith(nil, func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, strings.Repeat("x", 2<<20)) })
	run := w.fire("fetch", "")
	w.settled("failed")
	w.run(run).Want(200, "limit of 1 MiB")
	w.WantValue("Kept", "SELECT name FROM app_crm.deals")
}

func TestALoopThatCannotFinishDoesNotBegin(t *testing.T) {
	t.Parallel()
	w := start(t, strings.Replace(fmt.Sprintf(nudging, "max_steps: 10", ""), "steps: [{", "steps: [{tool: deals_list}, {", 1))
	w.Exec("INSERT INTO app_crm.deals (name) SELECT 'x' FROM generate_series(1, 5)")
	run := w.fire("nudge", "")
	w.settled("failed")
	webtest.Same(t, strings.Contains(w.run(run).Text("run.message"), "max_steps of 10"), true)
	w.WantValue("0", "SELECT sum(nudges) FROM app_crm.deals")
}
