package playbook_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// button is the playbook "chase", which trusted runs on an invoice. body is its further keys, in YAML's flow style.
func button(body string) string {
	return `playbooks: {chase: {agent: trusted, trigger: {type: user_triggered, collection: invoices}, ` + body + `}}`
}

// note is a step that writes a note on the invoice A-2.
func note(template string) string {
	return fmt.Sprintf(`{tool: invoices_update, uid: "<12>", values: {note: %q}}`, template)
}

func noted(b *nodetest.Books) string { return b.SQL("SELECT note FROM invoices WHERE uid = '<12>'") }

// press starts chase on the invoice A-1.
func press(b *nodetest.Books) uuid.UUID {
	b.T.Helper()
	run, err := b.Playbooks.Start(b.T.Context(), b.Admin.Access(), "chase", nodetest.UIDs("<11>"))
	b.Must(err)
	return run
}

// progress lets runs go as far as they can, and says where one then stands: "failed: 1 executed, 2 refused".
func progress(b *nodetest.Books, uid uuid.UUID) (standing, message string) {
	b.T.Helper()
	b.Must(b.Playbooks.Unblock(b.T.Context()))
	b.Must(b.Playbooks.Drain(b.T.Context()))
	run, steps, err := b.Playbooks.Run(b.T.Context(), b.Admin.Access(), uid.String())
	b.Must(err)
	var taken []string
	for _, step := range steps {
		taken = append(taken, step.Path+" "+string(step.Status))
	}
	return string(run.Status) + ": " + strings.Join(taken, ", "), run.Message
}

func wantProgress(b *nodetest.Books, uid uuid.UUID, want string, says ...string) {
	b.T.Helper()
	standing, message := progress(b, uid)
	if standing != want {
		b.T.Errorf("got  %s (%s)\nwant %s", standing, message, want)
	}
	expect.Contains(b.T, message, says...)
}

// failuresTold counts the admin's notifications about this app's runs.
func failuresTold(b *nodetest.Books) string {
	return b.Value("SELECT count(*) FROM remit.notifications WHERE app_uid = $1 AND title LIKE '%failed'", b.Current().UID)
}

const (
	findOpen = `{tool: invoices_list, filter: "status = 'open'", sort: number, as: found}`
	payEach  = `{tool: pay_invoice, invoice_uid: "{{ bill.uid }}", amount: 150}`
	read     = `{tool: vendors_list}`
)

func loop(steps ...string) string {
	return `{for_each: "{{ found.rows }}", as: bill, steps: [` + strings.Join(steps, ", ") + `]}`
}

