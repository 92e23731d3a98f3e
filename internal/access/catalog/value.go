package catalog

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Cell is a value as canonical text, or nil for null. Numbers are plain digits, booleans true or false, dates
// 2006-01-02 and timestamps RFC 3339 in UTC. Values stay text from the wire to the database, so they stay exact.
type Cell = *string

// Row holds cells by column id.
type Row map[ID]Cell

// ScanBytes has pgx read a row's image in half the time that encoding/json would take.
func (r *Row) ScanBytes(image []byte) error {
	if *r = nil; image == nil {
		return nil
	}
	return json.Unmarshal(image, r)
}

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

// Parse checks text against the column's type and returns its canonical spelling. The error does not name the column.
func (c *Column) Parse(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("cannot hold a NUL character")
	}
	if !utf8.ValidString(text) {
		return "", errors.New("is not valid UTF-8")
	}
	canonical, expected := c.Type.Is().parse(c, text)
	if expected != "" {
		return "", fmt.Errorf("must be %s, not %s", expected, fault.Quote(text))
	}
	return canonical, nil
}

// FromJSON reads an argument as a value of the column. Numeric strings count as numbers.
func (c *Column) FromJSON(value exactjson.Value) (Cell, error) {
	switch is := c.Type.Is(); {
	case value.Kind == exactjson.Null:
		return nil, nil
	case is.Document && storable(value):
		return new(value.String()), nil // Parse would build it a second time
	case is.Document:
		return nil, fmt.Errorf("must be %s, not %s", storableJSON, fault.Quote(value.String()))
	case value.Kind == exactjson.Array, value.Kind == exactjson.Object, is.Prose && value.Kind != exactjson.String:
		return nil, fmt.Errorf("must be %s, not %s", c.Type.JSONKind(), value.Kind)
	}
	canonical, err := c.Parse(value.Text)
	return &canonical, err
}

// JSONKind is what a value that is no Document is written as in JSON.
func (t Type) JSONKind() exactjson.Kind {
	switch t.Is().Kind {
	case expr.Number:
		return exactjson.Number
	case expr.Bool:
		return exactjson.Bool
	}
	return exactjson.String
}

// AppendJSON appends a cell of this type to out as JSON.
func (t Type) AppendJSON(out []byte, cell Cell) []byte {
	if cell == nil {
		return append(out, "null"...)
	}
	// Plain SQL can store NaN and Infinity, for which JSON has no number.
	if is := t.Is(); is.Document || is.Kind == expr.Bool || is.Numeric && !strings.ContainsAny(*cell, "NI") {
		return append(out, *cell...)
	}
	return exactjson.AppendString(out, *cell)
}

// Convert returns a cell of another type as the column holds it, or nil if it cannot, and whether nothing was lost.
// Days begin in zone.
func (c *Column) Convert(from Type, text string, zone *time.Location) (cell Cell, whole bool) {
	if from.Is().Document {
		if value, err := exactjson.Parse([]byte(text)); err == nil && value.Kind == exactjson.String {
			text = value.Text
		}
	}
	is, whole := c.Type.Is(), true
	if is.adopt != nil {
		text, whole = is.adopt(from, text, zone)
	}
	canonical, err := c.Parse(text)
	if err != nil {
		return nil, false
	}
	// A code such as 05023 or +4930 is a number only at the cost of its spelling.
	return &canonical, whole && (!is.Numeric || from.Is().Fractional || canonical == strings.TrimSpace(text))
}
