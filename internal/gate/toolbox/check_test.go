package toolbox

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

func sample() *Schema {
	values := Object(
		ForColumn(&catalog.Column{Name: "number", Type: catalog.TypeText, Required: true}),
		ForColumn(&catalog.Column{Name: "amount", Type: catalog.TypeDecimal}))
	values.Name, values.Row, values.Unwritable = "values", true, []string{"status"}
	return Object(values, Integer("limit", "", 1, 100), String("strategy", "", "restrict", "cascade").Defaults("restrict"), List("fields", "", String("", ""), 2))
}

func parse(t *testing.T, json string) exactjson.Value {
	t.Helper()
	value, err := exactjson.Parse([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestCheckGivesArgumentsOneSpelling(t *testing.T) {
	for given, want := range map[string]string{
		`{"limit": "5"}`:                                 `{"limit":5}`,
		`{"limit": null, "strategy": null}`:              `{}`,
		`{"fields": "[\"a\"]"}`:                          `{"fields":["a"]}`,
		`{"values": {"number": "1", "amount": "+1.10"}}`: `{"values":{"number":"1","amount":1.10}}`,
		`{"values": {"number": "1", "amount": null}}`:    `{"values":{"number":"1","amount":null}}`,
		`{"values": "{\"number\": \"1\"}"}`:              `{"values":{"number":"1"}}`,
	} {
		if got, err := sample().Check(parse(t, given)); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v", given, got, err)
		}
	}
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		given string
		code  fault.Code
		want  string
	}{
		{`[]`, fault.Invalid, "must be an object"},
		{`{"limt": 5}`, fault.Invalid, "limit"},
		{`{"limit": 0}`, fault.Invalid, "from 1 to 100"},
		{`{"limit": 101}`, fault.Invalid, "from 1 to 100"},
		{`{"strategy": "Cascade"}`, fault.Invalid, "one of restrict, cascade"},
		{`{"fields": []}`, fault.Invalid, "must not be empty"},
		{`{"fields": [null]}`, fault.Invalid, "fields.0"},
		{`{"fields": ["a", "b", "c"]}`, fault.TooLarge, "limit of 2"},
		{`{"values": {}}`, fault.Invalid, "values.number"},
		{`{"values": {"number": null}}`, fault.Invalid, "cannot be null"},
		{`{"values": {"number": "1", "status": "paid"}}`, fault.Invalid, "is readonly"},
		{`{"values": {"number": "1", "iban": "x"}}`, fault.Invalid, "no such column"},
		{`{"values": "{\"number\": \"1\", \"number\": \"2\"}"}`, fault.Invalid, "values"},
	} {
		_, err := sample().Check(parse(t, c.given))
		if err == nil || fault.From(err).Code != c.code || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s with %q", c.given, err, c.code, c.want)
		}
	}
}

func TestDefaultsFillOnlyWhatIsLeftOut(t *testing.T) {
	for given, want := range map[string]string{`{}`: "restrict", `{"strategy": "cascade"}`: "cascade"} {
		if got := sample().WithDefaults(parse(t, given)).Get("strategy").Text; got != want {
			t.Errorf("%s: got %s", given, got)
		}
	}
}
