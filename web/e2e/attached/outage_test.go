package attached

import (
	"testing"

	"remit/internal/actions/actionlog"
	"remit/web/webtest"
)

func TestPagesWhileASourceIsDown(t *testing.T) {
	t.Parallel()
	s := webtest.New(t)
	source := s.Source(t, "away", "CREATE TABLE orders (id serial PRIMARY KEY, code text); INSERT INTO orders (code) VALUES ('A')")
	s.Apply(`
app: shop
tables:
  orders: {source: away, attach: public.orders}
  refunds: {columns: {order_uid: {type: reference, table: orders}}}
roles: {clerk: {grants: ["orders:*", "refunds:*"]}}
agents: {careful: {roles: [clerk]}}`)
	s.Admin("shop")
	agent, browser := s.Agent("shop", "careful"), s.SignIn("admin@example.com")
	order := agent.Call("orders_list", `{}`).Text("result.rows.0.uid")
	agent.Call("refunds_create", `{"values": {"order_uid": "`+order+`"}}`).Want(202)
	card := "/autopilot/actions/" + agent.Call("orders_update", `{"uid": "`+order+`", "values": {"code": "B"}}`).Want(202).UID()
	mend := source.Down()
	for _, path := range []string{"/autopilot", "/autopilot/log", "/apps/shop", "/apps/shop/tables/refunds", "/apps/shop/tables/refunds/new"} {
		browser.Get(path).Want(200)
	}
	browser.Get(card).Want(200, "The source away does not answer").Lacks("Approve:")
	mend()

	s.Exec(actionlog.RestoredSQL)
	browser.Get(card).Want(200, "if it was written").Lacks("It did not run").Press("It was not written").Want(200, "found that it was not written")
}
