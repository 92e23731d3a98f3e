package expr_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"remit/internal/access/expr"
)

var (
	now       = time.Date(2026, 3, 31, 22, 30, 0, 0, time.UTC) // already April in Berlin
	berlin, _ = time.LoadLocation("Europe/Berlin")
	columns   = map[string]expr.Field{
		"n": {Kind: expr.Number, Integer: true}, "amount": {Kind: expr.Number}, "name": {Kind: expr.Text}, "order": {Kind: expr.Text},
		"status": {Kind: expr.Text, Enum: []string{"open", "paid"}}, "done": {Kind: expr.Bool}, "due": {Kind: expr.Date},
		"at": {Kind: expr.Timestamp}, "ref": {Kind: expr.UID}, "data": {Kind: expr.JSON},
	}
)

func check(parse func(string) (*expr.Expr, error), source string) (*expr.Condition, error) {
	parsed, err := parse(source)
	if err != nil {
		return nil, err
	}
	return parsed.Check(expr.Scope{Location: berlin, Resolve: func(path []string) (expr.Field, error) {
		if strings.Join(path, ".") == "user.email" {
			email, err := expr.ParseValue(expr.Text, "o'_%@example.com")
			return expr.Field{Kind: expr.Text, Const: &email}, err
		}
		field, known := columns[path[0]]
		if !known {
			return field, errors.New("no column " + path[0])
		}
		if field.Kind == expr.JSON {
			field.Inside = path[1:]
		}
		return field, nil
	}})
}

type row map[string]string

func (r row) value(path []string) expr.Value {
	text, present := r[path[0]]
	if !present {
		return expr.Value{}
	}
	value, err := expr.ParseValue(columns[path[0]].Kind, text)
	if err != nil {
		panic(err)
	}
	return value
}

func TestMeaning(t *testing.T) {
	for _, c := range []struct {
		source string
		row    row
		want   bool
	}{
		{"status != 'paid'", row{}, true},
		{"status not in ('paid')", row{}, true},
		{"status = 'paid'", row{}, false},
		{"status = null", row{}, true},
		{"NOT amount > 1", row{}, true},
		{"amount = 0.1 + 0.2", row{"amount": "0.3"}, true},
		{"round(amount * 1.05, 2) = 2.63 AND round(-amount) = -3 AND ROUND(n, -1) = 20", row{"amount": "2.5", "n": "15"}, true},
		{"now - at = 1.5", row{"at": "2026-03-30T10:30:00Z"}, true},
		{"data.plan = 'pro' AND data.seats > 9 AND data.tags[1] = 'b' AND data.on", row{"data": `{"plan": "pro", "seats": 10, "tags": ["a", "b"], "on": true}`}, true},
		{"data.seats > 9 OR data.seats <= 9", row{"data": `{"seats": "many"}`}, false},
		{"data.seats > 9", row{"data": `{"seats": "10"}`}, true},
		{"data.a > data.b", row{"data": `{"a": 10, "b": 9}`}, true},
		{"data.plan != 'pro' AND data.plan IS NULL AND data.x.y IS NULL", row{"data": `{"plan": null}`}, true},
		{"data.day = today AND data.at = today AND data.at < now", row{"data": `{"day": "2026-04-01", "at": "2026-03-31T22:00:00Z"}`}, true},
		{"'a' IN data AND 2.0 IN data AND 'b' NOT IN data AND name IN data", row{"data": `["a", 2, ["b"]]`, "name": "a"}, true},
		{"'a' IN data", row{"data": `"a"`}, false},
		{"'a' IN data", row{"data": `{"a": "a"}`}, false},
		{"'a' NOT IN data", row{}, true},
		{"data.a != 1", row{"data": `{"cut`}, false},
		{"round(amount, 2) IS NULL", row{}, true},
		{"n = 9007199254740993", row{"n": "9007199254740992"}, false},
		{"amount / n > 0 OR amount / n <= 0", row{"amount": "1", "n": "0"}, false},
		{"n = 1 or n = 2 AnD done", row{"n": "1"}, true},
		{"amount between 1 and 2", row{"amount": "2.00"}, true},
		{"due = today", row{"due": "2026-04-01"}, true},
		{"due = today - 1_day - 1_month", row{"due": "2026-02-28"}, true},
		{"today - due > 30", row{"due": "2026-03-01"}, true},
		{"at = '2026-04-01'", row{"at": "2026-03-31T22:00:00Z"}, true},
		{"at >= '2026-04-01 00:00'", row{"at": "2026-03-31T21:59:59Z"}, false},
		{"at < now - 3_hours", row{"at": "2026-03-31T19:29:59Z"}, true},
		{`"order" = "it's"`, row{"order": "it's"}, true},
		{"name ILIKE 'GRÖ_e%'", row{"name": "größe\n2"}, true},
		{`name LIKE '100\%'`, row{"name": "1000"}, false},
		{"name = {{ user.email }} AND name = '{{ user.email }}'", row{"name": "o'_%@example.com"}, true},
		{"name LIKE '%{{ user.email }}'", row{"name": "to o'_%@example.com"}, true},
		{"name LIKE '%{{ user.email }}'", row{"name": "to o'xy@example.com"}, false},
	} {
		condition, err := check(expr.ParseTemplate, c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
		} else if got := condition.Holds(now, c.row.value); got != c.want {
			t.Errorf("%s on %v = %t", c.source, c.row, got)
		}
	}
}

