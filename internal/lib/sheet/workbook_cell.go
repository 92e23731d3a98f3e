package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"remit/internal/platform/fault"
)

var (
	cellName = regexp.MustCompile(`^\$?([A-Z]{1,3})\$?([1-9]\d{0,6})$`)
	// columnSum is a formula over part of one column, or the one that ends a table.
	columnSum = regexp.MustCompile(`^(?:(?:SUM\(|AVERAGE\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?\d+\)|SUBTOTAL\(\d+,[^\[]*\[[^@#\[]+\]\))$`)
)

type storedRow struct {
	Line   int          `xml:"r,attr"`
	Hidden bool         `xml:"hidden,attr"`
	Cells  []storedCell `xml:"c"`
}

type storedCell struct {
	Name    string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   int       `xml:"s,attr"`
	Value   *string   `xml:"v"`
	Formula *string   `xml:"f"`
	Text    *richText `xml:"is"`
}

// place returns the line and the position of a cell such as B7.
func place(name string) (line, position int, err error) {
	parts := cellName.FindStringSubmatch(name)
	if parts == nil {
		return 0, 0, fmt.Errorf("%s is not the name of a cell", fault.Quote(name))
	}
	for _, letter := range parts[1] {
		position = position*26 + int(letter-'A') + 1
	}
	return atoi(parts[2]), position - 1, nil
}

// letters names a position: A, B, … Z, AA.
func letters(position int) string {
	if position < 26 {
		return string(rune('A' + position))
	}
	return letters(position/26-1) + letters(position%26)
}

func (w *workbook) each(sheet string, visit func(Row) error) error {
	merges, err := w.merges(sheet)
	if err != nil {
		return damaged(err)
	}
	var stored storedRow
	var stopped error
	line := 0
	err = elements(w, w.parts[sheet], "row", &stored, func() error {
		if stored.Line != 0 && stored.Line <= line {
			return errors.New("its rows are out of order")
		}
		line = cmp.Or(stored.Line, line+1)
		row, err := w.row(line, stored)
		if err == nil && merges.apply(&row) {
			stopped = visit(row)
		}
		return cmp.Or(err, stopped)
	})
	if err != nil && stopped == nil {
		return damaged(err)
	}
	return stopped
}

func (w *workbook) row(line int, stored storedRow) (row Row, err error) {
	row = Row{Line: line, hidden: stored.Hidden}
	position := -1
	for _, cell := range stored.Cells {
		if position++; cell.Name != "" {
			if _, position, err = place(cell.Name); err != nil {
				return row, err
			}
		}
		text, d, err := w.cell(cell, letters(position), line)
		if err != nil {
			return row, err
		}
		if text != "" || d != (detail{}) {
			row.set(position, text, d)
		}
	}
	return row, nil
}

func (w *workbook) cell(cell storedCell, column string, line int) (text string, d detail, err error) {
	if cell.Value != nil {
		text = *cell.Value
	}
	if formula := cell.Formula; formula != nil {
		over := columnSum.FindStringSubmatch(*formula)
		d.sum = over != nil && over[1] == over[2] && cmp.Or(over[1], column) == column
		// A program that computes nothing leaves the result out, or puts a zero.
		if text == "" && cell.Text == nil && (cell.Type != "str" || cell.Value == nil) || text == "0" && w.uncomputed && cmp.Or(cell.Type, "n") == "n" {
			d.problem = fmt.Sprintf("cell %s%d holds a formula that has not been computed; open the workbook in a spreadsheet and save it again", column, line)
			return "=" + *formula, d, nil
		}
	}
	switch {
	case cell.Text != nil:
		text = cell.Text.String()
	case text == "":
		return "", d, nil
	case cell.Type == "s":
		text, err = w.texts.at(text)
	case cell.Type == "str", cell.Type == "inlineStr":
		text = unescapeText(text)
	case cell.Type == "b":
		return strings.ToUpper(cmp.Or(truth(text), text)), d, nil
	case cell.Type == "e":
		d.problem = fmt.Sprintf("cell %s%d holds the error %s; correct or empty it", column, line, fault.Shorten(text, 20))
		return text, d, nil
	case cell.Type == "d":
		return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(text, "Z"), ".000"), "T00:00:00"), d, nil
	default:
		return w.number(cell, strings.TrimSpace(text), d)
	}
	trimmed := strings.TrimSpace(text)
	if trimmed != text || text == "" {
		d.written = new(text)
	}
	return trimmed, d, err
}

func finite(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func (w *workbook) number(cell storedCell, stored string, d detail) (text string, _ detail, err error) {
	value, ok := finite(stored)
	if !ok {
		return stored, d, nil // some programs do not mark text as such
	}
	var format cellFormat
	if cell.Style >= 0 && cell.Style < len(w.formats) {
		format = w.formats[cell.Style]
	} else if cell.Style != 0 {
		return "", d, errors.New("a cell has a style that is not there")
	}
	d.unit = format.unit
	text, d.number = format.spell(stored, value, cell.Formula != nil, w.from1904)
	return text, d, nil
}
