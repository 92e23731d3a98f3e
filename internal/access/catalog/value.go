package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Type is a column's type.
type Type string

const (
	TypeText      Type = "text"
	TypeInteger   Type = "integer"
	TypeDecimal   Type = "decimal"
	TypeBoolean   Type = "boolean"
	TypeDate      Type = "date"
	TypeTimestamp Type = "timestamp"
	TypeEnum      Type = "enum"
	TypeJSON      Type = "json"
	TypeReference Type = "reference"
	// TypeUID is the type of the uid column alone.
	TypeUID Type = "uid"
)

// Types lists the types that a column may be given.
func Types() []Type {
	return []Type{TypeText, TypeInteger, TypeDecimal, TypeBoolean, TypeDate, TypeTimestamp, TypeEnum, TypeJSON, TypeReference}
}

// Cell is a value as canonical text, or nil for null. Numbers are plain digits, booleans true or false, dates
// 2006-01-02 and timestamps RFC 3339 in UTC. Values stay text from the wire to the database, so they stay exact.
type Cell = *string

// Row holds cells by column id.
type Row map[ID]Cell

// RowOf pairs cells with the columns in whose order they stand.
func RowOf(columns []*Column, cells []Cell) Row {
	row := make(Row, len(columns))
	for i, column := range columns {
		row[column.ID] = cells[i]
	}
	return row
}

// SameCell reports whether two cells are spelled alike.
func SameCell(a, b Cell) bool { return a == b || (a != nil && b != nil && *a == *b) }

// maxDigits bounds each side of a decimal's point, which keeps all arithmetic in filters from overflowing.
const maxDigits = 100

var number = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Parse checks text against the column's type and returns its canonical spelling. The error does not name the column.
func (c *Column) Parse(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("cannot hold a NUL character")
	}
	if !utf8.ValidString(text) {
		return "", errors.New("is not valid UTF-8")
	}
	canonical, expected := c.canonical(text)
	if expected != "" {
		return "", fmt.Errorf("must be %s, not %s", expected, fault.Quote(text))
	}
	return canonical, nil
}

// canonical returns the spelling to store, or else what was expected.
func (c *Column) canonical(text string) (canonical, expected string) {
	trimmed := strings.TrimSpace(text)
	switch c.Type {
	case TypeText:
	case TypeInteger:
		n, ok := parseNumber(trimmed)
		if !ok || !n.IsInteger() || !n.BigInt().IsInt64() {
			return "", "a whole number that fits 64 bits"
		}
		return strconv.FormatInt(n.IntPart(), 10), ""
	case TypeDecimal:
		n, ok := parseNumber(trimmed)
		if !ok {
			return "", fmt.Sprintf("a number such as 1200.50, of at most %d digits on each side of the point", maxDigits)
		}
		return n.StringFixed(max(0, -n.Exponent())), ""
	case TypeBoolean:
		if lower := strings.ToLower(trimmed); lower == "true" || lower == "false" {
			return lower, ""
		}
		return "", "true or false"
	case TypeDate:
		if day, ok := c.moment(expr.Date, trimmed); ok {
			return day, ""
		}
		return "", "a real date written YYYY-MM-DD"
	case TypeTimestamp:
		if at, ok := c.moment(expr.Timestamp, trimmed); ok {
			return at, ""
		}
		if at, ok := c.moment(expr.Timestamp, strings.ToUpper(strings.Replace(trimmed, " ", "T", 1))); ok {
			return at, ""
		}
		return "", "a time with its zone, such as 2026-03-01T09:30:00Z"
	case TypeEnum:
		if !slices.Contains(c.Values, text) {
			return "", "one of " + fault.Shorten(strings.Join(c.Values, ", "), 400)
		}
	case TypeJSON:
		value, err := exactjson.Parse([]byte(text))
		if err != nil || !storable(value) {
			return "", storableJSON
		}
		return value.String(), ""
	case TypeReference, TypeUID:
		uid, err := uuid.Parse(trimmed)
		if err != nil {
			return "", "the uid of a row"
		}
		return uid.String(), ""
	}
	return text, ""
}

// moment reads a date or timestamp. A table's column takes all that PostgreSQL may hold there, such as infinity or a
// year BC. One that is no table's, and so has no id, takes only the years that every program knows.
func (c *Column) moment(kind expr.Kind, text string) (string, bool) {
	value, err := expr.ParseValue(kind, text)
	return value.String(), err == nil && (c.ID != 0 || value.Ordinary())
}

func parseNumber(text string) (decimal.Decimal, bool) {
	if len(text) > 3*maxDigits || !number.MatchString(text) {
		return decimal.Zero, false
	}
	n, err := decimal.NewFromString(text)
	return n, err == nil && n.Exponent() >= -maxDigits && n.NumDigits()+int(n.Exponent()) <= maxDigits
}

const storableJSON = "JSON with no repeated key, no NUL and no number too long to store"

// storable reports whether jsonb can hold value. It spells numbers out in full, so 1e100000 would swell.
func storable(value exactjson.Value) bool {
	if strings.ContainsRune(value.Text, 0) || strings.ContainsRune(value.Key, 0) {
		return false
	}
	if value.Kind == exactjson.Number {
		_, ok := parseNumber(value.Text)
		return ok
	}
	return !slices.ContainsFunc(value.Items, func(item exactjson.Value) bool { return !storable(item) })
}

// FromJSON reads an argument as a value of the column. Numeric strings count as numbers.
func (c *Column) FromJSON(value exactjson.Value) (Cell, error) {
	text := value.Text
	switch {
	case value.Kind == exactjson.Null:
		return nil, nil
	case c.Type == TypeJSON && storable(value):
		return new(value.String()), nil // Parse would build it a second time
	case c.Type == TypeJSON:
		return nil, fmt.Errorf("must be %s, not %s", storableJSON, fault.Quote(value.String()))
	case value.Kind == exactjson.Array, value.Kind == exactjson.Object,
		c.Type == TypeText && value.Kind != exactjson.String:
		return nil, fmt.Errorf("must be %s, not %s", c.jsonKind(), value.Kind)
	}
	canonical, err := c.Parse(text)
	return &canonical, err
}

func (c *Column) jsonKind() exactjson.Kind {
	switch c.Type {
	case TypeInteger, TypeDecimal:
		return exactjson.Number
	case TypeBoolean:
		return exactjson.Bool
	default:
		return exactjson.String
	}
}

// AppendJSON appends a cell of this type to out as JSON.
func (t Type) AppendJSON(out []byte, cell Cell) []byte {
	switch {
	case cell == nil:
		return append(out, "null"...)
	case t == TypeInteger, t == TypeBoolean, t == TypeJSON:
		return append(out, *cell...)
	case t == TypeDecimal && !strings.ContainsAny(*cell, "NI"): // plain SQL can store NaN and Infinity
		return append(out, *cell...)
	}
	return exactjson.AppendString(out, *cell)
}
