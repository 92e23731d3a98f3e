package attached

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

func TestApprovalsDespiteTriggers(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	held, admin := s.Agent("shop", "held"), s.Admin("shop")
	ada := s.uid(agent, "customers", "name = 'Ada'")

	update := held.Call("customers_update", `{"uid": %q, "values": {"visits": 3}}`, ada).Want(202)
	s.sql("UPDATE customers SET name = name WHERE id = 1") // which changes only what the trigger rewrites
	admin.Decide("approve", update.UID(), "").Want(200)
	s.sql("UPDATE customers SET name = 'Ada M' WHERE id = 1")
	admin.Decide("undo", update.UID(), "").Want(200)
	s.expect("SELECT (name, visits) FROM customers WHERE id = 1", `("Ada M",)`)

	update = held.Call("customers_update", `{"uid": %q, "values": {"visits": 4}}`, ada).Want(202)
	s.sql("UPDATE customers SET visits = 1 WHERE id = 1")
	admin.Decide("approve", update.UID(), "").Want(409, "stale")
	admin.Decide("approve", update.UID(), `{"revision": 2}`).Want(200)
	s.sql("UPDATE customers SET visits = 5 WHERE id = 1")
	admin.Decide("undo", update.UID(), "").Want(409, "visits").Lacks("version")

	placed := held.Call("placeOrder", `{"customer_uid": %q}`, ada).Want(202)
	shown := admin.Action(placed.UID()).Want(200, `"table":"order_lines"`).Text("action.changes.0.uid")
	s.sql("INSERT INTO orders (customer_id) VALUES (2)")
	admin.Decide("approve", placed.UID(), "").Want(200, `"total":30`, shown)
	admin.Decide("undo", placed.UID(), "").Want(200)
	s.expect("SELECT count(*) FROM orders", "3")

	// A deferred trigger adds a row with a new key and the time.
	hired := held.Call("staff_create", `{"values": {"staff_no": 3}}`).Want(202)
	admin.Action(hired.UID()).Want(200, `"table":"trail"`)
	admin.Decide("approve", hired.UID(), `{"arguments": {"values": {"staff_no": 4}}}`).Want(200, `"staff_no":4`)
	hired = held.Call("staff_create", `{"values": {"staff_no": 5}}`).Want(202)
	admin.Decide("approve", hired.UID(), "").Want(200)

	cy := agent.Call("customers_create", `{"values": {"name": "Cy"}}`).Want(200).Text("result.row.uid")
	removal := held.Call("customers_delete", `{"uid": %q}`, cy).Want(202)
	s.sql("UPDATE customers SET visits = 1 WHERE name = 'Cy'")
	admin.Decide("approve", removal.UID(), "").Want(409, "stale")
	s.sql("UPDATE customers SET visits = 1 WHERE name = 'Cy'")
	admin.Decide("approve", removal.UID(), `{"revision": 2}`).Want(200)
}