func TestWhereARunEnds(t *testing.T) {
	t.Parallel()
	const missing = `{tool: invoices_get, uid: "<99>"}`
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, guardrails string
		steps            []string
		want, says       string
	}{
		{"every step runs", "", []string{read, note("x")}, "completed: 1 executed, 2 executed", ""},
		{"a step is not needed", "", []string{`{tool: invoices_get, uid: "<99>", if: "trigger.record.amount > 100"}`, read}, "completed: 1 not_needed, 2 executed", ""},
		{"a null condition does not hold", "", []string{`{tool: vendors_list, if: "trigger.record.note = 'x'"}`}, "completed: 1 not_needed", ""},
		{"a refusal ends the run", "", []string{read, missing, note("x")}, "failed: 1 executed, 2 refused", "Step 2 (invoices_get) is refused"},
		{"a refusal ends only its round", "", []string{findOpen, loop(payEach, read), read},
			"completed: 1 executed, 2 executed, 2.1.1 refused, 2.2.1 executed, 2.2.2 executed, 3 executed", "1 round ended early"},
		{"a loop over nothing", "", []string{`{tool: invoices_list, filter: "amount < 0", as: found}`, loop(missing)}, "completed: 1 executed, 2 executed", ""},
		{"a loop in a loop", "", []string{findOpen, loop(`{for_each: found.rows, as: other, steps: [{tool: vendors_list, if: "other.amount > bill.amount"}]}`)},
			"completed: 1 executed, 2 executed, 2.1.1 executed, 2.1.1.1.1 not_needed, 2.1.1.2.1 executed, 2.2.1 executed, 2.2.1.1.1 not_needed, 2.2.1.2.1 not_needed", ""},

		{"just max_steps", "max_steps: 3", []string{findOpen, loop(read)}, "completed: 1 executed, 2 executed, 2.1.1 executed, 2.2.1 executed", ""},
		{"past max_steps", "max_steps: 2", []string{read, read, read}, "failed: 1 executed, 2 executed", "max_steps of 2"},
		{"a loop that cannot finish", "max_steps: 4", []string{findOpen, loop(read, read)}, "failed: 1 executed, 2 refused", "No round was begun"},
		{"what is not needed is no call", "max_steps: 2", []string{`{tool: vendors_list, if: "1 = 2"}`, read, read}, "completed: 1 not_needed, 2 executed, 3 executed", ""},
		{"a list past max_records_per_call", "max_records_per_call: 2", []string{findOpen, `{tool: invoices_list}`}, "failed: 1 executed, 2 refused", "max_records_per_call"},
		{"a list that limits itself", "max_records_per_call: 2", []string{`{tool: invoices_list, limit: 2}`}, "completed: 1 executed", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, button(`guardrails: {`+c.guardrails+`}, steps: [`+strings.Join(c.steps, ", ")+`]`))
			wantProgress(b, press(b), c.want, c.says)
			expect.Same(t, failuresTold(b) == "1", c.says != "")
		})
	}
}

func TestAHeldStepPausesItsRoundUntilItIsDecided(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name       string
		decide     func(b *nodetest.Books, held string)
		want, note string
		told       string
	}{
		{"approved", func(b *nodetest.Books, held string) { b.Ada.Approve(held).Ran() }, "completed: 1 executed, 2 executed, 3 executed", "paid 40", "0"},
		{"edited", func(b *nodetest.Books, held string) { b.Ada.Edit(held, `{"values": {"amount": 4}}`).Ran() }, "completed: 1 executed, 2 executed, 3 executed", "paid 4", "0"},
		{"skipped", func(b *nodetest.Books, held string) { b.Ada.Skip(held) }, "failed: 1 executed, 2 skipped", "", "0"},
		{"locked meanwhile", func(b *nodetest.Books, held string) {
			b.Amend(`tables: {payments: {locks: [create]}}`)
			b.Ada.Approve(held)
		}, "failed: 1 executed, 2 failed", "", "1"},
		{"approved after its playbook was rewritten", func(b *nodetest.Books, held string) {
			b.Amend(button(`steps: [` + note("rewritten") + `]`))
			b.Ada.Approve(held).Ran()
		}, "completed: 1 executed, 2 executed, 3 executed", "paid 40", "0"},
		{"approved after a rename", func(b *nodetest.Books, held string) {
			b.Amend(`tables: {payments: {columns: {amount: null, total: {type: decimal, renamed_from: amount}}}}`, button(`steps: [`+read+`]`))
			b.Ada.Approve(held).Ran()
		}, "completed: 1 executed, 2 executed, 3 executed", "paid 40", "0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, `graduations: [{tool: payments_create, tier: draft_and_approve}]`, button(`steps: [
				{tool: vendors_create, values: {name: Once}}, {tool: payments_create, values: {amount: 40}, as: made}, `+note("paid {{ made.row.amount }}")+`]`))
			run := press(b)
			wantProgress(b, run, "waiting: 1 executed, 2 pending")
			c.decide(b, b.Held()[0].UID.String())
			wantProgress(b, run, c.want)
			expect.Same(t, noted(b), c.note)
			expect.Same(t, failuresTold(b), c.told)
		})
	}
}

func TestWhatFollowsALoopWaitsForEveryRound(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, button(`guardrails: {risk_tier: draft_and_approve}, steps: [`+findOpen+`, `+
		loop(`{tool: payments_create, values: {amount: 1}}`, read)+`, `+read+`]`))
	run := press(b)
	wantProgress(b, run, "waiting: 1 executed, 2 executed, 2.1.1 pending, 2.2.1 pending")
	held := b.Held()

	// The list was read once, so a row that would now match gets no round.
	b.SQL("UPDATE invoices SET status = 'open'")
	b.Ada.Approve(held[0].UID.String()).Ran()
	wantProgress(b, run, "waiting: 1 executed, 2 executed, 2.1.1 pending, 2.2.1 executed, 2.2.2 executed")
	b.Ada.Skip(held[1].UID.String())
	wantProgress(b, run, "completed: 1 executed, 2 executed, 2.1.1 skipped, 2.2.1 executed, 2.2.2 executed, 3 executed", "1 round ended early")
	expect.Same(t, b.SQL("SELECT count(*) FROM payments WHERE amount = 1"), "1")
}

func TestARunWaitsForAnAnswerButNotForADraftOrAnUndoWindow(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: send_slack, tier: auto_with_undo}]`, button(`steps: [
		{tool: draft_for_approval, underlying: send_email, owner: bob@example.com, payload: {to: ap@acme.example, subject: Hello, body: Hello.}},
		{tool: send_slack, channel: "#books", text: Hello.},
		{tool: ask_human, user_id: bob@example.com, question: "Go on?", options: [yes, no], as: asked},
		{tool: invoices_delete, uid: "<11>", if: "asked.answer = 'yes'"}, `+note("{{ step3.answer }}")+`]`))
	run := press(b)
	wantProgress(b, run, "waiting: 1 executed, 2 running, 3 pending")
	b.Answer(b.Gate.Answer(t.Context(), b.Bob.Decision(b.Held()[0].UID.String()), "no")).Ran()
	wantProgress(b, run, "completed: 1 executed, 2 running, 3 executed, 4 not_needed, 5 executed")
	expect.Same(t, noted(b), "no")
	expect.Same(t, len(b.Held()), 1)
}

