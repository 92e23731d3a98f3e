package endpoints

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/gate"
	"remit/models"
	"remit/web/webtest"
)

const refund = `{"order_uid": %q, "amount": %s}`

func TestCardShowsAllThatAScriptWrites(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, manager, order := s.agent("careful"), s.Member("shop", "manager@example.com"), s.order("A-1", "100.10")
	var held string
	s.unchanged(func() {
		held = agent.Call("refund_order", refund, order, "100.10").Want(202, `"risk":"high"`).Lacks("left").UID()
	})

	card := manager.Action(held).Want(200)
	for path, want := range map[string]string{
		"0.table": "refunds", "0.op": "create", "0.after.amount": "100.10",
		"1.table": "orders", "1.before.status": "captured", "1.after.status": "refunded",
	} {
		if got := card.Text("action.changes." + path); got != want {
			t.Errorf("changes.%s is %q, want %q", path, got, want)
		}
	}
	manager.Decide("approve", held, "").Want(200)
	agent.Outcome(held).Want(200, `"result":{"left":0.00}`).Lacks("refunded")
	s.WantValue(card.Text("action.changes.0.uid"), "SELECT uid FROM app_shop.refunds")
	s.WantValue("refunded", "SELECT status FROM app_shop.orders")
}

func TestTwentyAtOnceNeverOverpay(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, order := s.agent("trusted"), s.order("A-1", "100")
	nodes := []*webtest.Client{agent, agent.On(s.Node())}
	got := atOnce(20, func(i int) *webtest.Response { return nodes[i%2].Call("refund_order", refund, order, "30") })
	if got[200] != 3 || got[422] != 17 {
		t.Errorf("the answers were %v, want three that ran and 17 refusals", got)
	}
	s.WantValue("90", "SELECT sum(amount) FROM app_shop.refunds")
}

func TestTwentyApprovedAtOnceNeverOverpay(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, admin, order := s.agent("careful"), s.Admin("shop"), s.order("A-1", "100")
	held := make([]string, 20)
	for i := range held {
		held[i] = agent.With("Remit-Conversation", fmt.Sprint(i)).Call("refund_order", refund, order, "100").Want(202).UID()
	}
	if got := atOnce(20, func(i int) *webtest.Response { return admin.Decide("approve", held[i], "") }); got[200] != 1 || got[409] != 19 {
		t.Errorf("the answers were %v, want one that ran and 19 conflicts", got)
	}
	s.WantValue("100", "SELECT sum(amount) FROM app_shop.refunds")
}

func TestScriptsCannotBothFindARowAbsent(t *testing.T) {
	t.Parallel()
	s := open(t)
	s.script("plain", `if db.list("customers", where = {"card": "gold"}): fail("taken")`, `db.create("customers", {"name": str(now), "card": "gold"})`)
	s.script("spelt", `t = "cust" + "omers"`, `if db.list(t, where = {"card": "gold"}): fail("taken")`, `db.create(t, {"name": str(now), "card": "gold"})`)
	agent := s.agent("blind")
	if got := atOnce(12, func(i int) *webtest.Response { return agent.Call([]string{"plain", "spelt"}[i%2], "{}") }); got[200] != 1 || got[422] != 11 {
		t.Errorf("the answers were %v, want one that ran and 11 refusals", got)
	}
	s.WantValue("1", "SELECT count(*) FROM app_shop.customers")
}

func TestUnexposedOrUngrantedIsAbsentOnEveryRoute(t *testing.T) {
	t.Parallel()
	s := open(t)
	for agentName, names := range map[string][]string{"trusted": {"audit"}, "typist": {"refund", "refund_order"}} {
		agent := s.agent(agentName)
		for _, name := range names {
			for _, route := range []string{"POST /shop/endpoints/", "POST /endpoints/", "POST /shop/agent/tools/", "POST /agent/tools/", "GET /shop/agent/tools/"} {
				method, path, _ := strings.Cut(route, " ")
				absent := agent.Do(method, path+"nothing", "{}").Want(404)
				if got := agent.Do(method, path+name, "{}").Want(404); got.Body != strings.ReplaceAll(absent.Body, "nothing", name) {
					t.Errorf("%s%s answers %s, unlike what does not exist: %s", route, name, got.Body, absent.Body)
				}
			}
			listed := name + `"`
			overMCP(agent, "tools/call", `{"name": "`+name+`"}`).Want(200, "-32602")
			overMCP(agent, "tools/list", "{}").Want(200, "orders_get").Lacks(listed)
			agent.Do(http.MethodGet, "/shop/agent/tools", "").Want(200).Lacks(listed)
			agent.Do(http.MethodGet, "/shop/agent/openapi.json", "").Want(200).Lacks(listed)
			agent.Call("findCapability", `{"query": %q}`, name).Want(200).Lacks(listed)
		}
	}
}