func TestTheirRulesAndTriggersAreInTheEffect(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	all := contents("customers", "orders", "order_lines")
	before := s.value(all)
	ada, order, line := s.uid(agent, "customers", "name = 'Ada'"), s.uid(agent, "orders", "status = 'first'"), s.uid(agent, "order_lines", "amount = 10")

	raised := agent.Call("order_lines_update", `{"uid": %q, "values": {"amount": 15}}`, line).Want(200)
	s.expect("SELECT total FROM orders WHERE id = 1", "35")
	undo(agent, raised).Want(200, `"count":2`)
	agent.Call("order_lines_update", `{"uid": %q, "values": {"amount": 2000}}`, line).Want(422, "no line may pass 1000")
	undo(agent, agent.Call("orders_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, order).Want(200, `"count":3`)).Want(200)
	s.expect(all, before)

	agent.Call("customers_delete", `{"uid": %q}`, ada).Want(409, "1 row of orders (customer_uid)", "1 row of orders (referrer_uid)")
	agent.Call("customers_delete", `{"uid": %q, "deleteStrategy": "nullify"}`, ada).Want(409, "required")
	gone := agent.Call("customers_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, ada).Want(200, `"count":4`)
	s.expect("SELECT string_agg((id, referrer_id)::text, '') FROM orders", "(2,)")
	undo(agent, gone).Want(200)
	s.expect(all, before)
	s.expect("SELECT (photo, notes) FROM customers WHERE id = 1", `("\\x00ff","{""z"":  1, ""a"": 2}")`)

	boss := s.uid(agent, "staff", "staff_no = 1")
	for _, strategy := range []string{"cascade", "nullify"} {
		undo(agent, agent.Call("staff_delete", `{"uid": %q, "deleteStrategy": %q}`, boss, strategy).Want(200)).Want(200)
		s.expect("SELECT boss_id FROM staff WHERE staff_no = 2", "1")
	}

	// What the database sets is not the agent's doing, in a write or in its undo.
	s.Change("shop", func(app *catalog.App) {
		app.Role("all").Readonly = map[string][]string{"customers": {"updated_at", "version"}}
	})
	undo(agent, agent.Call("customers_update", `{"uid": %q, "values": {"name": "Ida"}}`, ada).Want(200, "IDA")).Want(200)

	s.Change("shop", func(app *catalog.App) { app.Table("orders").Locks = []catalog.Op{catalog.Update} })
	agent.Call("order_lines_update", `{"uid": %q, "values": {"amount": 15}}`, line).Want(403, "update rows of orders, which a lock forbids")
	s.Change("shop", func(app *catalog.App) { app.Table("order_lines").Source.ReadOnly = true })
	agent.Call("orders_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, order).Want(403, "read-only")
	s.expect(all, before)
}

func TestCascadeBeyondWhatIsAttached(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	held, admin := s.Agent("shop", "held"), s.Admin("shop")
	s.sql("INSERT INTO labels VALUES (1, 'a'), (1, 'b')")
	undo(agent, agent.Call("orders_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, s.uid(agent, "orders", "status = 'second'")).Want(200)).Want(200)

	removal := held.Call("orders_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, s.uid(agent, "orders", "status = 'first'")).Want(202)
	s.SignIn("admin@example.com").Get("/autopilot/actions/"+removal.UID()).Want(200, "deletes 2 rows of shop.labels, which is not attached", "If approved, this cannot be undone")
	s.sql("INSERT INTO labels VALUES (1, 'c')")
	admin.Decide("approve", removal.UID(), "").Want(409, "stale")
	admin.Decide("approve", removal.UID(), `{"revision": 2}`).Want(200)
	admin.Action(removal.UID()).Want(200, `"undoable":false`)
	admin.Decide("undo", removal.UID(), "").Want(409, "3 rows of shop.labels")

	created := agent.Call("orders_create", `{"values": {"customer_uid": %q, "status": "new"}}`, s.uid(agent, "customers", "name = 'Bob'")).Want(200)
	s.sql("INSERT INTO labels SELECT id, 'kept' FROM orders WHERE status = 'new'")
	undo(agent, created).Want(409, "not attached")
	s.sql("CREATE TABLE holds (order_id bigint REFERENCES orders); INSERT INTO holds SELECT order_id FROM labels")
	agent.Call("orders_delete", `{"uid": %q}`, created.Text("result.row.uid")).Want(409, "not attached")
	s.expect("SELECT count(*) FROM labels", "1")
}

func TestUndoingRandomWritesRestoresEverything(t *testing.T) {
	t.Parallel()
	s, agent := newShop(t)
	all := contents("customers", "orders", "order_lines", "payments", "returns", `"Products"`)
	random := rand.New(rand.NewPCG(8, 8))
	pick := func(table string) string {
		rows := agent.Call(table+"_list", `{}`).Want(200).At("result.rows").Items
		if len(rows) == 0 {
			return "00000000-0000-0000-0000-000000000000"
		}
		return rows[random.IntN(len(rows))].Get("uid").Text
	}
	create := func(table, values string, args ...any) *webtest.Response {
		return agent.Call(table+"_create", `{"values": {`+fmt.Sprintf(values, args...)+`}}`)
	}
	writes := []func(n int) *webtest.Response{
		func(n int) *webtest.Response { return create("customers", `"name": "c%d"`, n) },
		func(n int) *webtest.Response { return create("products", `"SKU": "s%d", "unit_price": %[1]d`, n) },
		func(int) *webtest.Response {
			return create("payments", `"paid_on": "2025-05-05", "order_uid": %q`, pick("orders"))
		},
		func(int) *webtest.Response { return create("returns", `"order_line_uid": %q`, pick("order_lines")) },
		func(int) *webtest.Response {
			return agent.Call("placeOrder", `{"customer_uid": %q}`, pick("customers"))
		},
		func(n int) *webtest.Response {
			return agent.Call("order_lines_update", `{"filter": "amount < %d", "values": {"amount": %[1]d}}`, n)
		},
		func(int) *webtest.Response {
			return agent.Call("orders_update", `{"uid": %q, "values": {"referrer_uid": %q}}`, pick("orders"), pick("customers"))
		},
		func(n int) *webtest.Response {
			table := []string{"customers", "products", "orders", "order_lines"}[n%4]
			return agent.Call(table+"_delete", `{"uid": %q, "deleteStrategy": %q}`, pick(table), []string{"cascade", "cascade", "nullify"}[n%3])
		},
	}
	var done []*webtest.Response
	var states []string
	for n := range 70 {
		state := s.value(all)
		if answer := writes[random.IntN(len(writes))](n); answer.Status >= 500 {
			t.Fatal(answer.Body)
		} else if answer.Status == 200 && s.value(all) != state {
			done, states = append(done, answer), append(states, state)
		}
	}
	if len(done) < 30 {
		t.Fatalf("only %d writes ran", len(done))
	}
	for i, answer := range slices.Backward(done) {
		undo(agent, answer).Want(200)
		s.expect(all, states[i])
	}
}

func TestTheirTriggersDoNotFindRemitsTables(t *testing.T) {
	t.Parallel()
	site := webtest.New(t) // whose role is called remit
	site.Exec(`CREATE TABLE public.things (id serial PRIMARY KEY); CREATE TABLE public.journal (note text);
		CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO journal (note) VALUES (TG_OP); RETURN NULL; END';
		CREATE TRIGGER note AFTER INSERT ON public.things FOR EACH ROW EXECUTE FUNCTION public.note()`)
	site.Apply(`{app: a, tables: {things: {attach: things}}, roles: {r: {grants: ["things:*"]}}, agents: {g: {roles: [r], auto_approve: true}}}`)
	site.Agent("a", "g").Call("things_create", `{"values": {}}`).Want(200)
	if note := site.Value("SELECT note FROM public.journal"); note != "INSERT" {
		t.Errorf("their table holds %s", note)
	}
}
