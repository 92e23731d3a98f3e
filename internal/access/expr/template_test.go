package expr_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
)

// matching fills each template of a filter with one JSON value, and lists the texts, null among them, that it then matches.
func matching(t *testing.T, filter, json string) (matched []string) {
	t.Helper()
	filled, err := expr.FillFilter(filter, func(*expr.Expr) (exactjson.Value, error) { return exactjson.Parse([]byte(json)) })
	expect.NoError(t, err)
	parsed, err := expr.Parse(filled)
	expect.NoError(t, err)
	condition, err := parsed.Check(expr.Scope{Location: time.UTC, Resolve: func([]string) (expr.Field, error) { return expr.Field{Kind: expr.Text}, nil }})
	expect.NoError(t, err)
	for _, text := range []string{"a", "ab", "a%", `a\`, "it's", "5", "{{ v }}", "null"} {
		var cell expr.Value
		if text != "null" {
			cell, err = expr.ParseValue(expr.Text, text)
			expect.NoError(t, err)
		}
		if condition.Holds(time.Time{}, func([]string) expr.Value { return cell }) {
			matched = append(matched, text)
		}
	}
	return matched
}

func TestWhatATemplateGivesIsOneValueAndNeverSyntax(t *testing.T) {
	for _, c := range []struct{ filter, value, want string }{
		{"name = {{ v }}", `"it's"`, "it's"},
		{"name = '{{ v }}'", `"it's"`, "it's"},
		{`name = "{{ v }}"`, `"a\\"`, `a\`},
		{"name = {{ v }}", `"x' OR name != 'x"`, ""},
		{"name = {{ v }}", `"name"`, ""},
		{"name = {{ v }}", `"{{ v }}"`, "{{ v }}"},
		{"name = {{ v }}", `5`, "5"},
		{"name = '{{ v }}b'", `"a"`, "ab"},

		{"name LIKE '{{ v }}%'", `"a"`, `a|ab|a%|a\`},
		{"name LIKE {{ v }}", `"a%"`, "a%"},
		{"name ilike '{{ v }}'", `"A_"`, ""},
		{"name LIKE '{{ v }}%'", `"a\\"`, `a\`},

		{"name IN {{ v }}", `["a", null, "it's"]`, "a|it's"},
		{"name IN ({{ v }}, 'ab')", `["a", 5]`, "a|ab|5"},
		{"name IN {{ v }}", `"a', 'ab"`, ""},
		{"name IN {{ v }}", `[]`, ""},

		{"name = {{ v }}", `null`, ""},
		{"name >= {{ v }}", `null`, ""},
		{"name LIKE '%{{ v }}%'", `null`, ""},
		{"name IN ({{ v }})", `null`, ""},
		{"name = {{ v }} OR name = 'a'", `null`, "a"},
	} {
		t.Run(c.filter+" "+c.value, func(t *testing.T) { expect.Same(t, strings.Join(matching(t, c.filter, c.value), "|"), c.want) })
	}
}

func TestAFilterThatCannotBeFilledIsAnErrorAndNeverEmpty(t *testing.T) {
	for filter, why := range map[string]string{"name = {{ v": "never closed", "name = '{{ v'": "never closed", "name = {{ v }}": "unknown", "name = 'a{{ v }}'": "unknown"} {
		_, err := expr.FillFilter(filter, func(*expr.Expr) (exactjson.Value, error) { return exactjson.Value{}, errors.New("unknown") })
		expect.Error(t, err, why)
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a } b }}": "a } b }}", "{{a}}{{ b.c + 1 }}": "<a><b.c + 1>", `{"n": {{ n }}}`: `{"n": <n>}`, "a {{ }}": "error", "{{ a }} {{ b": "error",
	} {
		pieces, err := expr.Split(text)
		got := map[bool]string{true: "error"}[err != nil]
		for _, piece := range pieces {
			got += fmt.Sprintf(map[bool]string{true: "%s", false: "<%s>"}[piece.Expr == nil], piece.Text)
		}
		expect.Same(t, got, want)
	}
}
