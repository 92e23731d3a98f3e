// Package agents_test drives the core of Remit as agents and approvers do: through REST, MCP and the people's routes.
package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

// missing is the uid of nothing.
const missing = "01900000-0000-7000-8000-000000000000"

const booksFile = `
app: books
tables:
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
      region: text
      iban: {type: text, unique: true}
  invoices:
    columns:
      number: {type: text, required: true, unique: true}
      vendor_uid: {type: reference, table: vendors}
      amount: decimal
      status: {type: enum, values: [open, paid], default: open}
      notes: text
  payments:
    columns:
      invoice_uid: {type: reference, table: invoices, required: true}
      amount: decimal
  memos:
    columns:
      vendor_uid: {type: reference, table: vendors}
      parent_uid: {type: reference, table: memos}
      author: text
  samples:
    columns:
      order: text
      user: text
      whole: integer
      exact: decimal
      flag: boolean
      day: date
      moment: timestamp
      size: {type: enum, values: [s, m]}
      data: json
roles:
  all:
    grants: ["vendors:*", "invoices:*", "payments:*", "memos:*", "samples:*"]
  clerk:
    grants: ["vendors:*", "invoices:*"]
    rows: {invoices: "amount < 1000", vendors: "region != 'east'"}
    redact: {vendors: [iban]}
    readonly: {invoices: [status]}
  writer:
    grants: [invoices:create, invoices:update]
  decider:
    grants: [approvals:decide]
agents:
  keeper: {roles: [all]}
  robot: {roles: [all], auto_approve: true}
  clerk: {roles: [clerk], auto_approve: true}
  writer: {roles: [writer], auto_approve: true}
members:
  lee@example.com: {roles: [decider, clerk]}
  sam@example.com: {roles: [all]}
`

// books is a node with the app above. keeper's writes are held, and robot's run.
type books struct {
	*webtest.Site
	keeper, robot *webtest.Client
}

func openBooks(t testing.TB) books {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	site := webtest.New(t)
	site.Apply(booksFile)
	return books{site, site.Agent("books", "keeper"), site.Agent("books", "robot")}
}

// add creates a row and returns its uid.
func (b books) add(table, values string, args ...any) string {
	b.T.Helper()
	return b.robot.Call(table+"_create", `{"values":`+values+`}`, args...).Want(200).Text("result.row.uid")
}

func (b books) invoice(number string, amount int) string {
	b.T.Helper()
	return b.add("invoices", `{"number":%q,"amount":%d}`, number, amount)
}

// set updates a row at once.
func (b books) set(table, uid, values string) {
	b.T.Helper()
	b.robot.Call(table+"_update", `{"uid":%q,"values":%s}`, uid, values).Want(200)
}

// hold makes a call that must be held, and returns its action's uid.
func (b books) hold(tool, arguments string, args ...any) string {
	b.T.Helper()
	return b.keeper.Call(tool, arguments, args...).Want(202, `"status":"pending"`).UID()
}

func (b books) change(edit func(*catalog.App)) {
	b.T.Helper()
	b.Change("books", edit)
}

func (b books) has(rows int, table string) {
	b.T.Helper()
	b.WantValue(fmt.Sprint(rows), "SELECT count(*) FROM app_books."+table)
}

// repeated returns a JSON list of n items, in each of which # stands for its index.
func repeated(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// each returns one member of every object in the list at a path.
func each(answer *webtest.Response, path, key string) []string {
	var texts []string
	for _, item := range answer.At(path).Items {
		texts = append(texts, item.Get(key).Text)
	}
	return texts
}

func toolNames(agent *webtest.Client) []string {
	agent.Site.T.Helper()
	return each(agent.Do("GET", "/agent/tools", "").Want(200), "tools", "name")
}

// rpc sends one message as a client of the older handshake would.
func rpc(agent *webtest.Client, path, method, params string) *webtest.Response {
	agent.Site.T.Helper()
	return agent.OverMCP().Do("POST", path, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func rpcCall(agent *webtest.Client, tool, arguments string) *webtest.Response {
	agent.Site.T.Helper()
	return rpc(agent, "/mcp", "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}
