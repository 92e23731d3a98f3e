package catalog

import (
	"strings"
	"testing"

	"remit/internal/platform/exactjson"
)

const refused = "refused"

func TestArgumentsBecomeCanonicalCells(t *testing.T) {
	for _, c := range []struct {
		of         Type
		json, want string
	}{
		{TypeText, `" a "`, " a "},
		{TypeText, `5`, refused},
		{TypeText, `"a\u0000"`, refused},
		{TypeInteger, `" 12 "`, "12"},
		{TypeInteger, `1.0e2`, "100"},
		{TypeInteger, `1.5`, refused},
		{TypeInteger, `9223372036854775807`, "9223372036854775807"},
		{TypeInteger, `9223372036854775808`, refused},
		{TypeDecimal, `1.10`, "1.10"},
		{TypeDecimal, `50.00000000000000001`, "50.00000000000000001"},
		{TypeDecimal, `"+.5"`, "0.5"},
		{TypeDecimal, `1e99`, "1" + strings.Repeat("0", 99)},
		{TypeDecimal, `1e100`, refused},
		{TypeDecimal, `1e-101`, refused},
		{TypeDecimal, `"1,200"`, refused},
		{TypeDecimal, `"NaN"`, refused},
		{TypeDecimal, `[1]`, refused},
		{TypeBoolean, `"TRUE"`, "true"},
		{TypeBoolean, `1`, refused},
		{TypeDate, `"2024-02-29"`, "2024-02-29"},
		{TypeDate, `"2026-02-29"`, refused},
		{TypeDate, `"01/02/2026"`, refused},
		{TypeTimestamp, `"2026-03-01 09:30:00+01:00"`, "2026-03-01T08:30:00Z"},
		{TypeTimestamp, `"2026-03-01T09:30:00"`, refused},
		{TypeEnum, `"open"`, "open"},
		{TypeEnum, `"Open"`, refused},
		{TypeJSON, `{"b": 1.10, "a": [null]}`, `{"b":1.10,"a":[null]}`},
		{TypeJSON, `{"a": [1e999]}`, refused},
		{TypeJSON, `{"\u0000": 1}`, refused},
		{TypeReference, `"0198C0DE-0000-7000-8000-00000000000A"`, "0198c0de-0000-7000-8000-00000000000a"},
		{TypeReference, `"7"`, refused},
	} {
		value, err := exactjson.Parse([]byte(c.json))
		if err != nil {
			t.Fatal(err)
		}
		column, got := Column{ID: FirstID, Type: c.of, Values: []string{"open"}}, refused
		if cell, err := column.FromJSON(value); err == nil {
			got = *cell
		}
		if got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.json, c.of, got, c.want)
		}
	}
}

func TestOnlyATablesColumnTakesInfinity(t *testing.T) {
	if got, err := (&Column{ID: FirstID, Type: TypeDate}).Parse("infinity"); got != "infinity" || err != nil {
		t.Errorf("a table's column: got %q, %v", got, err)
	}
	if got, err := (&Column{Type: TypeDate}).Parse("infinity"); err == nil {
		t.Errorf("an endpoint's input: got %q", got)
	}
}

func TestCellsAreWrittenAsValidJSON(t *testing.T) {
	for _, c := range []struct {
		of   Type
		cell Cell
		want string
	}{
		{TypeText, nil, `null`},
		{TypeText, new("5"), `"5"`},
		{TypeDecimal, new("1.10"), `1.10`},
		{TypeDecimal, new("NaN"), `"NaN"`},
		{TypeDecimal, new("-Infinity"), `"-Infinity"`},
		{TypeJSON, new(`{"a":1}`), `{"a":1}`},
	} {
		if got := string(c.of.AppendJSON(nil, c.cell)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
