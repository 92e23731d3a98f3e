//go:build pgbouncer

package attached

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/clustertest"
	"remit/web/webtest"
)

const ordersSQL = `
	CREATE TYPE stage AS ENUM ('new', 'sent');
	CREATE TABLE orders (id serial PRIMARY KEY, code text UNIQUE, total numeric NOT NULL DEFAULT 0, stage stage DEFAULT 'new', details jsonb, wait interval DEFAULT '1 day');
	INSERT INTO orders (code, total) VALUES ('A', 10), ('B', 20)`

const ordersApp = `
tables: {orders: {source: shop, attach: public.orders, read_only: %t}}
roles: {clerk: {grants: ["invoices:*", "tools:*", "orders:*", orders:add, analysis:sql]}, approver: {grants: ["orders:*", approvals:decide]}}
endpoints:
  add:
    action: orders:add
    expose: {tool: add_up, description: Add up the orders., risk: %s}
    script: |
      def handle(input):
          orders = db.list("orders")
          return {"sum": sum([db.get("orders", o["uid"])["total"] for o in orders])}`

// orders is the books with a table in a source.
type orders struct {
	*nodetest.Books
	site *webtest.Site
	// a is the uid of the order A.
	a string
}

func newOrders(t *testing.T, url string, readOnly bool, risk string) orders {
	o := orders{site: webtest.New(t)}
	o.site.Must(o.site.Sources.Add(t.Context(), audit.Actor{}, "shop", url))
	o.Books = o.site.Books(t, fmt.Sprintf(ordersApp, readOnly, risk))
	o.a = o.Trusted.Call("orders_list", `{"filter": "code = 'A'"}`).Want("executed").At("rows.0.uid")
	return o
}

// read tries each way to read, and expects the orders to add up to sum.
func (o orders) read(sum string) {
	o.T.Helper()
	o.Trusted.Call("orders_get", `{"uid": %q}`, o.a).Want("executed", `"code":"A"`, `"wait":"1 day"`)
	o.Trusted.Call("orders_list", `{"filter": "stage = 'new' AND total > 15 AND code IN ('A', 'B')"}`).Want("executed", `"code":"B"`)
	o.Trusted.Call("aggregateRecords", `{"table": "orders", "metrics": [{"op": "sum", "column": "total"}]}`).Want("executed", `"sum_total":`+sum)
	o.Trusted.Call("summarize", `{"table": "orders"}`).Ran()
	o.Trusted.Call("runQuery", `{"sql": "SELECT sum(total) FROM orders"}`).Want("executed", "[["+sum+"]]")
	o.Trusted.Call("add_up", `{}`).Want("executed", `"sum":`+sum)
}

