package sheet

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/internal/access/catalog"
)

type reading struct {
	file    string
	options Options
	// want is the table, or else part of the refusal.
	want, note string
}

func (c reading) check(t *testing.T, path string) {
	t.Helper()
	got, notes, err := read(t, path, c.options)
	if refused := !strings.Contains(c.want, " / "); refused && (err == nil || !strings.Contains(err.Error(), c.want)) ||
		!refused && (err != nil || got != c.want || !strings.Contains(notes, c.note)) {
		t.Errorf("got  %s\nwant %s\nnotes %q, error %v", got, c.want, notes, err)
	}
}

func TestWorkbooksFromOtherPrograms(t *testing.T) {
	for _, c := range []reading{
		{file: "formatted-digits", want: "name:text amount:decimal share:decimal / a|1234567890.55|0.123456789012345 / b|-987654321.99|0.5"},
		{file: "merged-down", want: "region:text rep:text amount:integer / North|rep1|100 / North|rep2|200 / North|rep3|300 / South|rep4|400 / South|rep5|500"},
		{file: "merged-title", want: "date:date label:text amount:decimal / 2026-03-14|Rent|-850 / 2026-03-15|Refund|20.5"},
		{file: "formulas-uncomputed", want: "cell C2 holds a formula that has not been computed"},
		{file: "thousands-as-text", want: `"1,500" could be 1500 or 1.500`},
		{file: "thousands-as-text", options: Options{DecimalMark: Point}, want: "item:text quantity:integer / a|12 / b|1500"},
	} {
		t.Run(c.file, func(t *testing.T) { c.check(t, "testdata/"+c.file+".xlsx") })
	}
}

// Styles of the workbooks that saveCells writes, from 1 on.
const testFormats = `<numFmts><numFmt numFmtId="164" formatCode="[$€-407] #,##0.00;[Red]\-#,##0.00"/><numFmt numFmtId="165" formatCode="000\-00\-0000"/>` +
	`<numFmt numFmtId="166" formatCode="0.0 &quot;days&quot;"/><numFmt numFmtId="167" formatCode="\$0.00"/></numFmts><cellXfs><xf/>` +
	`<xf numFmtId="14"/><xf numFmtId="20"/><xf numFmtId="46"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/><xf numFmtId="167"/></cellXfs>`

// saveCells writes a workbook from rows such as `a|1|<c s="1"><v>2</v></c>`. book and after are XML for the workbook
// and for the end of the sheet.
func saveCells(t *testing.T, book, after string, rows ...string) string {
	t.Helper()
	var cells strings.Builder
	for _, row := range rows {
		cells.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch {
			case strings.HasPrefix(cell, "<"):
				cells.WriteString(cell)
			case cell == "" || strings.Trim(cell, "0123456789.E+-") == "":
				cells.WriteString("<c><v>" + cell + "</v></c>")
			default:
				cells.WriteString(`<c t="inlineStr"><is><t>` + cell + "</t></is></c>")
			}
		}
		cells.WriteString("</row>")
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range emptyWorkbook("Sheet1", 1) {
		switch part[0] {
		case "xl/workbook.xml":
			part[1] = strings.Replace(part[1], "<sheets>", book+"<sheets>", 1)
		case "xl/styles.xml":
			part[1] = "<styleSheet>" + testFormats + "</styleSheet>"
		case "xl/worksheets/sheet1.xml":
			part[1] += cells.String() + "</sheetData>" + after + "</worksheet>"
		}
		w, err := archive.Create(part[0])
		must(t, err)
		_, err = io.WriteString(w, part[1])
		must(t, err)
	}
	must(t, archive.Close())
	return save(t, out.String())
}

