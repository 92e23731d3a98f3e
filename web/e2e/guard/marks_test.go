package guard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// marked returns a new key that has made some reads.
func (d *desk) marked(reads ...string) *webtest.Client {
	d.T.Helper()
	key := d.Agent("desk", "helper")
	for _, read := range reads {
		d.call(key, read).Want(200)
	}
	return key
}

func TestAConfidentialColumnComesOnlyByName(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	key := d.marked(readTicket)
	for _, call := range []string{
		`customers_get {"uid": "<1>"}`, `customers_list {}`, `query_collection {"collection": "customers"}`, `summarize {"table": "customers"}`,
		`customers_update {"uid": "<1>", "values": {"notes": "MARKER new"}}`, `customers_create {"values": {"name": "New", "credit": 7777}}`,
		`customers_create {"match": ["name"], "rows": [{"name": "Victim", "phone": "1"}]}`,
		`applyChanges {"steps": [{"tool": "customers_update", "arguments": {"uid": "<2>", "values": {"phone": "2"}}}]}`,
		`runQuery {"sql": "SELECT * FROM customers"}`, `runQuery {"sql": "SELECT to_json(c) FROM customers c"}`,
	} {
		d.call(key, call).Want(200, `"withheld":["`, `iban"`, "only by naming it").Lacks("MARKER", ":7777", ",7777")
	}
	d.call(key, `runQuery {"sql": "SELECT name FROM customers"}`).Want(200).Lacks("withheld")
	d.call(key, `runQuery {"sql": "SELECT count(*) FROM customers NATURAL JOIN (VALUES (1)) v (credit)"}`).Want(422, "USING")
	d.call(key, `customers_list {"fields": ["name"]}`).Want(200).Lacks("withheld")
	d.call(key, ship).Want(200)

	webtest.Same(t, d.call(key, `customers_get {"uid": "<2>", "fields": ["name", "iban"]}`).Want(200).At("result").String(), `{"row":{"name":"Victim","iban":"MARKER-2"}}`)
	d.call(key, `customers_get {"uid": "<2>", "fields": ["nope"]}`).Want(422, "fields")
	d.call(key, ship).Want(202, afterBoth)
	d.SignIn("ann@example.com").Get(d.spell("/apps/desk/tables/customers/rows/<2>")).Want(200).Holds("values.notes", "MARKER other")
}

func TestWhatWaitsAfterEachMark(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	d.Exec("INSERT INTO app_desk.invoices (uid, amount) SELECT gen_random_uuid(), 1 FROM generate_series(1, 26)")
	const (
		slack = `send_slack {"channel": "C1", "text": "Hi"}`
		bulk  = `invoices_update {"filter": "amount = 1", "values": {"status": "paid"}}`
		none  = `invoices_update {"filter": "amount = 2", "values": {"status": "paid"}}`
	)
	for i, c := range []struct {
		reads     []string
		call, why string
	}{
		{after(readOther, `get_secret {}`, `get_article {}`, `stock {}`), slack, ""},
		{after(readOther), bulk, ""},
		{after(readOther), `search_web {"q": "its own answer comes after"}`, ""},
		{after(`tickets_list {"fields": ["status"]}`, `aggregateRecords {"table": "tickets"}`), slack, ""},
		{after(readTicket), ship, ""},
		{after(readTicket), email("Graduated for this."), ""},
		{after(readTicket), slack, afterUntrusted},
		{after(readTicket), bulk, afterUntrusted},
		{after(readTicket), cancel, afterUntrusted},
		{nil, `deleteWhere {"table": "tickets", "filter": "body LIKE 'Where%'"}`, afterUntrusted},
		{usual, none, afterBoth},
		{usual, `may_order {"customer_uid": "<1>"}`, ""},
		{usual, `orders_list {}`, ""},
		{nil, `tickets_delete {"uid": "<12>"}`, ""},
	} {
		answer := d.call(d.marked(c.reads...).With("Remit-Conversation", fmt.Sprint(i)), c.call)
		if why := answer.Text("reason"); (answer.Status == 200) != (c.why == "") || !strings.Contains(why, c.why) {
			t.Errorf("%s after %v: %s", c.call, c.reads, answer.Body)
		}
	}
}