func TestAChangeToTheAppBindsARunsNextStep(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name       string
		change     func(app *catalog.App)
		want, says string
	}{
		{"its agent is paused", func(app *catalog.App) { app.Agent("trusted").Paused = true }, "waiting: ", "until trusted is resumed"},
		{"its playbook is paused", func(app *catalog.App) { app.Playbook("chase").Paused = true }, "completed: 1 executed", ""},
		{"its grant is revoked", func(app *catalog.App) { app.Agent("trusted").Roles = []string{"reader"} }, "failed: 1 refused", "invoices_update"},
		{"its playbook is removed", func(app *catalog.App) { app.Playbooks = nil }, "failed: ", "no longer exists"},
		{"its playbook is tightened", func(app *catalog.App) { app.Playbook("chase").Guardrails.RiskTier = catalog.DraftAndApprove }, "waiting: 1 pending", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, button(`steps: [`+note("x")+`]`))
			run := press(b)
			b.Change(b.Slug, c.change)
			wantProgress(b, run, c.want, c.says)
			expect.Same(t, noted(b) == "x", strings.HasPrefix(c.want, "completed"))
			if b.Current().Agent("trusted").Paused {
				b.Pause("trusted", false)
				wantProgress(b, run, "completed: 1 executed")
			}
		})
	}
}