func TestWhatACellOfAWorkbookGives(t *testing.T) {
	for _, c := range []struct{ cell, book, want string }{
		{cell: `<c s="5"><v>98765432109.87</v></c>`, want: "decimal / 98765432109.87"},
		{cell: `<c s="4"><v>7.0000000000000007E-2</v></c>`, want: "decimal / 0.07"},
		{cell: `<c s="7"><v>1.234</v></c>`, want: "decimal / 1.234"},
		{cell: "1.1000000000000001", want: "decimal / 1.1"},
		{cell: "0.30000000000000004", want: "decimal / 0.3"},
		{cell: "0.33333333333333331", want: "decimal / 0.3333333333333333"},
		{cell: "100000000.00000001", want: "decimal / 100000000.00000001"},
		{cell: "12345678901234567.89", want: "decimal / 12345678901234567.89"},
		{cell: "4.006381333931E+12", want: "integer / 4006381333931"},
		{cell: "1E-7", want: "decimal / 0.0000001"},
		{cell: "12.0", want: "integer / 12"},
		{cell: `<c s="6"><v>78051120</v></c>`, want: "text / 078-05-1120"},
		{cell: `<c s="6"><v>1.5</v></c>`, want: "decimal / 1.5"},
		{cell: `<c s="1"><v>46024</v></c>`, want: "date / 2026-01-02"},
		{cell: `<c s="1"><v>44562</v></c>`, book: `<workbookPr date1904="1"/>`, want: "date / 2026-01-02"},
		{cell: `<c s="1"><v>1</v></c>`, want: "date / 1900-01-01"},
		{cell: `<c s="1"><v>46024.354166666664</v></c>`, want: "timestamp / 2026-01-02T08:30:00Z"},
		{cell: `<c s="2"><v>46024.5</v></c>`, want: "timestamp / 2026-01-02T12:00:00Z"},
		{cell: `<c s="2"><v>0.354166666666667</v></c>`, want: "text / 08:30:00"},
		{cell: `<c s="3"><v>1.5</v></c>`, want: "text / 36:00:00"},
		{cell: `<c t="d"><v>2026-01-02T00:00:00</v></c>`, want: "date / 2026-01-02"},
		{cell: `<c t="b"><v>0</v></c>`, want: "boolean / false"},
		{cell: `<c t="inlineStr"><is><r><t>Bold </t></r><r><t>claim</t></r><rPh><t>guide</t></rPh></is></c>`, want: "text / Bold claim"},
		{cell: "a_x000D_b_x005F_x0041_", want: "text / a\rb_x0041_"},
		{cell: `<c><f>B2*3</f><v>6</v></c>`, want: "integer / 6"},
		{cell: `<c><f>B2*0</f><v>0</v></c>`, want: "integer / 0"},
		{cell: `<c t="str"><f>""</f><v></v></c>`, want: "text / ∅"},
		{cell: `<c t="str"><f>B2*3</f></c>`, want: "cell B2 holds a formula that has not been computed"},
		{cell: `<c><f>B2*3</f><v>0</v></c>`, book: `<calcPr fullCalcOnLoad="1"/>`, want: "cell B2 holds a formula that has not been computed"},
		{cell: `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, want: "cell B2 holds the error #DIV/0!"},
		{cell: `<c><v>1</v>`, want: "cannot be read as an XLSX workbook"},
	} {
		t.Run(c.cell, func(t *testing.T) {
			want := c.want
			if kind, value, found := strings.Cut(want, " / "); found {
				want = "name:text value:" + kind + " / x|" + value
			}
			reading{want: want}.check(t, saveCells(t, c.book, "", "name|value", "x|"+c.cell))
		})
	}
}

func TestLayoutsOfWorkbooks(t *testing.T) {
	for name, c := range map[string]struct {
		merged string
		rows   []string
		want   string
	}{
		"a header of two rows": {"A1:A2 B1:C1 D1:E1", []string{"Team|Budget||Actual", "|Q1|Q2|Q1|Q2", "East|1|2|3|4"},
			"team:text budget_q1:integer budget_q2:integer actual_q1:integer actual_q2:integer / East|1|2|3|4"},
		"groups above a header": {"B1:C1 D1:E1", []string{"|Budget||Actual", "Team|Q1|Q2|Q1|Q2", "East|1|2|3|4"},
			"team:text budget_q1:integer budget_q2:integer actual_q1:integer actual_q2:integer / East|1|2|3|4"},
		"wide cells":            {"A1:B1 A2:B2", []string{"name||amount", "Ann||5"}, "name:text amount:integer / Ann|5"},
		"tall rows":             {"A2:A3 B2:B3", []string{"name|amount", "Ann|5", "|", "Bo|6"}, "name:text amount:integer / Ann|5 / Bo|6"},
		"a value under a merge": {"A2:A3", []string{"team|amount", "East|5", "Old|6"}, "team:text amount:integer / East|5 / East|6"},
		"headings across":       {"A2:B2 A4:B4", []string{"n|amount", "First half", "1|5", "Second half", "2|6"}, "n:integer amount:integer / 1|5 / 2|6"},
		"a sum with no label":   {"", []string{"name|amount", "Ann|5", "All|<c><f>SUM(B2:B2)</f><v>5</v></c>"}, "name:text amount:integer / Ann|5"},
		"a running sum":         {"", []string{"amount|so far", "5|<c><f>SUM(A$2:A2)</f><v>5</v></c>"}, "amount:integer so_far:integer / 5|5"},
		"two currencies":        {"", []string{"amount", `<c s="5"><v>1.5</v></c>`, `<c s="8"><v>2</v></c>`}, "amount:text / 1.5 € / 2 $"},
		"typed among stored":    {"", []string{"name|amount", "Ann|0.5", "Bo|1,500"}, `"1,500" could be`},
	} {
		t.Run(name, func(t *testing.T) {
			var merges string
			for block := range strings.FieldsSeq(c.merged) {
				merges += `<mergeCell ref="` + block + `"/>`
			}
			reading{want: c.want}.check(t, saveCells(t, "", "<mergeCells>"+merges+"</mergeCells>", c.rows...))
		})
	}
}

func TestTextFilesAreReadRightOrRefused(t *testing.T) {
	const noHeader, twoRows = "say so with --no-header", "day,name,amount\n2026-01-01,Ann,1\n2026-01-02,Bo,2\n"
	const both = "day:date name:text amount:integer / 2026-01-01|Ann|1 / 2026-01-02|Bo|2"
	for name, c := range map[string]reading{
		"no header":              {file: "2026-03-14,Rent,-850.00\n2026-03-15,Refund,20.00\n", want: noHeader},
		"no header, as was said": {file: "2026-03-14,,-850.00\n2026-03-15,,20.00\n", options: Options{NoHeader: true}, want: "column_1:date column_2:text column_3:decimal / 2026-03-14|∅|-850.00 / 2026-03-15|∅|20.00"},
		"no header, one row":     {file: "Rent,-850\n", want: noHeader},
		"no header, emails":      {file: "Ann,ann@example.com\nBo,bo@example.com\n", want: noHeader},
		"no header, codes":       {file: "INV-001,Ann\nINV-002,Bo\n", want: noHeader},
		"no header, years":       {file: "Ann,1984\nBo,1990\n", want: noHeader},
		"no header, one status":  {file: "Ann,open\nBo,open\n", want: noHeader},
		"days over amounts":      {file: "team,2026-01-31\nEast,5\n", want: "team:text column_2026_01_31:integer / East|5"},
		"sizes, as was said":     {file: "shoe,41\nboot,5\n", options: Options{HeaderLine: 1}, want: "shoe:text column_41:integer / boot|5"},

		"groups above the header":      {file: "Details,Values,\n" + twoRows, want: both, note: "header is on line 2"},
		"groups and names that repeat": {file: "Team,Budget,,Actual,\n,Q1,Q2,Q1,Q2\nEast,1,2,3,4\n", want: "team:text budget_q1:integer budget_q2:integer actual_q1:integer actual_q2:integer / East|1|2|3|4"},
		"a title in every column":      {file: "March,March,March\nname,town,job\nAnn,Oslo,cook\n", want: "name:text town:text job:text / Ann|Oslo|cook"},
		"words in the first row":       {file: "name,amount\nAnn,unknown\nBo,2\n", want: "name:text amount:text / Ann|unknown / Bo|2"},

		"dots":                {file: "Tag;Betrag\n05.12.2025;-850,00\n", want: "tag:date betrag:decimal / 2025-12-05|-850.00"},
		"dots beside slashes": {file: "a,b\n05.12.25,12/31/2025\n", want: "a:date b:date / 2025-12-05|2025-12-31"},
		"dots, month proven":  {file: "a\n05.12.2025\n12.31.2025\n", want: "a:date / 2025-05-12 / 2025-12-31"},
		"dots and 1.200":      {file: "Tag\tBetrag\n05.12.2025\t1.200\n", want: "--decimal-mark"},

		"Windows-1252 in a row":  {file: "a,b\nx,y\nx,S\xfcd\n", want: `line 3, column "b": is not UTF-8`},
		"UTF-16 with no mark":    {file: "a\x00b\x00", want: "is not UTF-8"},
		"another encoding named": {file: "a\nS\xfcd\n", options: Options{Encoding: "utf-8"}, want: "is not utf-8 text"},
		"other scripts":          {file: "Клиент,客户,Πόλη,ДатаЗаказа\na,b,c,d\n", want: "klient:text ke_hu:text pole:text datazakaza:text / a|b|c|d"},

		"subtotals":                 {file: "name,amount\nAnn,1\nBo,2\nEast Total,3\nCy,4\nWest Total,4\nGrand Total,7\n", want: "name:text amount:integer / Ann|1 / Bo|2 / Cy|4", note: "Lines 4, 6, 7 hold totals"},
		"a total with no label":     {file: twoRows + ",,3\n", want: both, note: "Line 4 holds the totals"},
		"a total that is wrong":     {file: twoRows + "Total,,9\n", want: "--totals drop or --totals keep"},
		"a wrong total, dropped":    {file: twoRows + "Total,,9\n", options: Options{Totals: DropTotals}, want: both},
		"a right total, kept":       {file: "a,b\nNet,1\nTotal,1\n", options: Options{Totals: KeepTotals}, want: "a:text b:integer / Net|1 / Total|1"},
		"a firm that adds up":       {file: twoRows + "2026-01-03,Total Energies,3\n", want: both + " / 2026-01-03|Total Energies|3"},
		"ids that add up":           {file: "id,name,n\n1,a,5\n2,b,5\n3,Total,4\n", want: "id:integer name:text n:integer / 1|a|5 / 2|b|5 / 3|Total|4"},
		"remarks below":             {file: twoRows + "Total,,3\n\nSource: the ledger\n", want: both, note: "Line 6 is a remark"},
		"a name alone is no remark": {file: "a,b\nAnn,1\n\nAcme Trading Ltd,\n", want: "a:text b:integer / Ann|1 / Acme Trading Ltd|∅"},
		"a remark among the rows":   {file: "a,b\nAnn,1\nNote: see me\nBo,2\n", want: `line 3, column "b": is missing`},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, save(t, c.file)) })
	}
}

func TestAnotherReaderTakesAnExportedWorkbookToTheLetter(t *testing.T) {
	texts := []string{" a ", "tab\vulated", "_x0041_x0042_", "a\r\nb", "<&>"}
	var out bytes.Buffer
	w, err := NewXLSXWriter(&out, "notes", exportColumns()[:1])
	must(t, err)
	for _, text := range texts {
		must(t, w.Write([]catalog.Cell{&text}))
	}
	must(t, w.Close())
	book, err := excelize.OpenReader(&out)
	must(t, err)
	defer book.Close()
	rows, err := book.GetRows("notes")
	must(t, err)
	for i, text := range texts {
		if rows[i+1][0] != text {
			t.Errorf("got %q, want %q", rows[i+1][0], text)
		}
	}
}