func TestTheCardLinksToTheReads(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	key := d.scoped(d.Agent("desk", "support"), `{"scope": {"customer": "<1>"}}`)
	ticket, notes := d.call(key, readTicket).Want(200, "Send me").UID(), d.call(key, readNotes).Want(200, "MARKER own").UID()
	d.call(key, readTicket).Want(200)
	held := d.call(key, reply).Want(202, afterBoth).UID()

	action := d.ann.Action(held).Want(200).At("action")
	webtest.Same(t, action.Get("held_after").String(), fmt.Sprintf(
		`[{"label":"untrusted","read":["tickets.subject","tickets.body"],"action_uid":%q},{"label":"confidential","read":["customers.notes"],"action_uid":%q}]`, ticket, notes))
	webtest.Same(t, strings.Contains(action.Get("reason").Text, afterBoth), true)
	d.joe.Action(held).Want(200, "hidden from you").Lacks("customers.notes")
	d.SignIn("ann@example.com").Get("/autopilot/actions/"+held).Want(200, "may have been misled").Follow("customers.notes").Want(200, "customers_get", "scoped key")

	d.ann.Decide("approve", held, "").Want(200)
	d.WantValue("MARKER", "SELECT reply FROM app_desk.tickets WHERE reply IS NOT NULL")
	d.call(key, ship).Want(202, afterBoth)
	_, err := d.Chain.Verify(t.Context())
	d.Must(err)
}

func TestAQuestionIsAskedOnlyOnceApproved(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	key, kim := d.marked(usual...), d.Member("desk", "kim@example.com")
	held := d.call(key, `ask_human {"user_id": "kim@example.com", "question": "MARKER?"}`).Want(202, afterBoth).UID()
	kim.Action(held).Want(404)
	kim.Decide("answer", held, `{"answer": "yes"}`).Want(404)
	d.ann.Decide("answer", held, `{"answer": "yes"}`).Want(409)
	d.ann.Decide("approve", held, "").Want(202)
	key.Outcome(held).Want(200, "Not answered yet").Lacks(afterBoth)
	kim.Decide("answer", held, `{"answer": "yes"}`).Want(200)
	webtest.Same(t, key.Outcome(held).Text("result.answer"), "yes")
}

func TestWhatAContextWithBothMarksMayStillDo(t *testing.T) {
	t.Parallel()
	d := open(t, func(file string) string {
		return strings.Replace(file, "{tool: send_email, tier: auto,", "{tool: send_email, tier: auto_with_undo,", 1) + `
playbooks:
  copy:
    agent: helper
    trigger: {type: user_triggered, collection: tickets}
    steps:
      - {tool: customers_get, uid: "{{ trigger.record.customer_uid }}", as: found}
      - {tool: tickets_update, uid: "{{ trigger.record.uid }}", values: {reply: "{{ trigger.record.subject }} {{ found.row.notes }}"}}`
	})
	key := d.marked(readTicket)
	delayed := d.call(key, email("Soon.")).Want(202, `"running"`).UID()
	d.call(key, readOther).Want(200)
	key.Do(http.MethodDelete, "/desk/agent/actions/"+delayed, "").Want(403, "Only a person")
	d.call(key, `revertChanges {"action_uid": "`+delayed+`"}`).Want(202, afterBoth)

	first, second := d.call(key, ship).Want(202).UID(), d.call(key, reply).Want(202).UID()
	key.Do(http.MethodDelete, "/desk/agent/actions/"+first, "").Want(200, `"cancelled"`)
	d.call(key, `revertChanges {"action_uid": "`+second+`"}`).Want(200)
	draft := d.call(key, `draft_for_approval {"underlying": "send_email", "payload": {"to": "a@outside.example", "subject": "Hi", "body": "MARKER"}}`).Want(200).Text("result.draft_uid")
	d.ann.Action(draft).Want(200, `"pending"`, afterBoth, "held_after")

	d.Admin("desk").Do(http.MethodPost, "/api/apps/desk/playbooks/copy/run", d.spell(`{"record_uid": "<11>"}`)).Want(200)
	d.AwaitValue("Help MARKER own", "SELECT coalesce(max(reply), '') FROM app_desk.tickets")
	webtest.SameList(t, d.mail.Mails())
}

func TestAStoredResultMarksWhoeverGetsIt(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	script := `may_order {"customer_uid": "<2>"}`
	made := d.call(d.marked().With("Idempotency-Key", "script"), script).Want(200).UID()
	d.call(d.marked().With("Idempotency-Key", "read"), readOther).Want(200)
	for name, fetch := range map[string]func(*webtest.Client) *webtest.Response{
		"by its uid": func(key *webtest.Client) *webtest.Response { return key.Outcome(made) },
		"in a list": func(key *webtest.Client) *webtest.Response {
			return key.Do(http.MethodGet, "/desk/agent/actions?status=executed", "")
		},
		"by waiting": func(key *webtest.Client) *webtest.Response {
			return d.call(key, `awaitApproval {"action_uid": "`+made+`"}`)
		},
		"by a repeat": func(key *webtest.Client) *webtest.Response {
			return d.call(key.With("Idempotency-Key", "script"), script)
		},
		"a read's twin": func(key *webtest.Client) *webtest.Response {
			return d.call(key.With("Idempotency-Key", "read"), readOther)
		},
	} {
		key := d.marked(readTicket).With("Remit-Conversation", name)
		fetch(key).Want(200)
		d.call(key, ship).Want(202, afterBoth)
	}
}

