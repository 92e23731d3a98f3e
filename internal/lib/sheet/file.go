// Package sheet reads tables from CSV and XLSX files as people save them, and writes tables to such files. It streams:
// a sheet is read once to learn how its values are written, and again for its rows.
package sheet

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"remit/internal/platform/fault"
)

// DateOrder says which comes first in 01/02/2026.
type DateOrder string

const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// DecimalMark says which of the marks in 1,234.5 and 1.234,5 starts the fraction.
type DecimalMark string

const (
	Point DecimalMark = "point"
	Comma DecimalMark = "comma"
)

// Options settle what a file cannot say for itself. What is left zero is worked out from the file.
type Options struct {
	DateOrder   DateOrder
	DecimalMark DecimalMark
	// HeaderLine is the line, or the workbook's row, that names the columns.
	HeaderLine int
	// NoHeader says that no line does: the first holds values.
	NoHeader  bool
	Totals    Totals
	Separator byte
	// Encoding is a name such as windows-1252. It is UTF-8 if empty, and a byte-order mark overrides it.
	Encoding string
}

func (o Options) check() error {
	if o.NoHeader && o.HeaderLine != 0 {
		return fault.New(fault.Invalid, "A file with no header has no line of the header. Give only one of the two.")
	}
	if o.Totals != "" && o.Totals != KeepTotals && o.Totals != DropTotals {
		return fault.Field("totals", "must be keep or drop, not %s", fault.Quote(string(o.Totals)))
	}
	return Style{DateOrder: o.DateOrder, DecimalMark: o.DecimalMark}.Check()
}

// Style is how a column's values are written. A value that depends on a part left zero is refused.
type Style struct {
	DateOrder   DateOrder
	DecimalMark DecimalMark
	// Zone is that of times which name none. Nil means UTC.
	Zone *time.Location
	// DayCounts says that every value could be a spreadsheet's count of days. In a column of dates, each is read so.
	DayCounts bool
	// FirstUnit is set if the amounts are in several currencies or units. As text each keeps its own, and as a number one
	// in any other is refused.
	FirstUnit string
	// Exported says that Remit wrote the file, so its text is taken to the letter.
	Exported bool
}

// Check refuses a date order or a decimal mark that does not exist.
func (s Style) Check() error {
	if s.DateOrder != "" && s.DateOrder != DayFirst && s.DateOrder != MonthFirst {
		return fault.Field("date-order", "must be dmy or mdy, not %s", fault.Quote(string(s.DateOrder)))
	}
	if s.DecimalMark != "" && s.DecimalMark != Point && s.DecimalMark != Comma {
		return fault.Field("decimal-mark", "must be point or comma, not %s", fault.Quote(string(s.DecimalMark)))
	}
	return nil
}

// source is a kind of file.
type source interface {
	sheets() []string
	// each visits a sheet's rows that are not blank, until visit returns an error.
	each(sheet string, visit func(Row) error) error
	Close() error
}

// errEnough ends a visit early.
var errEnough = errors.New("enough rows")

// File is an open CSV file or workbook.
type File struct {
	source
	options Options
	// separator is zero for a workbook.
	separator byte
}

// Open opens a file, telling a workbook from text by its content, since an upload has no name to go by.
func Open(path string, options Options) (*File, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil, fault.New(fault.Invalid, "%s is a pipe, and an import reads its file twice. Save the data to a file first.", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	magic := make([]byte, 4)
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		file.Close()
		return nil, unreadable(err)
	}
	switch {
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		file.Close()
		book, err := openWorkbook(path)
		if err != nil {
			return nil, err
		}
		return &File{source: book, options: options}, nil
	case bytes.Equal(magic, []byte("\xd0\xcf\x11\xe0")):
		file.Close()
		return nil, fault.New(fault.Invalid, "This is an old .xls workbook, or one with a password. Save it as .xlsx with no password, or as CSV.")
	}
	text, err := openText(file, options)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &File{source: text, options: options, separator: text.separator}, nil
}

// Sheets names a workbook's visible sheets. A CSV file has one, whose name is empty.
func (f *File) Sheets() []string { return f.sheets() }

func unreadable(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return &fault.Error{Code: fault.Invalid, Message: "Cannot read " + path.Path + ": " + path.Err.Error() + ".", Cause: err}
	}
	return err
}
