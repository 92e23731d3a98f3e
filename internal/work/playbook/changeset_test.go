package playbook_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const settle = `{tool: invoices_update, arguments: {uid: "{{ trigger.record.uid }}", values: {status: paid}}}`

func together(steps ...string) string {
	return `steps: [{tool: applyChanges, steps: [` + strings.Join(steps, ", ") + `]}]`
}

func impatient(config *core.Config) { config.Patience = time.Nanosecond }

func TestAChangesetsMessagesCountTowardRateLimits(t *testing.T) {
	t.Parallel()
	const mail = `{tool: send_email, arguments: {to: ap@acme.example, subject: Paid, template_id: paid}}`
	node := nodetest.Idle(t, impatient)
	limited := func(rate string) *nodetest.Books {
		return node.Books(t, `templates: {paid: "We paid {{ trigger.record.number }}."}`, button(`guardrails: {rate_limit_per_recipient: `+rate+`/week}, `+together(settle, mail, mail)))
	}
	b := limited("1")
	wantProgress(b, press(b), "failed: 1 refused", "rate_limit_per_recipient")

	b = limited("3")
	first := press(b)
	wantProgress(b, first, "waiting: 1 pending")
	wantProgress(b, press(b), "failed: 1 refused", "rate_limit_per_recipient")
	held := b.Held()[0].UID.String()
	expect.Contains(t, fmt.Sprint(b.Ada.Card(held).Facts), "We paid A-1.")
	b.Ada.Approve(held).Ran()
	wantProgress(b, first, "completed: 1 executed")
	wantProgress(b, press(b), "failed: 1 refused", "rate_limit_per_recipient")
	b.Ada.Undo(held).Ran() // what never left does not count
	wantProgress(b, press(b), "waiting: 1 pending")
}

func TestASecretInAChangesetGoesOnlyToItsHost(t *testing.T) {
	t.Parallel()
	got := make(chan string, 9)
	serve := func() *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			got <- r.Host + r.URL.RequestURI() + " " + r.Header.Get("X-Key")
			fmt.Fprint(w, r.Header.Get("X-Key"))
		}))
		t.Cleanup(server.Close)
		return server
	}
	bank, other := serve(), serve()
	host := func(s *httptest.Server) string { return strings.TrimPrefix(s.URL, "http://") }
	request := `{tool: call_external, arguments: {url: "` + bank.URL + `/paid/{{ trigger.record.note }}", headers: {X-Key: "{{ secrets.bank }}"}}}`
	node := nodetest.Idle(t, impatient)
	b := node.Books(t, fmt.Sprintf(`outbound: {private_hosts: [%q, %q]}`, host(bank), host(other)), button(together(settle, request)))
	b.Must(b.Secrets.Set(t.Context(), audit.Actor{}, "bank", "s3cret-key"))
	b.SQL("UPDATE invoices SET note = '../admin?x'")
	wantProgress(b, press(b), "waiting: 1 pending")
	held := b.Held()[0].UID.String()
	expect.Contains(t, fmt.Sprint(b.Ada.Card(held).Facts), "bank in headers.X-Key")

	// The step moves up and changes at once, and still keeps its secret, and its host.
	alone := func(url string) string {
		return fmt.Sprintf(`{"steps": [{"tool": "call_external", "arguments": {"url": %q, "headers": {"X-Key": "{{ secrets.bank }}"}}}]}`, url)
	}
	expect.Contains(t, b.Action(held).Arguments, "%2Fadmin%3Fx")
	b.Ada.Edit(held, alone(other.URL)).Want("invalid", "its host cannot be changed")
	b.Ada.Edit(held, alone(bank.URL+"/edited")).Ran()
	node.Work()
	b.AwaitValue("executed", "SELECT status FROM remit.actions WHERE changeset_uid = $1", held)
	expect.Same(t, fmt.Sprint(<-got, len(got)), fmt.Sprint(host(bank)+"/edited s3cret-key", 0))
	b.WantValue("0", "SELECT count(*) FROM remit.actions a WHERE a::text LIKE '%s3cret%'")
}

func TestASimulationNamesTheRuleThatWouldHoldAStep(t *testing.T) {
	t.Parallel()
	const mail = `{to: ap@acme.example, subject: Paid, body: Thanks.}`
	b := nodetest.Idle(t).Books(t, `rules: {mail: {tools: [send_email], approvers: [approver]}}`,
		button(`steps: [{tool: applyChanges, steps: [`+settle+`, {tool: send_email, arguments: `+mail+`}]}, {tool: draft_for_approval, underlying: send_email, payload: `+mail+`}]`))
	simulation, err := b.Playbooks.Simulate(t.Context(), b.Admin.Access(), b.Current().Playbook("chase"))
	b.Must(err)
	expect.Same(t, len(simulation.Runs[0].Steps), 2)
	for _, step := range simulation.Runs[0].Steps {
		expect.Contains(t, fmt.Sprint(step.Waits, " ", step.Card.Action.Reason), "true The rule mail holds it.")
	}
	b.WantValue("0", "SELECT count(*) FROM remit.actions WHERE changeset_uid IS NOT NULL")
}

func TestARenameReachesTheTemplateOfAChangesetsEmail(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `templates: {paid: "We paid {{ trigger.record.number }}."}`,
		button(together(settle, `{tool: send_email, arguments: {to: ap@acme.example, subject: Paid, template_id: paid}}`)))
	b.Change(b.Slug, func(app *catalog.App) { apps.RenameColumn(app, app.Table("invoices").Column("number"), "code") })
	expect.Contains(t, b.Current().Template("paid").Text, "trigger.record.code")
}
