package query

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

type schema map[string]*Table

func (s schema) Table(name string, _ Mentions) *Table { return s[name] }
func (s schema) Names() []string                      { return slices.Sorted(maps.Keys(s)) }

func shop() schema {
	table := func(name string, limited bool) *Table {
		columns := []*Column{{Name: "id", Class: Exact}, {Name: "name", Class: Text}, {Name: "rate", Class: Float}, {Name: "day", Class: Moment}, {Name: "doc"}}
		return &Table{Name: name, Columns: columns, Keys: [][]*Column{columns[:1]}, Limited: limited}
	}
	lines := table("lines", true)
	lines.Joined = true
	return schema{"orders": table("orders", true), "items": table("items", true), "open": table("open", false), "lines": lines}
}

// check parses in this process, which a server never does.
func check(sql string) (*Query, error) {
	answer := parse(sql)
	if answer.Problem != "" {
		return nil, refusal(answer.Problem, answer.Position)
	}
	tree, err := readTree(sql, answer.JSON)
	if err != nil {
		return nil, err
	}
	return Check(tree, shop())
}

func written(q *Query) string {
	return q.Statement("", "", time.Unix(0, 0), func(t *Table) string { return "TABLE visible_" + t.Name }).SQL
}

// nest puts a query inside itself, in place of @, so many times.
func nest(inner, around string, times int) string {
	for range times {
		inner = strings.Replace(around, "@", inner, 1)
	}
	return inner
}

