package catalog

import (
	"slices"
	"strings"

	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// TypeEnum is one of a column's Values, which sort in the order in which they are declared.
const TypeEnum Type = "enum"

var enumType = Traits{
	name: TypeEnum, parse: parseEnum, Kind: expr.Text,
	order:  func(c *Column) *expr.Order { return &expr.Order{Type: expr.Declared, Values: c.Values} },
	Schema: "string",
	sql:    "text", families: []string{"enum"},
	spelledAs: []Type{TypeText},
	Ranged:    true, Searched: true, Tallied: true, Verbatim: true,
}

func parseEnum(c *Column, text string) (canonical, expected string) {
	if !slices.Contains(c.Values, text) {
		return "", "one of " + fault.Shorten(strings.Join(c.Values, ", "), 400)
	}
	return text, ""
}
