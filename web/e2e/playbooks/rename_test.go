package playbooks

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/web/webtest"
)

// renameOnPages makes deals sales, its amount worth and its nudges pokes, as an admin would.
func (w *world) renameOnPages() {
	w.T.Helper()
	browser := w.SignIn("admin@example.com")
	browser.Get("/apps/crm/tables/deals/columns/amount").Press("Save", "name", "worth").Want(200, "Saved")
	browser.Get("/apps/crm/tables/deals/columns/nudges").Press("Save", "name", "pokes").Want(200, "Saved")
	browser.Get("/apps/crm/tables/deals/design").Press("Save", "name", "sales").Want(200, "Saved")
}

// renamedBase is base as a file that makes the same renames.
var renamedBase = strings.NewReplacer(
	"  deals:\n", "  sales:\n    renamed_from: deals\n", "amount: decimal", "worth: {type: decimal, renamed_from: amount}",
	"nudges: {", "pokes: {renamed_from: nudges, ", "deals", "sales",
).Replace(base)

func TestAHoldStillHoldsAfterARename(t *testing.T) {
	t.Parallel()
	w := start(t, `
graduations:
  - {tool: deals_update, when: "values.amount > 1000", tier: draft_and_approve}
  - {tool: update_records, when: "collection = 'deals' AND set.nudges > 5", tier: draft_and_approve}
  - {tool: send_sms, opted_in: lists.opted_in}
outbound: {exclude_recipients_in: [lists.barred]}
`)
	uid := w.deal("a", "ann@acme.example")
	w.Exec("INSERT INTO app_crm.lists (barred) VALUES ('ann@acme.example'); UPDATE app_crm.deals SET amount = 1")
	w.renameOnPages()
	browser := w.SignIn("admin@example.com")
	browser.Get("/apps/crm/tables/lists/columns/barred").Press("Save", "name", "never").Want(200, "Saved")
	browser.Get("/apps/crm/tables/lists/design").Press("Save", "name", "people").Want(200, "Saved").Lacks("clean history")

	w.auto.Call("sales_update", `{"uid": %q, "values": {"worth": 5000}}`, uid).Want(202)
	w.auto.Call("sales_update", `{"uid": %q, "values": {"worth": 5}}`, uid).Want(200)
	w.auto.Call("update_records", `{"collection": "sales", "filter": "name = 'a'", "set": {"pokes": 6}}`).Want(202)
	w.auto.Call("update_records", `{"collection": "sales", "filter": "name = 'a'", "set": {"pokes": 1}}`).Want(200)
	webtest.Same(t, w.auto.Call("send_email", hello).Text("status"), "refused")
	webtest.Same(t, w.App("crm").Graduations[2].OptedIn, "people.opted_in")

	browser.Get("/apps/crm/tables/sales/columns/worth").Press("Drop").Want(422, "would hold nothing")
}

func TestAFileCannotLeaveAHoldDead(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{
		"{tool: deals_update, tier: draft_and_approve}",
		`{tool: update_records, when: "set.amount > 1", tier: draft_and_approve}`,
		`{tool: update_records, when: "collection = 'deals'", tier: draft_and_approve}`,
	} {
		w := start(t, "graduations: ["+hold+"]")
		file, err := appfile.Parse([]byte(renamedBase + "graduations: [" + hold + "]"))
		w.Must(err)
		if _, err := w.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{}); err == nil || !strings.Contains(err.Error(), "graduations.0") {
			t.Errorf("%s: %v", hold, err)
		}
		webtest.SameList(t, w.App("crm").TableNames(), "contacts", "deals", "lists")
	}
}

func TestHeldCallsAndChartsOutliveARename(t *testing.T) {
	t.Parallel()
	for name, rename := range map[string]func(*world){"pages": (*world).renameOnPages, "file": func(w *world) { w.Apply(renamedBase) }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t, "")
			w.deal("amount", "")
			careful := w.Agent("crm", "careful")
			update := careful.With("Idempotency-Key", "k").Call("deals_update", `{"filter": "amount > 1 AND name = 'amount'", "values": {"amount": 7.50}}`).Want(202).UID()
			steps := careful.Call("applyChanges", `{"steps": [{"tool": "deals_create", "arguments": {"values": {"name": "new", "amount": 2}}}]}`).Want(202).UID()
			chart := careful.Call("chartData", `{"table": "deals", "type": "bar", "title": "Sums", "group_by": ["stage"], "filter": "nudges = 0",
				"metrics": [{"op": "sum", "column": "amount"}], "sort": "sum_amount desc"}`).Want(200).Text("result.chart_uid")
			rename(w)

			again := `{"filter": "worth > 1 AND name = 'amount'", "values": {"worth": 7.50}}`
			webtest.Same(t, careful.Call("sales_update", again).Want(202).UID(), update)
			webtest.Same(t, careful.With("Idempotency-Key", "k").Call("sales_update", again).Want(202).UID(), update)
			w.admin.Decide("approve", update, "").Want(200)
			w.admin.Decide("approve", steps, "").Want(200)
			w.WantValue("9.50", "SELECT sum(worth) FROM app_crm.sales")
			w.SignIn("admin@example.com").Get("/apps/crm/charts/"+chart+"/figures.csv").Want(200, "lead,9.50")
		})
	}
}

