package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"remit/internal/catalog"
	"remit/internal/fault"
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
	Name       string
	HeaderLine int
	Columns    []*Column
	Rows       int
	Sample     []Row
	// Notes tell the person what was left out or assumed.
	Notes []string

	file *File
	// width is that of the rows in the file. It counts the nameless, empty columns that Columns leaves out.
	width int
	// unitsLine and totalLine are rows that are left out.
	unitsLine, totalLine int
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
}

// Scan reads a sheet through. It calls tick after each row, and stops if tick fails.
func (f *File) Scan(name string, tick func() error) (*Sheet, error) {
	if !slices.Contains(f.Sheets(), name) {
		return nil, fault.New(fault.NotFound, "The file has no sheet %s%s", fault.Quote(name), cmp.Or(fault.Hint(name, slices.DeleteFunc(f.Sheets(), isNull)), "."))
	}
	s := &Sheet{Name: name, file: f}
	if err := s.readHeader(); err != nil {
		return nil, err
	}
	// Each row waits for the next, because the last may be a total.
	var units, last Row
	err := s.eachWhole(func(row Row) error {
		switch {
		case s.repeatsHeader(row):
			s.repeats++
			return nil
		case row.Line == s.HeaderLine+1 && looksLikeUnits(row):
			units = row
			return nil
		case last.Line > 0:
			s.add(last)
		}
		last = row
		return tick()
	})
	if err != nil {
		return nil, err
	}
	if last.Line > 0 {
		if err := s.addLast(last); err != nil {
			return nil, err
		}
	}
	if units.Line > 0 {
		s.addUnits(units)
	}
	s.finish()
	return s, nil
}

// Each visits the rows, whose cells line up with Columns, until visit fails.
func (s *Sheet) Each(visit func(Row) error) error {
	return s.eachWhole(func(row Row) error {
		if row.Line == s.unitsLine || row.Line == s.totalLine || s.repeatsHeader(row) {
			return nil
		}
		return visit(s.narrow(row))
	})
}

// Refuse returns an error about a cell, or about a whole row if column is nil.
func (s *Sheet) Refuse(code fault.Code, line int, column *Column, problem string) *fault.Error {
	place := "line " + strconv.Itoa(line)
	if column != nil {
		place += ", column " + fault.Quote(cmp.Or(column.Header, column.Name))
	}
	if s.Name != "" {
		place = "sheet " + fault.Quote(s.Name) + ", " + place
	}
	return fault.New(code, "%s: %s", place, problem)
}

// eachWhole visits the rows below the header, with every cell that the file has.
func (s *Sheet) eachWhole(visit func(Row) error) error {
	named := 0
	for _, column := range s.Columns {
		if column.Header != "" {
			named = column.position + 1
		}
	}
	return s.file.each(s.Name, func(row Row) error {
		if row.Line <= s.HeaderLine {
			return nil
		}
		// In text, a separator too many or too few moves values into the wrong columns.
		if n := len(row.Cells); s.file.separator != 0 && n > s.width && filled(row.Cells[s.width:]) > 0 {
			return fault.New(fault.Invalid, "line %d, column %d: the row has %d cells and the header only %d; put quotes around a value that holds %q, or name another --separator",
				row.Line, s.width+1, n, s.width, s.file.separator)
		} else if s.file.separator != 0 && n < named {
			missing := s.Columns[slices.IndexFunc(s.Columns, func(c *Column) bool { return c.position >= n && c.Header != "" })]
			return s.Refuse(fault.Invalid, row.Line, missing, fmt.Sprintf("is missing: the row has %s and the header %d", catalog.Count(n, "cell"), named))
		}
		return visit(row)
	})
}

func (s *Sheet) add(row Row) {
	for i, cell := range row.Cells {
		if i == len(s.Columns) {
			s.Columns = append(s.Columns, &Column{position: i})
		}
		s.Columns[i].profile.add(row.Line, cell)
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
	cells := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		if column.position < len(row.Cells) {
			cells[i] = row.Cells[column.position]
		}
	}
	return Row{row.Line, cells}
}

func (s *Sheet) finish() {
	s.Columns = slices.DeleteFunc(s.Columns, func(c *Column) bool { return c.Header == "" && len(c.profile.distinct) == 0 })
	for i, row := range s.Sample {
		s.Sample[i] = s.narrow(row)
	}
	taken := map[string]bool{}
	for _, column := range s.Columns {
		p := &column.profile
		column.Name = Distinct(cmp.Or(Name(column.Header, "column"), "column_"+strconv.Itoa(column.position+1)), taken)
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
