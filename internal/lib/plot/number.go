package plot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

const (
	// maxExponent bounds the work of arithmetic on a text as short as 1e999999999.
	maxExponent = 2000
	// Outside these powers of ten, a number is written as 1.2e18.
	minPlain, maxPlain = -5, 14
)

func parseNumber(text string) *decimal.Decimal {
	value, err := decimal.NewFromString(text)
	if err != nil || value.Exponent() < -maxExponent || value.Exponent() > maxExponent {
		return nil
	}
	return &value
}

// magnitude returns the power of ten of a number's first digit.
func magnitude(value decimal.Decimal) int32 {
	if value.IsZero() {
		return 0
	}
	return int32(len(value.Abs().Coefficient().String())) + value.Exponent() - 1
}

// ratio returns part/whole, for geometry only.
func ratio(part, whole decimal.Decimal) float64 {
	return part.DivRound(whole, 8).InexactFloat64()
}

// full writes a value to two decimal places or three significant digits, whichever shows more.
func full(value decimal.Decimal) string {
	power := magnitude(value)
	switch {
	case power < minPlain || power > maxPlain:
		return brief(value)
	case power < 0:
		if rounded := value.Round(2 - power); !rounded.Equal(value.Round(2)) {
			return separated(rounded.String())
		}
	}
	return separated(value.StringFixed(min(max(-value.Exponent(), 0), 2)))
}

// brief writes a value to three significant digits: 1.23M.
func brief(value decimal.Decimal) string {
	rounded := value.Round(2 - magnitude(value))
	return inUnits(rounded, magnitude(rounded))
}

// inUnits writes a value exactly, in the unit that suits numbers of the given magnitude.
func inUnits(value decimal.Decimal, power int32) string {
	switch {
	case value.IsZero():
		return "0"
	case power < minPlain || power > maxPlain:
		power = magnitude(value)
		return fmt.Sprintf("%se%d", separated(value.Shift(-power).String()), power)
	}
	thousands := max(power, 0) / 3
	return separated(value.Shift(-3*thousands).String()) + []string{"", "K", "M", "B", "T"}[thousands]
}

// separated gives decimal text its thousands separators and a true minus sign.
func separated(text string) string {
	digits, negative := strings.CutPrefix(text, "-")
	integer, _, _ := strings.Cut(digits, ".")
	var out strings.Builder
	if negative {
		out.WriteString("−")
	}
	for i, digit := range integer {
		if i > 0 && (len(integer)-i)%3 == 0 {
			out.WriteByte(',')
		}
		out.WriteRune(digit)
	}
	return out.String() + digits[len(integer):]
}

func whole(n int) string { return separated(strconv.Itoa(n)) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}
