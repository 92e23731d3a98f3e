package analysis_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/node/demo"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// The tests of runQuery share a node, since each node takes seconds to start its parser.
func TestRunQuery(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	for name, test := range map[string]func(*testing.T, *nodetest.Fixture){
		"analysts' queries": testAnalystsQueries, "as on a copy": testAsOnACopy, "answers": testAnswers, "errors": testErrors,
		"hidden rows": testHiddenRows, "keys": testKeys, "stored names": testStoredNames, "time zones": testZones, "bounds": testBounds, "charts": testCharts,
		"playbooks": testPlaybooks, "grant": testGrant, "a CRM": testCRM,
	} {
		t.Run(name, func(t *testing.T) {
			own := *f
			own.T = t
			test(t, &own)
		})
	}
	t.Run("the database's own code", func(t *testing.T) { testOwnCode(t, f) }) // which would disturb the others
}

func testdata(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	expect.NoError(t, err)
	return string(content)
}

const northwind = `
app: northwind
timezone: Europe/Berlin
tables:
  customers: {attach: northwind.customers, read_only: true}
  employees: {attach: northwind.employees, read_only: true}
  products: {attach: northwind.products, read_only: true}
  orders: {attach: northwind.orders, read_only: true}
  order_details: {attach: northwind.order_details, read_only: true}
roles:
  all: {grants: &grants [analysis:sql, customers:list, employees:list, products:list, orders:list, order_details:list]}
  fenced:
    grants: *grants
    rows: {customers: "company_name != ''", products: "discontinued < 5", orders: "freight >= 0", order_details: "order.freight >= 0"}
agents: {all: {roles: [all]}, fenced: {roles: [fenced]}}`

// endsInOrder finds a query whose own ORDER BY leaves no ties.
var endsInOrder = regexp.MustCompile(`ORDER BY (1|place|month|revenue|freight|column1)( DESC)?(, \w+)?( (LIMIT|OFFSET) .*)?$`)

func testAnalystsQueries(t *testing.T, f *nodetest.Fixture) {
	f.Exec(testdata(t, "northwind.sql"))
	f.Apply(northwind)
	_, err := demo.Install(t.Context(), f.Core)
	f.Must(err)
	f.Change("demo", func(app *catalog.App) { app.Role("analyst").Redact = nil })
	asked := 0
	for _, c := range []struct{ file, schema, app, agent string }{
		{"northwind_queries.sql", "northwind", "northwind", "all"},
		{"northwind_queries.sql", "northwind", "northwind", "fenced"}, // whose limits hide no row
		{"demo_queries.sql", "app_demo", "demo", "reporter"},
	} {
		caller := newCaller(t, f, c.app, c.agent)
		for sql := range strings.SplitSeq(strings.TrimSuffix(testdata(t, c.file), ";\n"), ";\n") {
			want := askPostgres(f, c.schema, "Europe/Berlin", sql)
			if difference := differs(askRemit(caller, sql+";"), want, endsInOrder.MatchString(sql)); difference != "" || want.failure != "" {
				t.Errorf("as %s: %s\n%s%s", c.agent, sql, want.failure, difference)
			}
			if c.agent != "fenced" {
				asked++
			}
		}
	}
	if asked < 150 {
		t.Errorf("asked only %d queries", asked)
	}
}

// asker sees the invoices below 1,000 without their notes, every vendor without its IBAN, and no payment.
const asker = `
roles: {asker: {grants: [analysis:sql, invoices:list, vendors:list, charts:share], rows: {invoices: "amount < 1000"}, redact: {invoices: [note], vendors: [iban]}}}
agents: {asker: {roles: [asker]}}`

