package sheet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "upload")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// read spells a file's first sheet as "name:type name:type / cell|cell / cell|cell", with ∅ for no value.
func read(t *testing.T, path string, options Options) (table, notes string, err error) {
	t.Helper()
	file, err := Open(path, options)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	s, err := file.Scan(file.Sheets()[0], func() error { return nil })
	if err != nil {
		return "", "", err
	}
	var header []string
	for _, column := range s.Columns {
		header = append(header, column.Name+":"+string(column.Type))
	}
	rows := []string{strings.Join(header, " ")}
	err = s.Each(func(row Row) error {
		var cells []string
		for i, column := range s.Columns {
			cell, err := column.Style.ReadCell(row, i, &catalog.Column{Type: column.Type})
			if err != nil {
				return s.Refuse(fault.Invalid, row.Line, column, err.Error())
			}
			cells = append(cells, show(cell))
		}
		rows = append(rows, strings.Join(cells, "|"))
		return nil
	})
	if err == nil && len(rows)-1 != s.Rows {
		t.Errorf("Scan counted %d rows and Each gave %d", s.Rows, len(rows)-1)
	}
	return strings.Join(rows, " / "), strings.Join(s.Notes, " "), err
}

func show(cell catalog.Cell) string {
	if cell == nil {
		return "∅"
	}
	return *cell
}

func TestOneTableSavedInManyWays(t *testing.T) {
	const (
		header, first, second = "Name,Unit Price,Due,Code\n", "Zoë,1200.00,2026-01-31,007\n", "Oak,-3.50,2026-02-03,120\n"
		plain                 = header + first + second
		want                  = "name:text unit_price:decimal due:date code:text / Zoë|1200.00|2026-01-31|007 / Oak|-3.50|2026-02-03|120"
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, c := range map[string]struct {
		file, note string
		options    Options
	}{
		"plain":                {file: plain},
		"byte-order mark":      {file: "\uFEFF" + with("\n", "\r\n")},
		"old Mac line ends":    {file: with("\n", "\r")},
		"no last line end":     {file: strings.TrimSpace(plain)},
		"Unicode text":         {file: utf16},
		"Windows-1252":         {file: with("ë", "\xeb"), options: Options{Encoding: "windows-1252"}},
		"decomposed accent":    {file: with("ë", "e\u0308")},
		"semicolons":           {file: with(",", ";")},
		"declared separator":   {file: "sep=|\n" + with(",", "|")},
		"spaces":               {file: with(",", " , ")},
		"decimal commas":       {file: with(",", ";", ".", ",")},
		"German":               {file: with(",", ";", "1200.00", "1.200,00 €", "-3.50", "-3,50 €", "2026-01-31", "31.01.2026", "2026-02-03", "03.02.2026")},
		"American":             {file: with("1200.00", `"$1,200.00"`, "-3.50", "($3.50)", "2026-01-31", "1/31/2026", "2026-02-03", "2/3/26")},
		"months in words":      {file: with("2026-01-31", `"January 31st, 2026"`, "2026-02-03", "3-Feb-26")},
		"zeros kept by =":      {file: with("007", `="007"`, ",120\n", `,"=""120"""`)},
		"empty rows":           {file: header + "\n" + first + ",,,\n  \n" + second + ",,,\n\n"},
		"empty last column":    {file: with("\n", ",\n")},
		"title":                {file: "Price list\n" + plain, note: "header is on line 2"},
		"padded title":         {file: "Price list,,,\n,,,\n" + plain, note: "header is on line 3"},
		"details of an export": {file: "Exported:,2026-03-01\nBy:,Ann\n\n" + plain, note: "header is on line 4"},
		"named header line":    {file: "a,b,c,d\n" + plain, options: Options{HeaderLine: 2}, note: "header is on line 2"},
		"units":                {file: header + ",$,-,\n" + first + second, note: "Line 2 holds the columns' units"},
		"totals":               {file: plain + "Total,1196.50,,\n", note: "Line 4 holds the totals"},
		"two files joined":     {file: header + first + header + second, note: "repeated on 1 later line"},
	} {
		t.Run(name, func(t *testing.T) {
			got, notes, err := read(t, save(t, c.file), c.options)
			if err != nil || got != want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("got %s\nnotes %q, error %v", got, notes, err)
			}
		})
	}
}