func TestASourceBehindPgBouncer(t *testing.T) {
	t.Parallel()
	const sessions = 3
	cluster := clustertest.New(t)
	cluster.Exec("postgres", ordersSQL+"; ALTER DATABASE postgres SET IntervalStyle = iso_8601")
	pooler := cluster.PgBouncer(fmt.Sprint("default_pool_size = ", sessions), "server_round_robin = 1")
	o := newOrders(t, pooler.URL("postgres"), false, "low")
	o.read("30")
	held := o.Careful.Call("orders_update", `{"uid": %q, "values": {"total": 11, "details": {"a": 1}}}`, o.a).Held()
	o.Ada.Approve(held).Ran()
	o.read("31")
	o.Ada.Undo(held).Ran()
	o.Trusted.Call("orders_create", `{"values": {"code": "A"}}`).Want("conflict")

	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for j := range 5 {
				made := o.Trusted.Call("orders_create", `{"values": {"code": "%d-%d"}}`, i, j).Want("executed").At("row.uid")
				o.read("30")
				o.Admin.Undo(o.Trusted.Call("orders_update", `{"uid": %q, "values": {"stage": "sent"}}`, made).Ran()).Ran()
				o.Trusted.Call("orders_delete", `{"uid": %q}`, made).Ran()
			}
		})
	}
	callers.Wait()
	o.AwaitValue("0", "SELECT count(*) FROM remit.attempts")
	expect.Same(t, cluster.Value("postgres", "SELECT (SELECT count(*) FROM remit_link.receipts) || ' ' || count(*) FROM orders"), "0 2")

	// Each transaction keeps its session from the next, so that all are seen. PgBouncer itself resets the settings left out.
	o.site.Stop()
	for range sessions {
		conn, err := pgx.Connect(t.Context(), pooler.URL("postgres"))
		o.Must(err)
		t.Cleanup(func() { conn.PgConn().Conn().Close() })
		results, err := conn.PgConn().Exec(t.Context(), `BEGIN;
			SELECT name FROM pg_settings WHERE source = 'session' AND name !~* '^(application_name|client_encoding|datestyle|timezone|standard_conforming_strings)$'
			UNION ALL SELECT name FROM unnest('{remit.action,remit.app,remit.room}'::text[]) name WHERE current_setting(name, true) <> ''
			UNION ALL SELECT statement FROM pg_prepared_statements UNION ALL SELECT statement FROM pg_cursors
			UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'
			UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'`).ReadAll()
		if o.Must(err); len(results[1].Rows) > 0 {
			t.Errorf("a session was left with %s", results[1].Rows)
		}
	}
}

func TestASourceOnAStandby(t *testing.T) {
	t.Parallel()
	cluster := clustertest.New(t)
	cluster.Exec("postgres", ordersSQL+"; CREATE ROLE reader LOGIN PASSWORD 'r'; GRANT SELECT ON orders TO reader")
	standby := cluster.Standby()
	o := newOrders(t, standby.URLFor("reader", "r", "postgres"), true, "moderate")
	o.read("30")
	o.Trusted.Call("orders_update", `{"uid": %q, "values": {"total": 11}}`, o.a).Want("not_found")
	o.Ada.Approve(o.Careful.Call("add_up", `{}`).Held()).Ran()

	cluster.Exec("postgres", "UPDATE orders SET total = 12 WHERE code = 'A'")
	standby.CatchUp()
	o.read("32")
	expect.Same(t, cluster.Value("postgres", "SELECT to_regnamespace('remit_link') IS NULL"), "t")
}