func TestACallersBracesAreText(t *testing.T) {
	condition, err := check(expr.Parse, "name = '{{ user.email }}'")
	if err != nil || !condition.Holds(now, row{"name": "{{ user.email }}"}.value) {
		t.Errorf("the braces were not plain text: %v", err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("(", n) + "done" + strings.Repeat(")", n) }
	if _, err := check(expr.Parse, nested(64)); err != nil {
		t.Errorf("64 levels: %v", err)
	}
	for source, want := range map[string]string{
		"":                             "expected a column or a value",
		"name = 'x":                    "never closed",
		"n = 1; DROP TABLE t":          "cannot read",
		"n = 1) OR (true":              `at ") OR (true"`,
		"nope = 1":                     "no column nope",
		"amount":                       "expected a condition",
		"status = 'payd'":              `did you mean "paid"`,
		"due = '2026-02-30'":           "not a real date",
		"due > today - 30":             "30_days",
		"due > today - 2_hours":        "whole days",
		"at > now - 3_fortnights":      "as in 2_days",
		"name = 5023":                  "single quotes",
		"amount = 'NaN'":               "not a number",
		"amount = 1e999":               "100 digits",
		"ref = 'x'":                    "not a uid",
		"data = '1'":                   "IS NULL",
		"'a' IN name":                  "or a JSON list",
		"data->>'a' = 'b'":             "meta.plan = 'pro'",
		"data @> '[1]'":                "'x' IN tags",
		"data[*] = 1":                  "one key or position",
		"data.a = data":                "cannot compare",
		"data.a + 1_day > today":       "move what it is compared with",
		"sum(amount) > 1":              "having",
		"name LIKE name":               "pattern in quotes",
		`name LIKE 'a\'`:               "cannot end in",
		"round(name, 2) = 1":           "takes a number",
		"round(amount, n) = 1":         "whole number from -20 to 20",
		"round(amount, 1.5) = 1":       "whole number from -20 to 20",
		"lower(name) = 'a'":            "no function",
		"name = {{ user.email }}":      "an admin wrote",
		"name = '\x00'":                "NUL",
		nested(65):                     "nesting limit of 64",
		strings.Repeat("NOT ", 65):     "nesting limit of 64",
		strings.Repeat("n*", 70) + "n": "64 arithmetic",
		strings.Repeat(" ", 16<<10+1):  "16 KiB",
	} {
		if _, err := check(expr.Parse, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", source, err, want)
		}
	}
}

// ownTexts are those that the compiler itself writes.
var ownTexts = regexp.MustCompile(`'(NaN|null|object|array|\{\}|\^[^']+\$|\(\?<=[^']+', ')'`)

func FuzzCondition(f *testing.F) {
	for _, seed := range []string{"n = 1 AND NOT (name ILIKE '%a_' OR due < today - 2_days)", "name = '{{ user.email }}x'", "amount / -n IN (1, '2')", "data.a > due OR 'x' IN data.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		condition, err := check(expr.ParseTemplate, source)
		if err != nil {
			return
		}
		condition.Holds(now, row{"n": "0", "name": "a", "due": "2026-01-31"}.value)
		sql := condition.SQL(now, func([]string) string { return "c" }, func(string) string { return "$1" })
		if strings.ContainsAny(ownTexts.ReplaceAllString(sql, ""), "';\\") {
			t.Errorf("the source's text reached the SQL: %s", sql)
		}
	})
}
