package sheet

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveWorkbook writes rows, giving each column the number format at its place in formats.
func saveWorkbook(t *testing.T, formats []string, rows ...[]any) string {
	t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range rows {
		must(t, book.SetSheetRow("Sheet1", "A"+strconv.Itoa(i+1), &row))
	}
	for i, format := range formats {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		must(t, errors.Join(err, book.SetColStyle("Sheet1", string(rune('A'+i)), style)))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	return save(t, content.String())
}

func TestWorkbookGivesWhatIsStoredNotWhatIsShown(t *testing.T) {
	path := saveWorkbook(t, []string{"m/d/yy", `"$"#,##0.00`, "00000", "0%", "0", "d.m.yy h:mm"},
		[]any{"Report"}, nil,
		[]any{"day", "price", "code", "share", "big", "at"},
		[]any{46024, 1.005, 501, 0.125, int64(9007199254740993), 46024.5},
		[]any{46025})
	const want = "day:date price:decimal code:text share:decimal big:integer at:timestamp / " +
		"2026-01-02|1.005|00501|0.125|9007199254740993|2026-01-02T12:00:00Z / 2026-01-03|∅|∅|∅|∅|∅"
	if got, _, err := read(t, path, Options{}); err != nil || got != want {
		t.Errorf("got %s, error %v", got, err)
	}
}

func TestWorkbookTellsStoredNumbersFromTypedOnes(t *testing.T) {
	path := saveWorkbook(t, nil, []any{"stored", "typed"}, []any{1.234, "1.234"})
	if got, _, err := read(t, path, Options{}); err == nil || !strings.Contains(err.Error(), `column "typed": "1.234" could be`) {
		t.Errorf("got %s, error %v", got, err)
	}
	if got, _, err := read(t, path, Options{DecimalMark: Comma}); err != nil || got != "stored:decimal typed:integer / 1.234|1234" {
		t.Errorf("got %s, error %v", got, err)
	}
}

func exportColumns() []*catalog.Column {
	return []*catalog.Column{
		{Name: "note", Type: catalog.TypeText}, {Name: "n", Type: catalog.TypeInteger}, {Name: "amount", Type: catalog.TypeDecimal},
		{Name: "due", Type: catalog.TypeDate}, {Name: "paid", Type: catalog.TypeBoolean},
	}
}

func writeExport(t *testing.T, w Writer) {
	t.Helper()
	must(t, w.Write([]catalog.Cell{new("=1+1"), new("9007199254740993"), new("12345678901234567.89"), new("2026-01-02"), new("true")}))
	must(t, w.Write([]catalog.Cell{new("@home"), new("-5"), new("-1.234"), nil, new("false")}))
	must(t, w.Close())
}

const exported = "note:text n:integer amount:decimal due:date paid:boolean / " +
	"=1+1|9007199254740993|12345678901234567.89|2026-01-02|true / @home|-5|-1.234|∅|false"

func TestCSVExportGuardsFormulasAndReadsBack(t *testing.T) {
	var out bytes.Buffer
	w, err := NewCSVWriter(&out, exportColumns())
	must(t, err)
	writeExport(t, w)
	const want = "\uFEFFnote,n,amount,due,paid\n'=1+1,9007199254740993,12345678901234567.89,2026-01-02,true\n'@home,-5,-1.234,,false\n"
	if out.String() != want {
		t.Errorf("wrote %q", out.String())
	}
	if got, _, err := read(t, save(t, out.String()), Options{}); err != nil || got != exported {
		t.Errorf("read back %s, error %v", got, err)
	}
}

func TestXLSXExportHoldsNoFormulaAndReadsBack(t *testing.T) {
	var out bytes.Buffer
	w, err := NewXLSXWriter(&out, "bills", exportColumns())
	must(t, err)
	writeExport(t, w)
	path := save(t, out.String())
	if got, _, err := read(t, path, Options{}); err != nil || got != exported {
		t.Errorf("read back %s, error %v", got, err)
	}
	book, err := excelize.OpenFile(path)
	must(t, err)
	defer book.Close()
	for cell, wantText := range map[string]bool{"A2": true, "B2": true, "C2": true, "B3": false, "C3": false, "D2": false} {
		kind, kindErr := book.GetCellType("bills", cell)
		formula, err := book.GetCellFormula("bills", cell)
		must(t, errors.Join(kindErr, err))
		if formula != "" || (kind == excelize.CellTypeInlineString) != wantText {
			t.Errorf("%s has the type %v and the formula %q", cell, kind, formula)
		}
	}
}

func TestXLSXExportRefusesToCutALongValue(t *testing.T) {
	var out bytes.Buffer
	w, err := NewXLSXWriter(&out, "bills", exportColumns()[:1])
	must(t, err)
	err = w.Write([]catalog.Cell{new(strings.Repeat("x", 40_000))})
	must(t, w.Close())
	if !fault.Is(err, fault.TooLarge) || out.Len() > 0 {
		t.Errorf("error %v, with %d bytes written", err, out.Len())
	}
}
