package analysis_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"remit/internal/node/nodetest"
)

var (
	seed  = flag.Uint64("seed", 1, "of the roles and queries in the comparison with a copy")
	roles = flag.Int("roles", 10, "how many roles to compare")
)

// Each of three tables has the same columns, so that NATURAL and USING have much to join on. A row whose n is 0 is
// poison: dividing by n fails, as does reading its code as a number. Every row limit hides those.
const copyApp = `
app: copied
tables:
  a: &t {columns: {k: integer, n: {type: integer, index: true}, code: text, day: date, doc: json}}
  b: *t
  c: {attach: copied.c}
roles: {r: {grants: [analysis:sql, %s], rows: {%s}, redact: {%s}}}
agents: {a: {roles: [r]}}`

const copyRows = `
	SELECT md5(i::text)::uuid AS uid, nullif(i %% 5, 4) AS k, i %% %d AS n, CASE WHEN i %% %[1]d = 0 THEN 'hidden' || i ELSE (i %% 3)::text END AS code,
	date '2026-01-01' + i %% 4 AS day, jsonb_build_object('i', i %% 2) AS doc FROM generate_series(1, 14) i`

// limits are row limits, each beside the same in SQL. Most cost more than a condition, so PostgreSQL would rather try that first.
var limits = [][2]string{
	{"", "true"}, {"n * 1 * 1 * 1 * 1 > 0", "n > 0"}, {"n + n + n + n != 0 AND k != 1", "n <> 0 AND k IS DISTINCT FROM 1"},
	{"n * 2 - 1 > 0 AND (day < '2026-01-03' OR code = '1')", "n > 0 AND (day < '2026-01-03' OR code = '1')"}, {"n < 0", "false"},
}

// testAsOnACopy gives random roles random queries, and compares each answer with PostgreSQL's on tables from which the
// hidden rows and columns were really removed.
func testAsOnACopy(t *testing.T, f *nodetest.Fixture) {
	f.Exec(`CREATE SCHEMA copied; CREATE TABLE copied.c (id serial PRIMARY KEY, k int, n smallint, code varchar(9), day date, doc jsonb);
		INSERT INTO copied.c (k, n, code, day, doc) SELECT k, n, code, day, doc FROM (` + fmt.Sprintf(copyRows, 3) + `) r`)
	f.Apply(fmt.Sprintf(copyApp, "c:list", "", ""))
	for table, period := range map[string]int{"a": 4, "b": 5} {
		f.Exec("INSERT INTO app_copied." + table + " (uid, k, n, code, day, doc)" + fmt.Sprintf(copyRows, period))
	}
	f.Exec("ANALYZE app_copied.a, app_copied.b, copied.c")

	answered, failed := 0, 0
	for round := range *roles {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(round)))}
		file, seesPoison := g.role(f)
		f.Apply(file)
		caller := newCaller(t, f, "copied", "a")
		for range 60 {
			sql := g.query(2, nil)
			got, want := askRemit(caller, sql), askPostgres(f, "copy", "UTC", sql)
			difference := differs(got, want, false)
			switch {
			case difference == "", got.truncated && want.failure == "" && len(got.rows) < len(want.rows):
			case strings.HasPrefix(want.state, "42") && got.failure != "": // of several mistakes, each may name another
			case seesPoison && (strings.HasPrefix(want.state, "22") || strings.Contains(got.failure, "division by zero") || strings.Contains(got.failure, `"hidden`)):
				// Whether PostgreSQL comes to a visible row that fails depends on its plan.
			default:
				t.Errorf("seed %d, role %d:\n%s\n%s%s", *seed, round, file, sql, difference)
			}
			if want.failure != "" {
				failed++
			} else if len(want.rows) > 0 {
				answered++
			}
		}
	}
	if t.Logf("%d gave rows, and %d errors", answered, failed); answered < *roles*15 || failed < *roles {
		t.Error("the queries are too much alike")
	}
}

type generator struct {
	*rand.Rand
	aliases int
}

