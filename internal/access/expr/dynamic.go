package expr

import (
	"errors"
	"slices"
	"strings"
	"time"

	"remit/internal/platform/exactjson"
)

// Changed starts the path under which changed('stage') is looked up. No name can be spelled so.
const Changed = "changed()"

// Path returns the expression's path if that is all that it is, and else nil.
func (e *Expr) Path() []string { return e.root.path }

// Paths lists every path in the expression.
func (e *Expr) Paths() (paths [][]string) {
	var walk func(*node)
	walk = func(n *node) {
		if n.op == opPath {
			paths = append(paths, n.path)
		}
		for _, arg := range n.args {
			walk(arg)
		}
	}
	walk(e.root)
	return paths
}

// Kind checks an expression that need not be a condition. A name of kind Null may turn out to be anything.
func (e *Expr) Kind(scope Scope) (Kind, error) {
	c := &checker{Scope: scope, loose: true}
	root, err := c.check(e.root)
	if err != nil {
		return Null, err
	}
	return root.Kind, c.needsDatabase
}

// Compute evaluates an expression all of whose names are constants.
func (e *Expr) Compute(scope Scope, now time.Time) (Value, error) {
	c := &checker{Scope: scope, loose: true}
	root, err := c.check(e.root)
	if err != nil {
		return Value{}, err
	}
	if c.needsDatabase != nil {
		return Value{}, c.needsDatabase
	}
	return (&Condition{root: root, location: scope.Location}).evaluator(now, nil).eval(root), nil
}

// Holds computes a condition. Null does not hold.
func (e *Expr) Holds(scope Scope, now time.Time) (bool, error) {
	value, err := e.Compute(scope, now)
	if err == nil && value.kind != Bool && value.kind != Null {
		err = errors.New("expected a condition such as a = 1, but got " + string(value.kind))
	}
	return value.truth, err
}

// absorbNull settles an operation on a name that is null, where a checker would otherwise find no type to go by.
func absorbNull(n *node) (settled bool) {
	if n.op == "=" || n.op == opIsNull || n.op == opTemplate || !slices.ContainsFunc(n.args, func(arg *node) bool { return arg.Kind == Null }) {
		return false
	}
	switch n.op {
	case opAnd, opOr, opNot:
		for _, arg := range n.args {
			if arg.Kind == Null {
				*arg = node{op: opLiteral, value: boolean(false), Field: Field{Kind: Bool}}
			}
		}
		return false
	case "+", "-", "*", "/", opRound:
		*n = node{op: opLiteral}
	default:
		*n = node{op: opLiteral, value: boolean(false), Field: Field{Kind: Bool}}
	}
	return true
}

// Constant is a name with a value.
func Constant(value Value) Field { return Field{Kind: value.kind, Const: &value} }

// FromJSON reads a JSON value as one of a kind or, given Null, as the kind that it looks like.
func FromJSON(kind Kind, value exactjson.Value) (Value, error) {
	switch {
	case !value.Given():
		return Value{}, nil
	case kind == JSON, value.Kind == exactjson.Array, value.Kind == exactjson.Object:
		return Value{kind: JSON, text: value.String()}, nil
	case kind == Null:
		kind = map[exactjson.Kind]Kind{exactjson.Bool: Bool, exactjson.Number: Number, exactjson.String: Text}[value.Kind]
	}
	return ParseValue(kind, value.Text)
}

// Kind is the value's.
func (v Value) Kind() Kind { return v.kind }

// JSON is the value as an argument. A number keeps its places.
func (v Value) JSON() exactjson.Value {
	switch v.kind {
	case Null:
		return exactjson.Value{}
	case Bool:
		return exactjson.Value{Kind: exactjson.Bool, Text: v.String()}
	case Number:
		if v.special != 0 {
			break
		}
		if v.number.Exponent() <= -divisionPlaces {
			return exactjson.Value{Kind: exactjson.Number, Text: v.String()}
		}
		return exactjson.Value{Kind: exactjson.Number, Text: v.number.StringFixed(max(0, -v.number.Exponent()))}
	case Duration:
		return exactjson.Text(v.length().String())
	case JSON:
		value, _ := exactjson.Parse([]byte(v.text)) // FromJSON wrote it
		return value
	}
	return exactjson.Text(v.String())
}

// Day cuts a timestamp that is given for a date to its day in a zone. Any other text stays as it is.
func Day(text string, location *time.Location) string {
	if at, err := readMoment(Timestamp, text); err == nil {
		return at.day(location).String()
	}
	return text
}

// Words writes a JSON value into text. Null is nothing, and a list of plain values has commas between them.
func Words(value exactjson.Value) string {
	nested := func(item exactjson.Value) bool { return item.Kind == exactjson.Array || item.Kind == exactjson.Object }
	switch {
	case value.Kind == exactjson.Array && !slices.ContainsFunc(value.Items, nested):
		return strings.Join(value.Strings(), ", ")
	case nested(value):
		return value.String()
	}
	return value.Text
}
