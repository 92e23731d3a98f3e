package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// ReadCell is Read for a cell of a row, of which the file may say more than its text.
func (s Style) ReadCell(row Row, i int, column *catalog.Column) (catalog.Cell, error) {
	d, written := row.detail(i), row.Written(i)
	switch is := column.Type.Is(); {
	case d.problem != "":
		return nil, errors.New(d.problem)
	case s.FirstUnit != "" && is.Numeric && cmp.Or(row.unit(i), s.FirstUnit) != s.FirstUnit:
		return nil, fmt.Errorf("%s is in %s and an amount above it in %s, which a column of numbers would lose; give the amounts in one currency or unit, or in none",
			fault.Quote(row.cell(i)), fault.Quote(row.unit(i)), fault.Quote(s.FirstUnit))
	case s.FirstUnit != "" && !is.Numeric && d.number:
		return s.Read(strings.TrimSpace(written+" "+d.unit), column)
	case d.number:
		s.DecimalMark = Point
	case !s.Exported:
	case is.Prose && (written != "" || d.written != nil), is.Document && written != "", slices.Contains(column.Values, written):
		canonical, err := column.Parse(written)
		return &canonical, err
	}
	return s.Read(row.cell(i), column)
}

// Read turns a cell into the canonical text of a column's type, or nil if it holds no value. The error does not name
// the column.
func (s Style) Read(text string, column *catalog.Column) (catalog.Cell, error) {
	if column.Type == catalog.TypeEnum {
		if value, found := enumValue(text, column.Values); found {
			return &value, nil
		}
	}
	if isNull(text) || !column.Type.Is().Prose && column.Type != catalog.TypeReference && isPlaceholder(text) {
		return nil, nil
	}
	plain, err := s.plain(text, column.Type)
	if err != nil {
		return nil, err
	}
	canonical, err := column.Parse(plain)
	if err != nil {
		return nil, err
	}
	return &canonical, nil
}

// plain respells text as the catalog reads it. What it does not know, it leaves for the catalog to refuse.
func (s Style) plain(text string, t catalog.Type) (string, error) {
	switch is := t.Is(); {
	case is.Prose:
		return norm.NFC.String(text), nil
	case is.Numeric:
		if n, ok := parseNumber(text); ok && n.isCutShort() && is.Whole {
			return "", fmt.Errorf("%s is what a spreadsheet leaves of a long number; write it out in full", fault.Quote(text))
		} else if ok {
			return n.plain(text, s.DecimalMark)
		}
	case is.Kind == expr.Bool:
		if word := truth(text); word != "" {
			return word, nil
		}
	case is.Kind == expr.Date:
		if m, ok := s.moment(text); ok && !m.midnight() {
			return "", fmt.Errorf("holds dates, and would lose the time in %s", fault.Quote(text))
		} else if ok {
			return m.date(text, s.DateOrder)
		}
	case is.Kind == expr.Timestamp:
		if m, ok := s.moment(text); ok {
			return m.timestamp(text, s)
		}
	}
	return text, nil
}

// isNull reports whether a cell is empty in a column of any type.
func isNull(text string) bool { return text == "" || text == "NULL" || text == `\N` }

// isPlaceholder reports whether a cell stands for no value among numbers or dates. Among text, NA may be Namibia.
func isPlaceholder(text string) bool {
	if len(text) > 4 {
		return false
	}
	switch strings.ToLower(text) {
	case "null", "none", "n/a", "na", "#n/a", "nan", "-", "–", "—":
		return true
	}
	return false
}

// truth returns "true", "false", or "" for a word that is neither.
func truth(text string) string {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "t", "1", "on", "x", "✓", "wahr", "ja", "vrai", "oui", "verdadero", "sí":
		return "true"
	case "false", "no", "n", "f", "0", "off", "falsch", "nein", "faux", "non", "falso":
		return "false"
	}
	return ""
}

// enumValue finds the value that text spells, in any case if only one does.
func enumValue(text string, values []string) (string, bool) {
	if slices.Contains(values, text) {
		return text, true
	}
	text = norm.NFC.String(text)
	alike := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.EqualFold(norm.NFC.String(value), text) })
	if len(alike) != 1 {
		return "", false
	}
	return alike[0], true
}
