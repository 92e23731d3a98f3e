package exactjson_test

import (
	"encoding/json"
	"strings"
	"testing"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
)

func TestWhatIsReadIsWrittenBackExactly(t *testing.T) {
	for text, want := range map[string]string{
		`[9007199254740993, 100000000.00000001, 1.10, -0, 1E+2]`: `[9007199254740993,100000000.00000001,1.10,-0,1E+2]`,
		` {"b": null, "a": {"": [true, {}, []]}} `:               `{"b":null,"a":{"":[true,{},[]]}}`,
		`"\u00e9\ud83d\ude00\/"`:                                 `"é😀/"`,
		`{"a": 1, "A": 2}`:                                       `{"a":1,"A":2}`,
	} {
		value, err := exactjson.Parse([]byte(text))
		expect.NoError(t, err)
		expect.Same(t, value.String(), want)
	}
}

// What is malformed answers 400, and what was understood and refused 422 or 413.
func TestWhatIsRefusedAndAsWhat(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	_, err := exactjson.Parse([]byte(nested(64)))
	expect.NoError(t, err)
	for _, c := range []struct {
		text, says string
		malformed  bool
	}{
		{`{"uid": "a", "uid": "b"}`, "uid", false},
		{`[{"a": {"uid": 1, "\u0075id": 2}}]`, "uid", false},
		{nested(65), "64", false},
		{`{"a": 1} {"a": 2}`, "JSON", true},
		{`{"a": 1,}`, "JSON", true},
		{`[NaN]`, "JSON", true},
		{`[01]`, "JSON", true},
		{"\"a\nb\"", "JSON", true},
	} {
		_, err := exactjson.Parse([]byte(c.text))
		if expect.Error(t, err, c.says); err != nil {
			expect.Same(t, fault.From(err).Malformed, c.malformed)
		}
	}
}

func TestAnyTextIsWrittenAsValidJSON(t *testing.T) {
	for text, want := range map[string]string{"\"\\/": "\"\\/", "\x00\x1f\n\t\x7f": "\x00\x1f\n\t\x7f", "\u2028</script>": "\u2028</script>", "a\xffb": "a\uFFFDb"} {
		var read string
		expect.NoError(t, json.Unmarshal(exactjson.AppendString(nil, text), &read))
		expect.Same(t, read, want)
	}
}

// A call's arguments are shared between its log entry, its digest and its tool.
func TestAChangedValueLeavesTheOriginal(t *testing.T) {
	const text = `{"a":1,"b":{"c":[2,3]}}`
	value, err := exactjson.Parse([]byte(text))
	expect.NoError(t, err)
	x := exactjson.Text("x")
	for want, changed := range map[string]exactjson.Value{
		`{"a":"x","b":{"c":[2,3]}}`:       value.With("a", x),
		`{"a":1,"b":{"c":[2,3]},"d":"x"}`: value.With("d", x),
		`{"a":1,"b":{"c":[2,3]},"e":"x"}`: value.With("e", x),
		`{"a":1,"b":{"c":[2,"x"]}}`:       value.WithAt([]string{"b", "c", "1"}, x),
		`{"a":1,"b":{"c":[2,3],"d":"x"}}`: value.WithAt([]string{"b", "d"}, x),
		`{"b":{"c":[2,3]}}`:               value.Without("a"),
	} {
		expect.Same(t, changed.String(), want)
	}
	expect.Same(t, value.String(), text)
	for path, want := range map[string]string{"b.c.1": "3", "b.c.2": "null", "b.c.-1": "null", "a.b": "null"} {
		expect.Same(t, value.At(strings.Split(path, ".")...).String(), want)
	}
}
