package exactjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/platform/fault"
)

// MaxDepth is how deeply lists and objects may nest.
const MaxDepth = 64

// long is the length past which a list is counted first. Growing one step by step would take several times its size.
const long = 4096

// huge is the length past which a list is given the room of those that are done with. A call may parse the same text
// several times in a row, and the collector would let each come on top of the last.
const huge = 400_000

// Footprint is about the most memory that some JSON takes while it is parsed, checked, stored and answered. It is
// known without parsing: each value after the first follows a comma or an opening bracket.
func Footprint(data []byte) int64 {
	values := bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("[")) + bytes.Count(data, []byte("{"))
	return 8*int64(len(data)) + 100*int64(values)
}

// Parse reads one JSON value. Its error is a *fault.Error.
func Parse(data []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	value, err := parse(decoder, data)
	if err == nil {
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			return value, nil
		}
		err = errors.New("more follows the first value")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		path := strings.ReplaceAll(strings.TrimPrefix(string(syntax.JSONPointer), "/"), "/", ".")
		return Value{}, fault.Field(fault.Shorten(path, 200), "is given twice")
	}
	if fault.Is(err, fault.Invalid) {
		return Value{}, err
	}
	cause := fault.Shorten(strings.TrimPrefix(err.Error(), "jsontext: "), 200)
	return Value{}, &fault.Error{Code: fault.Invalid, Malformed: true, Message: fmt.Sprintf("This is not JSON: %s.", cause)}
}

// ParseObject reads a request's arguments. Nothing at all, or null, is an empty object.
func ParseObject(data []byte) (Value, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Value{Kind: Object}, nil
	}
	value, err := Parse(data)
	if err == nil && value.Kind != Object && value.Kind != Null {
		return Value{}, fault.New(fault.Invalid, "The arguments must be a JSON object, not %s.", value.Kind)
	}
	value.Kind = Object
	return value, err
}

func parse(decoder *jsontext.Decoder, data []byte) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return Value{}, err
	}
	value := Value{Kind: Array}
	switch token.Kind() {
	case 'n':
		return Value{}, nil
	case 't', 'f':
		return Value{Kind: Bool, Text: token.String()}, nil
	case '0':
		return Value{Kind: Number, Text: token.String()}, nil
	case '"':
		return Text(token.String()), nil
	case '{':
		value.Kind = Object
	}
	if decoder.StackDepth() > MaxDepth {
		return Value{}, fault.New(fault.Invalid, "The JSON passes the nesting limit of %d.", MaxDepth)
	}
	start := decoder.InputOffset() - 1
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		var key Value
		if value.Kind == Object {
			if key, err = parse(decoder, data); err != nil {
				return Value{}, err
			}
		}
		item, err := parse(decoder, data)
		if err != nil {
			return Value{}, err
		}
		if len(value.Items) == long {
			items := count(data[start:])
			if items > huge {
				runtime.GC()
			}
			value.Items = slices.Grow(value.Items, items-long)
		}
		item.Key = key.Text
		value.Items = append(value.Items, item)
	}
	_, err = decoder.ReadToken()
	return value, err
}

// CountIn is Count for JSON that has not been parsed, as far as it is well formed.
func CountIn(data []byte) (n int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		within, read := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return n
		}
		if name := within == '{' && read%2 == 0; !name && token.Kind() != ']' {
			n++
		}
	}
}

// count returns how many items the list or object at the start of data has, as far as it is well formed.
func count(data []byte) (n int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	opening, _ := decoder.ReadToken() // parse has read it already
	object := opening.Kind() == '{'
	for decoder.SkipValue() == nil {
		n++
	}
	if object {
		return n / 2
	}
	return n
}