var refused = map[string]string{
	"":                               "not 0 statements",
	"SELECT 1; SELECT 2":             "not 2 statements",
	"DELETE FROM orders":             "DELETE is not allowed",
	"EXPLAIN SELECT 1":               "EXPLAIN is not allowed",
	"SET ROLE x":                     "SET is not allowed",
	"COPY orders TO '/tmp/x'":        "COPY is not allowed",
	"CREATE TABLE x AS SELECT 1":     "CREATE TABLE AS is not allowed",
	"DO $$ BEGIN END $$":             "DO is not allowed",
	"SELECT * INTO x FROM orders":    "SELECT INTO is not allowed (at position 15)",
	"SELECT 1 INTO x UNION SELECT 2": "SELECT INTO is not allowed",

	"WITH w AS (UPDATE orders SET id = 1 RETURNING id) SELECT 1":                          "UPDATE is not allowed",
	"WITH w AS (INSERT INTO orders DEFAULT VALUES) SELECT 1":                              "INSERT is not allowed",
	"WITH w AS (MERGE INTO orders USING items ON true WHEN MATCHED THEN DELETE) SELECT 1": "MERGE is not allowed",
	"SELECT (SELECT 1 FROM orders FOR KEY SHARE)":                                         "locking",
	"SELECT * FROM orders TABLESAMPLE SYSTEM (1)":                                         "TABLESAMPLE",
	"SELECT * FROM ONLY orders":                                                           "ONLY",
	"SELECT * FROM JSON_TABLE('[]', '$' COLUMNS (a int))":                                 "JSON_TABLE",
	"SELECT * FROM XMLTABLE('a' PASSING '<a/>' COLUMNS a int)":                            "XMLTABLE",
	"SELECT xmlelement(name a)":                                                           "XML",
	"SELECT JSON_VALUE(doc, '$') FROM orders":                                             "JSON_VALUE",
	"SELECT $1":                                                         "a parameter",
	"VALUES (DEFAULT)":                                                  "DEFAULT",
	"SELECT 1 ORDER BY 1 USING <":                                       "ORDER BY USING",
	"SELECT concat(VARIADIC ARRAY['a'])":                                "VARIADIC",
	"SELECT lpad(length => 9, string => 'a')":                           "argument's name",
	"SELECT * FROM coalesce(1, 2)":                                      "allowed in FROM",
	"SELECT * FROM remit.people":                                        `schema "remit"`,
	"SELECT * FROM pg_catalog.pg_class":                                 `schema "pg_catalog"`,
	"SELECT * FROM pg_stat_activity":                                    `relation "pg_stat_activity" does not exist`,
	"SELECT public.orders.id FROM orders":                               "name no schema",
	"SELECT ctid FROM orders":                                           "system column ctid",
	"SELECT o.tableoid FROM orders o":                                   "system column tableoid",
	"SELECT current_user":                                               "current_user is not allowed",
	"SELECT current_schema":                                             "current_schema is not allowed",
	"SELECT 'remit.people'::regclass":                                   `type "regclass"`,
	"SELECT NULL::orders":                                               `type "orders"`,
	"SELECT NULL::public.text[]":                                        "type public.text",
	"SELECT 'a' COLLATE public.own":                                     "collation public.own",
	"SELECT 1 OPERATOR(public.+) 1":                                     "operator public.+",
	"SELECT 1 <-> 1":                                                    "operator <->",
	"SELECT 1 === ANY (SELECT 1)":                                       "operator ===",
	"SELECT public.lower('a')":                                          "function public.lower",
	`SELECT "pg_sleep"(1)`:                                              "function pg_sleep",
	`SELECT U&"pg\005fsleep"(1)`:                                        "function pg_sleep",
	`SELECT "LOWER"('a')`:                                               "function LOWER",
	"SELECT * FROM pg_ls_dir('.')":                                      "function pg_ls_dir",
	"SELECT * FROM ROWS FROM (abs(1), lo_get(1))":                       "function lo_get",
	"SELECT * FROM jsonb_to_record('{}') r (a regclass)":                `type "regclass"`,
	"SELECT count(*) FILTER (WHERE pg_sleep(1) IS NULL)":                "function pg_sleep",
	"SELECT sum(1) OVER (ROWS current_setting('a')::int PRECEDING)":     "function current_setting",
	"SELECT 1 WINDOW w AS (ORDER BY version())":                         "function version",
	"SELECT (ARRAY[1])[nextval('s'):] LIMIT 1":                          "function nextval",
	"SELECT 1 GROUP BY CUBE (set_config('a', 'b', false))":              "function set_config",
	"WITH unused AS (SELECT query_to_xml('', true, true, '')) SELECT 1": "function query_to_xml",
	"SELECT DISTINCT ON (pg_typeof(1)) 1 OFFSET pg_backend_pid()":       "function pg_typeof",
	"SELECT * FROM (WITH pg_class AS (SELECT 1) SELECT 1) a, pg_class":  `relation "pg_class" does not exist`,
	"WITH a AS (TABLE pg_class), pg_class AS (SELECT 1) TABLE a":        `relation "pg_class" does not exist`,
	"WITH RECURSIVE r AS (TABLE r) TABLE r":                             "must be a UNION",

	// PostgreSQL would take each of these for a call.
	"SELECT (1).pg_sleep":                                                                          "a field",
	"SELECT ('/etc/passwd'::text).pg_read_file":                                                    "a field",
	"SELECT (ARRAY[1])[1].pg_sleep":                                                                "a field",
	"SELECT (o).id.pg_sleep FROM orders o":                                                         "a field",
	"SELECT (g).pg_sleep FROM generate_series(1, 1) g":                                             "a field",
	"SELECT g.pg_sleep FROM generate_series(1, 1) g":                                               "column g.pg_sleep does not exist",
	"SELECT (g.*).pg_sleep FROM generate_series(1, 1) g":                                           "column g.pg_sleep does not exist",
	"SELECT o.pg_column_size FROM orders o":                                                        "column o.pg_column_size does not exist",
	"SELECT (SELECT g.pg_sleep FROM abs(1) g) FROM (SELECT 1 pg_sleep) g":                          "column g.pg_sleep does not exist",
	"SELECT (SELECT 1 FROM (SELECT 1 pg_sleep) g, (SELECT g.pg_sleep) s) FROM abs(1) g":            "column g.pg_sleep does not exist",
	"SELECT (SELECT 1 FROM (SELECT 1 pg_sleep) g, open a JOIN open b ON g.pg_sleep) FROM abs(1) g": "column g.pg_sleep does not exist",
	"SELECT (SELECT g.pg_sleep FROM ((SELECT 1 pg_sleep) g CROSS JOIN open) j) FROM abs(1) g":      "column g.pg_sleep does not exist",

	"SELECT repeat('a', 9)":                                                       "function repeat",
	"SELECT array_fill(1, ARRAY[9])":                                              "function array_fill",
	"SELECT factorial(9)":                                                         "function factorial",
	"SELECT lpad('a', 1001)":                                                      "lpad is allowed only",
	"SELECT rpad('a', id) FROM orders":                                            "rpad is allowed only",
	"SELECT format('%999999999s', 1)":                                             "format is allowed only",
	"SELECT format('%1$*2$s', 1, 999999999)":                                      "format is allowed only",
	"SELECT format(name, 1) FROM orders":                                          "format is allowed only",
	"SELECT 'a'::char(10000000)":                                                  "at most 1000",
	"SELECT jsonb_path_query_array('1', '$.**.**')":                               "jsonb_path_query_array is not allowed",
	"SELECT " + nest("'a'", "replace(@, 'a', 'aaaaaaaaaa')", 9):                   "huge value",
	"SELECT " + nest(`'"'`, "to_json(@)::text", 30):                               "huge value",
	nest("SELECT 'a' s", "SELECT s || s AS s FROM (@ OFFSET 0) q", 16):            "too complex",
	"WITH RECURSIVE r (s) AS (SELECT 'a' UNION ALL SELECT s || s FROM r) TABLE r": "could double",
	"WITH RECURSIVE r (a, b) AS (SELECT 'a', 'b' UNION ALL SELECT b, concat(a, a) FROM r) TABLE r": "could double",
	nest("SELECT 1 n", "SELECT n + n AS n FROM (@) q", 40):                                         "too complex",
	"SELECT " + nest("true", "(@) BETWEEN true AND true", 30):                                      "too complex",
	nest("SELECT 1", "WITH w AS NOT MATERIALIZED (@) SELECT 1 FROM w a, w b", 30):                  "too complex",
	"SELECT 1" + strings.Repeat(" + 1", 300):                                                       "256 levels",
	"SELECT " + strings.Repeat("@ ", 3900) + "1":                                                   "256 levels",
	"SELECT 1" + strings.Repeat(" + 1", 7000):                                                      "4000 words",
}

