package sheet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
)

// Values that come from no file are read as a file's are: what a person types, and a column of text that gets a type.

// Typed reads what a person typed for a column. A point is taken for the decimal mark, but 1,234 only for a whole number.
func Typed(text string, column *catalog.Column, zone *time.Location) (catalog.Cell, error) {
	style := Style{Zone: zone}
	if column.Type.Is().Whole || !strings.Contains(text, ",") {
		style.DecimalMark = Point
	}
	cell, err := style.Read(strings.TrimSpace(text), column)
	if err != nil {
		if doubt, _, found := strings.Cut(err.Error(), "; say which with"); found {
			err = errors.New(doubt + "; type the one that you mean")
		}
	}
	return cell, err
}

// Readings lists each value of a column that some text could mean.
func Readings(text string, column *catalog.Column, zone *time.Location) (values []string) {
	for _, style := range []Style{{DateOrder: DayFirst, DecimalMark: Point, Zone: zone}, {DateOrder: MonthFirst, DecimalMark: Comma, Zone: zone}} {
		if cell, err := style.Read(text, column); err == nil && cell != nil && !slices.Contains(values, *cell) {
			values = append(values, *cell)
		}
	}
	return values
}

// Survey learns how a column of text is written from all its values, and then reads each.
type Survey struct{ profile profile }

// Add takes in a value.
func (s *Survey) Add(text string) { s.profile.add(1, strings.TrimSpace(text), detail{}) }

// Read returns a value as a column holds it, or nil if it cannot or if the value could mean two things. whole is false
// where something is lost: a code's zeros, one currency among several, or a time's last digits.
func (s *Survey) Read(text string, column *catalog.Column, zone *time.Location) (cell catalog.Cell, whole bool) {
	p, text := &s.profile, strings.TrimSpace(text)
	style := Style{DateOrder: p.order, DecimalMark: only(p.point, Point, p.comma, Comma), Zone: zone}
	if !p.comma && (p.unsureComma.line == 0 || column.Type.Is().Whole) {
		style.DecimalMark = cmp.Or(style.DecimalMark, Point)
	}
	cell, _ = style.Read(text, column) // what cannot be read is nil
	if n, ok := parseNumber(text); ok && column.Type.Is().Numeric {
		return cell, cell != nil && !n.isCode() && (!p.mixedUnits || n.currency == "")
	}
	m, _ := parseMoment(text)
	return cell, cell != nil && m.nanosecond%1000 == 0
}

// Unsure reports whether text is a number whose mark could be of either kind, as in 1.234.
func Unsure(text string) bool {
	n, ok := parseNumber(strings.TrimSpace(text))
	return ok && n.unsure != ""
}
