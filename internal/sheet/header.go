package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"remit/internal/fault"
)

// topRows is how many rows are looked at to find the separator and the header.
const topRows = 40

func firstRows(each func(func(Row) error) error, n int) ([]Row, error) {
	var rows []Row
	err := each(func(row Row) error {
		if rows = append(rows, row); len(rows) == n {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return rows, err
}

// findHeader returns the index of the row that names the columns: the first, unless all above a later one read as a
// title or the details of an export. A workbook's rows are ragged: they end at their last value.
func findHeader(rows []Row, ragged bool) int {
	header := 0
	for i := 1; i < min(len(rows), topRows/2); i++ {
		row, width := rows[i], filled(rows[i].Cells)
		apart := row.Line > rows[i-1].Line+1
		fits := ragged || apart || i+1 < len(rows) && len(rows[i+1].Cells) >= width
		belongs := func(above Row) bool {
			n, first := filled(above.Cells), firstValue(above.Cells)
			labelled := strings.HasSuffix(first, ":") || strings.HasPrefix(first, "#") && len(first) > 1
			if !apart && n == width-1 && len(above.Cells) == len(row.Cells) && above.Cells[0] == "" && row.Cells[0] != "" {
				return true // a header with no name over the rows' labels
			}
			return n > width || n == width && (!labelled || !apart) || 2*n > width && !apart && !labelled
		}
		// Under a mere title, columns may be named 2025 and 2026.
		names := !slices.ContainsFunc(row.Cells, isData) ||
			filled(rows[header].Cells) == 1 && !isData(firstValue(row.Cells)) && (apart || !slices.ContainsFunc(row.Cells, isAmount))
		if fits && names && !slices.ContainsFunc(rows[:i], belongs) {
			header = i
		}
	}
	return header
}

func firstValue(cells []string) string {
	if i := slices.IndexFunc(cells, func(cell string) bool { return cell != "" }); i >= 0 {
		return cells[i]
	}
	return ""
}

// isAmount reports whether a cell is a number other than a year.
func isAmount(cell string) bool {
	_, ok := parseNumber(cell)
	return ok && (len(cell) != 4 || !allDigits(cell) || cell < "1900" || cell > "2199")
}

// isData reports whether a cell is a number or a date, and so an unlikely name.
func isData(cell string) bool {
	if _, ok := parseNumber(cell); ok {
		return true
	}
	_, ok := parseMoment(cell)
	return ok
}

// repeatsHeader reports whether a row is the header again, as in files joined end to end and in printed reports.
func (s *Sheet) repeatsHeader(row Row) bool {
	return slices.Equal(row.Cells, s.header) && filled(s.header) > 1 && !slices.ContainsFunc(s.header, isData)
}

func (s *Sheet) readHeader() error {
	wanted := s.file.options.HeaderLine
	rows, err := firstRows(func(visit func(Row) error) error { return s.file.each(s.Name, visit) }, max(topRows, wanted))
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return &fault.Error{Code: fault.Invalid, Message: "There is nothing to import: no header and no rows.", Cause: ErrEmpty}
	}
	at := findHeader(rows, s.file.separator == 0)
	if wanted != 0 {
		if at = slices.IndexFunc(rows, func(row Row) bool { return row.Line == wanted }); at < 0 {
			return s.Refuse(fault.Invalid, wanted, nil, "is empty, so it cannot be the header")
		}
	}
	header := rows[at]
	s.HeaderLine, s.header = header.Line, header.Cells
	if data := slices.IndexFunc(header.Cells, isData); wanted == 0 && data >= 0 {
		if !slices.ContainsFunc(header.Cells, func(cell string) bool { return cell != "" && !isData(cell) }) {
			return s.Refuse(fault.Invalid, header.Line, nil, "holds values, not the names of columns; add a header, or name its line with --header-line")
		}
		s.note("Line %d is taken as the header, although %s looks like a value.", header.Line, fault.Quote(header.Cells[data]))
	}
	if at > 0 {
		s.note("The header is on line %d; what is above it is left out.", header.Line)
	}
	for i, cell := range header.Cells {
		if !utf8.ValidString(cell) {
			return s.Refuse(fault.Invalid, header.Line, nil, errEncoding.Error())
		}
		s.Columns = append(s.Columns, &Column{Header: cell, position: i})
	}
	s.width = len(s.Columns)
	if filled(header.Cells) > maxColumns {
		return s.Refuse(fault.TooLarge, header.Line, nil, fmt.Sprintf("passes the limit of %d columns", maxColumns))
	}
	return nil
}
