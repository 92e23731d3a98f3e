package sheet

import (
	"bufio"
	"io"
	"strings"

	"remit/internal/access/catalog"
)

// Writer writes an export, row by row.
type Writer interface {
	// Write takes a row's cells in the order of the columns.
	Write(cells []catalog.Cell) error
	// Close finishes the file and frees what was held. It must be called even after an error.
	Close() error
}

// csvWriter writes as encoding/csv does, but that it puts quotes around text that is empty, to tell it from no value.
type csvWriter struct {
	out     *bufio.Writer
	columns []*catalog.Column
	record  []string
}

// NewCSVWriter starts a CSV file with a header. Its byte-order mark is what makes Excel read it as UTF-8.
func NewCSVWriter(out io.Writer, columns []*catalog.Column) (Writer, error) {
	w := &csvWriter{out: bufio.NewWriter(out), columns: columns, record: make([]string, len(columns))}
	for i, column := range columns {
		w.record[i] = csvText(column.Name)
	}
	_, err := w.out.WriteString("\uFEFF" + strings.Join(w.record, ",") + "\n")
	return w, err
}

func (w *csvWriter) Write(cells []catalog.Cell) error {
	for i, cell := range cells {
		switch {
		case cell == nil:
			w.record[i] = ""
		case w.columns[i].Type.Is().Numeric:
			w.record[i] = *cell
		default:
			w.record[i] = csvText(*cell)
		}
	}
	_, err := w.out.WriteString(strings.Join(w.record, ",") + "\n")
	return err
}

func (w *csvWriter) Close() error { return w.out.Flush() }

func csvText(text string) string {
	if text = guard(text); text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// isFormula reports whether a spreadsheet would run text, once any apostrophes and spaces before it were gone.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "' \t\r\n")
	return text != "" && strings.IndexByte("=+-@", text[0]) >= 0
}

// guard puts an apostrophe before text that a spreadsheet would run.
func guard(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

// unguard undoes guard.
func unguard(text string) string {
	if strings.HasPrefix(text, "'") && isFormula(text) {
		return text[1:]
	}
	return text
}

// unwrap undoes the ="0012" by which other programs keep a spreadsheet from dropping zeros.
func unwrap(text string) string {
	if strings.HasPrefix(text, `="`) && strings.HasSuffix(text, `"`) && strings.Count(text, `"`) == 2 {
		return text[2 : len(text)-1]
	}
	return text
}
