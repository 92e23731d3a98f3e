package script

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// sortKey makes Starlark's sorted, min and max order values by compare.
type sortKey struct{ starlark.Value }

func (k sortKey) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	return compare(op, k.Value, other.(sortKey).Value, 0)
}

// exactKey wraps a script's key function, which may be nil.
func exactKey(key starlark.Callable) starlark.Tuple {
	return starlark.Tuple{starlark.String("key"), builtin("key", func(c call) (starlark.Value, error) {
		if key == nil {
			return sortKey{c.args[0]}, nil
		}
		value, err := starlark.Call(c.thread, key, c.args, nil)
		return sortKey{value}, err
	})}
}

func sorted(c call) (starlark.Value, error) {
	var items starlark.Iterable
	var key starlark.Callable
	var reverse starlark.Bool
	if err := c.unpack("iterable", &items, "key??", &key, "reverse?", &reverse); err != nil {
		return nil, err
	}
	c.args = starlark.Tuple{items}
	c.kwargs = []starlark.Tuple{exactKey(key), {starlark.String("reverse"), reverse}}
	return c.standard()
}

func extreme(c call) (starlark.Value, error) {
	var key starlark.Callable
	if err := starlark.UnpackArgs(c.name, nil, c.kwargs, "key??", &key); err != nil {
		return nil, err
	}
	c.kwargs = []starlark.Tuple{exactKey(key)}
	return c.standard()
}