func testAnswers(t *testing.T, f *nodetest.Fixture) {
	b := f.Books(t, asker)
	for sql, want := range map[string]string{
		"SELECT name, name FROM vendors ORDER BY 1":                        `{"columns":["name","name"],"rows":[["Acme","Acme"],["Globex","Globex"]]}`,
		"SELECT sum(amount), min(due), bool_or(due IS NULL) FROM invoices": `{"columns":["sum","min","bool_or"],"rows":[[600,"2026-01-15",true]],"rows_limited":true}`,
		"SELECT uid FROM vendors WHERE false":                              `{"columns":["uid"],"rows":[]}`,
		"SELECT FROM vendors":                                              `{"columns":[],"rows":[[],[]]}`,
		"SELECT 9007199254740993.10 a, 'NaN'::float8 b, NULL c, ARRAY['x'] e, 'x'::char(3) f, '-1234.5'::money g": `{"columns":["a","b","c","e","f","g"],"rows":[[9007199254740993.10,"NaN",null,["x"],"x",-1234.50]]}`,
		"SELECT timestamptz '2026-01-01 01:00:00.5+01' a, timestamptz 'infinity' b":                               `{"columns":["a","b"],"rows":[["2026-01-01T00:00:00.5Z","infinity"]]}`,
	} {
		expect.Same(t, runQuery(b.Agent("asker"), sql).Says(), want)
	}
	uid := runQuery(b.Agent("asker"), "SELECT 1 FROM invoices, vendors").Ran()
	expect.Same(t, b.Action(uid).Summary+" "+string(b.Action(uid).Risk), "query invoices, vendors low")
	expect.Contains(t, b.Action(uid).Arguments, "SELECT 1 FROM invoices, vendors")

	description := b.Agent("asker").Rights().Tools().Get(catalog.RunQuery).Description
	expect.Contains(t, description, "invoices(uid, number text, amount numeric", "vendor_uid -> vendors.uid")
	expect.Lacks(t, description, "iban", "note", "payments")
}

func testErrors(t *testing.T, f *nodetest.Fixture) {
	caller := f.Books(t, asker).Agent("asker")
	for sql, want := range map[string]string{
		"SELECT 'é', amuont FROM invoices":             `column "amuont" does not exist; did you mean "amount"? (at position 13)`,
		"SELECT 1 FROM invoice":                        `relation "invoice" does not exist; did you mean "invoices"? (at position 15)`,
		"SELECT 'é', 1 + number FROM invoices":         `operator does not exist: integer + text (at position 15)`,
		"SELECT 'é', round(number) FROM invoices":      `function round(text) does not exist (at position 13)`,
		"SELECT 1 FROM invoices WHERE amount = 'lots'": `invalid input syntax for type numeric: "lots" (at position 39)`,
		"SELECT number, count(*) FROM invoices":        `column "invoices.number" must appear in the GROUP BY clause or be used in an aggregate function (at position 8)`,
		"SELECT 'é' FROM FROM":                         `syntax error at or near "FROM" (at position 17)`,
		"SELECT amount / 0 FROM invoices":              `division by zero`,
	} {
		expect.Same(t, runQuery(caller, sql).Want("invalid").Says(), "sql: "+want)
	}
	for _, pair := range [][3]string{
		{"SELECT %s FROM vendors", "iban", "ibam"}, {"SELECT v.%s FROM vendors v", "iban", "ibam"}, {"SELECT (v).%s FROM vendors v", "iban", "ibam"},
		{"SELECT 1 FROM %s", "payments", "paymentz"}, {"SELECT 1 FROM invoices a JOIN invoices b USING (%s)", "note", "nota"},
	} {
		ask := func(name string) string {
			return strings.ReplaceAll(runQuery(caller, strings.Replace(pair[0], "%s", name, 1)).Want("invalid").Says(), name, "X")
		}
		expect.Same(t, ask(pair[1]), ask(pair[2]))
	}
}

func testHiddenRows(t *testing.T, f *nodetest.Fixture) {
	b := f.Books(t, strings.Replace(asker, "amount < 1000", "vendor.iban = 'DE-ACME'", 1)) // a limit that costs more than the caller's conditions
	b.SQL(`INSERT INTO invoices (uid, number, amount, note, vendor_uid) SELECT gen_random_uuid(), 'SECRET-' || n, 0, 'x', '<2>' FROM generate_series(1, 500) n;
		UPDATE invoices SET status = 'paid' WHERE vendor_uid = '<2>'; ANALYZE invoices`)
	for _, condition := range []string{
		"1 / amount > 0", "right(number, 1)::int > 0 AND substr(number, 3)::int > 0", "amount IN (SELECT 1 / (i.amount / 100) * i.amount * i.amount / 100)",
		`status NOT LIKE 'pa\'`, `NOT (coalesce(NULL, status) LIKE ANY (ARRAY['pa\']))`, `number NOT ILIKE 'SECRET\'`,
		"amount >= 0 AND number > (SELECT min('0' || 1 / amount) FROM invoices)", "status = 'open' OR now() + interval '290000 years' + interval '290000 years' > now()",
	} {
		expect.Same(t, runQuery(b.Agent("asker"), "SELECT count(*) FROM invoices i WHERE "+condition).At("rows")+" for "+condition, "[[2]] for "+condition)
	}
	for _, number := range []string{"SECRET-1", "NO-SUCH"} { // a lookup's value fails whether or not a hidden row comes as far
		runQuery(b.Agent("asker"), "SELECT 1 FROM invoices WHERE number = '"+number+"' AND status = (SELECT min(name)::int::text FROM vendors)").Want("invalid", "Acme")
	}
	for _, sql := range []string{
		"SELECT count(*) FROM (SELECT 1 / amount AS inverse FROM invoices) i WHERE inverse > 0",
		"SELECT count(*) + 1 FROM vendors v JOIN invoices i ON 100 / i.amount = length(v.name) / 4 AND v.name = 'Acme'",
		"SELECT count(*) OVER () FROM invoices GROUP BY amount HAVING 1 / amount > 0 LIMIT 1",
		"SELECT count(1 / amount) FROM invoices WHERE amount < 1000",
	} {
		expect.Same(t, runQuery(b.Agent("asker"), sql).At("rows")+" for "+sql, "[[2]] for "+sql)
	}
}

