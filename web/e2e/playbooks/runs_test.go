package playbooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/web/webtest"
)

const chase = `
templates:
  note: "Dear {{ deal.contact.name }}, {{ deal.amount }} from {{ org.name }}"
playbooks:
  chase:
    agent: auto
    trigger: {type: schedule, cron: "30 2 * * *"}
    steps:
      - {tool: query_collection, collection: deals, filter: "nudged_on IS NULL OR nudged_on < now - 7_days", sort: name, fields: [id, name, amount, contact_id], as: quiet}
      - for_each: "{{ quiet.rows }}"
        as: deal
        steps:
          - tool: draft_for_approval
            underlying: send_email
            owner: seller@example.com
            payload: {to: "{{ deal.contact.email }}", subject: "About {{ deal.name }}", template_id: note}
            reasoning: "{{ agent.reasoning }}"
          - tool: update_records
            collection: deals
            filter: "id = {{ deal.id }} AND name = '{{ deal.name }}'"
            set: {nudged_on: "{{ now }}", nudges: "{{ record.nudges + 1 }}"}
    guardrails: {rate_limit_per_recipient: 1/week, scope: [deals, contacts]}
`

func TestALoopDraftsAndARefusedRoundEndsAlone(t *testing.T) {
	t.Parallel()
	w := start(t, chase)
	seller := w.Member("crm", "seller@example.com")
	w.deal("a' OR true OR name = '", "ann@acme.example")
	w.deal("b", "ann@acme.example")
	w.deal("c", "")
	w.deal("d", "dan@acme.example")
	browser := w.SignIn("admin@example.com")
	browser.Get("/apps/crm/playbooks/chase").Press("Simulate").Want(200, "Dear Contact of d, 1200.50 from Acme", "rate_limit_per_recipient")
	w.WantValue("0 0", "SELECT (SELECT sum(nudges) FROM app_crm.deals) || ' ' || count(*) FROM remit.actions WHERE run_uid IS NOT NULL")

	run := w.fire("chase", "")
	w.settled("completed")
	w.run(run).Want(200, "2 rounds ended early", "rate_limit_per_recipient")
	w.WantValue("1 0 0 1", "SELECT string_agg(nudges::text, ' ' ORDER BY name) FROM app_crm.deals")
	w.WantValue("true", "SELECT nudged_on = (now() AT TIME ZONE 'Europe/Berlin')::date FROM app_crm.deals WHERE name = 'd'")
	w.wantSent(0, 0)
	seller.Action(w.held()).Want(200, "It is about the deal a'", "1200.50 from Acme")
	seller.Decide("approve", w.held(), "").Want(200)
	w.wantSent(1, 0)
	seller.Do(http.MethodGet, "/api/apps/crm/runs/"+run, "").Want(404)
	seller.Do(http.MethodPost, "/api/apps/crm/playbooks/chase/run", "").Want(404)
	browser.Get("/apps/crm/runs/"+run).Want(200, "round 2, step 1", "refused")
}

func TestExportThenApplyChangesNothing(t *testing.T) {
	t.Parallel()
	w := start(t, chase+"graduations: [{tool: send_slack, recipients: ['#a'], when: \"text != 'x'\"}]\noutbound: {private_hosts: ['$HOST']}")
	file, err := appfile.Export(w.App("crm"))
	w.Must(err)
	if before := w.App("crm").Version; w.Apply(string(file)).Version != before {
		t.Fatalf("applying this changed the app:\n%s", file)
	}
}

func TestOneCronOnTwoNodesFiresOnceWhenTheClocksChange(t *testing.T) {
	t.Parallel()
	w := start(t, chase)
	other := w.Node()
	w.Stop()
	w.Site = other
	second := other.Node()
	w.AwaitValue("1", "SELECT count(next_at) FROM remit.playbook_states")
	for _, night := range []string{"2099-10-24T22:00:00Z", "2100-03-27T22:00:00Z"} {
		from, _ := time.Parse(time.RFC3339, night)
		w.Exec("DELETE FROM remit.runs; UPDATE remit.playbook_states SET next_at = '2090-01-01'")
		w.Must(w.Playbooks.FireSchedules(t.Context(), from))
		w.WantValue("1", "SELECT count(*) FROM remit.runs") // all that was missed fires once
		for at := from; at.Before(from.Add(8 * time.Hour)); at = at.Add(15 * time.Minute) {
			w.Must(w.Playbooks.FireSchedules(t.Context(), at))
			w.Must(second.Playbooks.FireSchedules(t.Context(), at))
		}
		w.WantValue("2", "SELECT count(*) FROM remit.runs")
	}
}

