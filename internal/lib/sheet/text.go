package sheet

import (
	"bytes"
	"io"
	"math"
	"os"
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"remit/internal/platform/fault"
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?sep=([^\r\n"])"?[\r\n]`)

// textFile is a CSV or TSV file.
type textFile struct {
	*os.File
	encoding  encoding.Encoding
	separator byte
	declared  bool // the first line is a separatorLine
}

func openText(file *os.File, options Options) (*textFile, error) {
	t := &textFile{File: file, encoding: encoding.Nop, separator: options.Separator}
	if options.Encoding != "" {
		var err error
		if t.encoding, err = htmlindex.Get(options.Encoding); err != nil {
			return nil, fault.Field("encoding", "%s is not an encoding such as windows-1252 or shift_jis", fault.Quote(options.Encoding))
		}
	}
	start, err := io.ReadAll(io.LimitReader(t.text(), 256<<10))
	if err != nil {
		return nil, unreadable(err)
	}
	declared := separatorLine.FindSubmatch(start)
	t.declared = declared != nil
	if t.separator == 0 && t.declared {
		t.separator = declared[1][0]
	} else if t.separator == 0 {
		t.separator = findSeparator(start)
	}
	return t, nil
}

func (t *textFile) text() io.Reader {
	return transform.NewReader(io.NewSectionReader(t.File, 0, math.MaxInt64), unicode.BOMOverride(t.encoding.NewDecoder()))
}

func (t *textFile) sheets() []string { return []string{""} }

func (t *textFile) each(_ string, visit func(Row) error) error {
	return newCSVReader(t.text(), t.separator).each(func(row Row) error {
		if t.declared && row.Line == 1 {
			return nil
		}
		return visit(row)
	})
}

// findSeparator picks the separator under which most rows are as wide as the header, and then the widest. A comma loses
// a tie, since it is the likeliest to be part of a value.
func findSeparator(start []byte) byte {
	best, bestRows, bestWidth := byte(','), 0, 0
	for _, separator := range []byte("\t;,|") {
		// The wrong separator, or the cut at the end of start, may break a quote. The rows before that still count.
		rows, _ := firstRows(newCSVReader(bytes.NewReader(start), separator).each, topRows)
		if len(rows) == 0 {
			continue
		}
		rows = rows[findHeader(rows, false):]
		width, alike := len(rows[0].Cells), 0
		for _, row := range rows {
			if len(row.Cells) == width {
				alike++
			}
		}
		if width > 1 && (alike > bestRows || alike == bestRows && width > bestWidth) {
			best, bestRows, bestWidth = separator, alike, width
		}
	}
	return best
}
