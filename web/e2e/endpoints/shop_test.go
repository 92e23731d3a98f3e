// Package endpoints tests endpoints, secrets and undo through a running server.
package endpoints

import (
	"net/http"
	"testing"

	"remit/internal/access/catalog"
	"remit/models"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const shopFile = `
app: shop
name: Shop
timezone: Europe/Berlin
tables:
  customers:
    columns:
      name: {type: text, required: true, unique: true}
      card: text
      referrer_uid: {type: reference, table: customers}
  orders:
    columns:
      number: {type: text, required: true, unique: true}
      total: {type: decimal, required: true}
      status: {type: enum, values: [captured, refunded], default: captured}
      note: text
      customer_uid: {type: reference, table: customers}
  refunds:
    locks: [update]
    columns:
      order_uid: {type: reference, table: orders, required: true}
      amount: {type: decimal, required: true}
roles:
  clerk:
    grants: ["orders:*", "customers:*", "refunds:*"]
    rows: {orders: "total < 1000"}
    readonly: {orders: [status]}
    redact: {customers: [card]}
  typist: {grants: [orders:create, orders:get]}
  refunder: {grants: [orders:refund, shop:run, shop:audit]}
  manager: {grants: [approvals:decide, orders:list, refunds:list, customers:list, shop:audit]}
agents:
  careful: {roles: [clerk, refunder]}
  trusted: {roles: [clerk, refunder], auto_approve: true}
  blind: {roles: [refunder], auto_approve: true}
  typist: {roles: [typist], auto_approve: true}
members:
  manager@example.com: {roles: [manager]}
endpoints:
  refund:
    action: orders:refund
    input:
      order_uid: {type: reference, table: orders, required: true}
      amount: {type: decimal, required: true}
    expose: {tool: refund_order, description: Give back up to what was captured., risk: high}
    script: |
      def handle(input):
          order = db.get("orders", input["order_uid"])
          left = order["total"] - sum([r["amount"] for r in db.list("refunds", where = {"order_uid": order["uid"]})])
          if input["amount"] > left:
              fail("only %s is left" % left)
          db.create("refunds", {"order_uid": order["uid"], "amount": input["amount"]})
          if input["amount"] == left:
              db.update("orders", order["uid"], {"status": "refunded"})
          return {"left": left - input["amount"]}
  ping:
    action: shop:run
    expose: {tool: ping, description: Answers and does nothing., risk: low}
    script: "def handle(input): return 1"
  audit:
    action: shop:audit
    script: |
      def handle(input):
          return {"by": caller.email, "orders": db.aggregate("orders", [{"op": "count"}])[0]["count"]}
`

// shop is a site with the app above.
type shop struct{ *webtest.Site }

func open(t testing.TB) shop {
	s := shop{webtest.New(t)}
	s.Apply(shopFile)
	return s
}

func (s shop) agent(name string) *webtest.Client { return s.Agent("shop", name) }

// insert adds a row behind Remit's back, and returns its uid.
func (s shop) insert(table, columns, values string) string {
	s.T.Helper()
	uid := models.NewUID().String()
	s.Exec("INSERT INTO app_shop."+table+" (uid, created_at, updated_at, "+columns+") VALUES ($1, now(), now(), "+values+")", uid)
	return uid
}

func (s shop) order(number, total string) string {
	s.T.Helper()
	return s.insert("orders", "number, total, status", "'"+number+"', "+total+", 'captured'")
}

// expose adds an endpoint that the role refunder may call, as a tool of the same name.
func (s shop) expose(endpoint catalog.Endpoint) {
	s.T.Helper()
	endpoint.Action, endpoint.Expose = "shop:run", &catalog.Exposure{Tool: endpoint.Name, Description: "For a test."}
	s.Change("shop", func(app *catalog.App) { app.Endpoints = append(app.Endpoints, &endpoint) })
}

// script exposes a script whose handle has the given lines.
func (s shop) script(name string, lines ...string) {
	s.T.Helper()
	source := "def handle(input):\n"
	for _, line := range lines {
		source += "    " + line + "\n"
	}
	s.expose(catalog.Endpoint{Name: name, Script: source})
}

// contents is every row of the app, but for when it was last written.
func (s shop) contents() (all string) {
	s.T.Helper()
	for _, table := range s.App("shop").Tables {
		all += s.Value("SELECT jsonb_agg(to_jsonb(t) - 'updated_at' ORDER BY uid) FROM app_shop." + table.Name + " t")
	}
	return all
}

// unchanged fails the test if act changes a row.
func (s shop) unchanged(act func()) {
	s.T.Helper()
	before := s.contents()
	act()
	if after := s.contents(); after != before {
		s.T.Errorf("the rows changed from\n%s\nto\n%s", before, after)
	}
}

// atOnce makes requests at the same time, and counts their answers by status.
func atOnce(n int, request func(i int) *webtest.Response) map[int]int {
	counts := map[int]int{}
	for _, answer := range webtest.AtOnce(n, request) {
		counts[answer.Status]++
	}
	return counts
}

func overMCP(agent *webtest.Client, method, params string) *webtest.Response {
	return agent.OverMCP().
		Do(http.MethodPost, "/shop/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "`+method+`", "params": `+params+`}`)
}