func TestPlainRoute(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, manager := s.agent("careful"), s.Member("shop", "manager@example.com")
	arguments := fmt.Sprintf(refund, s.order("A-1", "100"), "5")
	held := agent.Do(http.MethodPost, "/shop/endpoints/refund", arguments).Want(202).UID()
	agent.Call("refund_order", arguments).Want(202, held)

	manager.Do(http.MethodPost, "/shop/endpoints/audit", "").Want(200, `{"by":"manager@example.com","orders":1}`)
	manager.Do(http.MethodPost, "/shop/endpoints/refund", arguments).Want(404)
	s.Admin("shop").Do(http.MethodPost, "/shop/endpoints/refund", arguments).Want(200, `"left":95`)
}

func TestScriptHasItsOwnAuthority(t *testing.T) {
	t.Parallel()
	s := open(t)
	large := s.order("MARKER", "5000")
	limited, blind := s.agent("trusted"), s.agent("blind")
	missing := limited.Call("refund_order", refund, models.NewUID(), "1").Want(422)
	limited.Call("refund_order", refund, large, "1").Want(422, missing.Body)
	blind.Call("refund_order", refund, large, "5000").Want(200, `"result":{"left":0}`).Lacks("MARKER")

	s.script("tamper", `db.update("refunds", db.list("refunds")[0]["uid"], {"amount": 1})`)
	s.script("clash", `db.create("orders", {"number": db.list("orders")[0]["number"], "total": 1})`)
	s.script("crash", `db.create("customers", {"name": "x"})`, `return {}[db.list("orders")[0]["number"]]`)
	s.script("refuse", `db.create("customers", {"name": "x"})`, `fail("not today")`)
	s.unchanged(func() {
		blind.Call("tamper", "{}").Want(403, "lock")
		blind.Call("clash", "{}").Want(409).Lacks("MARKER", "number")
		blind.Call("crash", "{}").Want(422, "line 3").Lacks("MARKER")
		blind.Call("refuse", "{}").Want(422, `"message":"not today"`)
		blind.Call("refund_order", `{"order_uid": %q, "amount": "much"}`, large).Want(422, `"amount"`)
		blind.Call("refund_order", `{"amount": 1, "extra": 2}`).Want(422, `"order_uid"`, `"extra"`)
	})
}

func TestScriptsWritesAreCounted(t *testing.T) {
	t.Parallel()
	s := open(t)
	s.script("few", `for i in range(25): db.create("customers", {"name": "a%d" % i})`)
	s.script("many", `for i in range(26): db.create("customers", {"name": "b%d" % i})`)
	s.Change("shop", func(app *catalog.App) {
		app.Endpoint("few").Expose.Risk, app.Endpoint("many").Expose.Risk = models.Low, models.Low
	})
	agent := s.agent("careful")
	agent.Call("few", "{}").Want(200, `"risk":"low"`)
	agent.Call("many", "{}").Want(202, `"risk":"high"`)
	s.WantValue("25", "SELECT count(*) FROM app_shop.customers")
}