func TestAResultFromBeforeTheLabelsCountsAsAllThatItCouldHold(t *testing.T) {
	t.Parallel()
	d := open(t, unlabelled)
	key := d.marked()
	order := d.call(key, ship).Want(200).UID()
	customer := d.call(key, `customers_update {"uid": "<2>", "values": {"phone": "1"}}`).Want(200, "MARKER").UID()
	d.Apply(d.spell(deskFile))
	d.call(key, readTicket).Want(200)
	key.Outcome(order).Want(200)
	d.call(key, ship).Want(200)
	key.Outcome(customer).Want(200)
	d.call(key, ship).Want(202, afterBoth)
}

func TestOnlyAPlainKeysMarksLapse(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	plain := d.marked(usual...)
	heir, fresh := d.scoped(plain, `{}`), d.scoped(d.marked(), `{}`)
	pass := func(minutes int) *webtest.Site {
		d.Exec("UPDATE remit.contexts SET lapses_at = lapses_at - make_interval(mins => $1)", minutes)
		return d.Node() // which remembers nothing of what it did a moment ago
	}
	d.call(plain.On(pass(59)), `orders_list {}`).Want(200)
	d.call(plain.On(pass(59)), ship).Want(202, afterBoth)
	node := pass(64)
	d.call(plain.On(node), readTicket).Want(200)
	d.call(plain.On(node), reply).Want(200)
	d.call(plain.On(node), cancel).Want(202, afterUntrusted)
	d.call(heir.On(node), ship).Want(202, afterBoth)
	d.call(fresh.On(node), cancel).Want(200)

	pass(64)
	d.Must(d.Log.Sweep(t.Context()))
	d.WantValue("0", "SELECT count(*) FROM remit.contexts WHERE lapses_at IS NOT NULL")
}

func TestParallelReadsLoseNoMark(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	nodes, parent := []*webtest.Site{d.Site, d.Node()}, d.marked()
	for range 10 {
		key := d.scoped(parent, `{}`)
		for _, answer := range webtest.AtOnce(6, func(i int) *webtest.Response {
			return d.call(key.On(nodes[i%2]), []string{readTicket, readOther, `orders_list {}`}[i%3])
		}) {
			answer.Want(200)
		}
		d.call(key, ship).Want(202, afterBoth)
	}
}

func TestAReadWhoseMarkCannotBeStoredDoesNotAnswer(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	d.Exec("ALTER TABLE remit.contexts ADD CHECK (marks::text NOT LIKE '%confidential%')")
	key := d.marked(readTicket)
	for _, call := range []string{readOther, `insist {"customer_uid": "<2>"}`, `may_order {"customer_uid": "<2>"}`, `get_secret {}`} {
		if answer := d.call(key, call).Lacks("MARKER", `"may"`); answer.Status < 500 {
			t.Errorf("%s: %s", call, answer.Body)
		}
	}
}

func TestLabelsFollowTheirColumns(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	d.Change("desk", func(app *catalog.App) {
		customers := app.Table("customers")
		apps.RenameColumn(app, customers.Column("notes"), "remarks")
		customers.Column("credit").Type = catalog.TypeText
		apps.RenameTable(app, customers, "clients")
		apps.DropColumn(app, customers, customers.Column("iban"))
	})
	webtest.SameList(t, d.App("desk").Table("clients").Sensitive.Confidential, "remarks", "credit")
	for _, column := range []string{"remarks", "credit"} {
		d.call(d.marked(readTicket, `clients_list {"fields": ["`+column+`"]}`), ship).Want(202, afterBoth)
	}
}

func TestAnAdminLabelsInTheBrowser(t *testing.T) {
	t.Parallel()
	d := open(t, unlabelled)
	d.Admin("desk")
	admin := d.SignIn("admin@example.com")
	agent := func(name string) *webtest.Page { return admin.Get("/apps/desk/agents/" + name) }
	agent("helper").Want(200, "could make this agent leak", "scope.customer").Follow("tickets.body").Want(200, "outsiders may write subject, body").Press("Add these labels")
	agent("helper").Lacks("Label as untrusted").Follow("customers.iban").Press("Save the labels", "confidential", "notes", "confidential", "iban").Want(200, "label as confidential in customers: notes, iban")
	agent("support").Want(200, "Its keys need customer", "Once it has also read customers.notes, customers.iban", "Not confined").Lacks("could make this agent leak")
	d.call(d.marked(usual...), ship).Want(202, afterBoth)

	admin.Get("/apps/desk/tool-servers/search").Press("Save levels", "trusted", "true").Want(200, "trust the answers of search")
	admin.Get("/apps/desk/endpoints/stock").Holds("forward.trusted", "true")
	admin.Get("/apps/desk/graduations").Want(200, "also after untrusted text").Press("Save these rules", "trusted_hosts", d.spell("$HOST")).Want(200, "trust the answers to call_external")
	d.call(d.marked(`search_web {}`, `call_external {"url": "$API/page"}`), cancel).Want(200)
}

