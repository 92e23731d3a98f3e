package expr

import (
	"slices"
	"strings"
	"unicode"
)

// lettersByRarity are as rare as in English, the rarest first.
const lettersByRarity = "zqxjvbpygfwmucldrhsnoate"

// screens is the SQL for tests that any text which matches an ILIKE pattern passes, each followed by AND. ILIKE asks the
// locale for the lower case of every character, and these turn most texts away at a fraction of that cost: first a part of the pattern
// as it stands, then a longer one in ASCII's own two cases.
func (c compiler) screens(text, pattern string) string {
	// Beyond ASCII, İ and the Kelvin sign also have i and k for their lower case.
	runs := strings.FieldsFunc(pattern, func(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune(`%_\iIkK`, r) })
	if len(runs) == 0 {
		return ""
	}
	holding := func(part string) string { return c.bind("%"+part+"%") + "::text" }
	all := strings.ToLower(strings.Join(runs, "_"))
	var tests []string
	if caseless := longest(strings.FieldsFunc(all, func(r rune) bool { return r == '_' || unicode.IsLetter(r) })); len(caseless) > 1 {
		tests = append(tests, text+" LIKE "+holding(caseless))
	} else if i := strings.IndexAny(lettersByRarity, all); i >= 0 {
		letter := lettersByRarity[i : i+1]
		tests = append(tests, text+" LIKE ANY(ARRAY["+holding(letter)+", "+holding(strings.ToUpper(letter))+"])")
	}
	tests = append(tests, text+` COLLATE "C" ILIKE `+holding(longest(runs)))
	// Inside coalesce, the planner does not take them for further conditions that each leave few rows.
	return "coalesce(" + strings.Join(tests, ", true) AND coalesce(") + ", true) AND "
}

func longest(texts []string) string {
	return slices.MaxFunc(append(texts, ""), func(a, b string) int { return len(a) - len(b) })
}
