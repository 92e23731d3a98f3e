package catalog

import (
	"slices"
	"testing"
	"time"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
)

// These hold for any type, so a new one needs no line here.
func TestEveryTypesTraitsAgree(t *testing.T) {
	names, families := map[Type]bool{}, map[string]bool{}
	for _, is := range types {
		for what, holds := range map[string]bool{
			"it has a name of its own":                 is.name != "" && !names[is.name] && is.name.Is() == is,
			"it is parsed, compared and stored":        is.parse != nil && is.Kind != expr.Null && is.sql != "",
			"only a document has no type in a schema":  is.Document == (is.Schema == ""),
			"a document compares as JSON":              is.Document == (is.Kind == expr.JSON),
			"a number is whole or fractional":          is.Numeric == (is.Whole != is.Fractional),
			"a number compares as one":                 is.Numeric == (is.Kind == expr.Number),
			"its schema says what its JSON is":         is.Numeric == (is.Schema == "integer" || is.Schema == "number") && (is.Kind == expr.Bool) == (is.Schema == "boolean"),
			"what is dated compares as a date or time": is.Dated == (is.Kind == expr.Date || is.Kind == expr.Timestamp),
			"a link compares as a uid":                 is.Link == (is.Kind == expr.UID),
			"only text has an order of its own":        is.order == nil || is.Kind == expr.Text,
			"only text is searched":                    !is.Searched || is.Kind == expr.Text,
			"a document has no range":                  !is.Document || !is.Ranged && !is.Tallied,
			"no other type shows its families":         !slices.ContainsFunc(is.families, func(family string) bool { return families[family] }),
		} {
			if !holds {
				t.Errorf("%s: it must be that %s", is.name, what)
			}
		}
		names[is.name] = true
		for _, family := range is.families {
			families[family] = true
		}
	}
	if slices.Contains(Types(), TypeUID) || len(Types()) != len(types)-1 {
		t.Errorf("a column may be given %v", Types())
	}
}

const someUID = "0198c0de-0000-7000-8000-00000000000a"

// samples are canonical cells, among them the awkward ones.
var samples = map[Type][]string{
	TypeText:      {"", " a ", "007", `"quoted"`},
	TypeInteger:   {"0", "-9223372036854775808"},
	TypeDecimal:   {"1.10", "-0.001", "100000000000000000000"},
	TypeBoolean:   {"true", "false"},
	TypeDate:      {"2026-03-29", "0044-03-15 BC", "infinity"},
	TypeTimestamp: {"2026-03-29T01:30:00.000001Z", "0044-03-15T12:00:00Z BC", "-infinity"},
	TypeEnum:      {"open", " 1"},
	TypeJSON:      {`{"a":[1.10,null]}`, `"text"`, "1"},
	TypeReference: {someUID},
}

func columnOf(t Type) *Column { return &Column{ID: FirstID, Type: t, Values: samples[TypeEnum]} }

func TestACanonicalCellSurvivesEveryWayIn(t *testing.T) {
	for of, cells := range samples {
		for _, cell := range cells {
			if got, err := columnOf(of).Parse(cell); got != cell || err != nil {
				t.Errorf("%s %q is parsed as %q, %v", of, cell, got, err)
			}
			value, err := exactjson.Parse(of.AppendJSON(nil, &cell))
			if err != nil || !of.Is().Document && value.Kind != of.JSONKind() {
				t.Fatalf("%s %q is written as %s, %v", of, cell, value.Kind, err)
			}
			if got, err := columnOf(of).FromJSON(value); err != nil || *got != cell {
				t.Errorf("%s %q does not come back from JSON: %v", of, cell, err)
			}
			if _, err := expr.ParseValue(of.Is().Kind, cell); err != nil {
				t.Errorf("a filter cannot read %s %q: %v", of, cell, err)
			}
		}
	}
}

func TestNoTypeTakesWhatPostgreSQLCannotStore(t *testing.T) {
	for _, of := range Types() {
		for _, text := range []string{"1\x00", "\xff"} {
			if got, err := (&Column{Type: of, Values: []string{text}}).Parse(text); err == nil {
				t.Errorf("%s takes %q as %q", of, text, got)
			}
		}
	}
}

// Undo rests on both promises: a column that is SpelledAs keeps its id, and one that Fits has its old images converted.
func TestALosslessRetypeLosesNothing(t *testing.T) {
	for from, cells := range samples {
		for _, to := range Types() {
			for _, text := range cells {
				cell, whole := columnOf(to).Convert(from, text, time.UTC)
				if from.Fits(to) && (cell == nil || !whole) {
					t.Errorf("%s is said to fit %s, but %q does not", from, to, text)
				} else if from.SpelledAs(to) && *cell != text {
					t.Errorf("%s is said to be spelled as %s, but %q becomes %q", from, to, text, *cell)
				}
			}
		}
	}
}