func TestReadsWithoutLoss(t *testing.T) {
	for name, c := range map[string]struct {
		file, want, note string
		options          Options
	}{
		"quotes":              {file: "a,b\n\"x, \"\"y\"\"\r\nz\",5\" nail\n", want: "a:text b:text / x, \"y\"\r\nz|5\" nail"},
		"big numbers":         {file: "a,b,c\n9007199254740993,12345678901234567890.123456789,99999999999999999999\n", want: "a:integer b:decimal c:text / 9007199254740993|12345678901234567890.123456789|99999999999999999999"},
		"codes":               {file: "zip,tel,part\n90210,+4930123456,12E3\n", want: "zip:text tel:text part:text / 90210|+4930123456|12E3"},
		"placeholders":        {file: "country,n\nNA,NA\nNULL,4\n", want: "country:text n:integer / NA|∅ / ∅|4"},
		"accounting zero":     {file: "a,b\nx, $ -   \nz,$2.50\n", want: "a:text b:decimal / x|0 / z|2.50"},
		"two currencies":      {file: "a\n$5\n€5\n", want: "a:text / $5 / €5"},
		"percent and truth":   {file: "a,b\n12.5%,Yes\n5%,no\n", want: "a:decimal b:boolean / 0.125|true / 0.05|false"},
		"times":               {file: "a\n2026-01-31 2:30 PM\n2026-01-31T10:00:00+05:30\n", want: "a:timestamp / 2026-01-31T14:30:00Z / 2026-01-31T04:30:00Z"},
		"day first":           {file: "a\n01/02/2026\n", options: Options{DateOrder: DayFirst}, want: "a:date / 2026-02-01"},
		"month first":         {file: "a\n01/02/2026\n", options: Options{DateOrder: MonthFirst}, want: "a:date / 2026-01-02"},
		"order from beside":   {file: "a,b\n01/02/2026,13/02/2026\n", want: "a:date b:date / 2026-02-01|2026-02-13"},
		"mark from beside":    {file: "a;b\n1.234;0,5\n", want: "a:integer b:decimal / 1234|0.5"},
		"mark assumed":        {file: "a,b\nx,\"1,200\"\n", want: "a:text b:integer / x|1200", note: "--decimal-mark comma"},
		"awkward names":       {file: "orderID,Größe,2026 %,x,X,Имя\na,b,c,d,e,f\n", want: "order_id:text grosse:text column_2026_percent:text x:text x_2:text imia:text / a|b|c|d|e|f"},
		"unnamed labels":      {file: ",name\nA,Ann\nB,Bob\n", want: "column_1:text name:text / A|Ann / B|Bob"},
		"unnamed amounts":     {file: "name,,\nAnn,1,2\nBob,3,4\n", want: "name:text column_2:integer column_3:integer / Ann|1|2 / Bob|3|4"},
		"years under a title": {file: "Sales\nregion,2025,2026\nEast,1,2\n", want: "region:text column_2025:integer column_2026:integer / East|1|2", note: "line 2"},
		"a firm called Total": {file: "a,b\nShell,1\nTotal,5\n", want: "a:text b:integer / Shell|1 / Total|5", note: "counts as a row"},
		"units as values":     {file: "unit\nkg\nlb\n", want: "unit:text / kg / lb"},
		"rounded code":        {file: "ean\n4.00638E+12\n", want: "ean:text / 4.00638E+12", note: "has rounded"},
		"counts of days":      {file: "due\n46053\n", want: "due:integer / 46053", note: "counts of days"},
	} {
		t.Run(name, func(t *testing.T) {
			got, notes, err := read(t, save(t, c.file), c.options)
			if err != nil || got != c.want || !strings.Contains(notes, c.note) {
				t.Errorf("got  %s\nwant %s\nnotes %q, error %v", got, c.want, notes, err)
			}
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for file, want := range map[string]string{
		"a,Due\nx,01/02/2026\n":       `line 2, column "Due": "01/02/2026" could be 1 February or 2 January; say which with --date-order`,
		"a\n13/02/2026\n02/13/2026\n": `line 3, column "a": "02/13/2026" is not a date in the order dmy`,
		"a\n2026-02-30\n":             `line 2, column "a": "2026-02-30" is not a real date`,
		"a;b\nx;1.234\n":              `line 2, column "b": "1.234" could be 1234 or 1.234; say which with --decimal-mark`,
		"a,b\n\"x\nx\",1\nz,2,3\n":    "line 4, column 3: the row has 3 cells",
		"a,b\n1,2\n3\n":               `line 3, column "b": is missing`,
		"a,b\n1,\"2\n3,4\n":           "line 2, column 2: a quote opens here and is never closed",
		"a\nM\xfcller\n":              "--encoding windows-1252",
		"1,2\n3,4\n":                  "line 1: holds values",
		"\n\n":                        "nothing to import",
		"\xd0\xcf\x11\xe0 and so on":  "old .xls workbook",
		"PK\x03\x04 cut short":        "cannot be read as an XLSX workbook",
	} {
		if _, _, err := read(t, save(t, file), Options{}); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestReadsForAKnownType(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		style      Style
		t          catalog.Type
		text, want string
	}{
		{Style{}, catalog.TypeDate, "20260131", "2026-01-31"},
		{Style{DayCounts: true}, catalog.TypeDate, "45658", "2025-01-01"},
		{Style{DayCounts: true}, catalog.TypeTimestamp, "45658.75", "2025-01-01T18:00:00Z"},
		{Style{}, catalog.TypeDate, "45658", "refused"},
		{Style{}, catalog.TypeDate, "2026-01-31 09:00", "refused"},
		{Style{Zone: berlin}, catalog.TypeTimestamp, "2026-07-01 12:00", "2026-07-01T10:00:00Z"},
		{Style{Zone: berlin}, catalog.TypeTimestamp, "2026-03-29 02:30", "refused"},
		{Style{Zone: berlin}, catalog.TypeTimestamp, "2026-10-25 02:30", "refused"},
		{Style{}, catalog.TypeInteger, "12.0", "12"},
		{Style{}, catalog.TypeInteger, "12.5", "refused"},
		{Style{}, catalog.TypeDecimal, "1,23,456.70", "123456.70"},
		{Style{}, catalog.TypeDecimal, "1,2,3", "refused"},
		{Style{}, catalog.TypeEnum, "OPEN", "open"},
		{Style{}, catalog.TypeEnum, "shut", "refused"},
	} {
		cell, err := c.style.Read(c.text, &catalog.Column{Type: c.t, Values: []string{"open"}})
		got := show(cell)
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%q as %s: got %s (%v), want %s", c.text, c.t, got, err, c.want)
		}
	}
}
