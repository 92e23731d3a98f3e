package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"remit/internal/platform/exactjson"
)

func incomparable(x, y starlark.Value) error {
	return fmt.Errorf("cannot compare %s with %s", x.Type(), y.Type())
}

// compare is Starlark's comparison, but for decimals, dates and timestamps at any depth. One of those is unequal to
// None, and otherwise compares by value or not at all.
func compare(op syntax.Token, x, y starlark.Value, depth int) (bool, error) {
	if depth > exactjson.MaxDepth {
		return false, errors.New("the values are nested too deeply to compare")
	}
	equality := op == syntax.EQL || op == syntax.NEQ
	switch {
	case x == starlark.None || y == starlark.None:
	case isExact(x):
		order, err := orderExact(x, y)
		return holds(op, order), err
	case isExact(y):
		order, err := orderExact(y, x)
		return holds(op, -order), err
	case x.Type() != y.Type():
	case x.Type() == "list" || x.Type() == "tuple":
		return compareSequences(op, x.(starlark.Indexable), y.(starlark.Indexable), depth)
	case x.Type() == "dict" && equality:
		same, err := equalDicts(x.(*starlark.Dict), y.(*starlark.Dict), depth)
		return same == (op == syntax.EQL), err
	}
	return starlark.Compare(op, x, y)
}

func isExact(value starlark.Value) bool {
	switch value.(type) {
	case number, moment:
		return true
	}
	return false
}

func orderExact(x, y starlark.Value) (int, error) {
	if x, ok := x.(moment); ok {
		return x.compare(y)
	}
	if y, ok := asDecimal(y); ok {
		return x.(number).exact.Cmp(y), nil
	}
	return 0, incomparable(x, y)
}

// holds reports whether op is true of two values in the given order.
func holds(op syntax.Token, order int) bool {
	switch {
	case order < 0:
		return op == syntax.LT || op == syntax.LE || op == syntax.NEQ
	case order > 0:
		return op == syntax.GT || op == syntax.GE || op == syntax.NEQ
	}
	return op == syntax.EQL || op == syntax.LE || op == syntax.GE
}

func compareSequences(op syntax.Token, x, y starlark.Indexable, depth int) (bool, error) {
	for i := range min(x.Len(), y.Len()) {
		same, err := compare(syntax.EQL, x.Index(i), y.Index(i), depth+1)
		switch {
		case err != nil:
			return false, err
		case same:
		case op == syntax.EQL || op == syntax.NEQ:
			return op == syntax.NEQ, nil
		default:
			return compare(op, x.Index(i), y.Index(i), depth+1)
		}
	}
	return holds(op, x.Len()-y.Len()), nil
}

func equalDicts(x, y *starlark.Dict, depth int) (bool, error) {
	if x.Len() != y.Len() {
		return false, nil
	}
	for _, item := range x.Items() {
		other, found, err := y.Get(item[0])
		if err != nil || !found {
			return false, err
		}
		if same, err := compare(syntax.EQL, item[1], other, depth+1); err != nil || !same {
			return false, err
		}
	}
	return true, nil
}

// find returns the position of wanted among items, or -1.
func find(items starlark.Indexable, wanted starlark.Value) (int, error) {
	for i := range items.Len() {
		if same, err := compare(syntax.EQL, items.Index(i), wanted, 0); same || err != nil {
			return i, err
		}
	}
	return -1, nil
}

func contains(container, wanted starlark.Value) (bool, error) {
	switch container.(type) {
	case *starlark.List, starlark.Tuple:
		i, err := find(container.(starlark.Indexable), wanted)
		return i >= 0, err
	case *starlark.Dict, *starlark.Set:
		if _, err := wanted.Hash(); err != nil { // Starlark would answer False
			return false, err
		}
	}
	if n, ok := wanted.(number); ok && container.Type() == "range" {
		if !n.exact.IsInteger() {
			return false, nil
		}
		wanted = starlark.MakeBigInt(n.exact.BigInt())
	}
	found, err := starlark.Binary(syntax.IN, wanted, container)
	return found == starlark.True, err
}

// compareOperands stands in for the comparison operators. Its arguments are the operator and its two operands.
func compareOperands(c call) (starlark.Value, error) {
	code, err := starlark.AsInt32(c.args[0])
	if err != nil {
		return nil, err
	}
	op, x, y := syntax.Token(code), c.args[1], c.args[2]
	if op == syntax.IN || op == syntax.NOT_IN {
		found, err := contains(y, x)
		return starlark.Bool(found == (op == syntax.IN)), err
	}
	result, err := compare(op, x, y, 0)
	return starlark.Bool(result), err
}
