package expr

import (
	"slices"
	"testing"
)

func TestRespellingChangesNamesAndNothingElse(t *testing.T) {
	swap := func(names map[string]string) func([]string) []string {
		return func(path []string) []string {
			for i, key := range path {
				if now, found := names[key]; found {
					path[i] = now
				}
			}
			return path
		}
	}
	r := Respelling{
		Path: swap(map[string]string{"a": "b", "in": "within", "day": "today"}), Filled: swap(map[string]string{"a": "c"}),
		Text: func(subject []string, text string) string {
			if slices.Equal(subject, []string{"kind"}) && text == "old" {
				return "it's new"
			}
			return text
		},
	}
	for source, want := range map[string]string{
		" a>1\nAND  aa = 'a' ":                     " b>1\nAND  aa = 'a' ",
		"`a` = 1 OR \"a\" = \"a\"":                 "`b` = 1 OR \"b\" = \"a\"",
		`x IN ("a", a) AND NOT ("a" IS NOT NULL)`:  `x IN ("a", b) AND NOT ("b" IS NOT NULL)`,
		`x BETWEEN "a" AND "a" AND "a" > 1`:        `x BETWEEN "a" AND "a" AND "b" > 1`,
		"in NOT IN (1) AND x in (in)":              "within NOT IN (1) AND x in (within)",
		"day < today() AND x.day > now":            "`today` < today() AND x.today > now",
		"changed('a') AND changed(a) AND x = 'a'":  "changed('b') AND changed(b) AND x = 'a'",
		"a IN {{ r[*].a }} AND a = '{{r[0].a}} a'": "b IN {{ r[*].c }} AND b = '{{r[0].c}} a'",
		"kind IN ('old') OR 'old' = kind":          "kind IN ('it''s new') OR 'it''s new' = kind",
		"kind = 'x' AND other = 'old'":             "kind = 'x' AND other = 'old'",
		"round(a, 2) > round":                      "round(b, 2) > round",
		"a = 'never closed":                        "a = 'never closed",
	} {
		if got := r.Expression(source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
	if got := r.Filter("a = '{{ a }}'"); got != "b = '{{ a }}'" {
		t.Errorf("a caller's text was changed: %s", got)
	}
	if got := r.Template("a {{ x.a + 1 }} a {{ a"); got != "a {{ x.c + 1 }} a {{ a" {
		t.Errorf("the template is %s", got)
	}
}
