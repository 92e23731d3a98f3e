package catalog

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/expr"
)

// TypeDecimal is an exact number, which keeps the zeros that it was written with.
const TypeDecimal Type = "decimal"

var decimalType = Traits{
	name: TypeDecimal, parse: parseDecimal, Kind: expr.Number,
	Schema: "number",
	sql:    "numeric", families: []string{"numeric", "float4", "float8", "money"},
	spelledAs: []Type{TypeText},
	Numeric:   true, Fractional: true, Ranged: true,
}

// maxDigits bounds each side of a decimal's point, which keeps all arithmetic in filters from overflowing.
const maxDigits = 100

var number = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

func parseDecimal(_ *Column, text string) (canonical, expected string) {
	n, ok := parseNumber(strings.TrimSpace(text))
	if !ok {
		return "", fmt.Sprintf("a number such as 1200.50, of at most %d digits on each side of the point", maxDigits)
	}
	return n.StringFixed(max(0, -n.Exponent())), ""
}

func parseNumber(text string) (decimal.Decimal, bool) {
	if len(text) > 3*maxDigits || !number.MatchString(text) {
		return decimal.Zero, false
	}
	n, err := decimal.NewFromString(text)
	return n, err == nil && n.Exponent() >= -maxDigits && n.NumDigits()+int(n.Exponent()) <= maxDigits
}
