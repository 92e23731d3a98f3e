package exactjson

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// String returns v as compact JSON.
func (v Value) String() string { return string(v.Append(nil)) }

// Sorted is String with the members of every object in order, so that equal values print alike.
func (v Value) Sorted() string { return string(v.append(nil, true)) }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.Append(nil), nil }

// Append appends v to out as compact JSON.
func (v Value) Append(out []byte) []byte { return v.append(out, false) }

func (v Value) append(out []byte, sorted bool) []byte {
	switch v.Kind {
	case Null:
		return append(out, "null"...)
	case String:
		return AppendString(out, v.Text)
	case Bool, Number:
		return append(out, v.Text...)
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
		if sorted {
			v.Items = slices.Clone(v.Items)
			slices.SortFunc(v.Items, func(a, b Value) int { return strings.Compare(a.Key, b.Key) })
		}
	}
	out = append(out, brackets[0])
	for i, item := range v.Items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Object {
			out = append(AppendString(out, item.Key), ':')
		}
		out = item.append(out, sorted)
	}
	return append(out, brackets[1])
}

// AppendString appends text to out as a JSON string.
func AppendString[T string | []byte](out []byte, text T) []byte {
	out, _ = jsontext.AppendQuote(out, text) // invalid UTF-8 is reported, but still written, as U+FFFD
	return out
}
