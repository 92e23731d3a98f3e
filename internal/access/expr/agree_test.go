package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"remit/internal/access/expr"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// grammar gives the choices for each kind of expression. <kind> in a choice stands for another draw; the first three
// choices of each kind need none.
var grammar = map[byte][]string{
	'b': {"done", "true", "data IS NULL", "NOT <b>", "(<b> AND <b>)", "(<b> OR <b>)", "<n> <o> <n>", "<n> <o> <n>", "<t> <o> <t>", "<d> <o> <d>",
		"<s> <o> <s>", "<d> <o> <s>", "<n> IS NULL", "<d> IS NOT NULL", "(<b>) = (<b>)", "(<b>) IS NULL", "<t> LIKE <p>", "<t> NOT ILIKE <p>",
		"n IN (0, 1.5, -1)", "status NOT IN ('open')", "<n> BETWEEN <n> AND <n>", "ref <o> '00000000-0000-0000-0000-00000000000A'", "(<b>) IN (false)",
		"due <o> 'infinity'", "at <o> '0044-03-16 BC'",
		"<j>", "<j> IS NULL", "<j> <o> <n>", "<t> <o> <j>", "<j> <o> <j>", "<j> <o> <d>", "<s> <o> <j>", "<j> = done", "<j> = <t>", "<j> = ref", "<j> LIKE <p>", "<j> IN ('a', '3')",
		"<j> IN (3, -1.5)", "<j> * 2 > <n>", "today - <j> > 0", "<t> IN <l>", "<n> NOT IN <l>", "'3' IN <l>", "<d> IN <l>", "<j> IN <l>", "(<b>) IN <l>", "<j> AND <b>"},
	'j': {"data.a", "data.b", "data[0]", "data.a[1]", "data.b.a", "`data.-1`", "data.a", "data.b"},
	'l': {"data", "data.a", "data.b"},
	'n': {"n", "amount", "0", "3", "-1.50", "9223372036854775807", "(<n> + <n>)", "(<n> - <n>)", "(<n> * <n>)", "(<n> / <n>)", "(<d> - <d>)", "-<n>",
		"(<s> - <s>)", "(<d> - <s>)", "round(<n>)", "round(<n>, 2)", "round(<n>, -1)"},
	't': {"name", "'a'", "''", "'Ä'", "'B'", "`order`"},
	'p': {"'%'", "'_'", "'a%'", `'%\%'`, "'ä%'", "'%.%'"},
	'd': {"due", "today", "due", "(<d> + 1_month)", "(<d> - 2_days)", "(<d> - 1_year)"},
	's': {"at", "now", "at", "(<s> + 90_minutes)", "(<s> - 1_month)", "(<s> - 1_week)"},
	'o': {"=", "!=", "<", "<=", ">", ">="},
}

func draw(random *rand.Rand, kind byte, depth int) string {
	choices := grammar[kind]
	if depth <= 0 && kind != 'o' && kind != 'p' {
		choices = choices[:3]
	}
	choice, out := choices[random.IntN(len(choices))], ""
	for i := 0; i < len(choice); i++ {
		if i+2 < len(choice) && choice[i] == '<' && choice[i+2] == '>' {
			out, i = out+draw(random, choice[i+1], depth-1), i+2
		} else {
			out += choice[i : i+1]
		}
	}
	return out
}

