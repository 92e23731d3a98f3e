package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf16"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// What a spreadsheet holds.
const (
	exactDigits    = 15
	sheetRows      = 1 << 20
	cellCharacters = 1<<15 - 1
	sheetNameBytes = 31
)

const (
	schemas   = "http://schemas.openxmlformats.org/"
	mainSpace = ` xmlns="` + schemas + `spreadsheetml/2006/main"`
	linkKinds = schemas + "officeDocument/2006/relationships"
	linksTag  = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	partKinds = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// emptyWorkbook is the parts of a workbook, up to the first row of its one sheet. Style 1 is for dates, which at the
// default width would show as ########.
func emptyWorkbook(sheet string, columns int) [][2]string {
	return [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + partKinds + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + partKinds + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partKinds + `worksheet+xml"/></Types>`},
		{"_rels/.rels", linksTag + `<Relationship Id="rId1" Type="` + linkKinds + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/_rels/workbook.xml.rels", linksTag + `<Relationship Id="rId1" Type="` + linkKinds + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + linkKinds + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook` + mainSpace + ` xmlns:r="` + linkKinds + `"><sheets><sheet name="` + sheet + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/styles.xml", `<styleSheet` + mainSpace + `><numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/></numFmts>` +
			`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
			`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
			`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
			`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
			`<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
			`<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs>` +
			`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
		{"xl/worksheets/sheet1.xml", fmt.Sprintf(`<worksheet%s><cols><col min="1" max="%d" width="18" customWidth="1"/></cols><sheetData>`, mainSpace, max(1, columns))},
	}
}

// xlsxWriter writes the XML itself, since excelize turns a control character in a text into U+FFFD.
type xlsxWriter struct {
	archive *zip.Writer
	sheet   io.Writer
	columns []*catalog.Column
	rows    int
	row     bytes.Buffer
	failed  bool
}

// NewXLSXWriter starts a workbook with one sheet, named after a table. After a failed Write it is left unfinished.
func NewXLSXWriter(out io.Writer, table string, columns []*catalog.Column) (_ Writer, err error) {
	w := &xlsxWriter{archive: zip.NewWriter(out), columns: columns}
	for _, part := range emptyWorkbook(table[:min(len(table), sheetNameBytes)], len(columns)) {
		if w.sheet, err = w.archive.Create(part[0]); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w.sheet, xml.Header+part[1]); err != nil {
			return nil, err
		}
	}
	header := make([]catalog.Cell, len(columns))
	for i, column := range columns {
		header[i] = &column.Name
	}
	return w, w.Write(header)
}

func (w *xlsxWriter) Write(cells []catalog.Cell) (err error) {
	defer func() { w.failed = w.failed || err != nil }()
	if w.rows++; w.rows > sheetRows {
		return fault.New(fault.TooLarge, "The rows pass the 1,048,576 that a sheet holds. Export as CSV, or filter them.")
	}
	w.row.Reset()
	fmt.Fprintf(&w.row, `<row r="%d">`, w.rows)
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		if len(*cell) > cellCharacters && len(utf16.Encode([]rune(*cell))) > cellCharacters {
			return fault.New(fault.TooLarge, "A value of %s passes the 32,767 characters that a cell of a workbook holds. Export as CSV.", w.columns[i].Name)
		}
		fmt.Fprintf(&w.row, `<c r="%s%d"%s</c>`, letters(i), w.rows, cellXML(w.columns[i].Type, *cell))
	}
	w.row.WriteString("</row>")
	_, err = w.row.WriteTo(w.sheet)
	return err
}

// cellXML gives a cell the spreadsheet's own type if that holds it exactly. Anything else is text, never a formula.
func cellXML(t catalog.Type, text string) string {
	switch t.Is().Kind {
	case expr.Number:
		if digits := strings.TrimPrefix(strings.Replace(text, ".", "", 1), "-"); allDigits(digits) && len(strings.TrimLeft(digits, "0")) <= exactDigits {
			return "><v>" + text + "</v>"
		}
	case expr.Bool:
		if value, known := map[string]string{"true": "1", "false": "0"}[text]; known {
			return ` t="b"><v>` + value + "</v>"
		}
	case expr.Date:
		// Spreadsheets disagree about the days before March 1900.
		if day, err := time.Parse(time.DateOnly, text); err == nil && day.Year() > 1900 {
			const secondsADay, unixEpoch = 86400, 25569
			return fmt.Sprintf(` s="1"><v>%d</v>`, day.Unix()/secondsADay+unixEpoch)
		}
	}
	var content strings.Builder
	_ = xml.EscapeText(&content, []byte(escapeText(text))) // a builder takes everything
	return ` t="inlineStr"><is><t xml:space="preserve">` + content.String() + "</t></is>"
}

func (w *xlsxWriter) Close() error {
	if w.failed {
		return nil
	}
	if _, err := io.WriteString(w.sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	return w.archive.Close()
}
