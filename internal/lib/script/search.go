package script

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// searchMethod stands in for x.index and x.remove. Its arguments are x and the method's name.
func searchMethod(c call) (starlark.Value, error) {
	name := string(c.args[1].(starlark.String))
	if list, ok := c.args[0].(*starlark.List); ok {
		return builtin(name, func(c call) (starlark.Value, error) { return searchList(c, list) }), nil
	}
	if receiver, ok := c.args[0].(starlark.HasAttrs); ok {
		if method, err := receiver.Attr(name); method != nil || err != nil {
			return method, err
		}
	}
	return nil, fmt.Errorf("%s has no .%s field or method", c.args[0].Type(), name)
}

// searchList leaves bounds and errors to Starlark, which looks for True in a list that marks each equal item.
func searchList(c call, list *starlark.List) (starlark.Value, error) {
	if len(c.args) == 0 {
		return nil, fmt.Errorf("%s: missing the value to look for", c.name)
	}
	marks := make([]starlark.Value, list.Len())
	for i := range marks {
		same, err := compare(syntax.EQL, list.Index(i), c.args[0], 0)
		if err != nil {
			return nil, err
		}
		marks[i] = starlark.Bool(same)
	}
	args := append(starlark.Tuple{starlark.True}, c.args[1:]...)
	position, err := callMethod(c.thread, starlark.NewList(marks), "index", args, c.kwargs)
	if err != nil || c.name == "index" {
		return position, err
	}
	_, err = callMethod(c.thread, list, "pop", starlark.Tuple{position}, nil)
	return starlark.None, err
}

func callMethod(thread *starlark.Thread, list *starlark.List, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	method, err := list.Attr(name)
	if err != nil {
		return nil, err
	}
	return starlark.Call(thread, method, args, kwargs)
}
