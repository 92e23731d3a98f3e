package script

import (
	"fmt"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"remit/internal/access/catalog"
)

// call is one call of a builtin.
type call struct {
	thread *starlark.Thread
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

func builtin(name string, body func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return body(call{thread, name, args, kwargs})
	})
}

func (c call) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}

// standard passes the call on to Starlark's builtin of the same name.
func (c call) standard() (starlark.Value, error) {
	return starlark.Call(c.thread, starlark.Universe[c.name], c.args, c.kwargs)
}

// refusal is the message that a script gave to fail.
type refusal string

func (r refusal) Error() string { return string(r) }

func fail(c call) (starlark.Value, error) { //nolint:unparam // the signature of every builtin
	var message starlark.Value
	if err := c.unpack("message", &message); err != nil {
		return nil, err
	}
	if text, ok := starlark.AsString(message); ok {
		return nil, refusal(text)
	}
	return nil, refusal(message.String())
}

func toDecimal(c call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.unpack("x", &value); err != nil {
		return nil, err
	}
	if exact, ok := asDecimal(value); ok {
		return number{exact}, nil
	}
	if text, ok := value.(starlark.String); ok {
		return parseNumber(string(text))
	}
	return nil, fmt.Errorf("decimal: got %s, want a number or a string", value.Type())
}

// divisor makes a decimal of an int, so that dividing by it gives no float.
func divisor(c call) (starlark.Value, error) { //nolint:unparam // the signature of every builtin
	if exact, ok := asDecimal(c.args[0]); ok {
		return number{exact}, nil
	}
	return c.args[0], nil
}

// soleDecimal returns the call's argument if it has just one, a decimal.
func (c call) soleDecimal() (number, bool) {
	if len(c.args) != 1 || len(c.kwargs) != 0 {
		return number{}, false
	}
	n, ok := c.args[0].(number)
	return n, ok
}

func toInt(c call) (starlark.Value, error) {
	if n, ok := c.soleDecimal(); ok {
		return starlark.MakeBigInt(n.exact.BigInt()), nil
	}
	return c.standard()
}

func abs(c call) (starlark.Value, error) {
	if n, ok := c.soleDecimal(); ok {
		return number{n.exact.Abs()}, nil
	}
	return c.standard()
}

// round takes halves away from zero, as PostgreSQL does.
func round(c call) (starlark.Value, error) {
	var value, wanted starlark.Value
	if err := c.unpack("x", &value, "places??", &wanted); err != nil {
		return nil, err
	}
	exact, ok := asDecimal(value)
	if !ok {
		return nil, fmt.Errorf("round: got %s, want a number", value.Type())
	}
	if wanted == nil {
		return starlark.MakeBigInt(exact.Round(0).BigInt()), nil
	}
	digits, err := starlark.AsInt32(wanted)
	if err != nil || digits < -maxPlaces || digits > maxPlaces {
		return nil, fmt.Errorf("round: places must be an int from %d to %d", -maxPlaces, maxPlaces)
	}
	return number{exact.Round(int32(digits))}, nil
}

func sum(c call) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	err := c.unpack("iterable", &items, "start?", &total)
	if err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, fmt.Errorf("sum: %w", err)
		}
	}
	return total, nil
}

func (r *run) toDate(c call) (starlark.Value, error) {
	if len(c.args)+len(c.kwargs) <= 1 {
		return r.toMoment(c, catalog.TypeDate)
	}
	var year, month, day int
	if err := c.unpack("year", &year, "month", &month, "day", &day); err != nil {
		return nil, err
	}
	return parseMoment(catalog.TypeDate, fmt.Sprintf("%04d-%02d-%02d", year, month, day), time.UTC)
}

func (r *run) toTimestamp(c call) (starlark.Value, error) {
	return r.toMoment(c, catalog.TypeTimestamp)
}

func (r *run) toMoment(c call, kind catalog.Type) (starlark.Value, error) {
	var value starlark.Value
	if err := c.unpack("x", &value); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case starlark.String:
		return parseMoment(kind, string(value), r.zone)
	case moment:
		switch kind {
		case value.kind:
			return value, nil
		case catalog.TypeDate:
			return value.date(), nil
		default:
			return moment{kind, value.midnight(r.zone)}, nil
		}
	}
	return nil, fmt.Errorf("%s: got %s, want a string, a date or a timestamp", c.name, value.Type())
}
