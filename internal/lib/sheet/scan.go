package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

const (
	sampleRows = 5
	maxColumns = 500
)

// ErrEmpty is in the chain of the error about a sheet with nothing in it.
var ErrEmpty = errors.New("empty sheet")

// Sheet is a table in a file, after one reading of all its rows.
type Sheet struct {
	// Name is empty for a CSV file.
	Name string
	// HeaderLine is zero if there is no header.
	HeaderLine int
	Columns    []*Column
	Rows       int
	Sample     []Row
	// Notes tell the person what was left out or assumed.
	Notes []string

	file *File
	// extras are the lines below the header that are left out.
	extras map[int]*extra
	// exported says that Remit wrote the file, in which every row is data.
	exported bool
	hidden   int
	// repeats counts the rows that repeat the header, which are left out too.
	repeats int
	header  []string
}

// Column is a column of a sheet.
type Column struct {
	// Header is as written. Name is in snake_case, and distinct within the sheet.
	Header, Name string
	Type         catalog.Type
	// WhyText names the cell that keeps a column of numbers or dates from being inferred as such.
	WhyText string
	Style   Style
	// AmbiguousDates and AmbiguousNumbers say that some cell cannot be read until Style is completed.
	AmbiguousDates, AmbiguousNumbers bool
	// MarkNote is the sheet's note, if any, that a comma is taken to mark thousands though it could start the decimals.
	MarkNote string
	// Values lists the different values, if there are at most 50.
	Values []string
	// First is the first value, or empty if the column has none.
	First string

	position int
	profile  profile
	// recurs says that some cell is the same as the header.
	recurs bool
	// merged is the first number that is merged down over several rows.
	merged sighting
}

// Scan reads a sheet through. It calls tick after each row, and stops if tick fails.
func (f *File) Scan(name string, tick func() error) (*Sheet, error) {
	if !slices.Contains(f.Sheets(), name) {
		return nil, fault.New(fault.NotFound, "The file has no sheet %s%s", fault.Quote(name), cmp.Or(fault.Hint(name, slices.DeleteFunc(f.Sheets(), isNull)), "."))
	}
	s := &Sheet{Name: name, file: f, extras: map[int]*extra{}}
	if err := s.readHeader(); err != nil {
		return nil, err
	}
	first, err := s.survey(tick, true)
	if err != nil {
		return nil, err
	}
	// Totals and remarks show themselves only once the rest is known, and must then not count toward the types.
	known := len(s.extras)
	if rows := s.findRemarks(first.tail); len(rows) > 0 && f.options.Totals != KeepTotals && (first.totals || bareAmounts(rows[len(rows)-1])) {
		err = s.findTotals(rows)
	}
	if err == nil && (len(s.extras) > known || first.remarks) {
		_, err = s.survey(tick, false)
	}
	if err == nil {
		err = s.checkHeader()
	}
	if err != nil {
		return nil, err
	}
	s.finish()
	return s, nil
}

// suspects is what a survey saw of rows that may not be data.
type suspects struct {
	totals, remarks bool
	tail            []Row
}

// survey learns the columns from every row that is not known to be an extra. If lenient, a remark may lack cells.
func (s *Sheet) survey(tick func() error, lenient bool) (seen suspects, err error) {
	s.Columns, s.Rows, s.Sample, s.hidden, s.repeats = nil, 0, nil, 0, 0
	for i, cell := range s.header {
		s.Columns = append(s.Columns, &Column{Header: cell, position: i})
	}
	var units Row
	err = s.file.each(s.Name, func(row Row) error {
		if row.Line <= s.HeaderLine || s.extras[row.Line] != nil {
			return nil
		}
		s.countOnce(&row)
		if lenient && s.isRemark(row) {
			seen.remarks = true
		} else if err := s.checkWidth(row); err != nil {
			return err
		}
		if err := s.checkEncoding(row); err != nil {
			return err
		}
		switch {
		case s.exported:
			s.add(row)
		case s.repeatsHeader(row):
			s.repeats++
		case s.isHeading(row):
			s.leaveOut(row.Line, headingLine)
		case row.Line == s.HeaderLine+1 && s.HeaderLine > 0 && looksLikeUnits(row):
			units = row
		default:
			s.add(row)
			seen.totals = seen.totals || totalLabel(row) >= 0 || hasSum(row)
			seen.tail = append(seen.tail[max(0, len(seen.tail)-tailRows):], row)
		}
		return tick()
	})
	if units.Line > 0 {
		s.addUnits(units)
	}
	return seen, err
}

// Each visits the rows, whose cells line up with Columns, until visit fails.
func (s *Sheet) Each(visit func(Row) error) error {
	return s.eachWhole(func(row Row) error { return visit(s.narrow(row)) })
}

// Refuse returns an error about a cell, or about a whole row if column is nil.
func (s *Sheet) Refuse(code fault.Code, line int, column *Column, problem string) *fault.Error {
	place := "line " + strconv.Itoa(line)
	if column != nil {
		place += ", column " + fault.Quote(cmp.Or(column.Header, column.Name, positional(column)))
	}
	if s.Name != "" {
		place = "sheet " + fault.Quote(s.Name) + ", " + place
	}
	return fault.New(code, "%s: %s", place, problem)
}

// eachWhole visits the rows of data, with every cell that the file has.
func (s *Sheet) eachWhole(visit func(Row) error) error {
	return s.file.each(s.Name, func(row Row) error {
		if row.Line <= s.HeaderLine || s.extras[row.Line] != nil || s.repeatsHeader(row) {
			return nil
		}
		s.countOnce(&row)
		return visit(row)
	})
}