func (g *generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

// role returns an app file with a random role, and makes the copy that holds just what it sees.
func (g *generator) role(f *nodetest.Fixture) (file string, seesPoison bool) {
	var grants, rows, redact []string
	setUp := "DROP SCHEMA IF EXISTS copy CASCADE; CREATE SCHEMA copy;"
	allLimited := g.IntN(4) > 0
	for _, table := range []string{"a", "b", "c"} {
		if table == "b" && g.IntN(8) == 0 {
			continue
		}
		limit := limits[g.IntN(len(limits))]
		if allLimited && limit[0] == "" {
			limit = limits[1]
		}
		if grants, seesPoison = append(grants, table+":list"), seesPoison || limit[0] == ""; limit[0] != "" {
			rows = append(rows, fmt.Sprintf("%s: %q", table, limit[0]))
		}
		from, key := "app_copied."+table, "uid"
		if table == "c" {
			from, key = "copied.c", "id"
		}
		setUp += fmt.Sprintf("CREATE TABLE copy.%s AS SELECT * FROM %s WHERE %s; ALTER TABLE copy.%[1]s ADD PRIMARY KEY (%[4]s);", table, from, limit[1], key)
		if hidden := g.one("", "", "", "", "doc", "day", "k"); hidden != "" {
			redact, setUp = append(redact, table+": ["+hidden+"]"), setUp+"ALTER TABLE copy."+table+" DROP "+hidden+";"
		}
	}
	f.Exec(setUp)
	return fmt.Sprintf(copyApp, strings.Join(grants, ", "), strings.Join(rows, ", "), strings.Join(redact, ", ")), seesPoison
}

// query makes a SELECT that gives k, n and code. outer are the aliases that it may refer to.
func (g *generator) query(depth int, outer []string) string {
	from, own := g.from(depth, outer)
	all, t := slices.Concat(own, outer), g.one(own...)
	where := ""
	for range g.IntN(3) {
		where += " AND " + g.condition(depth, all)
	}
	rest := " FROM " + from + " WHERE true" + where
	if depth < 2 {
		plain := fmt.Sprintf("SELECT %s AS k, %s.n, %s.code", g.number(own), t, g.one(own...)) + rest
		if len(own) == 1 && g.IntN(2) == 0 {
			return "SELECT *" + rest
		}
		return plain
	}
	with := ""
	if g.IntN(4) == 0 {
		with = "WITH " + g.one("a", "b", "c") + " AS " + g.one("", "MATERIALIZED ", "NOT MATERIALIZED ") + "(" + g.query(0, nil) + ") "
	}
	return with + g.one(
		"SELECT *"+rest, "SELECT "+t+".*, "+g.number(own)+rest, "SELECT "+t+", to_jsonb("+t+".*), ("+t+").code, ROW("+t+".*)::text"+rest,
		"SELECT count(*), sum("+g.number(own)+"), max("+t+".code)"+rest,
		"SELECT "+t+".code, count(*)"+rest+" GROUP BY "+t+"."+g.one("id", "code", "id, ROLLUP ("+t+".n)")+g.one("", " HAVING 12 / min("+t+".n) > 3"),
		"SELECT "+t+".n, count(*)"+rest+" GROUP BY ROLLUP (1) HAVING 12 / "+t+".n IS DISTINCT FROM 6",
		"SELECT DISTINCT "+t+".n, rank() OVER (ORDER BY "+g.number(own)+")"+rest,
		"SELECT "+t+".n"+rest+g.one(" UNION ", " EXCEPT ALL ", " INTERSECT ")+"SELECT n FROM ("+g.query(0, nil)+") s",
		"SELECT "+t+".n, (SELECT count(*) FROM ("+g.query(0, own)+") s), (SELECT count(*) FROM c WHERE c.n = "+t+".n)"+rest,
	)
}

func (g *generator) from(depth int, outer []string) (sql string, own []string) {
	entry := func() string {
		g.aliases++
		name, rows := fmt.Sprint("t", g.aliases%7), g.one("a", "b", "c")
		switch {
		case depth > 0 && g.IntN(5) == 0:
			rows = "(" + g.query(depth-1, outer) + ")"
		case depth > 0 && len(own) > 0 && g.IntN(8) == 0:
			rows = "LATERAL (" + g.query(depth-1, slices.Concat(own, outer)) + ")"
		}
		own = append(own, name)
		return rows + " " + name
	}
	sql = entry()
	for range g.IntN(depth + 1) {
		join, right := g.one(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "), entry()
		on := " ON " + own[0] + ".n = " + own[len(own)-1] + ".n"
		sql += g.one(" NATURAL"+join+right, join+right+" USING ("+g.one("n", "n, code", "k")+")", join+right+on, join+right+on+" AND "+g.condition(0, own), " CROSS JOIN "+right)
	}
	return sql, own
}

func (g *generator) number(aliases []string) string {
	t := g.one(aliases...)
	return g.one(t+".n", t+".k", "12 / "+t+".n", t+".code::int", "coalesce(12 % "+t+".n, 9)")
}

func (g *generator) condition(depth int, aliases []string) string {
	t, u := g.one(aliases...), g.one(aliases...)
	if depth > 0 && g.IntN(5) == 0 {
		inner := g.query(depth-1, aliases)
		return g.one("EXISTS ("+inner+")", "NOT EXISTS ("+inner+")", t+".n IN (SELECT n FROM ("+inner+") s)")
	}
	return g.one(
		t+".n > 1", t+".n = "+u+".n", t+".n IS NULL", t+".k IS NOT NULL", t+".n IN (1, 2)", t+".code LIKE '1%'", t+".day BETWEEN '2026-01-02' AND now()",
		"("+t+".n = 1 OR "+u+".n IS NULL)", "NOT "+t+".n = 2", "n < 3", t+".doc->>'i' = '1'", t+".n = 1 + 1", t+".code = ANY (ARRAY['1', lower('2')])", t+".n < (SELECT max(12 / n) - 9 FROM a)",
		g.number(aliases)+" > 1", g.number(aliases)+" = "+u+".n", g.number(aliases)+" IS NOT NULL", t+`.code NOT LIKE 'hi\'`,
	)
}