func TestWhatIsNotAllowedIsRefusedByName(t *testing.T) {
	for sql, want := range refused {
		if _, err := check(sql); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\n got %v\nwant %s", sql, err, want)
		}
	}
}

var fence = regexp.MustCompile(`visible_(\w+)\) "\w+" WHERE TRUE(.*?) OFFSET 0`)

func TestOnlyWhatCannotFailGoesInsideAFence(t *testing.T) {
	const risky = " AND 1 / o.id = 1"
	for sql, want := range map[string]string{
		"FROM orders o JOIN items i USING (id) WHERE o.name LIKE 'a%' AND i.day > now() - interval '7 days'": "",
		"FROM open WHERE 1 / id = 1":                                                                 "",
		"FROM orders o WHERE id = 5" + risky:                                                         `orders AND ("id" = (5))`,
		"FROM orders o WHERE (id IN (1, 2) OR name IS NULL)" + risky:                                 `orders AND (("id" IN ((1), (2))) OR ("name" IS NULL))`,
		"1 / id FROM lines WHERE id > 5 ORDER BY 1":                                                  `lines AND ("id" > (5))`,
		"FROM orders WHERE id = 7 + 1":                                                               `orders AND pg_catalog.num_nulls(((7) OPERATOR(pg_catalog.+) (1))) >= 0 AND ("id" = ((7) OPERATOR(pg_catalog.+) (1)))`,
		"FROM orders WHERE id = id + 1 AND id = random() AND rate = 7 + 1 AND (id = 7 + 1 OR false)": "orders",
		"FROM (TABLE orders) o JOIN (SELECT id, 1 / id AS n FROM items) i USING (id) WHERE o.id = 1": "",
		"FROM orders WHERE id = rate":                                                                "orders",
		`FROM orders WHERE name LIKE 'a\'`:                                                           "orders",
		"FROM orders WHERE name::int = 1":                                                            "orders",
		"FROM orders WHERE id = 1 OR now() + interval '999999 years' > now()":                        "orders",
		"FROM orders GROUP BY id HAVING id = 1":                                                      "orders",
		"FROM (SELECT 1 / id AS id FROM orders) o WHERE id = 1":                                      "orders",
		"FROM orders o (name, id) WHERE id = 'a' AND name / 0 = 1":                                   "orders",
		"FROM orders o JOIN items i ON o.id = i.id AND i.id = 2 AND o.id = 3" + risky:                `orders AND ("o"."id" = (3)), items AND ("i"."id" = (2))`,
		"FROM orders o LEFT JOIN items i ON i.id = 2 AND o.id = 3" + risky:                           `orders, items AND ("i"."id" = (2))`,
		"FROM orders o LEFT JOIN items i ON true WHERE i.id IS NULL" + risky:                         "orders, items",
		"FROM orders o FULL JOIN items i ON i.id = 2 WHERE o.id IS NULL" + risky:                     "orders, items",
		"(SELECT count(*) FROM items WHERE id = o.id) FROM open o WHERE 1 / id = 1":                  `items AND ("id" = "o"."id")`,
		"FROM open o WHERE EXISTS (SELECT FROM items WHERE id = o.id AND name = 'a')":                `items AND ("name" = 'a')`,
	} {
		q, err := check("SELECT " + sql)
		expect.NoError(t, err)
		fences := lists.Map(fence.FindAllStringSubmatch(written(q), -1), func(m []string) string { return m[1] + m[2] })
		expect.Same(t, list(fences)+" for "+sql, want+" for "+sql)
	}
}