func TestRateLimitsOfAPlaybook(t *testing.T) {
	t.Parallel()
	mail := func(to string) string {
		return `{tool: draft_for_approval, underlying: send_email, owner: ada@example.com, payload: {to: "` + to + `", subject: Hello, body: Hello.}}`
	}
	post := func(channel string) string {
		return `{tool: draft_for_approval, underlying: send_slack, payload: {channel: "` + channel + `", text: Hello.}}`
	}
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name, guardrails, step string
		skip                   bool
		// passed is how many of four runs get their draft.
		passed int
	}{
		{"three a week to a person", "", mail("ap@acme.example"), false, 3},
		{"a limit of its own", "rate_limit_per_recipient: 1/day", mail("ap@acme.example"), false, 1},
		{"skipped drafts do not count", "rate_limit_per_recipient: 1/day", mail("ap@acme.example"), true, 4},
		{"drafts for one owner", "rate_limit_per_user: 2/day", mail("ap@acme.example"), false, 2},
		{"a channel is no person", "", post("#books"), false, 4},
		{"unless the limit is set", "rate_limit_per_recipient: 2/day", post("#books"), false, 2},
		{"a Slack user is one", "", post("U0123ABC"), false, 3},
		{"the playbook's own allow-list", "allowed_recipients: [globex.example]", mail("ap@acme.example"), false, 0},
		{"its own do-not-contact list", "exclude_recipients_in: [vendors.email]", mail("AP+bills@acme.example"), false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, button(`guardrails: {`+c.guardrails+`}, steps: [`+c.step+`]`))
			passed := 0
			for range 4 {
				if standing, _ := progress(b, press(b)); strings.HasPrefix(standing, string(models.Completed)) {
					passed++
				}
				if c.skip {
					b.Ada.Skip(b.Held()[0].UID.String()).Want("skipped")
				}
			}
			expect.Same(t, passed, c.passed)
		})
	}
}

func TestSimulateShowsWhatWouldHappenAndChangesNothing(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.Trusted.Call("invoices_update", `{"uid": "<11>", "values": {"status": "paid"}}`).Ran()
	b.Trusted.Call("invoices_update", `{"uid": "<12>", "values": {"note": "late"}}`).Ran()
	b.Amend(`playbooks:
  daily: {agent: trusted, trigger: {type: schedule, cron: "0 9 * * *"}, steps: [{tool: vendors_list}]}
  thank:
    agent: careful
    trigger: {type: data_change, collection: invoices, where: "changed('status')"}
    steps:
      - {tool: ask_human, user_id: ada@example.com, question: "Thank them?", options: [gladly, no], as: asked}
      - {tool: vendors_update, uid: "{{ trigger.record.vendor_uid }}", values: {iban: "{{ asked.answer }}"}}
      - {tool: send_email, to: "{{ trigger.record.vendor.email }}", subject: Thanks, body: "{{ trigger.record.vendor.iban }}"}
      - {tool: notify_user, user_id: ada@example.com, title: Thanked}`)
	const state = `SELECT (SELECT array_agg(v ORDER BY uid) FROM vendors v), (SELECT count(*) FROM remit.runs),
		(SELECT count(*) FROM remit.events), (SELECT count(*) FROM remit.river_job), (SELECT count(*) FROM remit.notifications)`
	before := b.SQL(state)

	simulation, err := b.Playbooks.Simulate(t.Context(), b.Admin.Access(), b.Current().Playbook("thank"))
	b.Must(err)
	expect.Same(t, simulation.Firings, 1)
	var steps []string
	for _, step := range simulation.Runs[0].Notable() {
		steps = append(steps, fmt.Sprint(step.Tool, " ", step.Waits))
	}
	expect.SameList(t, steps, "ask_human true", "vendors_update true", "send_email true", "notify_user false")
	expect.Contains(t, fmt.Sprint(simulation.Runs[0].Steps[2].Card.Facts), "ap@acme.example", "gladly")

	simulation, err = b.Playbooks.Simulate(t.Context(), b.Admin.Access(), b.Current().Playbook("daily"))
	b.Must(err)
	expect.Same(t, simulation.Firings, 30)
	expect.Same(t, b.SQL(state), before)
	expect.Same(t, len(b.Held()), 0)
}
