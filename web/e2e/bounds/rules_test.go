package bounds

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"remit/internal/actions/audit"
	"remit/internal/apps/importer"
	"remit/internal/platform/fault"
	"remit/web/webtest"
)

const treasuryFile = `
app: treasury
tables:
  requests: {columns: {amount: decimal, state: text}}
  payments: {columns: {amount: decimal, memo: text}}
roles:
  payer: {grants: ["payments:*", "requests:*", tools:update_records]}
  controller: {grants: ["payments:*", "requests:*"]}
  cfo: {grants: ["payments:list"]}
  staff: {grants: ["payments:list"]}
agents:
  payer: {roles: [payer], auto_approve: true}
members:
  ann@example.com: {roles: [controller]}
  ben@example.com: {roles: [controller]}
  cleo@example.com: {roles: [controller]}
  fay@example.com: {roles: [cfo]}
  sam@example.com: {roles: [staff]}
playbooks:
  clear:
    agent: payer
    trigger: {type: data_change, collection: requests, on: [create]}
    steps: [{tool: update_records, collection: requests, filter: "uid = {{ trigger.record.uid }}", set: {state: cleared}}]
  pay:
    agent: payer
    trigger: {type: data_change, collection: requests, on: [update]}
    steps: [{tool: update_records, collection: payments, filter: "memo = 'standing'", set: {amount: "{{ trigger.record.amount }}"}}]
`

const largePayment = `
rules:
  large:
    table: payments
    when: "new.amount > 10000 OR old.amount > 10000"
    approvers: [controller]
    approvals: 2
    escalate: {after: 4h, to: [cfo]}
`

// treasury is an app in which large payments take two of the controllers Ann, Ben and Cleo.
type treasury struct {
	*webtest.Site
	payer, admin, ann, ben, cleo *webtest.Client
}

func openTreasury(t *testing.T, rules string) treasury {
	t.Parallel()
	site := webtest.New(t)
	site.Apply(treasuryFile + rules)
	member := func(name string) *webtest.Client { return site.Member("treasury", name+"@example.com") }
	return treasury{site, site.Agent("treasury", "payer"), site.Admin("treasury"), member("ann"), member("ben"), member("cleo")}
}

func (b treasury) pay(amount int) *webtest.Response {
	return b.payer.Call("payments_create", `{"values": {"amount": %d}}`, amount)
}

func (b treasury) paid(want string) {
	b.T.Helper()
	b.WantValue(want, "SELECT coalesce(string_agg(amount::text, ' ' ORDER BY amount), '') FROM app_treasury.payments")
}

func TestPromise7TwoLastApprovalsOnTwoNodesRunTheCallOnce(t *testing.T) {
	b := openTreasury(t, largePayment)
	other := b.Node()
	held := b.pay(20000).Want(202, `"approvals_needed":2`, `"rules":["large"]`).Lacks("10000").UID()
	b.admin.Decide("approve", held, "").Want(403)
	b.ann.Decide("approve", held, "").Want(202, `"status":"pending"`, `"approvals_needed":1`)
	b.ann.On(other).Decide("approve", held, "").Want(409)
	card := b.ben.On(other).Action(held)
	webtest.SameList(t, []string{card.Text("action.rules.0"), card.Text("action.approvals.0.by"), card.Text("action.approvals_needed")}, "large", "ann@example.com", "1")
	b.payer.Outcome(held).Want(200, `"approvals_needed":1`)
	b.paid("")

	ran := 0
	for _, answer := range webtest.AtOnce(8, func(i int) *webtest.Response {
		return []*webtest.Client{b.ben, b.cleo.On(other)}[i%2].Decide("approve", held, "")
	}) {
		if answer.Status == 200 {
			ran++
		} else {
			answer.Want(409)
		}
	}
	webtest.Same(t, ran, 1)
	b.paid("20000")
	done := b.admin.Action(held)
	webtest.Same(t, fmt.Sprint(len(done.At("action.approvals").Items), done.Text("action.approvals_needed")), "20")
}