func TestTheEvaluatorAndItsSQLAgree(t *testing.T) {
	db, random := pgtest.Open(t), rand.New(rand.NewPCG(1, 2))
	if _, err := db.Pool.Exec(t.Context(), `CREATE TABLE t (i int, n bigint, amount numeric, name text, "order" text, status text,
		done boolean, due date, at timestamptz, ref uuid, data jsonb)`); err != nil {
		t.Fatal(err)
	}
	samples := [][]string{
		{"n", "0", "-1", "3", "9223372036854775807"}, {"amount", "0.00", "-1.5", "3", "100000000.00000001", "NaN", "Infinity", "-Infinity"},
		{"name", "", "a", "Ä", "ä.b", "5%", "a\nb"}, {"order", "a", "B"}, {"status", "open", "paid"}, {"done", "true", "false"},
		{"due", "2026-01-31", "2026-03-31", "2026-04-01", "2024-02-29", "infinity", "-infinity", "0001-02-29 BC", "12026-03-31"},
		{"at", "infinity", "-infinity", "0044-03-15T23:30:00Z BC", "2026-03-31T22:30:00Z", "2026-03-31T21:59:59.999999Z", "2026-01-30T23:00:00Z"},
		{"ref", "00000000-0000-0000-0000-00000000000a", "f0000000-0000-0000-0000-000000000000"},
	}
	parts := []string{
		"null", "true", "false", `"true"`, "3", "3.0", "-1.50", `"3"`, `"03"`, `"a"`, `""`, `"Ä"`, `"NaN"`, `"3\n"`, "1" + strings.Repeat("0", 200), `{"a": 3}`, `{"0": "a"}`,
		`["a", 3, null, "2026-04-01", ["B"], true]`, `["", "3"]`, "[]", `"2026-04-01"`, `"2026-02-30"`, `"2024-02-29"`, `"2100-02-29"`, `"2026-03-31T22:30:00Z"`,
		`"2026-03-31T23:59:59.9999999+02:00"`, `"2026-03-31T24:30:00Z"`, `"00000000-0000-0000-0000-00000000000A"`,
	}
	rows := make([]row, 60)
	for i := range rows {
		rows[i] = row{"i": strconv.Itoa(i)}
		for _, sample := range samples {
			if pick := random.IntN(len(sample)); pick > 0 {
				rows[i][sample[0]] = sample[pick]
			}
		}
		if a, b := parts[i%len(parts)], parts[random.IntN(len(parts))]; i < 40 {
			rows[i]["data"] = `{"a": ` + a + `, "b": ` + b + "}"
		} else if i < 56 {
			rows[i]["data"] = a
		}
	}
	if _, err := db.Pool.Exec(t.Context(), "INSERT INTO t SELECT * FROM json_populate_recordset(null::t, $1)", rows); err != nil {
		t.Fatal(err)
	}
	if _, err := db.Pool.Exec(t.Context(), "UPDATE t SET data = (data #>> '{}')::jsonb"); err != nil {
		t.Fatal(err)
	}
	outcomes := map[bool]int{}
	for round := range 1500 {
		source := draw(random, 'b', 4)
		condition, err := check(expr.Parse, source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		var args []any
		sql := condition.SQLThrough(now, func(path []string) string { return strconv.Quote(path[0]) }, func(text string) string {
			args = append(args, text)
			return fmt.Sprint("$", len(args))
		}, func(path []string, test func(string) string) string {
			if round%2 == 0 {
				return ""
			}
			// Each value is as if in a row of its own, which is missing where it is null.
			return fmt.Sprintf("EXISTS (SELECT WHERE %q IS NOT NULL AND %s)", path[0], test(strconv.Quote(path[0])))
		})
		var matched []bool
		if err := db.Pool.QueryRow(t.Context(), "SELECT array_agg("+sql+" IS TRUE ORDER BY i) FROM t", args...).Scan(&matched); err != nil {
			t.Fatalf("%s as %s: %v", source, sql, err)
		}
		for i, r := range rows {
			if outcomes[matched[i]]++; condition.Holds(now, r.value) != matched[i] {
				t.Fatalf("%s on %v: SQL says %t", source, r, matched[i])
			}
		}
	}
	if min(outcomes[true], outcomes[false]) < 20_000 {
		t.Errorf("the conditions hardly told rows apart: %v", outcomes)
	}
}

// PostgreSQL also knows these names as abbreviations, which have no summer time.
func TestADayEndsWithItsZonesSummerTime(t *testing.T) {
	db := pgtest.Open(t)
	parsed, err := expr.Parse("at = '2026-07-02'")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"CET", "EET", "WET", "UTC", "America/New_York"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		condition, err := parsed.Check(expr.Scope{Location: zone, Resolve: func([]string) (expr.Field, error) { return columns["at"], nil }})
		if err != nil {
			t.Fatal(err)
		}
		midnight := time.Date(2026, 7, 2, 0, 0, 0, 0, zone)
		for at, want := range map[time.Time]bool{midnight: true, midnight.Add(-time.Second): false} {
			args := []any{at}
			sql := condition.SQL(now, func([]string) string { return "$1::timestamptz" }, func(text string) string {
				args = append(args, text)
				return fmt.Sprint("$", len(args))
			})
			var matched bool
			if err := db.Pool.QueryRow(t.Context(), "SELECT "+sql, args...).Scan(&matched); err != nil {
				t.Fatal(err)
			}
			if holds := condition.Holds(now, row{"at": at.Format(time.RFC3339)}.value); matched != want || holds != want {
				t.Errorf("%s in %s: SQL says %t and the evaluator %t, want %t", at, name, matched, holds, want)
			}
		}
	}
}