func TestRunawayScriptFailsAlone(t *testing.T) {
	t.Parallel()
	s := open(t)
	s.script("spin", `db.create("customers", {"name": "x"})`, `while True: pass`)
	s.script("swell", `db.create("customers", {"name": "x"})`, `all = []`, `while True: all.append("x" * 1000000)`)
	agent, order := s.agent("trusted"), s.order("A-1", "100")

	spun := make(chan *webtest.Response)
	go func() { spun <- agent.Call("spin", "{}") }()
	const writing = "SELECT count(*) > 0 FROM pg_locks WHERE relation = 'app_shop.customers'::regclass AND mode = 'RowExclusiveLock' " +
		"AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
	s.AwaitValue("true", writing)
	agent.Call("orders_list", "{}").Want(200)
	agent.Call("refund_order", refund, order, "1").Want(200)
	s.WantValue("true", writing) // so neither call waited for the loop to end
	(<-spun).Want(422, "5 s")

	agent.Call("swell", "{}").Want(422, "128 MiB")
	agent.Call("refund_order", refund, order, "1").Want(200)
	s.WantValue("0", "SELECT count(*) FROM app_shop.customers")
}

func TestFloodOfOneEndpointLeavesRoomForOthers(t *testing.T) {
	t.Parallel()
	s := open(t)
	s.script("stuck", `db.list("customers")`)
	agent, order := s.agent("trusted"), s.order("A-1", "100")
	tx, err := s.DB.Pool.Begin(t.Context())
	s.Must(err)
	_, err = tx.Exec(t.Context(), "LOCK app_shop.customers IN EXCLUSIVE MODE")
	s.Must(err)

	calls, flood := 2*int(s.DB.Pool.Config().MaxConns), make(chan map[int]int)
	go func() { flood <- atOnce(calls, func(int) *webtest.Response { return agent.Call("stuck", "{}") }) }()
	s.AwaitValue("true", "SELECT count(*) >= 3 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	agent.Call("orders_list", "{}").Want(200)
	agent.Call("refund_order", refund, order, "1").Want(200)
	s.Must(tx.Rollback(t.Context()))
	if got := <-flood; got[200] != calls {
		t.Errorf("the answers were %v, so the other calls waited until some had failed", got)
	}
}

func TestChangedScriptReturnsTheCard(t *testing.T) {
	t.Parallel()
	s := open(t)
	admin := s.Admin("shop")
	held := s.agent("careful").Call("refund_order", refund, s.order("A-1", "100"), "5").Want(202).UID()
	s.Change("shop", func(app *catalog.App) { app.Endpoint("refund").Script += "# reviewed\n" })
	s.unchanged(func() { admin.Decide("approve", held, "").Want(409, `"stale"`, `"revision":2`) })
	admin.Decide("approve", held, `{"revision": 2}`).Want(200, `"left":95`)
}

func TestDryRunShowsResultAndEffect(t *testing.T) {
	t.Parallel()
	s := open(t)
	order := s.order("A-1", "100")
	s.unchanged(func() {
		rehearsal := s.rehearse("refund_order", fmt.Sprintf(refund, order, "100"))
		if string(rehearsal.Result) != `{"left":0}` || len(rehearsal.Card.Changes) != 2 {
			t.Errorf("the dry run gave %s and %d changes", rehearsal.Result, len(rehearsal.Card.Changes))
		}
	})
	s.WantValue("0", "SELECT count(*) FROM remit.actions WHERE tool = 'refund_order'")
}

// rehearse is an admin's dry run.
func (s shop) rehearse(tool, arguments string) *gate.Rehearsal {
	s.T.Helper()
	admin := &models.Person{UID: models.NewUID(), Email: "admin@example.com", Admin: true}
	rehearsal, err := s.Gate.Rehearse(s.T.Context(), admin, gate.Request{
		Caller: gate.Caller{App: s.App("shop").UID, Person: admin}, Via: models.ViaBrowser, Tool: tool, Arguments: []byte(arguments),
	})
	s.Must(err)
	return rehearsal
}

// BenchmarkScript updates one row by the table's own tool, and by a script that reads it first.
func BenchmarkScript(b *testing.B) {
	s := open(b)
	agent, order := s.agent("trusted"), s.order("A-1", "100")
	s.script("annotate", fmt.Sprintf(`db.update("orders", %q, {"note": db.get("orders", %[1]q)["number"]})`, order))
	for tool, arguments := range map[string]string{"orders_update": `{"uid": "` + order + `", "values": {"note": "A-1"}}`, "annotate": "{}"} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				agent.Call(tool, arguments).Want(200)
			}
		})
	}
}
