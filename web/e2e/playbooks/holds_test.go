package playbooks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/web/webtest"
)

const heldWrites = `
app: books
tables:
  vendors: {columns: {name: text}}
  invoices: {columns: {n: integer, note: text, vendor_uid: {type: reference, table: vendors}}}
  payments: {columns: {amount: {type: decimal, default: 0}, count: {type: integer, default: 1}}}
roles:
  all: {grants: ["vendors:*", "invoices:*", "payments:*", payments:make, "tools:*"]}
agents:
  auto: {roles: [all], auto_approve: true}
  careful: {roles: [all]}
endpoints:
  make:
    action: payments:make
    input: {cents: {type: integer, default: 500000}}
    expose: {tool: make_payment, description: Pay., risk: low}
    script: |
      def handle(input):
          db.create("payments", {"amount": input["cents"] // 100})
          return {}
graduations:
`

func TestGraduationsAreMatchedAgainstTheEffect(t *testing.T) {
	t.Parallel()
	const (
		hold      = ", tier: draft_and_approve}"
		large     = `{tool: payments_create, when: "values.amount > 1000"` + hold
		small     = `{tool: payments_create, when: "values.amount < 100", tier: auto}`
		notes     = `"values": {"note": "x"}}`
		cascade   = `{"uid": "$VENDOR", "deleteStrategy": "cascade"}`
		held, ran = 202, 200
	)
	s := webtest.New(t)
	s.Apply(heldWrites)
	agents := map[string]*webtest.Client{"auto": s.Agent("books", "auto"), "careful": s.Agent("books", "careful")}
	for _, c := range []struct {
		graduation, agent, tool, arguments string
		want                               int
	}{
		{"{tool: invoices_update" + hold, "auto", "invoices_update", `{"filter": "n <= 25", ` + notes, held},
		{"{tool: invoices_update" + hold, "auto", "invoices_update", `{"filter": "n <= 26", ` + notes, held},
		{"{tool: invoices_update" + hold, "auto", "update_records", `{"collection": "invoices", "filter": "n = 1", "set": {"note": "x"}}`, held},
		{"{tool: invoices_update" + hold, "auto", "vendors_delete", `{"uid": "$VENDOR", "deleteStrategy": "nullify"}`, held},
		{"{tool: invoices_update" + hold, "auto", "vendors_delete", cascade, ran},
		{"{tool: invoices_delete" + hold, "auto", "vendors_delete", cascade, held},
		{`{tool: invoices_delete, when: "deleteStrategy = 'restrict'"` + hold, "auto", "vendors_delete", cascade, held},
		{`{tool: update_records, when: "collection = 'invoices'"` + hold, "auto", "invoices_update", `{"filter": "n = 1", ` + notes, held},
		{`{tool: update_records, when: "collection = 'payments'"` + hold, "auto", "invoices_update", `{"filter": "n = 1", ` + notes, ran},
		{`{tool: invoices_update, when: "values.n = 30"` + hold, "auto", "invoices_update", `{"filter": "n > 20", ` + notes, held},
		{`{tool: invoices_update, when: "values.n = 30"` + hold, "auto", "invoices_update", `{"filter": "n < 20", ` + notes, ran},
		{large, "auto", "payments_create", `{"rows": [{"amount": 5}, {"amount": 50000}]}`, held},
		{large, "auto", "payments_create", `{"rows": [{"amount": 5}, {"amount": 1000}]}`, ran},
		{large, "auto", "make_payment", `{}`, held},
		{large, "auto", "make_payment", `{"cents": 100}`, ran},
		{large, "auto", "applyChanges", `{"steps": [{"tool": "payments_create", "arguments": {"values": {"amount": 1}}, "as": "p"},
			{"tool": "payments_update", "arguments": {"uid": "$p", "values": {"amount": 5000}}}]}`, held},
		{`{tool: payments_create, when: "values.amount / values.count > 10"` + hold, "auto", "payments_create", `{"values": {"amount": 99, "count": 0}}`, held},
		{`{tool: make_payment, when: "cents > 1000"` + hold, "auto", "make_payment", `{}`, held},
		{`{tool: make_payment, when: "cents > 1000"` + hold, "auto", "applyChanges", `{"steps": [{"tool": "make_payment", "arguments": {}}]}`, held},

		{small, "careful", "payments_create", `{"rows": [{"amount": 5}, {}]}`, ran},
		{small, "careful", "payments_create", `{"rows": [{"amount": 5}, {"amount": 500}]}`, held},
		{`{tool: invoices_update, when: "values.n < 3", tier: auto}`, "careful", "invoices_update", `{"filter": "n < 3", ` + notes, ran},
		{`{tool: invoices_update, when: "values.n < 3", tier: auto}`, "careful", "invoices_update", `{"filter": "n < 4", ` + notes, held},
		{`{tool: invoices_update, tier: auto}`, "careful", "invoices_update", `{"filter": "n <= 26", ` + notes, held},
		{`{tool: vendors_delete, tier: auto}`, "careful", "vendors_delete", `{"uid": "$SMALL", "deleteStrategy": "cascade"}`, held},
		{`{tool: vendors_delete, tier: auto}`, "careful", "vendors_delete", `{"uid": "$IDLE"}`, ran},
	} {
		s.Apply(heldWrites + "  - " + c.graduation)
		s.Exec(`DELETE FROM app_books.invoices; DELETE FROM app_books.vendors; DELETE FROM app_books.payments;
			UPDATE remit.actions SET status = 'cancelled' WHERE status = 'pending';
			INSERT INTO app_books.vendors (name) VALUES ('VENDOR'), ('SMALL'), ('IDLE');
			INSERT INTO app_books.invoices (n, vendor_uid) SELECT n, uid FROM generate_series(1, 100) n JOIN app_books.vendors ON name = CASE n WHEN 1 THEN 'SMALL' ELSE 'VENDOR' END`)
		arguments := c.arguments
		for _, name := range []string{"VENDOR", "SMALL", "IDLE"} {
			arguments = strings.ReplaceAll(arguments, "$"+name, s.Value("SELECT uid FROM app_books.vendors WHERE name = $1", name))
		}
		if answer := agents[c.agent].Call(c.tool, arguments); answer.Status != c.want {
			t.Errorf("under %s, %s %s answered %d, want %d: %s", c.graduation, c.tool, c.arguments, answer.Status, c.want, answer.Body)
		}
	}
}