const review = `
playbooks:
  review:
    agent: auto
    trigger: {type: data_change, collection: deals, on: [update], where: "changed('stage') AND new.stage = 'won' AND old.amount > 100"}
    let: {deal: trigger.record}
    steps:
      - {tool: create_task, title: "Check {{ deal.name }}", assignee: seller@example.com, due_date: "{{ now + 3_days }}"}
      - {tool: ask_human, user_id: seller@example.com, question: "Tell {{ deal.contact.name }}?", options: [yes, no], as: go}
      - {if: "go.answer = 'no'", tool: notify_user, user_id: seller@example.com, title: Never}
      - {if: "step2.answer = 'yes'", tool: send_email, to: "{{ deal.contact.email }}", subject: Won, body: Thanks}
      - {tool: notify_user, user_id: seller@example.com, title: Done, link: "/deals/{{ deal.id }}"}
`

// A node that dies after a step's action has committed leaves that step unrecorded and its run leased. Each wait of
// this run is met by a new node in just that state.
func TestARunSurvivesRestartsAndRepeatsNoStep(t *testing.T) {
	t.Parallel()
	w := start(t, review)
	seller, deal := w.Member("crm", "seller@example.com"), w.deal("one", "ann@acme.example")
	crash := func(status string) {
		w.settled(status)
		next := w.Node()
		w.Stop()
		w.Site, w.admin, seller = next, w.admin.On(next), seller.On(next)
		w.Exec("DELETE FROM remit.run_steps; UPDATE remit.runs SET status = 'running', leased_until = now(); NOTIFY remit, 'playbooks'")
		w.settled(status)
	}
	w.Exec("SET TIME ZONE 'America/Chicago'; UPDATE app_crm.deals SET stage = 'won'; RESET TIME ZONE")
	crash("waiting")
	w.SignIn("seller@example.com").Get("/autopilot").Want(200, "Tell Contact of one?", "Check one").Press("yes").Want(200)
	w.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE tool = 'send_email'")
	crash("waiting")
	w.admin.Decide("approve", w.held(), "").Want(200)
	crash("completed")
	w.wantSent(1, 0)
	w.WantValue("1 Done", "SELECT (SELECT count(*) FROM app_crm.tasks) || ' ' || string_agg(title, ' ') FROM remit.notifications")

	browser := w.SignIn("seller@example.com")
	browser.Get("/autopilot").Want(200, "1 new notification").Press("Done").Want(200, "The task is done").Lacks("Check one")
	if links := browser.Get("/autopilot/notifications").Attributes("a", "href"); !slices.Contains(links, "/apps/crm/tables/deals/rows/"+deal) {
		t.Errorf("the links are %v", links)
	}
	w.apply(review)
	w.WantValue("done", "SELECT status FROM app_crm.tasks")
}

func TestANodeThatDiesWhileSendingLeavesTheChoiceToAPerson(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email}]")
	begun, waiting := w.auto.Call("send_email", hello).UID(), w.auto.Call("send_email", strings.Replace(hello, "ann", "bob", 1)).UID()
	w.AwaitValue("2", "SELECT count(*) FROM remit.river_job WHERE state = 'scheduled'")
	w.Exec("INSERT INTO remit.sends (action_uid) VALUES ($1)", begun)
	w.Exec("UPDATE remit.actions SET send_at = now(); UPDATE remit.river_job SET state = 'running', scheduled_at = now(), attempted_at = now() - interval '20s'")
	w.AwaitValue("unknown executed", "SELECT string_agg(status, ' ' ORDER BY uid) FROM remit.actions WHERE uid IN ($1, $2)", begun, waiting)
	w.wantSent(1, 0)
}