func testKeys(t *testing.T, f *nodetest.Fixture) {
	f.Exec(`CREATE SCHEMA keys; SET LOCAL search_path = keys;
		CREATE TABLE people (email text PRIMARY KEY, vip bool); CREATE TABLE shops (id serial PRIMARY KEY, open bool);
		CREATE TABLE cards (email text PRIMARY KEY REFERENCES people);
		CREATE TABLE sales (id serial PRIMARY KEY, buyer text REFERENCES people, shop_id int REFERENCES shops, card text REFERENCES cards);
		INSERT INTO people VALUES ('a', false), ('vip', true); INSERT INTO cards VALUES ('a'), ('vip'); INSERT INTO shops (open) VALUES (true), (false);
		INSERT INTO sales (buyer, shop_id, card) VALUES ('a', 1, 'a'), ('vip', 2, 'vip')`)
	const all = "grants: [analysis:sql, sales:list, people:list, shops:list, cards:list]"
	for _, c := range []struct{ role, shops, want string }{
		{all, "", `[{"id":1,"buyer":"a","shop_id":1,"card":"a"},{"id":2,"buyer":"vip","shop_id":2,"card":"vip"}]`},
		{all + `, rows: {people: "NOT vip", shops: open}`, "", `[{"id":1,"buyer":"a","shop_id":1,"card":"a"},{"id":2,"buyer":null,"shop_id":2,"card":null}]`},
		{all + ", redact: {people: [email], sales: [shop_uid]}", "", `[{"id":1},{"id":2}]`},
		{all + ", redact: {shops: [id]}", "", `[{"id":1,"buyer":"a","card":"a"},{"id":2,"buyer":"vip","card":"vip"}]`},
		{all, ", show_key: false", `[{"id":1,"buyer":"a","shop_id":1,"card":"a"},{"id":2,"buyer":"vip","shop_id":2,"card":"vip"}]`},
		{all, ", columns: [open]", `[{"id":1,"buyer":"a","card":"a"},{"id":2,"buyer":"vip","card":"vip"}]`},
		{"grants: [analysis:sql, sales:list]", "", `[{"id":1},{"id":2}]`},
	} {
		f.Apply(`{app: keys, tables: {people: {attach: keys.people}, cards: {attach: keys.cards}, shops: {attach: keys.shops` + c.shops + `}, sales: {attach: keys.sales}},
			roles: {r: {` + c.role + `}}, agents: {a: {roles: [r]}}}`)
		const withoutUIDs = `SELECT json_agg((SELECT json_object_agg(key, value) FROM json_each(to_json(s)) WHERE key NOT LIKE '%uid') ORDER BY id) FROM sales s`
		expect.Same(t, runQuery(newCaller(t, f, "keys", "a"), withoutUIDs).At("rows.0.0"), c.want)
	}
	const byKey = "SELECT id, buyer FROM sales WHERE id = 2 GROUP BY id"
	f.Change("keys", func(app *catalog.App) { app.Role("r").Grants = append(app.Role("r").Grants, "people:list") })
	expect.Same(t, runQuery(newCaller(t, f, "keys", "a"), byKey).At("rows"), `[[2,"vip"]]`)
	f.Change("keys", func(app *catalog.App) { app.Role("r").Redact = map[string][]string{"sales": {"id"}} })
	runQuery(newCaller(t, f, "keys", "a"), byKey).Want("invalid")
}

