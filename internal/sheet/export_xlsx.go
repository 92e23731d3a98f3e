package sheet

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"remit/internal/catalog"
	"remit/internal/fault"
)

// exactDigits is how many digits a spreadsheet's number holds.
const exactDigits = 15

type xlsxWriter struct {
	out       io.Writer
	file      *excelize.File
	stream    *excelize.StreamWriter
	columns   []*catalog.Column
	dateStyle int
	rows      int
	failed    bool
}

// NewXLSXWriter starts a workbook with one sheet, named after a table. Rows go to a temporary file, and nothing
// reaches out before Close, nor at all after a failed Write.
func NewXLSXWriter(out io.Writer, table string, columns []*catalog.Column) (Writer, error) {
	w := &xlsxWriter{out: out, file: excelize.NewFile(), columns: columns}
	if err := w.start(table[:min(len(table), excelize.MaxSheetNameLength)]); err != nil {
		return nil, errors.Join(err, w.file.Close())
	}
	return w, nil
}

func (w *xlsxWriter) start(name string) (err error) {
	if err := w.file.SetSheetName(w.file.GetSheetName(0), name); err != nil {
		return err
	}
	if w.dateStyle, err = w.file.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd")}); err != nil {
		return err
	}
	if w.stream, err = w.file.NewStreamWriter(name); err != nil {
		return err
	}
	// At the default width a date shows as ########.
	if err := w.stream.SetColWidth(1, max(1, len(w.columns)), 18); err != nil {
		return err
	}
	header := make([]any, len(w.columns))
	for i, column := range w.columns {
		header[i] = column.Name
	}
	return w.append(header)
}

func (w *xlsxWriter) Write(cells []catalog.Cell) (err error) {
	defer func() { w.failed = w.failed || err != nil }()
	values := make([]any, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		if len(*cell) > excelize.TotalCellChars && len(utf16.Encode([]rune(*cell))) > excelize.TotalCellChars {
			return fault.New(fault.TooLarge, "A value of %s passes the 32,767 characters that a cell of a workbook holds. Export as CSV.", w.columns[i].Name)
		}
		values[i] = w.value(w.columns[i].Type, *cell)
	}
	return w.append(values)
}

func (w *xlsxWriter) append(values []any) error {
	w.rows++
	if w.rows > excelize.TotalRows {
		return fault.New(fault.TooLarge, "The rows pass the 1,048,576 that a sheet holds. Export as CSV, or filter them.")
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), values)
}

// value gives a cell the spreadsheet's own type if that holds it exactly. A string is stored as text, never a formula.
func (w *xlsxWriter) value(t catalog.Type, text string) any {
	switch t {
	case catalog.TypeInteger, catalog.TypeDecimal:
		// excelize takes a fraction only as a float64, which spells up to 15 digits back unchanged.
		digits := strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")
		if n, err := strconv.ParseFloat(text, 64); err == nil && len(digits) <= exactDigits && (digits == "" || allDigits(digits)) {
			return n
		}
	case catalog.TypeBoolean:
		return text == "true"
	case catalog.TypeDate:
		// Spreadsheets disagree about the days before March 1900.
		if day, err := time.Parse(time.DateOnly, text); err == nil && day.Year() > 1900 {
			const secondsADay, unixEpoch = 86400, 25569
			return excelize.Cell{StyleID: w.dateStyle, Value: day.Unix()/secondsADay + unixEpoch}
		}
	}
	return text
}

func (w *xlsxWriter) Close() error {
	err := w.stream.Flush()
	if err == nil && !w.failed {
		err = w.file.Write(w.out)
	}
	return errors.Join(err, w.file.Close())
}