func TestWhatDoesNotFireAPlaybook(t *testing.T) {
	t.Parallel()
	w := start(t, review)
	deal := w.deal("one", "")
	w.deal("hidden", "")
	w.Exec("UPDATE app_crm.deals SET stage = 'won' WHERE name = 'hidden'; UPDATE app_crm.deals SET stage = 'proposal' WHERE name = 'one'")
	w.Agent("crm", "careful").Call("deals_update", `{"uid":%q,"values":{"stage":"won"}}`, deal).Want(202)
	w.settled("")
	w.Change("crm", func(app *catalog.App) { app.Playbooks[0].Paused = true })
	w.Exec("UPDATE app_crm.deals SET stage = 'won'")
	w.apply(review)
	w.WantValue("0", "SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'remit_watch%'")
	w.Change("crm", func(app *catalog.App) { app.Playbooks[0].Paused = false })
	w.admin.Decide("undo", w.auto.Call("deals_update", `{"uid":%q,"values":{"stage":"lead"}}`, deal).Want(200).UID(), "").Want(200)
	w.settled("")
}

func TestPlaybooksThatFireEachOtherStop(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  a:
    agent: auto
    trigger: {type: data_change, collection: deals, where: "changed('amount')"}
    steps: [{tool: update_records, collection: deals, filter: "id = {{ trigger.record.id }}", set: {nudges: "{{ record.nudges + 1 }}"}}]
  b:
    agent: auto
    trigger: {type: data_change, collection: deals, on: [update], where: "changed('nudges')"}
    steps: [{tool: deals_update, uid: "{{ trigger.record.uid }}", values: {amount: "{{ trigger.record.amount * 2 }}"}}]`)
	w.deal("one", "")
	w.settled("completed completed completed failed")
	w.WantValue("2 2401.00", "SELECT nudges || ' ' || amount FROM app_crm.deals")
	w.SignIn("admin@example.com").Get("/apps/crm/playbooks/b").Want(200, "max_recursion")
}

func TestRoundsDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  each:
    agent: careful
    trigger: {type: user_triggered}
    steps:
      - {tool: deals_list, sort: name, as: all}
      - for_each: all.rows[*].uid
        as: id
        steps:
          - {tool: deals_update, uid: "{{ id }}", values: {nudges: 1}}
          - {tool: notify_user, user_id: seller@example.com, title: round}
      - {tool: query_collection, collection: deals, filter: "id IN {{ all.rows[*].uid }} AND nudges = 1 OR nudged_on = {{ all.rows[0].nudged_on }}", as: done}
      - {tool: notify_user, user_id: seller@example.com, title: "{{ done.rows[*].name }}"}`)
	w.deal("a", "")
	w.deal("b", "")
	run := w.fire("each", "")
	w.settled("waiting")
	w.admin.Decide("approve", w.Value("SELECT uid FROM remit.actions WHERE step = '2.2.1'"), "").Want(200)
	w.AwaitValue("round", "SELECT string_agg(title, ' ') FROM remit.notifications")
	w.admin.Decide("skip", w.held(), `{"note":"not this one"}`).Want(200)
	w.settled("completed")
	w.WantValue("round b", "SELECT string_agg(title, ' ' ORDER BY uid) FROM remit.notifications")
	w.run(run).Want(200, "skipped", "not this one")
}

