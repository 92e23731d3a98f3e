package catalog

import (
	"strconv"
	"strings"

	"remit/internal/access/expr"
)

// TypeInteger is a whole number of 64 bits.
const TypeInteger Type = "integer"

var integerType = Traits{
	name: TypeInteger, parse: parseInteger, Kind: expr.Number,
	Schema: "integer",
	sql:    "bigint", families: []string{"int2", "int4", "int8"}, Uncast: true,
	spelledAs: []Type{TypeText, TypeDecimal},
	Numeric:   true, Whole: true, Ranged: true, Code: true,
}

func parseInteger(_ *Column, text string) (canonical, expected string) {
	n, ok := parseNumber(strings.TrimSpace(text))
	if !ok || !n.IsInteger() || !n.BigInt().IsInt64() {
		return "", "a whole number that fits 64 bits"
	}
	return strconv.FormatInt(n.IntPart(), 10), ""
}
