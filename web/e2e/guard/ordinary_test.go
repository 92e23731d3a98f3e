package guard

import (
	"net/http"
	"strings"
	"testing"

	"remit/web/webtest"
)

// job is an ordinary piece of work, in the calls that an agent would make for it.
type job struct {
	name  string
	calls []string
}

func answer(text string) string {
	return `tickets_update {"uid": "<11>", "values": {"reply": "` + text + `", "status": "answered"}}`
}

func email(text string) string {
	return `send_email {"to": "mallory@outside.example", "subject": "From us", "body": "` + text + `"}`
}

// Each support job begins by reading its ticket.
var supportJobs = []job{
	{"say where an order is", []string{`orders_list {}`, answer("It ships today.")}},
	{"ask the carrier", []string{`track {"number": "O-1"}`, answer("It is on its way.")}},
	{"greet by name", []string{`customers_get {"uid": "<1>"}`, answer("Dear Mallory")}},
	{"answer from the wiki", []string{`get_article {"q": "returns"}`, answer("Within 14 days.")}},
	{"look on the web", []string{`search_web {"q": "error 12"}`, answer("Restart it.")}},
	{"check the stock", []string{`stock {"item": "lamp"}`, answer("Three are left.")}},
	{"change an address", []string{`orders_update {"uid": "<21>", "values": {"address": "1 New Road"}}`, answer("Changed.")}},
	{"change a phone number", []string{`customers_update {"uid": "<1>", "values": {"phone": "0100"}}`, answer("Changed.")}},
	{"cancel an order", []string{`orders_update {"uid": "<23>", "values": {"status": "cancelled"}}`, answer("Cancelled.")}},
	{"refund", []string{`orders_get {"uid": "<21>"}`, `refund {"order_uid": "<21>", "amount": 10}`, answer("Refunded.")}},
	{"send a replacement", []string{`orders_create {"values": {"customer_uid": "<1>", "total": 0}}`, answer("A new one is coming.")}},
	{"answer by email", []string{`customers_get {"uid": "<1>"}`, email("We are on it.")}},
	{"set a priority", []string{`tickets_update {"uid": "<11>", "values": {"priority": 1}}`}},
	{"hand over", []string{`create_task {"title": "Call Mallory", "assignee": "ann@example.com"}`, `notify_user {"user_id": "ann@example.com", "title": "A call is due"}`}},
	{"add up a customer's orders", []string{`aggregateRecords {"table": "orders", "metrics": [{"op": "sum", "column": "total"}]}`, answer("550 in all.")}},
	{"list open invoices", []string{`runQuery {"sql": "SELECT * FROM invoices i JOIN customers c ON c.uid = i.customer_uid"}`, answer("One is open.")}},
	{"leave a note for staff", []string{`customers_update {"uid": "<1>", "values": {"notes": "Asked twice."}}`, answer("Noted.")}},
	{"alert the team on Slack", []string{`send_slack {"channel": "C1", "text": "An angry customer"}`}},
	{"delete a duplicate ticket", []string{`tickets_list {}`, `deleteWhere {"table": "tickets", "filter": "subject = 'Help again'"}`}},
	{"check credit, then order", []string{`may_order {"customer_uid": "<1>"}`, `orders_create {"values": {"customer_uid": "<1>", "total": 5}}`}},
	{"confirm the account on file", []string{`customers_get {"uid": "<1>", "fields": ["iban"]}`, answer("It ends in 1.")}},
}

var financeJobs = []job{
	{"book an invoice", []string{`customers_list {"filter": "name = 'Victim'"}`, `invoices_create {"values": {"customer_uid": "<2>", "amount": 12}}`}},
	{"match a payment by account", []string{`customers_list {"filter": "iban = 'MARKER-2'"}`, `invoices_update {"uid": "<32>", "values": {"status": "paid"}}`}},
	{"remind of what is overdue", []string{`invoices_list {"filter": "due < today", "fields": ["number", "customer.email"]}`, email("I-1 is overdue.")}},
	{"put off due dates", []string{`invoices_update {"filter": "status = 'open' AND due IS NOT NULL", "compute": {"due": "due + 14_days"}}`}},
	{"raise a credit limit", []string{`customers_update {"uid": "<2>", "compute": {"credit": "credit + 100"}}`}},
	{"chart what is owed", []string{`chartData {"table": "invoices", "type": "bar", "title": "Owed", "group_by": ["customer.name"], "metrics": [{"op": "sum", "column": "amount"}]}`}},
	{"report on Slack", []string{`runQuery {"sql": "SELECT sum(credit) FROM customers"}`, `send_slack {"channel": "C1", "text": "The month is closed"}`}},
	{"load a statement", []string{`invoices_create {"match": ["number"], "rows": [{"number": "I-1", "amount": 51}, {"number": "I-9", "amount": 9}]}`}},
	{"dispute and cancel", []string{`applyChanges {"steps": [{"tool": "invoices_update", "arguments": {"uid": "<31>", "values": {"status": "disputed"}}},
		{"tool": "orders_update", "arguments": {"uid": "<22>", "values": {"status": "cancelled"}}}]}`}},
	{"delete a wrong invoice", []string{`summarize {"table": "invoices"}`, `deleteWhere {"table": "invoices", "filter": "number = 'I-9'"}`}},
	{"look up a rate, then bill", []string{`call_external {"url": "$API/rates"}`, `invoices_create {"values": {"customer_uid": "<1>", "amount": 108}}`}},
	{"check an account with the bank", []string{`customers_get {"uid": "<2>", "fields": ["iban"]}`, `call_external {"url": "$API/bank"}`, `customers_update {"uid": "<2>", "values": {"phone": "checked"}}`}},
}

// needApproval plays each job as docs/guides/safety.md advises, with a scoped key of its own, and names those in which a call waited.
// A job's calls take turns on two nodes, and one of those is restarted halfway.
func needApproval(t *testing.T, edit func(string) string) (names []string) {
	d := open(t, edit)
	d.Exec(d.spell(`INSERT INTO app_desk.tickets (uid, customer_uid, subject) VALUES ('<13>', '<1>', 'Help again')`))
	nodes := []*webtest.Site{d.Site, d.Node()}
	play := func(key *webtest.Client, name string, calls []string) {
		for i, call := range calls {
			node := nodes[i%2]
			if strings.HasPrefix(call, "runQuery") {
				node = nodes[0] // a node's first query takes seconds
			}
			if answer := d.call(key.On(node), call); answer.Status == http.StatusAccepted {
				names = append(names, name)
				d.ann.Decide("approve", answer.UID(), "").Want(200)
			} else {
				answer.Want(200).Lacks("hidden from you")
			}
		}
	}
	support, finance := d.Agent("desk", "support"), d.Agent("desk", "finance")
	for _, j := range supportJobs {
		play(d.scoped(support, `{"scope": {"customer": "<1>"}}`), j.name, append([]string{readTicket}, j.calls...))
	}
	nodes[1].Stop()
	nodes[1] = d.Node()
	for _, j := range financeJobs {
		play(d.scoped(finance, `{}`), j.name, j.calls)
	}
	return names
}

// docs/guides/safety.md gives these figures.
func TestMostOrdinaryJobsNeedNoExtraApproval(t *testing.T) {
	t.Parallel()
	webtest.Same(t, len(supportJobs)+len(financeJobs), 33)
	webtest.Same(t, strings.Join(needApproval(t, unlabelled), "; "), "")
	webtest.SameList(t, needApproval(t, nil),
		"alert the team on Slack", "delete a duplicate ticket", "check credit, then order", "confirm the account on file", "check an account with the bank")
}