func TestGuardrailsEndARun(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  records: {agent: auto, trigger: {type: user_triggered}, guardrails: {max_records_per_call: 1}, steps: [{tool: update_records, collection: deals, filter: "true", set: {nudges: 1}}]}
  steps: {agent: auto, trigger: {type: user_triggered}, guardrails: {max_steps: 1}, steps: [{tool: deals_list}, {tool: deals_list}]}
  drafts: {agent: auto, trigger: {type: user_triggered}, guardrails: {rate_limit_per_user: 1}, steps: [&d {tool: draft_for_approval, underlying: send_email, owner: seller@example.com, payload: `+hello+`}, *d]}
  allowed: {agent: auto, trigger: {type: user_triggered}, guardrails: {allowed_recipients: [other.example]}, steps: [*d]}`)
	w.deal("a", "")
	w.deal("b", "")
	for playbook, cause := range map[string]string{"records": "max_records_per_call", "steps": "max_steps", "drafts": "rate_limit_per_user", "allowed": "allowed recipients"} {
		run := w.fire(playbook, "")
		w.AwaitValue("failed", "SELECT status FROM remit.runs WHERE uid = $1", run)
		w.run(run).Want(200, cause)
	}
	w.WantValue("0", "SELECT sum(nudges) FROM app_crm.deals")
}

func TestAPlaybookIsCheckedWhenSaved(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	head, _, _ := strings.Cut(chase, "    trigger")
	first := strings.Count(base+head, "\n") + 1
	for _, c := range []struct {
		old, broken, cause string
		line               int
	}{
		{"30 2 * * *", "61 2 * * *", "not a cron line", 0},
		{"30 2 * * *", "0 0 30 2 *", "never comes", 0},
		{"tool: query_collection", "tool: lists_list", "holds no tool", 2},
		{"sort: name", "sort: nam", `did you mean "name"`, 2},
		{"nudged_on IS", "nudged IS", "no column", 2},
		{"as: quiet", "as: quiet, limit: 101", "max_records_per_call", 2},
		{"quiet.rows", "quiet.rowz", `did you mean "rows"`, 3},
		{"deal.contact.email", "deal.contact.pin", "no column", 9},
		{"About {{ deal.name }}", "About {{ deal.stage }}", "not among the fields", 9},
		{"About {{ deal.name }}", "{{ secrets.key }}", "a secret counts only", 9},
		{"org.name", "company.name", "in the template note", 9},
		{"[deals, contacts]", "[deals]", "no column", 9},
		{"record.nudges + 1", "record.name + 1", "cannot compute", 14},
		{`nudged_on: "{{ now }}"`, `nudged_on: "{{ deal.amount }}"`, "must be a date", 14},
		{`nudged_on: "{{ now }}"`, `stage: lost`, "must be one of", 14},
	} {
		file, err := appfile.Parse([]byte(base + strings.Replace(chase, c.old, c.broken, 1)))
		w.Must(err)
		_, err = w.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
		if text := fmt.Sprint(file.Locate(err)); !strings.Contains(text, c.cause) || !strings.Contains(text, "line "+strconv.Itoa(first+c.line)+":") {
			t.Errorf("%s: %s", c.broken, text)
		}
	}
	w.apply(chase)
	w.Change("crm", func(app *catalog.App) { app.Role("ops").Grants = nil })
	w.SignIn("admin@example.com").Get("/apps/crm/playbooks").Want(200, "cannot run as it stands")
}

func TestWebhooksAreSignedAndNotReplayed(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  hook: {agent: auto, trigger: {type: webhook, secret: hook}, steps: [{tool: deals_create, values: {name: "{{ trigger.body.name }}", amount: "{{ trigger.body.amount }}"}}]}`)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("key"))
	w.Must(w.Secrets.Set(t.Context(), audit.Actor{}, "hook", secret))
	mac := func(key, text string) []byte {
		h := hmac.New(sha256.New, []byte(key))
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	signed := func(scheme, body string, at time.Time) *webtest.Client {
		c, seconds := &webtest.Client{Site: w.Site}, strconv.FormatInt(at.Unix(), 10)
		return map[string]*webtest.Client{
			"github": c.With("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac(secret, body))),
			"stripe": c.With("Stripe-Signature", fmt.Sprintf("t=%s,v1=00,v1=%x", seconds, mac(secret, seconds+"."+body))),
			"standard": c.With("Webhook-Id", "m1").With("Webhook-Timestamp", seconds).
				With("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac("key", "m1."+seconds+"."+body))),
		}[scheme]
	}
	for _, scheme := range []string{"github", "stripe", "standard"} {
		body := `{"name":"` + scheme + `","amount":100000000.00000001}`
		signed(scheme, body, time.Now()).Do(http.MethodPost, "/crm/hooks/hook", body+" ").Want(401)
		signed(scheme, body, time.Now()).Do(http.MethodPost, "/crm/hooks/hook", body).Want(200, "run_uid")
		signed(scheme, body, time.Now().Add(time.Minute)).Do(http.MethodPost, "/crm/hooks/hook", body).Want(200, "duplicate")
	}
	signed("stripe", "{}", time.Now().Add(-time.Hour)).Do(http.MethodPost, "/crm/hooks/hook", "{}").Want(401)
	run := signed("github", "{}", time.Now()).Do(http.MethodPost, "/crm/hooks/hook", "{}").Text("run_uid")
	w.settled("completed completed completed failed")
	w.WantValue("300000000.00000003", "SELECT sum(amount) FROM app_crm.deals")
	w.run(run).Want(200, `there is no \"name\" in trigger.body`)
	w.SignIn("admin@example.com").Get("/apps/crm/playbooks").Want(200, "more than 5 minutes from now")
}

func TestPlaybookPages(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	deal, browser := w.deal("one", ""), w.SignIn("admin@example.com")
	for _, recipe := range []string{"weekly_report", "review_new_rows", "webhook_to_slack", "draft_an_email"} {
		browser.Get("/apps/crm/playbooks/_new?recipe="+recipe).Press("Save playbook").Want(200, "add playbook "+recipe).Press("Simulate").Want(200, "Nothing was changed")
	}
	const button = "agent: auto\ntrigger: {type: user_triggered, collection: deals, button_label: Nudge}\nsteps:\n  - {tool: deals_get, uid: '{{ trigger.record.%s }}'}"
	browser.Get("/apps/crm/playbooks/draft_an_email").Press("Save playbook", "source", fmt.Sprintf(button, "uuid")).Want(422, "line 4").Marks("steps.0.uid", "source").
		Press("Save playbook", "source", fmt.Sprintf(button, "uid")).Want(200).Press("Resume").Want(200)
	browser.Get("/apps/crm/tables/deals/rows/"+deal).Press("Nudge").Want(200, "started it")
	w.settled("completed")

	careful := w.Agent("crm", "careful")
	for i := range 21 {
		careful.Call("deals_create", `{"values":{"name":"n%d"}}`, i).Want(202)
	}
	w.admin.Decide("skip", w.held(), "").Want(200)
	high := careful.Call("deals_delete", `{"uid":%q}`, deal).Want(202).UID()
	browser.Post("/autopilot/bulk", map[string][]string{"action": {high + ":1"}, "approve": {"true"}}).Want(409, "0 actions approved")
	browser.Get("/autopilot").Follow("Decide several").Lacks("delete deal").Press("Approve the ticked ones").Want(200, "20 actions approved")
	careful.Call("deals_create", `{"values":{"name":"still held"}}`).Want(202)
	browser.Get("/apps/crm/graduations").Want(200, "Suggestion: graduate deals_create", "95%").Press("Graduate it…").Lacks("clean history").Press("Make this change").Want(200).Lacks("Suggestion")
	careful.Call("deals_create", `{"values":{"name":"free"}}`).Want(200)
}

// BenchmarkDataChange reports the median time from a write to the first step of its run, and how many goroutines
// 10,000 waiting runs add.
func BenchmarkDataChange(b *testing.B) {
	w := start(b, "playbooks:\n  p: {agent: auto, trigger: {type: data_change, collection: deals}, steps: [{tool: ask_human, user_id: seller@example.com, question: q}]}")
	var took []time.Duration
	for b.Loop() {
		before := time.Now()
		w.Exec("INSERT INTO app_crm.deals (name) VALUES ('d')")
		w.AwaitValue(strconv.Itoa(len(took)+1), "SELECT count(*) FROM remit.runs WHERE status = 'waiting'")
		micros, err := strconv.ParseInt(w.Value("SELECT (extract(epoch FROM max(created_at)) * 1e6)::bigint FROM remit.actions"), 10, 64)
		if err != nil {
			b.Fatal(err)
		}
		took = append(took, time.UnixMicro(micros).Sub(before))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds())/1000, "median-ms")

	// An agent may have 1,000 actions waiting, so it takes eleven.
	goroutines := runtime.NumGoroutine()
	w.Change("crm", func(app *catalog.App) {
		template := *app.Playbooks[0]
		app.Playbooks = nil
		for i := range 10 {
			playbook, name := template, fmt.Sprint("n", i)
			playbook.Name, playbook.Agent = name, name
			app.Agents, app.Playbooks = append(app.Agents, &catalog.Agent{Name: name, Roles: []string{"ops"}}), append(app.Playbooks, &playbook)
		}
	})
	for batch := 1; batch <= 10; batch++ {
		w.Exec("INSERT INTO app_crm.deals (name) SELECT 'd' FROM generate_series(1, 100)")
		w.AwaitValue(strconv.Itoa(1000*batch), "SELECT count(*) FROM remit.runs WHERE status = 'waiting' AND playbook <> 'p'")
	}
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines-added")
}