func TestAWaitingRunGoesOnAfterARename(t *testing.T) {
	t.Parallel()
	w := start(t, `
templates:
  note: "amount {{ deal.amount }} of {{ trigger.record.amount }}"
playbooks:
  follow:
    agent: careful
    trigger: {type: data_change, collection: deals, on: [create], where: "amount > 1000"}
    steps:
      - {tool: deals_list, filter: "amount = {{ trigger.record.amount }}", as: found}
      - for_each: "{{ found.rows }}"
        as: deal
        steps:
          - {tool: update_records, collection: deals, filter: "uid = {{ deal.uid }}", set: {nudges: "{{ record.nudges + 2 }}"}}
          - {tool: notify_user, user_id: seller@example.com, title: "{{ note }}", link: "/deals/{{ deal.uid }}"}
    guardrails: {scope: [deals]}
`)
	w.Member("crm", "seller@example.com")
	uid := w.deal("a", "")
	w.settled("waiting")
	w.renameOnPages()
	w.admin.Decide("approve", w.held(), "").Want(200)
	w.settled("completed")
	w.WantValue("2", "SELECT pokes FROM app_crm.sales")
	w.WantValue("amount 1200.50 of 1200.50 /apps/crm/tables/sales/rows/"+uid, "SELECT title || ' ' || link FROM remit.notifications")

	w.Exec("INSERT INTO app_crm.sales (name, worth) VALUES ('b', 2000), ('c', 1)")
	w.settled("completed waiting")
}

func TestASuspensionOutlivesARename(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: deals_update, tier: auto}, {tool: deals_create, tier: auto}]")
	careful, uid := w.Agent("crm", "careful"), w.deal("a", "")
	w.admin.Decide("undo", careful.Call("deals_update", `{"uid": %q, "values": {"name": "b"}}`, uid).Want(200).UID(), "").Want(200)
	created := careful.Call("deals_create", `{"values": {"name": "c"}}`).Want(200).UID()
	w.renameOnPages()

	careful.Call("sales_update", `{"uid": %q, "values": {"name": "b"}}`, uid).Want(202)
	careful.Call("sales_create", `{"values": {"name": "d"}}`).Want(200)
	w.admin.Decide("undo", created, "").Want(200)
	careful.Call("sales_create", `{"values": {"name": "e"}}`).Want(202)
}

func TestARenameListsScriptsFirstAndFollowsAnEndpointsTool(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.Apply(strings.Replace(base, `"deals:*"`, `"deals:*", deals:open`, 1) + `
endpoints:
  open_deal:
    action: deals:open
    script: |
      def handle(input):
          return db.create("deals", {"name": "x"})
    expose: {tool: open_deal, description: Opens a deal.}
graduations: [{tool: open_deal, tier: draft_and_approve}]
`)
	held, browser := w.auto.Call("open_deal", `{}`).Want(202).UID(), w.SignIn("admin@example.com")
	browser.Get("/apps/crm/endpoints/open_deal").Press("Save", "name", "begin", "expose.tool", "begin_deal").Want(200, "Saved")
	webtest.Same(t, w.auto.Call("begin_deal", `{}`).Want(202).UID(), held)
	w.admin.Decide("approve", held, "").Want(200)

	asked := browser.Get("/apps/crm/tables/deals/design").Press("Save", "name", "sales").Want(200, "Nothing has changed yet", "endpoint begin mentions deals")
	webtest.SameList(t, w.App("crm").TableNames(), "contacts", "deals", "lists")
	asked.Press("Make this change").Want(200, "Saved")
	webtest.SameList(t, w.App("crm").TableNames(), "contacts", "sales", "lists")
}

func TestAQueuedChangeFiresAfterARename(t *testing.T) {
	t.Parallel()
	w := start(t, `
playbooks:
  note:
    agent: auto
    trigger: {type: data_change, collection: deals, where: "amount > 1000"}
    steps: [{tool: notify_user, user_id: admin@example.com, title: "{{ trigger.record.amount }}"}]
`)
	// The event is set aside, as if no node had come to it yet.
	w.Exec(`INSERT INTO app_crm.deals (amount) VALUES (1200.50); CREATE TABLE public.queued AS SELECT * FROM remit.events; DELETE FROM remit.events`)
	w.renameOnPages()
	w.Exec("INSERT INTO remit.events OVERRIDING SYSTEM VALUE SELECT * FROM public.queued; NOTIFY remit, 'playbooks'")
	w.AwaitValue("1200.50", "SELECT title FROM remit.notifications")
}

func TestAnAcceptedSwapOfTwoColumnsIsFollowed(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.Exec("CREATE TABLE public.loans (id int PRIMARY KEY, a numeric, b numeric); INSERT INTO public.loans VALUES (1, 1, 1)")
	w.Apply(strings.NewReplacer("tables:\n", "tables:\n  loans: {attach: public.loans}\n", `"deals:*"`, `"loans:*"`).Replace(base) +
		`graduations: [{tool: loans_update, when: "values.a > 100", tier: draft_and_approve}]`)
	held := w.auto.Call("loans_update", `{"filter": "id = 1", "values": {"a": 500}}`).Want(202).UID()
	w.Exec("ALTER TABLE public.loans RENAME a TO c; ALTER TABLE public.loans RENAME b TO a; ALTER TABLE public.loans RENAME c TO b")
	w.Change("crm", func(app *catalog.App) { app.Table("loans").Source.Accept = true })

	w.auto.Call("loans_update", `{"filter": "id = 1", "values": {"b": 600}}`).Want(202)
	w.admin.Decide("approve", held, "").Want(200)
	w.WantValue("1 500", "SELECT a || ' ' || b FROM public.loans")
}
