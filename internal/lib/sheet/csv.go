package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"remit/internal/platform/fault"
)

// maxRowBytes keeps a quote that is never closed from pulling the whole file into memory.
const maxRowBytes = 16 << 20

// csvReader splits text into rows. encoding/csv will not do: it rewrites line breaks inside quotes, does not end a
// line at a lone CR, and when told to allow 5" in a cell also lets an unclosed quote swallow the rows below it.
type csvReader struct {
	in        *bufio.Reader
	separator byte
	line      int
	text      []byte // the current row's cells, end to end
	ends      []int
	quotes    []bool // which of them were in quotes
	inQuotes  bool
}

func newCSVReader(in io.Reader, separator byte) *csvReader {
	return &csvReader{in: bufio.NewReaderSize(in, 64<<10), separator: separator, line: 1}
}

func (r *csvReader) each(visit func(Row) error) error {
	for {
		row, err := r.row()
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		if filled(row.Cells) > 0 {
			if err := visit(row); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
	}
}

// row returns io.EOF together with the last row.
func (r *csvReader) row() (Row, error) {
	row := Row{Line: r.line}
	r.text, r.ends, r.quotes = r.text[:0], r.ends[:0], r.quotes[:0]
	end, err := r.separator, error(nil)
	for end == r.separator && err == nil {
		end, err = r.cell()
		r.ends, r.quotes = append(r.ends, len(r.text)), append(r.quotes, r.inQuotes)
	}
	if end == '\r' && r.next() == '\n' {
		_, _ = r.in.Discard(1) // it was just seen
	}
	r.line++

	text, start := string(r.text), 0
	row.Cells = make([]string, len(r.ends))
	for i, end := range r.ends {
		var d detail
		written := text[start:end]
		cell := strings.TrimSpace(unguard(unwrap(strings.TrimSpace(written))))
		// Where even a row's first cell has quotes, they do not tell empty text from no value.
		if cell != written || written == "" && r.quotes[i] && !r.quotes[0] {
			d.written = new(unguard(written))
		}
		row.set(i, cell, d)
		start = end
	}
	return row, err
}

// cell reads one cell and returns the byte that ended it.
func (r *csvReader) cell() (byte, error) {
	start, blank := len(r.text), true
	r.inQuotes = false
	for {
		if len(r.text)+8*len(r.ends) > maxRowBytes {
			return 0, r.refuse(r.line, "the row passes the limit of 16 MiB")
		}
		b, err := r.in.ReadByte()
		if err != nil || r.endsCell(b) {
			return b, err
		}
		if b == '"' && blank {
			r.text, blank, r.inQuotes = r.text[:start], false, true
			if err := r.quoted(); err != nil {
				return 0, err
			}
			continue
		}
		r.text, blank = append(r.text, b), blank && (b == ' ' || b == '\t')
	}
}

// quoted reads from after an opening quote to after its closing one.
func (r *csvReader) quoted() error {
	start, opened := len(r.text), r.line
	for {
		b, err := r.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF), len(r.text) > maxRowBytes:
			return r.refuse(opened, "a quote opens here and is never closed")
		case err != nil:
			return err
		case b == '"' && r.next() == '"':
			_, _ = r.in.Discard(1) // it was just seen
		case b == '"':
			return r.afterQuote(start, opened)
		case b == '\n', b == '\r' && r.next() != '\n':
			r.line++
		}
		r.text = append(r.text, b)
	}
}

// afterQuote puts the quotes back if they turn out to be part of the text, as in "Big" Joe.
func (r *csvReader) afterQuote(start, opened int) error {
	spaces := 0
	for ; r.next() == ' '; spaces++ {
		_, _ = r.in.Discard(1) // it was just seen
	}
	if r.endsCell(r.next()) {
		return nil
	}
	inside := string(r.text[start:])
	if r.line != opened || bytes.IndexByte(r.text[start:], r.separator) >= 0 {
		return r.refuse(opened, `a quote opens here and is not closed at the end of a cell; write a quote inside quotes as ""`)
	}
	r.text = append(r.text[:start], `"`+inside+`"`+strings.Repeat(" ", spaces)...)
	return nil
}

func (r *csvReader) endsCell(b byte) bool { return b == r.separator || b == '\n' || b == '\r' }

// next looks at the coming byte. The end of the text reads as the end of a cell.
func (r *csvReader) next() byte {
	if ahead, _ := r.in.Peek(1); len(ahead) == 1 {
		return ahead[0]
	}
	return r.separator
}

func (r *csvReader) refuse(line int, problem string) error {
	return fault.New(fault.Invalid, "line %d, column %d: %s", line, len(r.ends)+1, problem)
}
