package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/platform/fault"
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
			if n > 2 && !slices.ContainsFunc(above.Cells, func(cell string) bool { return cell != "" && cell != first }) && above.Line == rows[0].Line {
				n = 1 // a title that was merged across the columns, and is now in each
			}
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
	return isNumber(cell) && (len(cell) != 4 || !allDigits(cell) || cell < "1900" || cell > "2199")
}

// isData reports whether a cell is a number or a date, and so an unlikely name.
func isData(cell string) bool {
	return isNumber(cell) || isDate(cell)
}

func isDate(cell string) bool {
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
	if s.file.options.NoHeader {
		s.header = make([]string, len(rows[0].Cells))
		return s.checkColumns(rows[0])
	} else if wanted != 0 {
		if at = slices.IndexFunc(rows, func(row Row) bool { return row.Line == wanted }); at < 0 {
			return s.Refuse(fault.Invalid, wanted, nil, "is empty, so it cannot be the header")
		}
	}
	header := rows[at]
	if joined, ok := grouped(header, rows[at+1:]); ok && wanted == 0 {
		header, at = joined, at+1
	} else if joined, ok := grouped(rows[max(0, at-1)], rows[at:]); ok {
		header = joined
	}
	s.HeaderLine, s.header = header.Line, header.Cells
	if at > 0 {
		s.note("The header is on line %d; what is above it is left out.", header.Line)
	}
	if i := slices.IndexFunc(header.details, func(d detail) bool { return d.problem != "" }); i >= 0 {
		return s.Refuse(fault.Invalid, header.Line, nil, header.details[i].problem)
	}
	s.exported = isExport(s.header, rows[at+1:])
	return s.checkColumns(header)
}

func (s *Sheet) checkColumns(header Row) error {
	if filled(header.Cells) > maxColumns {
		return s.Refuse(fault.TooLarge, header.Line, nil, fmt.Sprintf("passes the limit of %d columns", maxColumns))
	}
	return s.checkEncoding(header)
}

// isExport reports whether a sheet has the three columns that Remit fills, with uids in the first.
func isExport(header []string, rows []Row) bool {
	at := slices.Index(header, "uid")
	return at >= 0 && slices.Contains(header, "created_at") && slices.Contains(header, "updated_at") &&
		!slices.ContainsFunc(rows, func(row Row) bool { return row.cell(at) != "" && uuid.Validate(row.cell(at)) != nil })
}

var (
	email     = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.\w+$`)
	digitRuns = regexp.MustCompile(`\d{2,}`)
)

// checkHeader stops and asks if the line that was taken for the header may be the first row of a file without one.
func (s *Sheet) checkHeader() error {
	if s.HeaderLine == 0 || s.file.options.HeaderLine != 0 || s.exported {
		return nil
	}
	ask := func(problem string) error {
		return s.Refuse(fault.Invalid, s.HeaderLine, nil, problem+"; if the file has no header, say so with --no-header, or else name the header's line with --header-line")
	}
	names := slices.ContainsFunc(s.header, func(cell string) bool { return cell != "" && !isData(cell) })
	for _, column := range s.Columns {
		if column.Header != "" && (!names || s.headerIsValue(column)) {
			return ask("holds values such as " + fault.Quote(column.Header) + ", not the names of columns")
		}
	}
	if doubt := s.doubtHeader(); doubt != "" {
		return ask("may hold values, not the names of columns, since " + doubt)
	}
	return nil
}

// headerIsValue reports whether a column's header looks like one of its cells. A year or a day may name a column of amounts.
func (s *Sheet) headerIsValue(column *Column) bool {
	header, p := column.Header, &column.profile
	below := func(alike func(cell string) bool) bool {
		return len(s.Sample) > 0 && !slices.ContainsFunc(s.Sample, func(row Row) bool { return !alike(row.cell(column.position)) })
	}
	shape := func(cell string) string { return digitRuns.ReplaceAllString(cell, "0") }
	switch {
	case email.MatchString(header):
		return true
	case isAmount(header):
		return p.numbers > 0 || p.cells == 0
	case isDate(header):
		return p.numbers == 0
	case isNumber(header):
		return column.position == 0 || below(func(cell string) bool { return isNumber(cell) && !isAmount(cell) })
	case truth(header) != "" && len(header) > 2 || strings.EqualFold(header, "no"):
		return p.cells > 0 && p.truths == p.cells
	}
	return filled(s.header) > 1 && below(func(cell string) bool { return cell == header }) ||
		shape(header) != header && below(func(cell string) bool { return shape(cell) == shape(header) })
}
