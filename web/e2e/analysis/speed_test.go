package analysis

import (
	"fmt"
	"strings"
	"testing"

	"remit/web/webtest"
)

const shopFile = `
app: shop
tables:
  countries: {columns: {name: text}}
  customers: {columns: {country_uid: {type: reference, table: countries}}}
  orders: {columns: {customer_uid: {type: reference, table: customers}}}
  lines: {columns: {order_uid: {type: reference, table: orders}, price: decimal, quantity: integer, meta: json, tags: json}}
roles:
  all: {grants: [countries:list, customers:list, orders:list, lines:list]}
  local: {grants: [lines:list], rows: {lines: "order.customer.country.name = 'C3'"}}
agents: {all: {roles: [all]}, local: {roles: [local]}}`

// shopRows has an order for each 10 lines, a customer for each 100, and 20 countries.
const shopRows = `SET LOCAL statement_timeout = 0; SET LOCAL session_replication_role = replica; SET LOCAL search_path = app_shop;
	CREATE FUNCTION pg_temp.uid(n int) RETURNS uuid RETURN lpad(to_hex(n), 32, '0')::uuid;
	INSERT INTO countries (uid, created_at, updated_at, name) SELECT pg_temp.uid(n), now(), now(), 'C' || n FROM generate_series(0, 19) n;
	INSERT INTO customers (uid, created_at, updated_at, country_uid) SELECT pg_temp.uid(n), now(), now(), pg_temp.uid(n % 20) FROM generate_series(0, $N / 100) n;
	INSERT INTO orders (uid, created_at, updated_at, customer_uid) SELECT pg_temp.uid(n), now(), now(), pg_temp.uid(n / 10) FROM generate_series(0, $N / 10) n;
	INSERT INTO lines (uid, created_at, updated_at, order_uid, price, quantity, meta, tags)
	SELECT pg_temp.uid(n), now(), now(), pg_temp.uid(n / 10), n::bigint * 7919 % 100000 * 0.01, n % 7,
		jsonb_build_object('plan', (ARRAY['free', 'pro'])[n % 2 + 1], 'seats', n % 50), jsonb_build_array('t' || n % 9, 'u' || n % 5)
	FROM generate_series(1, $N) n`

// BenchmarkQuestions asks each question through the whole server, and in the SQL that a person would write.
func BenchmarkQuestions(b *testing.B) {
	const (
		lines   = " FROM app_shop.lines l"
		joined  = lines + " JOIN app_shop.orders o ON o.uid = l.order_uid JOIN app_shop.customers c ON c.uid = o.customer_uid JOIN app_shop.countries k ON k.uid = c.country_uid"
		revenue = `"metrics": [{"op": "sum", "column": "price * quantity", "as": "revenue"}]`
	)
	for _, rows := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			site := webtest.New(b)
			site.Apply(shopFile)
			site.Exec(strings.ReplaceAll(shopRows, "$N", fmt.Sprint(rows)))
			site.Exec("VACUUM ANALYZE")
			for _, c := range []struct{ name, agent, arguments, sql string }{
				{"arithmetic", "all", revenue, "SELECT sum(price * quantity)" + lines},
				{"median", "all", `"metrics": [{"op": "median", "column": "price"}]`, "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY price)" + lines},
				{"three references", "all", revenue + `, "group_by": ["order.customer.country.name"], "having": "revenue > 100"`,
					"SELECT k.name, sum(price * quantity)" + joined + " GROUP BY 1 HAVING sum(price * quantity) > 100"},
				{"row limit", "local", revenue, "SELECT sum(price * quantity)" + joined + " WHERE k.name = 'C3'"},
				{"text in JSON", "all", `"filter": "meta.plan = 'pro'"`, "SELECT count(*)" + lines + " WHERE meta ->> 'plan' = 'pro'"},
				{"number in JSON", "all", `"filter": "meta.seats > 10"`, "SELECT count(*)" + lines + " WHERE (meta ->> 'seats')::numeric > 10"},
				{"list", "all", `"filter": "'t3' IN tags"`, "SELECT count(*)" + lines + ` WHERE tags @> '["t3"]'`},
			} {
				agent := site.Agent("shop", c.agent)
				b.Run(c.name+"/sql", func(b *testing.B) {
					for b.Loop() {
						site.Exec(c.sql)
					}
				})
				b.Run(c.name+"/aggregateRecords", func(b *testing.B) {
					for b.Loop() {
						agent.Call("aggregateRecords", `{"table": "lines", `+c.arguments+`}`).Want(200)
					}
				})
			}
		})
	}
}