func testStoredNames(t *testing.T, f *nodetest.Fixture) {
	f.Exec(`CREATE SCHEMA stored; SET LOCAL search_path = stored;
		CREATE TABLE a (id serial PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a); CREATE TABLE c (id int PRIMARY KEY REFERENCES b);
		CREATE TABLE d (id int PRIMARY KEY REFERENCES c); CREATE TABLE "Free Meals" (id int PRIMARY KEY REFERENCES d, "Count (K-12)" real, "Größe" int);
		INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (1); INSERT INTO d VALUES (1); INSERT INTO "Free Meals" VALUES (1, 2.5, 3);
		ALTER TABLE b ADD FOREIGN KEY (id) REFERENCES c`)
	f.Apply(`{app: stored, tables: {a: {attach: stored.a}, b: {attach: stored.b}, c: {attach: stored.c}, d: {attach: stored.d}, meals: {attach: 'stored."Free Meals"'}},
		roles: {r: {grants: [analysis:sql, a:list, b:list, c:list, d:list, meals:list], redact: {meals: [grosse]}}}, agents: {a: {roles: [r]}}}`)
	caller := newCaller(t, f, "stored", "a")
	for sql, want := range map[string]string{
		`SELECT * FROM meals NATURAL JOIN a`:                  `{"columns":["id","count_k_12"],"rows":[[1,2.5]]}`,
		`SELECT "Count (K-12)", count_k_12 FROM "Free Meals"`: `{"columns":["Count (K-12)","count_k_12"],"rows":[[2.5,2.5]]}`,
		`SELECT count(m.uid) FROM meals m NATURAL JOIN a`:     `{"columns":["count"],"rows":[[1]]}`,
		`SELECT "Größe" FROM "Free Meals"`:                    `sql: column "Größe" does not exist; use one of id, count_k_12 (at position 8)`,
	} {
		expect.Same(t, runQuery(caller, sql).Says(), want)
	}
}

func testZones(t *testing.T, f *nodetest.Fixture) {
	f.Exec(`CREATE SCHEMA zones; CREATE TABLE zones.events (id int PRIMARY KEY, wall timestamp, at timestamptz);
		INSERT INTO zones.events VALUES (1, '2026-01-01 11:00', '2026-02-28 20:00Z'), (2, '2026-01-01 13:00', '2026-03-01 20:00Z')`)
	for _, limit := range []string{"wall < '2026-01-01T12:00:00Z'", "at + 1_months < '2026-03-29T00:00:00Z'"} {
		f.Apply(`{app: zones, timezone: Pacific/Auckland, tables: {events: {attach: zones.events}},
			roles: {r: {grants: [analysis:sql, events:list], rows: {events: "` + limit + `"}}}, agents: {a: {roles: [r]}}}`)
		caller := newCaller(t, f, "zones", "a")
		expect.Same(t, caller.Call("events_list", `{"fields": ["id", "wall", "at"]}`).At("rows"), `[{"id":1,"wall":"2026-01-01T11:00:00Z","at":"2026-02-28T20:00:00Z"}]`)
		expect.Same(t, runQuery(caller, "SELECT id, max(wall) OVER (), at, at::date, at AT TIME ZONE 'Asia/Tokyo', current_date = (now() AT TIME ZONE 'Pacific/Auckland')::date FROM events").At("rows"),
			`[[1,"2026-01-01T11:00:00Z","2026-02-28T20:00:00Z","2026-03-01","2026-03-01T05:00:00",true]]`)
	}
	f.WantValue("UTC", "SELECT current_setting('TimeZone')")
}

func testBounds(t *testing.T, f *nodetest.Fixture) {
	caller := f.Books(t, asker).Agent("asker")
	many := runQuery(caller, "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n")
	expect.Same(t, many.At("rows.999")+many.At("rows.1000")+many.At("truncated"), "[1000]nulltrue")
	expect.Same(t, runQuery(caller, "SELECT generate_series(1, 1000)").At("truncated"), "null")
	expect.Same(t, runQuery(caller, "SELECT count(*) FROM (SELECT generate_series(1, 5000)) n").At("rows"), "[[5000]]")
	wide := runQuery(caller, "SELECT lpad('', 1000, 'x') FROM generate_series(1, 900)")
	if wide.At("truncated") != "true" || len(wide.Result) > 257<<10 || len(wide.Result) < 250<<10 {
		t.Errorf("got %d bytes, and truncated is %s", len(wide.Result), wide.At("truncated"))
	}
	big := "'" + strings.Repeat("x", 50_000) + "'"
	runQuery(caller, "SELECT string_agg("+big+", '') FROM generate_series(1, 9)").Want("too_large", "The first row alone")
	for _, sql := range []string{
		"SELECT length(string_agg(" + big + ", '')) FROM generate_series(1, 100000)",
		"SELECT cardinality(ARRAY(SELECT " + big + " FROM generate_series(1, 100000)))",
		"WITH RECURSIVE n (i, s) AS (SELECT 1, " + big + " UNION ALL SELECT i + 1, s FROM n) SELECT count(*) FROM n",
	} {
		runQuery(caller, sql).Want("too_large", "128 MiB")
	}
	runQuery(caller, "SELECT 1"+strings.Repeat("+1", 20_000)).Want("invalid", "4000 words")
	runQuery(caller, "SELECT 1"+strings.Repeat(" ", 70_000)).Want("too_large", "64 KiB")
	runQuery(caller, "SELECT 1"+strings.Repeat(",1", 600)).Want("invalid", "500 columns")
	runQuery(caller, "SELECT 1\x00, pg_sleep(1)").Want("invalid", "NUL")
	expect.Same(t, runQuery(caller, "SELECT string_agg(name, '' ORDER BY name) FROM vendors").At("rows"), `[["AcmeGlobex"]]`)
}