func TestWhichColumnsAQueryUses(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT count(*) FROM orders": "", "SELECT id AS name FROM orders ORDER BY name, day": "day id", "SELECT 1 FROM orders JOIN (SELECT 1 rate) s USING (rate)": "rate",
		"SELECT to_json(o) FROM orders o": "day doc id name rate", "SELECT a FROM orders o (a)": "day doc id name rate", "SELECT 1 FROM orders NATURAL JOIN (SELECT 1 doc) s": "doc",
	} {
		q, err := check(sql)
		expect.NoError(t, err)
		used := lists.Map(slices.Collect(maps.Keys(q.Used)), func(c *Column) string { return c.Name })
		slices.Sort(used)
		expect.Same(t, strings.Join(used, " "), want)
	}
}

var (
	calledName = regexp.MustCompile(`"funcname":\[(?:\{"String":\{"sval":"([^"]*)"\}\},)?\{"String":\{"sval":"([^"]*)"`)
	readName   = regexp.MustCompile(`"relname":"([^"]*)"`)
)

// FuzzCheck holds that the checker never crashes, and that what it writes is a SELECT which calls and reads only what it may.
func FuzzCheck(f *testing.F) {
	for sql := range refused {
		f.Add(fault.Shorten(sql, 200))
	}
	f.Add(`WITH RECURSIVE r (n) AS (SELECT id FROM orders UNION SELECT n + 1 FROM r) SELECT DISTINCT ON (1) o.*, (o).name, ARRAY(TABLE r), CASE WHEN a.n IN (1, 2) THEN 'it''s' END,
		string_agg(name, E'\\' ORDER BY 1) FILTER (WHERE doc ? 'a') OVER (w ROWS 1 PRECEDING), b'1', -1.5e3::numeric(3, 1), (doc)['a'], name COLLATE "C"
		FROM orders o LEFT JOIN LATERAL unnest(ARRAY[1], '{}'::int[]) WITH ORDINALITY a (n) ON o.id = ANY (VALUES (1)) GROUP BY ROLLUP ((id, 2)) WINDOW w AS () LIMIT 1`)
	f.Fuzz(func(t *testing.T, sql string) {
		if strings.ContainsRune(sql, 0) || sql != strings.ToValidUTF8(sql, "") || len(sql) > 1000 {
			return
		}
		q, err := check(sql)
		if err != nil {
			expect.Same(t, fault.From(err).Code, fault.Invalid)
			return
		}
		sql = written(q)
		again := parse(sql)
		if _, err := readTree(sql, again.JSON); err != nil && !strings.Contains(again.Problem, "words") {
			t.Fatal(fmt.Sprint(sql, "\n", again.Problem, err))
		}
		for _, m := range calledName.FindAllStringSubmatch(again.JSON, -1) {
			if m[1] != "pg_catalog" || functions[m[2]] == nil && m[2] != "set_config" && m[2] != "current_setting" {
				t.Errorf("%s calls %s", sql, m[0])
			}
		}
		for _, m := range readName.FindAllStringSubmatch(again.JSON, -1) {
			if !strings.HasPrefix(m[1], "visible_") && !strings.HasPrefix(m[1], withPrefix) {
				t.Errorf("%s reads %s", sql, m[1])
			}
		}
	})
}
