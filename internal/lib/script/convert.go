package script

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
)

func (r *run) dict(row wireRow) (starlark.Value, error) {
	dict := starlark.NewDict(len(row))
	for _, field := range row {
		value, err := r.value(field)
		if err == nil {
			err = dict.SetKey(starlark.String(field.Name), value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return dict, nil
}

func (r *run) value(field wireField) (starlark.Value, error) {
	if field.Null {
		return starlark.None, nil
	}
	var value starlark.Value = starlark.String(field.Text)
	var err error
	switch is := field.Type.Is(); { // a value of any other kind stays a string
	case is.Whole:
		value, err = fromDigits(field.Text)
	case is.Numeric:
		value, err = parseNumber(field.Text)
	case is.Dated:
		value, err = parseMoment(field.Type, field.Text, r.zone)
	case is.Kind == expr.Bool:
		value = starlark.Bool(field.Text == "true")
	case is.Document:
		var document exactjson.Value
		if document, err = exactjson.Parse([]byte(field.Text)); err == nil {
			value, err = fromJSON(document)
		}
	}
	return value, err
}

// fromDigits gives an int for a number written without a point or an exponent, and a decimal for any other.
func fromDigits(text string) (starlark.Value, error) {
	if whole, ok := new(big.Int).SetString(text, 10); ok {
		return starlark.MakeBigInt(whole), nil
	}
	return parseNumber(text)
}

func fromJSON(value exactjson.Value) (starlark.Value, error) {
	switch value.Kind {
	case exactjson.Null:
		return starlark.None, nil
	case exactjson.Bool:
		return starlark.Bool(value.Text == "true"), nil
	case exactjson.Number:
		return fromDigits(value.Text)
	case exactjson.String:
		return starlark.String(value.Text), nil
	}
	items := make([]starlark.Value, len(value.Items))
	for i, item := range value.Items {
		var err error
		if items[i], err = fromJSON(item); err != nil {
			return nil, err
		}
	}
	if value.Kind == exactjson.Array {
		return starlark.NewList(items), nil
	}
	dict := starlark.NewDict(len(items))
	for i, item := range items {
		if err := dict.SetKey(starlark.String(value.Items[i].Key), item); err != nil {
			return nil, err
		}
	}
	return dict, nil
}

var (
	errTooLarge = fmt.Errorf("a value that leaves a script may be at most %d MiB as JSON", maxValueBytes>>20)
	errNotText  = errors.New("a string is not valid UTF-8; was it cut in the middle of a character?")
)

// encoder writes a script's value as JSON, and stops at maxValueBytes: a small value that repeats its parts can be huge.
type encoder struct{ out []byte }

func encodeJSON(value starlark.Value) ([]byte, error) {
	var e encoder
	if err := e.value(value, 0); err != nil {
		return nil, err
	}
	return e.out, nil
}

func (e *encoder) value(value starlark.Value, depth int) (err error) {
	switch value := value.(type) {
	case starlark.NoneType:
		e.out = append(e.out, "null"...)
	case starlark.Bool:
		e.out = strconv.AppendBool(e.out, bool(value))
	case starlark.Int, number:
		e.out = append(e.out, value.String()...)
	case moment:
		err = e.text(value.String())
	case starlark.String:
		err = e.text(string(value))
	case *starlark.Dict:
		err = e.collection(value, "{}", depth)
	case *starlark.List, starlark.Tuple, *starlark.Set:
		err = e.collection(value.(starlark.Iterable), "[]", depth)
	default:
		err = fmt.Errorf("a value of type %s cannot be written as JSON", value.Type())
	}
	if err == nil && len(e.out) > maxValueBytes {
		return errTooLarge
	}
	return err
}

func (e *encoder) text(text string) error {
	switch {
	case len(text) > maxValueBytes:
		return errTooLarge
	case !utf8.ValidString(text):
		return errNotText
	}
	e.out = exactjson.AppendString(e.out, text)
	return nil
}

func (e *encoder) collection(items starlark.Iterable, brackets string, depth int) error {
	if depth >= exactjson.MaxDepth {
		return fmt.Errorf("a value may be nested at most %d deep, and may not hold itself", exactjson.MaxDepth)
	}
	e.out = append(e.out, brackets[0])
	separator := ""
	for item := range starlark.Elements(items) {
		e.out, separator = append(e.out, separator...), ","
		var err error
		if dict, ok := items.(*starlark.Dict); ok {
			err = e.member(dict, item, depth+1)
		} else {
			err = e.value(item, depth+1)
		}
		if err != nil {
			return err
		}
	}
	e.out = append(e.out, brackets[1])
	return nil
}

func (e *encoder) member(dict *starlark.Dict, key starlark.Value, depth int) error {
	name, ok := key.(starlark.String)
	if !ok {
		return fmt.Errorf("a dict's keys must be strings to be written as JSON, not %s", key.Type())
	}
	if err := e.text(string(name)); err != nil {
		return err
	}
	value, _, err := dict.Get(key)
	if err != nil {
		return err
	}
	e.out = append(e.out, ':')
	return e.value(value, depth)
}