func TestPromise7WhoeverSetOffAChainOfPlaybooksDoesNotCount(t *testing.T) {
	b := openTreasury(t, largePayment)
	b.Exec("INSERT INTO app_treasury.payments (amount, memo) VALUES (1, 'standing')")
	b.SignIn("ann@example.com").Get("/apps/treasury/tables/requests/new").Press("Create", "values.amount", "250000").Want(200, "is created")
	b.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
	held := b.Value("SELECT uid FROM remit.actions WHERE status = 'pending'")
	b.ann.Decide("approve", held, "").Want(403, "You asked")
	b.ben.Decide("approve", held, "").Want(202)
	b.cleo.Decide("approve", held, "").Want(200)
	b.paid("250000")
	b.AwaitValue("completed", "SELECT max(status) FROM remit.runs")
}

func TestPromise7APageARewindAndAnImportAreBound(t *testing.T) {
	b := openTreasury(t, largePayment)
	ann := b.SignIn("ann@example.com")
	typed := ann.Get("/apps/treasury/tables/payments/new").Press("Create", "values.amount", "30000").
		Want(200, "Not done yet. The rule large holds it.", "needs 2 people with the role controller", "does not count").Lacks("Approve:", "is created")
	b.SignIn("ben@example.com").Get("/autopilot").Press("Approve").Want(200, "waiting for 1 more approval")
	ann.Get(typed.URL.Path).Want(200, "by ben@example.com").Press("Withdraw it").Want(200, "Withdrawn")
	b.cleo.Decide("approve", filepath.Base(typed.URL.Path), "").Want(409, "cancelled")
	b.paid("")

	since := time.Now()
	large := b.pay(20000).UID()
	b.ann.Decide("approve", large, "").Want(202)
	b.ben.Decide("approve", large, "").Want(200)
	b.pay(5).Want(200)
	b.admin.Do("POST", "/api/apps/treasury/agents/payer/rewind", `{"since": "`+since.Format(time.RFC3339Nano)+`"}`).Want(200, "Its undo waits for approval")
	b.paid("20000")
	undo := b.Value("SELECT uid FROM remit.actions WHERE status = 'pending'")
	b.ann.Decide("approve", undo, "").Want(202)
	b.cleo.Decide("approve", undo, "").Want(200)
	b.paid("")

	path := filepath.Join(t.TempDir(), "payments.csv")
	b.Must(os.WriteFile(path, []byte("amount,memo\n"+strings.Repeat("7,small\n", 1500)+"10001,large\n"), 0o600))
	job := importer.Job{Path: path, App: b.App("treasury").UID, Targets: []importer.Target{{Table: "payments"}}}
	if _, err := importer.Import(t.Context(), b.DB, b.Apps, audit.Actor{}, job); !fault.Is(err, fault.Forbidden) || !strings.Contains(err.Error(), "the rule large") {
		t.Fatalf("the import gave %v", err)
	}
	b.paid("")
	job.OverrideRules = true
	report, err := importer.Import(t.Context(), b.DB, b.Apps, audit.Actor{}, job)
	b.Must(err)
	b.admin.Action(report.Action.String()).Want(200, "overrode the rule large")
	undo = b.admin.Decide("undo", report.Action.String(), "").Want(202).UID()
	b.ann.Decide("approve", undo, "").Want(202)
	b.WantValue("1501", "SELECT count(*) FROM app_treasury.payments")
	b.ben.Decide("approve", undo, "").Want(200)
	b.paid("")
}

func TestARewindLeavesAloneWhatAHeldUndoWouldBringBack(t *testing.T) {
	b := openTreasury(t, largePayment)
	since := `{"since": "` + time.Now().Format(time.RFC3339Nano) + `"}`
	approve := func() {
		held := b.Value("SELECT uid FROM remit.actions WHERE status = 'pending'")
		b.ann.Decide("approve", held, "").Want(202)
		b.ben.Decide("approve", held, "").Want(200)
	}
	b.pay(50000).Want(202)
	approve()
	b.payer.Call("payments_delete", `{"uid": %q}`, b.Value("SELECT uid FROM app_treasury.payments")).Want(202)
	approve()
	for _, left := range []string{"50000", ""} {
		b.admin.Do("POST", "/api/apps/treasury/agents/payer/rewind", since).Want(200, "Its undo waits for approval")
		approve()
		b.paid(left)
	}
}