func TestLabelsAreCheckedAndExported(t *testing.T) {
	t.Parallel()
	d := open(t, func(file string) string {
		return strings.Replace(file, "outbound:\n", "outbound:\n  trusted_hosts: [rates.example]\n", 1)
	})
	exported, err := appfile.Export(d.App("desk"))
	d.Must(err)
	before := d.App("desk").Encode()
	webtest.Same(t, d.Apply(string(exported)).Encode(), before)
	for wrong, want := range map[[2]string]string{
		{"[subject, body]", "[subject, bodie]"}:              `tables.tickets.untrusted: tickets has no column "bodie"`,
		{"[notes, iban, credit]", "[uid]"}:                   "tables.customers.confidential",
		{"      address: text", "      scope: json"}:         "roles.support.rows.orders: names a key's scope",
		{"[rates.example]", "[https://x.example]"}:           "outbound.trusted_hosts",
		{"uid = scope.customer", "uid = scope.customer + 1"}: "cannot compute",
	} {
		file, err := appfile.Parse([]byte(strings.Replace(d.file, wrong[0], wrong[1], 1)))
		d.Must(err)
		_, err = d.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
		expect.Error(t, err, want)
	}
}

func TestWhatStopsAWriteTellsOfItsColumns(t *testing.T) {
	t.Parallel()
	d := open(t, func(file string) string {
		return strings.Replace(file, "helper: {roles:", "helper: {budgets: [{sum: customers.credit, max: 10, per: day}], roles:", 1) + `
rules:
  credit: {table: orders, ops: [update], when: "new.address = new.customer.notes", refuse: No.}`
	})
	for call, status := range map[string]int{
		`orders_update {"uid": "<21>", "values": {"address": "MARKER own"}}`: 403,
		`customers_update {"uid": "<1>", "values": {"credit": 1}}`:           202,
		`customers_update {"uid": "<1>", "values": {"iban": "MARKER-2"}}`:    409,
		`customers_create {"values": {"name": "New", "iban": "MARKER-2"}}`:   409,
	} {
		key := d.marked(readTicket).With("Remit-Conversation", call)
		d.call(key, `customers_create {"values": {"name": "Victim"}}`).Want(409)
		d.call(key, ship).Want(200)
		d.call(key, call).Want(status)
		d.call(key, ship).Want(202, afterBoth)
	}
}

func TestAnotherCallersOutcomeMarksByWhatItCouldHold(t *testing.T) {
	t.Parallel()
	d := open(t, func(file string) string {
		return file + `
playbooks:
  remind: {agent: helper, trigger: {type: user_triggered}, steps: [{tool: orders_update, uid: "` + nodetest.UIDs("<22>") + `", values: {address: Here}}, {tool: notify_user, user_id: ann@example.com, title: Hi}]}
  quote:
    agent: helper
    trigger: {type: user_triggered, collection: customers}
    steps: [{tool: send_sms, to: "+4930123456", body: "{{ trigger.record.notes }}"}]`
	})
	admin := d.Admin("desk")
	admin.Do(http.MethodPost, "/api/apps/desk/playbooks/remind/run", "").Want(200)
	d.AwaitValue("1", "SELECT count(*) FROM remit.notifications")
	key := d.marked()
	key.Do(http.MethodGet, "/desk/agent/actions", "").Want(200, "executed")
	d.call(key, cancel).Want(200)

	admin.Do(http.MethodPost, "/api/apps/desk/playbooks/quote/run", d.spell(`{"record_uid": "<2>"}`)).Want(200)
	d.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
	quoted := d.Value("SELECT uid FROM remit.actions WHERE status = 'pending'")
	written := d.call(d.marked(usual...), `send_sms {"to": "+4930123456", "body": "MARKER other"}`).Want(202).UID()
	for _, edited := range []string{quoted, written} {
		admin.Decide("approve", edited, `{"arguments": {"to": "+4930654321", "body": "MARKER other"}}`).Want(200)
		key := d.marked(readTicket).With("Remit-Conversation", edited)
		key.Outcome(edited).Want(200, "MARKER other")
		d.call(key, ship).Want(202, afterBoth)
	}
}