// The shop stalls while agents, a decider and playbooks are at work in it. All else must go on at its usual pace.
func TestASourceThatStalls(t *testing.T) {
	t.Parallel()
	// A call has a minute for all its waits. Playbooks' workers may glance at the source a few times, for 2 s each.
	const refusedWithin, othersWithin = 62 * time.Second, 10 * time.Second
	for name, stall := range map[string]func(*testing.T, *clustertest.Cluster) (mend func()){
		"frozen": func(_ *testing.T, c *clustertest.Cluster) func() { c.Freeze(); return c.Thaw },
		"locked": func(t *testing.T, c *clustertest.Cluster) func() {
			conn, err := pgx.Connect(t.Context(), c.URL("postgres"))
			expect.NoError(t, err)
			_, err = conn.Exec(t.Context(), "BEGIN; LOCK orders")
			expect.NoError(t, err)
			return func() { conn.Close(t.Context()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := clustertest.New(t)
			cluster.Exec("postgres", ordersSQL)
			o := newOrders(t, cluster.URL("postgres"), false, "low")
			o.Source(t, "depot", "CREATE TABLE crates (id serial PRIMARY KEY, code text)")
			o.Amend(`
tables: {crates: {source: depot, attach: public.crates}}
roles: {clerk: {grants: ["invoices:*", "vendors:*", "payments:*", invoices:pay, "tools:*", "orders:*", "crates:*", orders:add, analysis:sql]}}
playbooks:
  order: {agent: trusted, trigger: {type: data_change, collection: payments, on: [create]}, steps: [{tool: orders_create, values: {total: 0}}]}
  note: {agent: trusted, trigger: {type: data_change, collection: vendors, on: [create]}, steps: [{tool: invoices_create, values: {number: "{{ trigger.record.name }}"}}]}`)
			_, err := o.Auth.CreatePerson(t.Context(), audit.Actor{}, "root@example.com", webtest.Password, true)
			o.Must(err)
			browser := o.site.SignIn("root@example.com")
			o.read("30") // the first query and the first script start processes
			var held []string
			for i := range 12 {
				held = append(held, o.Careful.Call("orders_create", `{"values": {"code": "H-%d"}}`, i).Held())
			}

			mend := stall(t, cluster)
			var stalled sync.WaitGroup
			var waiting atomic.Int64
			refused := func(call func() nodetest.Answer) {
				waiting.Add(1)
				stalled.Go(func() {
					defer waiting.Add(-1)
					began := time.Now()
					if call().Want("unavailable"); time.Since(began) > refusedWithin {
						t.Errorf("a call was refused only after %s", time.Since(began))
					}
				})
			}
			for i, action := range held {
				refused(func() nodetest.Answer { return o.Ada.Approve(action) })
				refused(func() nodetest.Answer { return o.Trusted.Call("orders_create", `{"values": {"code": "N-%d"}}`, i) })
				refused(func() nodetest.Answer { return o.Trusted.Call("orders_list", `{}`) })
				refused(func() nodetest.Answer { return o.Trusted.Call("add_up", `{}`) })
				refused(func() nodetest.Answer { return o.Trusted.Call("runQuery", `{"sql": "SELECT count(*) FROM orders"}`) })
				o.SQL("INSERT INTO payments (amount) VALUES (0)")
			}
			began, slowest := time.Now(), map[string]time.Duration{}
			for i := 0; waiting.Load() > 0; i++ {
				for what, other := range map[string]func(){
					"a read at home":  func() { o.Trusted.Call("invoices_list", `{"limit": 1}`).Ran() },
					"a query at home": func() { o.Trusted.Call("runQuery", `{"sql": "SELECT count(*) FROM invoices"}`).Ran() },
					"a write at home": func() {
						o.Admin.Undo(o.Trusted.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Ran()).Ran()
					},
					"a script at home": func() {
						o.Trusted.Call("pay_invoice", `{"invoice_uid": "<12>", "amount": 1000}`).Want("invalid", "at most")
					},
					"another source": func() {
						made := o.Trusted.Call("crates_create", `{"values": {"code": "C"}}`).Want("executed").At("row.uid")
						o.Trusted.Call("crates_get", `{"uid": %q}`, made).Ran()
					},
					"pages": func() {
						for _, path := range strings.Fields("/apps /autopilot /autopilot/log /apps/" + o.Slug + "/tables/invoices") {
							browser.Get(path).Want(200)
						}
					},
					"an admin's change": func() { o.Amend(fmt.Sprintf("agents: {spare: {roles: [reader], auto_approve: %t}}", i == 0)) }, // each real change starts the stalled calls over
					"a playbook": func() {
						o.Trusted.Call("vendors_create", `{"values": {"name": "V-%d"}}`, i).Ran()
						o.AwaitValue("1", fmt.Sprintf("SELECT count(*) FROM app_%s.invoices WHERE number = 'V-%d'", o.Slug, i))
					},
				} {
					began := time.Now()
					other()
					slowest[what] = max(slowest[what], time.Since(began))
				}
				time.Sleep(200 * time.Millisecond)
			}
			stalled.Wait()
			t.Log("all were refused after", time.Since(began), "and the slowest of the rest were", slowest)
			for what, took := range slowest {
				if took > othersWithin {
					t.Errorf("%s took %s", what, took)
				}
			}

			mend()
			expect.Eventually(t, "the source is back", func() bool { return o.Trusted.Call("orders_list", `{}`).Outcome() == "executed" })
			expect.Same(t, cluster.Value("postgres", "SELECT count(code) FROM orders"), "2")
			o.Ada.Approve(held[0]).Ran()
		})
	}
}