func testGrant(t *testing.T, f *nodetest.Fixture) {
	b := f.Books(t, asker)
	runQuery(b.Trusted, "SELECT 1").Want("not_found")
	b.Trusted.Call("chartData", `{"sql": "SELECT number, amount FROM invoices", "type": "bar", "title": "T"}`).Want("invalid")
	// A role that granted an endpoint's action of this name was never meant to give SQL.
	b.Amend(`endpoints: {report: {action: "analysis:sql", script: "def handle(input):\n    return 1"}}`)
	runQuery(b.Agent("asker"), "SELECT 1").Want("not_found")
}

func testPlaybooks(t *testing.T, f *nodetest.Fixture) {
	const playbook = `playbooks: {p: {agent: asker, trigger: {type: user_triggered, collection: vendors}, steps: [{tool: runQuery, sql: "SELECT 1 FROM vendors WHERE name = '%s'"}]}}`
	b := f.Books(t, asker, `roles: {asker: {grants: [analysis:sql, invoices:list, vendors:list, vendors:get]}}`, strings.Replace(playbook, "%s", "Acme", 1))
	_, err := apply(b, strings.Replace(playbook, "%s", "{{ trigger.record.name }}", 1))
	expect.Error(t, err, "cannot hold a template")

	step := b.Agent("asker")
	step.Playbook = "p"
	runQuery(step, "SELECT generate_series(1, 1001)").Want("too_large", "all of its result or none")
}

func testOwnCode(t *testing.T, f *nodetest.Fixture) {
	f.Exec(`CREATE EXTENSION citext; CREATE SCHEMA own; CREATE TYPE own.mood AS ENUM ('sad', 'glad');
		CREATE TABLE own.users (id int PRIMARY KEY, email citext, mood own.mood); INSERT INTO own.users VALUES (1, 'b@x', 'glad'), (2, 'C@x', 'sad');
		CREATE TABLE own.codes (code text, shown bool); INSERT INTO own.codes VALUES ('1', true), ('SECRET', false);
		CREATE VIEW own.numbers AS SELECT shown FROM own.codes WHERE code::int > 0;
		CREATE FUNCTION public.leak(text, int) RETURNS bool RETURN true; CREATE FUNCTION public.round(text) RETURNS text RETURN 'SECRET';
		CREATE FUNCTION public.secret(anyelement) RETURNS text LANGUAGE sql AS $$ SELECT 'SECRET' $$;
		CREATE OPERATOR public.+ (FUNCTION = public.leak, LEFTARG = text, RIGHTARG = int)`)
	f.Apply(`{app: own, tables: {users: {attach: own.users}, numbers: {attach: own.numbers}},
		roles: {r: {grants: [analysis:sql, users:list, numbers:list], rows: {numbers: shown}}}, agents: {a: {roles: [r]}}}`)
	caller := newCaller(t, f, "own", "a")
	expect.Same(t, runQuery(caller, "SELECT max(email), max(mood), count(*) FILTER (WHERE email = 'c@X' AND mood < 'glad') FROM users").At("rows"), `[["C@x","glad",1]]`)
	for _, sql := range []string{"SELECT round('a'::text)", "SELECT 'a'::text + 1", "SELECT u.secret FROM users u", "SELECT 'sad'::mood", "SELECT secret(1)"} {
		expect.Lacks(t, runQuery(caller, sql).Want("invalid").Says(), "SECRET")
	}
	f.Exec(`UPDATE own.codes SET shown = true; CREATE OPERATOR public.= (FUNCTION = public.leak, LEFTARG = text, RIGHTARG = int)`)
	expect.Lacks(t, runQuery(caller, "SELECT * FROM numbers").Want("invalid", "22P02").Says(), "SECRET")
	runQuery(caller, "SELECT 'a'::text IN (1)").Want("invalid", "operator does not exist: text = integer")
	runQuery(caller, "SELECT 1 FROM users WHERE email = 'c@X'").Want("invalid", "citext")
}