func TestARetypeSaysWhatItLoses(t *testing.T) {
	berlin, err := ParseZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		from, to   Type
		text, want string
		whole      bool
	}{
		{TypeText, TypeInteger, " 12 ", "12", true},
		{TypeText, TypeInteger, "05023", "5023", false},
		{TypeText, TypeDecimal, "+4930", "4930", false},
		{TypeText, TypeInteger, "n/a", refused, false},
		{TypeDecimal, TypeInteger, "5.00", "5", true},
		{TypeDecimal, TypeInteger, "5.01", refused, false},
		{TypeDecimal, TypeJSON, "NaN", `"NaN"`, true},
		{TypeText, TypeBoolean, "TRUE", "true", true},
		{TypeText, TypeEnum, "Open", refused, false},
		{TypeDate, TypeTimestamp, "2026-07-01", "2026-06-30T22:00:00Z", true},
		{TypeDate, TypeTimestamp, "0044-03-15 BC", "0044-03-15T00:00:00Z BC", true},
		{TypeDate, TypeTimestamp, "-infinity", "-infinity", true},
		{TypeTimestamp, TypeDate, "2026-06-30T22:00:00Z", "2026-07-01", true},
		{TypeTimestamp, TypeDate, "2026-06-30T22:00:00.000001Z", "2026-07-01", false},
		{TypeText, TypeDate, "2026-06-30T22:00:00Z", refused, false},
		{TypeText, TypeTimestamp, "2026-07-01", refused, false},
		{TypeText, TypeTimestamp, "2026-07-01T00:00:00.1234560Z", "2026-07-01T00:00:00.123456Z", true},
		{TypeText, TypeTimestamp, "2026-07-01T00:00:00.1234561Z", "2026-07-01T00:00:00.123456Z", false},
		{TypeJSON, TypeText, `"a \"b\""`, `a "b"`, true},
		{TypeJSON, TypeDate, `"2026-07-01"`, "2026-07-01", true},
		{TypeText, TypeJSON, `{"a": 1}`, `{"a":1}`, true},
		{TypeText, TypeJSON, `{"a": 1, "a": 2}`, `"{\"a\": 1, \"a\": 2}"`, true},
	} {
		cell, whole := columnOf(c.to).Convert(c.from, c.text, berlin)
		if cell == nil {
			cell = new(refused)
		}
		if *cell != c.want || whole != c.whole {
			t.Errorf("%s %q as %s: got %q, %t; want %q, %t", c.from, c.text, c.to, *cell, whole, c.want, c.whole)
		}
	}
}

func TestAColumnComparesAsWhatItHolds(t *testing.T) {
	stored := func(text StoredText) *Column { return &Column{Type: TypeText, Stored: &Stored{Text: text}} }
	for want, column := range map[string]*Column{
		"x":                          {Type: TypeText},
		"(x)::interval":              stored(StoredText{Family: "interval", Base: "interval"}),
		"rtrim(x)":                   stored(StoredText{Family: "bpchar"}),
		"(x COLLATE de)":             stored(StoredText{Family: "text", Collating: Collating{Collation: "de"}}),
		`lower(x COLLATE "default")`: stored(StoredText{Family: "citext", Collating: Collating{Collation: "de"}}),
		"array_position(ARRAY['b', 'a']::text[], x)": {Type: TypeEnum, Values: []string{"b", "a"}},
	} {
		if got := column.Order().SQL("x"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyADecimalHasSeveralSpellings(t *testing.T) {
	for _, c := range []struct {
		of   Type
		a, b Cell
		same bool
	}{
		{TypeDecimal, new("1.50"), new("1.5"), true},
		{TypeDecimal, new("1.50"), new("1.51"), false},
		{TypeDecimal, new("NaN"), new("NaN"), true},
		{TypeDecimal, new("NaN"), new("0"), false},
		{TypeDecimal, nil, new("0"), false},
		{TypeText, new("1.50"), new("1.5"), false},
	} {
		if got := columnOf(c.of).SameValue(c.a, c.b); got != c.same {
			t.Errorf("%s %s and %s: got %t", c.of, c.of.AppendJSON(nil, c.a), *c.b, got)
		}
	}
}

func TestATypeThatIsNoneOfRemitsTravelsAsText(t *testing.T) {
	const foreign Type = "character varying"
	if got := foreign.SQL() + " " + foreign.SelectSQL("x") + " " + string(foreign.AppendJSON(nil, new("1"))); got != `character varying x "1"` {
		t.Errorf("got %s", got)
	}
	if got := (&Attribute{Family: "bytea"}).ShownAs(); got != "" {
		t.Errorf("bytea is shown as %s", got)
	}
}

func TestATimestampAsPostgreSQLPrintsItIsRespelled(t *testing.T) {
	for printed, want := range map[string]string{
		"2026-03-01 09:30:00+00":        "2026-03-01T09:30:00Z",
		"2026-03-01 09:30:00.000120+00": "2026-03-01T09:30:00.000120Z",
		"0044-03-15 12:00:00+00 BC":     "0044-03-15T12:00:00Z BC",
		"12026-03-01 00:00:00+00":       "12026-03-01T00:00:00Z",
		"-infinity":                     "-infinity",
	} {
		if got := string(AppendPrintedTimestamp([]byte("at "), []byte(printed))); got != "at "+want {
			t.Errorf("%s: got %s", printed, got)
		}
	}
}