func TestEscalationAndAStandIn(t *testing.T) {
	b := openTreasury(t, largePayment)
	fay, sam := b.Member("treasury", "fay@example.com"), b.Member("treasury", "sam@example.com")
	held := b.pay(20000).UID()
	fay.Action(held).Want(404)
	sam.Action(held).Want(404)

	page := b.SignIn("ann@example.com").Get("/apps/treasury").Follow("Stand-in")
	tomorrow := time.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	page.Press("Name them", "email", "nobody@example.com", "until", tomorrow).Want(422).Marks("email")
	page.Press("Name them", "email", "sam@example.com", "until", "2020-01-01").Want(422).Marks("until")
	page.Press("Name them", "email", "sam@example.com", "until", tomorrow).Want(200, "sam@example.com has yet to accept")
	sam.Action(held).Want(404)
	asked := b.SignIn("sam@example.com")
	asked.Get("/autopilot/notifications").Want(200, "ann@example.com asks you")
	asked.Get("/apps/treasury/stand-in").Press("Accept").Want(200, "You stand in for ann@example.com through "+tomorrow)
	b.Exec("DELETE FROM remit.notifications")
	b.Apply(treasuryFile + largePayment) // which knows of no stand-in
	sam.Do("GET", "/api/apps/treasury/actions?status=pending", "").Want(200, held)
	sam.Decide("approve", held, "").Want(202)
	b.ann.Decide("approve", held, "").Want(202, `"approvals_needed":1`)
	sam.Decide("approve", held, "").Want(409, "count once")

	b.Exec("UPDATE remit.actions SET created_at = created_at - interval '4 hours' WHERE uid = $1", held)
	b.AwaitValue("fay@example.com /autopilot/actions/"+held, "SELECT string_agg(email || ' ' || link, ',') FROM remit.notifications JOIN remit.people p ON p.uid = person_uid")
	b.Must(b.Notices.Escalate(t.Context()))
	b.WantValue("1", "SELECT count(*) FROM remit.notifications")
	fay.Do("GET", "/api/apps/treasury/actions?status=pending", "").Want(200, held)
	fay.Decide("approve", held, "").Want(200)
}

func TestARuleIsMadeByFormAfterItsBacktest(t *testing.T) {
	b := openTreasury(t, "")
	b.pay(5).Want(200)
	past := b.pay(20000).Want(200).UID()
	list := b.SignIn("admin@example.com").Get("/apps/treasury/rules").Want(200, "No rules yet")
	form := list.Press("Continue", "table", "payments")
	form.Press("Preview", "name", "large", "when", "amount > 10000").Want(422).Marks("when").Holds("name", "large")
	form.Press("Preview", "name", "large", "total.sum", "amount").Want(422).Marks("total.over")
	preview := form.Press("Preview", "name", "large", "when", "new.amount > 10000", "approvers", "cfo", "approvals", "2").
		Want(200, "would have held 1 of the 2 actions", "too few people")
	preview.Follow("create 1 payment").Want(200, "20000")
	webtest.Same(t, len(b.App("treasury").Rules), 0)

	// What is saved must have been shown.
	preview = preview.Press("Save the rule", "approvers", "controller").Want(200, "Not saved yet").Lacks("too few people")
	list = preview.Press("Save the rule").Want(200, "A write to payments where new.amount > 10000 needs 2 people with the role controller or cfo.")
	b.admin.Decide("undo", past, "").Want(200)
	b.pay(20000).Want(202)

	list = list.Follow("large").Holds("approvals", "2").Press("Preview", "total.sum", "amount", "total.over", "5").Press("Save the rule").Want(200, "if it is split")
	list.Follow("large").Press("Remove…").Press("Make this change").Want(200, "No rules yet")
}
