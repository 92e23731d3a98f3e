package sheet

import (
	"errors"
	"strconv"
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/internal/access/catalog"
)

func TestAFirstRowOfWordsIsNotLostAsTheHeader(t *testing.T) {
	const asks = "say so with --no-header"
	for name, c := range map[string]reading{
		"a gap over numbers":   {file: "Ann,,Berlin\nBob,12,Paris\nCy,14,Rome\n", want: asks},
		"n/a over numbers":     {file: "Ann,n/a,Berlin\nBob,12,Paris\nCy,14,Rome\n", want: asks},
		"NULL over dates":      {file: "Ann,Berlin,NULL\nBob,Paris,2026-01-31\n", want: asks},
		"a gap over words":     {file: "Ann,Berlin,\nBob,Paris,Sales\n", want: asks},
		"a gap at the start":   {file: ",Ann,Berlin\n12,Bob,Paris\n", want: asks},
		"words that recur":     {file: "Ann Lee,Sales,Berlin\nBob Ray,Sales,Paris\nCy Doe,Support,Berlin\n", want: asks},
		"one that recurs late": {file: "Ann,Oslo\nB,b\nC,c\nD,d\nE,e\nF,f\nG,g\nH,Oslo\n", want: asks},
		"as was said":          {file: "Ann,,Berlin\nBob,12,Paris\n", options: Options{NoHeader: true}, want: "column_1:text column_2:integer column_3:text / Ann|∅|Berlin / Bob|12|Paris"},
		"numbered rows":        {file: ",who,town\n0,Ann,Oslo\n", want: "column_1:integer who:text town:text / 0|Ann|Oslo"},
		"a gap beside a name":  {file: "who,age,\nAnn,12,new\n", want: "who:text age:integer column_3:text / Ann|12|new"},
		"a name as a value":    {file: "Group,n\nSolo,1\nGroup,2\n", want: "group:text n:integer / Solo|1 / Group|2"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, save(t, c.file)) })
	}
}

func TestAddressesAndSummariesAreNotAmounts(t *testing.T) {
	const rows, both = "name,qty\nAnn,1\nBob,3\n", "name:text qty:integer / Ann|1 / Bob|3"
	for name, c := range map[string]reading{
		"addresses":           {file: "n;host\na;192.168.100.200\nb;10.100.200.250\n", want: "n:text host:text / a|192.168.100.200 / b|10.100.200.250"},
		"no mark from them":   {file: "host;load\n192.168.100.200;1.250\n", want: "--decimal-mark"},
		"billions":            {file: "n;debt\na;192.168.100.200\nb;1.500.000\n", want: "n:text debt:integer / a|192168100200 / b|1500000"},
		"an average":          {file: rows + "Average,2\n", want: both, note: "Line 4 sums up"},
		"after a total":       {file: rows + "Total,4\nMean:,2.0\n", want: both, note: "Line 5 sums up"},
		"of a group":          {file: rows + "East Average,2\nCy,9\n", want: both + " / Cy|9", note: "Line 4 sums up"},
		"one that is wrong":   {file: rows + "Average,7\n", want: "--totals drop or --totals keep"},
		"other figures":       {file: rows + "Min,1\nMax,3\n", want: "--totals drop or --totals keep"},
		"other figures, drop": {file: rows + "Median,2\nCount,2\nMax,3\n", options: Options{Totals: DropTotals}, want: both},
		"an average, kept":    {file: rows + "Average,2\n", options: Options{Totals: KeepTotals}, want: both + " / Average|2"},
		"a rating":            {file: rows + "Average,7\nPoor,1\n", want: both + " / Average|7 / Poor|1"},
		"a person called Max": {file: rows + "Max,2\n", want: both + " / Max|2"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, save(t, c.file)) })
	}
}

// saveShown writes 5 and 500 under one header, each in its own number format.
func saveShown(t *testing.T, formats ...string) string {
	t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	must(t, book.SetSheetCol("Sheet1", "A1", &[]any{"n", 5, 500}))
	for i, format := range formats {
		cell := "A" + strconv.Itoa(i+2)
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		must(t, errors.Join(err, book.SetCellStyle("Sheet1", cell, cell, style)))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	return save(t, content.String())
}

func TestNumbersShownInSeveralUnitsKeepThem(t *testing.T) {
	for _, c := range [][3]string{
		{`#,##0.00 "USD"`, `#,##0.00 "JPY"`, "text / 5 USD / 500 JPY"},
		{`#,##0.00 [$CHF-807]`, `#,##0.00\ "kr"`, "text / 5 CHF / 500 kr"},
		{`0 "kg"`, `0 "g"`, "text / 5 kg / 500 g"},
		{`0\ \k\g`, `General" g"`, "text / 5 kg / 500 g"},
		{`0.00 "Dr"`, `0.00 "Cr"`, "text / 5 Dr / 500 Cr"},
		{`"R$" 0`, `"$"0`, "text / 5 R$ / 500 $"},
		{`0 "kg"`, `[Blue]0.0" kg";\-0.0" kg"`, "integer / 5 / 500"},
		{`_("$"* #,##0_);_("$"* \(#,##0\);_("$"* "-"_);_(@_)`, `[$$-409]0`, "decimal / 5 / 500"},
		{`$0.0,"K"`, `$0.0,,"M"`, "decimal / 5 / 500"},
		{`0.00E+00`, `0 "m"`, "integer / 5 / 500"},
	} {
		t.Run(c[0], func(t *testing.T) { reading{want: "n:" + c[2]}.check(t, saveShown(t, c[0], c[1])) })
	}
}

func TestAColumnOfNumbersRefusesASecondUnit(t *testing.T) {
	for path, refused := range map[string]int{
		save(t, "n\n$10\n7\n€20\n"):                  4,
		save(t, "n\n$10\n7\n$20\n"):                  0,
		saveShown(t, `"$"#,##0.00`, `[$¥-411]#,##0`): 3,
		saveShown(t, `0 "kg"`, `0 "g"`):              3,
	} {
		file, err := Open(path, Options{})
		must(t, err)
		s, err := file.Scan(file.Sheets()[0], func() error { return nil })
		must(t, err)
		must(t, s.Each(func(row Row) error {
			if _, err := s.Columns[0].Style.ReadCell(row, 0, &catalog.Column{Type: catalog.TypeDecimal}); (err != nil) != (row.Line == refused) {
				t.Errorf("line %d, %s: error %v", row.Line, row.Cells, err)
			}
			return nil
		}))
		must(t, file.Close())
	}
}

func TestAnAmountMergedDownCountsOnce(t *testing.T) {
	const merges = `<mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="C2:C3"/></mergeCells>`
	for header, c := range map[string]reading{
		"order|item|shipping": {want: "order:integer item:text shipping:integer / 7|x|10 / 7|y|∅ / 8|z|5", note: `"10" is into line 3, count once`},
		"amount|item|year":    {want: "amount:integer item:text year:integer / 7|x|10 / ∅|y|10 / 8|z|5", note: `"10" is into line 3, are taken for labels`},
	} {
		c.check(t, saveCells(t, "", merges, header, "7|x|10", "|y", "8|z|5"))
	}
}