// checkWidth refuses a row of text with a separator too many or too few, which moves values into the wrong columns.
func (s *Sheet) checkWidth(row Row) error {
	n, width, model := len(row.Cells), len(s.header), "header"
	if s.file.separator == 0 || n == width {
		return nil
	} else if s.HeaderLine == 0 {
		model = "first"
	}
	if n > width && filled(row.Cells[width:]) > 0 {
		return fault.New(fault.Invalid, "line %d, column %d: the row has %d cells and the %s only %d; put quotes around a value that holds %q, or name another --separator",
			row.Line, width+1, n, model, width, s.file.separator)
	}
	for _, missing := range s.Columns[min(n, width):width] {
		if missing.Header != "" || s.HeaderLine == 0 {
			return s.Refuse(fault.Invalid, row.Line, missing, fmt.Sprintf("is missing: the row has %s and the %s %d", catalog.Count(n, "cell"), model, width))
		}
	}
	return nil
}

// checkEncoding refuses a row that is not text. A named encoding leaves U+FFFD where it does not fit.
func (s *Sheet) checkEncoding(row Row) error {
	named := s.file.options.Encoding
	for i, cell := range row.Cells {
		var problem string
		switch {
		case named != "" && s.file.separator != 0 && (!utf8.ValidString(cell) || strings.ContainsRune(cell, utf8.RuneError)):
			problem = "is not " + named + " text; name another encoding, as in --encoding windows-1252"
		case !utf8.ValidString(cell), row.Line <= s.HeaderLine && strings.ContainsRune(cell, 0):
			problem = `is not UTF-8 text; save the file as "CSV UTF-8", or name its encoding, as in --encoding windows-1252`
		default:
			continue
		}
		var column *Column
		if i < len(s.Columns) {
			column = s.Columns[i]
		}
		return s.Refuse(fault.Invalid, row.Line, column, problem)
	}
	return nil
}

func (s *Sheet) add(row Row) {
	for i, cell := range row.Cells {
		if i == len(s.Columns) {
			s.Columns = append(s.Columns, &Column{position: i})
		}
		column := s.Columns[i]
		column.profile.add(row.Line, cell, row.detail(i))
		column.recurs = column.recurs || cell == column.Header && !isGap(cell)
	}
	if row.hidden {
		s.hidden++
	}
	s.Rows++
	if s.Rows <= sampleRows {
		s.Sample = append(s.Sample, row)
	}
}

func (s *Sheet) narrow(row Row) Row {
	if len(row.Cells) == len(s.Columns) && s.Columns[len(s.Columns)-1].position == len(s.Columns)-1 {
		return row
	}
	narrow := Row{Line: row.Line}
	for i, column := range s.Columns {
		narrow.set(i, row.cell(column.position), row.detail(column.position))
	}
	return narrow
}

// positional is the name of a column whose header gives none.
func positional(column *Column) string { return "column_" + strconv.Itoa(column.position+1) }

func (s *Sheet) finish() {
	s.noteExtras()
	s.Columns = slices.DeleteFunc(s.Columns, func(c *Column) bool {
		// With no header, an empty column still holds the place of those after it.
		return c.Header == "" && len(c.profile.distinct)+c.profile.problem.line == 0 && (s.HeaderLine > 0 || c.position >= len(s.header))
	})
	for i, row := range s.Sample {
		s.Sample[i] = s.narrow(row)
	}
	taken := map[string]bool{}
	for _, column := range s.Columns {
		p := &column.profile
		column.Name = Distinct(cmp.Or(Name(column.Header, "column"), positional(column)), taken)
		style, assumed := s.style(column)
		column.Style = style
		column.Type = p.infer(column.Name, style.DecimalMark)
		column.WhyText = p.whyText()
		column.AmbiguousDates = p.unsureDate && style.DateOrder == ""
		column.AmbiguousNumbers = p.unsurePoint.line+p.unsureComma.line > 0 && style.DecimalMark == ""
		column.First = firstValue(p.distinct)
		if len(p.distinct) <= maxValues {
			column.Values = p.distinct
		}
		s.noteDoubts(column, assumed)
	}
	if s.hidden > 0 {
		s.note("The sheet hides %s, which the import includes.", catalog.Count(s.hidden, "row"))
	}
	if s.repeats > 0 {
		s.note("The header is repeated on %s, left out.", catalog.Count(s.repeats, "later line"))
	}
}

func (s *Sheet) noteDoubts(column *Column, assumedMark bool) {
	p, header := &column.profile, fault.Quote(column.Header)
	if assumedMark && p.numeric() && p.unsureComma.line > 0 {
		s.note("In column %s, the comma in %s is read as marking thousands. If it starts the decimals, use --decimal-mark comma.",
			header, fault.Quote(p.unsureComma.text))
		column.MarkNote = s.Notes[len(s.Notes)-1]
	}
	s.noteMerged(column)
	if p.problem.line > 0 {
		s.note("Column %s cannot be imported as it is: %s.", header, p.problem.text)
	}
	if p.cutShort.line > 0 {
		s.note("In column %s, %s on line %d may be a long code that a spreadsheet has rounded. If so, format the column as text and save again.",
			header, fault.Quote(p.cutShort.text), p.cutShort.line)
	}
	if column.Style.DayCounts && dateName.MatchString(column.Name) {
		s.note("Column %s may hold dates as a spreadsheet's counts of days. They are read as dates only if its type is date or timestamp.", header)
	}
}

func (s *Sheet) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}
