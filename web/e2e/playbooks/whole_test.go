package playbooks

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

// nudging marks each deal that a query finds. It is a format for the guardrails, and for more of the query.
const nudging = `
playbooks:
  nudge:
    agent: auto
    trigger: {type: user_triggered}
    guardrails: {%s}
    steps:
      - {tool: query_collection, collection: deals, as: found %s}
      - for_each: found.rows
        as: deal
        steps: [{tool: deals_update, uid: "{{ deal.uid }}", values: {nudges: 1}}]
`

func TestARunHandlesEveryRowOrNone(t *testing.T) {
	for name, c := range map[string]struct {
		rows, bytes                          int
		guardrails, query, status, complaint string
		handled                              string
	}{
		"more than the guardrail": {150, 1, "", "", "failed", "max_records_per_call of 100", "0"},
		"a higher guardrail":      {150, 1, "max_records_per_call: 2000", "", "completed", "", "150"},
		"the author's limit":      {150, 1, "", ", limit: 7", "completed", "", "7"},
		"wide rows":               {80, 100_000, "", "", "completed", "", "80"},
		"too wide for a step":     {80, 300_000, "", ", limit: 80", "failed", "16 MiB", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t, fmt.Sprintf(nudging, c.guardrails, c.query))
			w.Exec("INSERT INTO app_crm.deals (name) SELECT repeat('x', $2) FROM generate_series(1, $1)", c.rows, c.bytes)
			run := w.fire("nudge", "")
			w.settled(c.status)
			w.run(run).Want(200, c.complaint)
			w.WantValue(c.handled, "SELECT sum(nudges) FROM app_crm.deals")
		})
	}
}

func TestACutValueNeverReachesAStep(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  move:
    agent: auto
    trigger: {type: user_triggered}
    steps:
      - {tool: query_collection, collection: deals, filter: "stage = 'lead'", as: found}
      - for_each: found.rows
        as: deal
        steps:
          - {tool: deals_create, values: {name: "{{ deal.name }}", stage: won}}
          - {tool: deals_delete, uid: "{{ deal.uid }}"}
`)
	const deals = "SELECT string_agg(stage || ' ' || length(name), ', ' ORDER BY uid) FROM app_crm.deals"
	w.Exec("INSERT INTO app_crm.deals (name) VALUES (repeat('x', 3000000))")
	w.fire("move", "")
	w.settled("completed")
	w.WantValue("won 3000000", deals)

	w.Exec("UPDATE app_crm.deals SET stage = 'lead', name = repeat('x', 5000000)")
	run := w.fire("move", "")
	w.settled("completed failed")
	w.run(run).Want(200, "A cell of name is too large")
	w.WantValue("lead 5000000", deals)
}

const reviewing = `
playbooks:
  review:
    agent: careful
    trigger: {type: data_change, collection: deals, on: [create]}
    steps: [{tool: deals_update, uid: "{{ trigger.record.uid }}", values: {nudges: 1}}]
`

func TestARunWaitsWhileItsAgentIsPaused(t *testing.T) {
	t.Parallel()
	w := start(t, reviewing)
	w.Change("crm", func(app *catalog.App) { app.Agent("careful").Paused = true })
	w.deal("One", "")
	w.settled("waiting")
	w.WantValue("It waits until careful is resumed.", "SELECT message FROM remit.runs")

	w.Change("crm", func(app *catalog.App) { app.Agent("careful").Paused = false })
	w.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
	w.admin.Decide("approve", w.held(), "").Want(200)
	w.settled("completed")
	w.WantValue("0", "SELECT count(*) FROM remit.notifications")
}

func TestRunsWaitForRoomInTheInbox(t *testing.T) {
	t.Parallel()
	w := start(t, reviewing)
	first := w.Agent("crm", "careful").Call("deals_create", `{"values": {"name": "Filler"}}`).Want(202).UID()
	w.Exec(`INSERT INTO remit.actions SELECT (jsonb_populate_record(a, jsonb_build_object('uid', gen_random_uuid(), 'fingerprint', NULL))).*
		FROM remit.actions a, generate_series(1, 998) WHERE uid = $1`, first)
	w.Exec("INSERT INTO app_crm.deals (name) VALUES ('One'), ('Two'), ('Three')")
	w.settled("waiting waiting waiting")
	const held = "SELECT count(*) FROM remit.actions WHERE status = 'pending' AND run_uid IS NOT NULL"
	w.WantValue("1", held)

	w.admin.Decide("skip", first, "").Want(200)
	w.AwaitValue("2", held)
	w.Exec("UPDATE remit.actions SET status = 'cancelled' WHERE status = 'pending' AND run_uid IS NULL")
	w.AwaitValue("3", held)
}

func TestAdminsAreToldOfFailedRunsButNotOfSkips(t *testing.T) {
	t.Parallel()
	w := start(t, reviewing)
	w.deal("Skipped", "")
	w.settled("waiting")
	w.admin.Decide("skip", w.held(), "").Want(200)
	w.settled("failed")
	w.WantValue("0", "SELECT count(*) FROM remit.notifications")

	w.Change("crm", func(app *catalog.App) { app.Table("deals").Locks = []catalog.Op{catalog.Update} })
	w.Exec("INSERT INTO app_crm.deals (name) VALUES ('One'), ('Two')")
	w.settled("failed failed failed")
	w.WantValue("1", "SELECT count(*) FROM remit.notifications")
	w.SignIn("admin@example.com").Get("/autopilot/notifications").Want(200, "A run of the playbook review failed", "holds no tool")
}

func TestASimulationIsNotRefusedForTheRunsThatItReplays(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  greet:
    agent: auto
    trigger: {type: user_triggered}
    steps: [{tool: draft_for_approval, underlying: send_email, payload: `+hello+`}]
`)
	for range 3 {
		w.fire("greet", "")
	}
	w.settled("completed completed completed")
	page := w.SignIn("admin@example.com").Get("/apps/crm/playbooks/greet").Press("Simulate").Want(200).Lacks("rate_limit_per_recipient of")
	webtest.Same(t, strings.Count(page.Shown(), "Subject Hello"), 3)
}