func TestAHoldStopsAnAgentsUndo(t *testing.T) {
	t.Parallel()
	s := webtest.New(t)
	s.Apply(heldWrites + "  - {tool: payments_delete, tier: draft_and_approve}")
	auto := s.Agent("books", "auto")
	made := auto.Call("payments_create", `{"values": {}}`).Want(200).UID()
	held := auto.Call("revertChanges", `{"action_uid": %q}`, made).Want(202).UID()
	auto.Call("awaitApproval", `{"action_uid": %q, "wait": 0}`, held).Want(202)
	s.WantValue("1", "SELECT count(*) FROM app_books.payments")
}

func letter(to, more string) string {
	return fmt.Sprintf(`{"to": %q, "subject": "Hello", "body": "Text" %s}`, to, more)
}

func TestOneRecipientIsEnoughToTighten(t *testing.T) {
	t.Parallel()
	w := start(t, `
graduations:
  - {tool: send_email, recipients: [acme.example], tier: auto}
  - {tool: send_email, recipients: [ceo@acme.example], tier: draft_and_approve}
  - {tool: send_email, recipients: [cfo@acme.example], undo_window: 2h}
`)
	w.auto.Call("send_email", letter("ceo@acme.example", `, "cc": "ann@acme.example"`)).Want(202, `"pending"`)
	w.auto.Call("send_email", letter("CEO+news@acme.example", "")).Want(202, `"pending"`)
	w.auto.Call("send_email", letter("ann@acme.example", `, "cc": "cfo@acme.example"`)).Want(202, `"running"`, "Not sent yet")
	w.wantSent(0, 0)
	w.auto.Call("send_email", letter("ann@acme.example", "")).Want(200)
}

func TestOverlappingGraduationsWaitTheLongestAndAreAllSuspended(t *testing.T) {
	t.Parallel()
	w := start(t, `
graduations:
  - {tool: send_email, undo_window: 25s}
  - {tool: send_email, recipients: [acme.example], undo_window: 2h}
  - {tool: send_email, recipients: [ann@acme.example], tier: auto}
  - {tool: send_email, recipients: [other.example], tier: auto}
`)
	delayed := w.auto.Call("send_email", hello).Want(202, `"running"`).UID()
	w.WantValue("02:00:00", "SELECT send_at - created_at FROM remit.actions WHERE uid = $1", delayed)
	w.admin.Decide("undo", delayed, "").Want(200)
	w.auto.Call("send_email", hello).Want(202, `"pending"`)
	w.WantValue("3", "SELECT count(*) FROM remit.suspensions")
	w.wantSent(0, 0)
}

