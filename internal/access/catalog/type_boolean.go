package catalog

import (
	"strings"

	"remit/internal/access/expr"
)

// TypeBoolean is true or false.
const TypeBoolean Type = "boolean"

var booleanType = Traits{
	name: TypeBoolean, parse: parseBoolean, Kind: expr.Bool,
	Schema: "boolean",
	sql:    "boolean", families: []string{"bool"},
	spell:     func(value string) string { return value + "::text" }, // PostgreSQL prints t and f
	spelledAs: []Type{TypeText},
	Tallied:   true,
}

func parseBoolean(_ *Column, text string) (canonical, expected string) {
	if lower := strings.ToLower(strings.TrimSpace(text)); lower == "true" || lower == "false" {
		return lower, ""
	}
	return "", "true or false"
}