func TestAnUndoSuspendsAGraduationThatHasBeenRenamed(t *testing.T) {
	t.Parallel()
	s := webtest.New(t)
	file := heldWrites + "  - {tool: vendors_create, tier: auto}"
	s.Apply(file)
	careful := s.Agent("books", "careful")
	made := careful.Call("vendors_create", `{"values": {}}`).Want(200).UID()
	s.Apply(strings.Replace(strings.ReplaceAll(file, "vendors", "sellers"), "sellers: {", "sellers: {renamed_from: vendors, ", 1))
	s.Admin("books").Decide("undo", made, "").Want(200)
	careful.Call("sellers_create", `{"values": {}}`).Want(202)
}

func TestAGraduationCoversOnlyASenderThatAnAdminNamed(t *testing.T) {
	t.Parallel()
	w := start(t, `
graduations: [{tool: send_email, tier: auto}]
playbooks:
  written:
    agent: auto
    trigger: {type: user_triggered}
    steps: [{tool: send_email, from: "{{ org.name }} Sales <sales@example.com>", to: a@acme.example, subject: Hello, body: Text}]
  borrowed:
    agent: auto
    trigger: {type: user_triggered, collection: deals}
    steps: [{tool: send_email, from: "{{ trigger.record.contact.email }}", to: b@acme.example, subject: Hello, body: Text}]
`)
	for _, from := range []string{"ceo@bank.example", "The CEO <remit@example.com>"} {
		held := w.auto.Call("send_email", letter("ann@acme.example", fmt.Sprintf(`, "from": %q`, from))).Want(202, `"pending"`).UID()
		w.SignIn("admin@example.com").Get("/autopilot/actions/"+held).Want(200, "This is not the organization's own sender.")
	}
	w.fire("borrowed", fmt.Sprintf(`{"record_uid": %q}`, w.deal("Big", "ceo@bank.example")))
	w.settled("waiting")
	w.wantSent(0, 0)

	w.auto.Call("send_email", letter("ann@acme.example", `, "from": "Remit@example.com"`)).Want(200)
	w.fire("written", "")
	w.settled("waiting completed")
	w.wantSent(2, 0)
}

func TestSlackBlocksHoldNoMentionAndNoLinkInDisguise(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_slack, tier: auto}]")
	w.auto.Call("send_slack", `{"channel": "#wins", "blocks": [
		{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [
			{"type": "broadcast", "range": "channel"}, {"type": "user", "user_id": "U1"}, {"type": "usergroup", "usergroup_id": "S1"},
			{"type": "link", "url": "https://evil.example/a", "text": "bank.example"}]}]},
		{"type": "markdown", "text": "[bank.example](https://evil.example/b)"},
		{"type": "actions", "elements": [{"type": "button", "url": "https://evil.example/c", "text": {"type": "plain_text", "text": "Your bank"}}]}]}`).Want(200)
	_, posts := w.wantSent(0, 1)
	webtest.Same(t, posts[0].form().Get("blocks"), `[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[`+
		`{"type":"text","text":"@channel"},{"type":"text","text":"@U1"},{"type":"text","text":"@S1"},`+
		`{"type":"link","url":"https://evil.example/a","text":"bank.example (https://evil.example/a)"}]}]},`+
		`{"type":"markdown","text":"[bank.example] (https://evil.example/b)"},`+
		`{"type":"actions","elements":[{"type":"button","url":"https://evil.example/c","text":{"type":"plain_text","text":"Your bank (evil.example)"}}]}]`)
}

func TestAForwardWaitsOutItsUndoWindow(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	file := strings.Replace(base, `"deals:*", `, `"deals:*", ledger:sync, `, 1) + `
endpoints:
  sync: {action: ledger:sync, expose: {tool: sync, description: Sync.}, forward: {method: POST, url: "` + w.api.URL + `"}}
graduations: [{tool: sync, undo_window: 1s}]`
	w.Apply(file)
	sent := w.auto.Call("sync", `{}`).Want(202, `"running"`).UID()
	w.auto.Outcome(sent+"?wait=25").Want(200, `"executed"`)

	w.Apply(strings.Replace(file, "1s", "1h", 1))
	recalled, revoked := w.auto.Call("sync", `{}`).UID(), w.auto.Call("sync", `{}`).UID()
	w.AwaitValue("2", "SELECT count(*) FROM remit.river_job WHERE state = 'scheduled'")
	w.auto.Do(http.MethodDelete, "/crm/agent/actions/"+recalled, "").Want(200, `"cancelled"`)
	w.Apply(strings.Replace(file, "ledger:sync, ", "", 1))
	w.Exec("UPDATE remit.actions SET send_at = now() WHERE status = 'running'; UPDATE remit.river_job SET scheduled_at = now() WHERE finalized_at IS NULL")
	w.auto.Outcome(revoked+"?wait=25").Want(200, `"failed"`, "Nothing was sent")
	w.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE finalized_at IS NULL")
	w.wantSent(0, 1)
}
