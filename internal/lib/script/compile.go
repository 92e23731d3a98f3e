package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"remit/internal/platform/fault"
)

const (
	fileName   = "script"
	entryPoint = "handle"
)

// Check reports the first mistake that can be found without running the script, as an Invalid fault caused by an *Error.
func Check(source string) error {
	if _, mistake := compile(source); mistake != nil {
		return &fault.Error{Code: fault.Invalid, Message: mistake.Error(), Cause: mistake}
	}
	return nil
}

func compile(source string) (*starlark.Program, *Error) {
	if len(source) > maxSourceBytes {
		return nil, &Error{Line: 1, Detail: fmt.Sprintf("a script may be at most %d KiB long", maxSourceBytes>>10)}
	}
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true}
	file, err := options.Parse(fileName, source, 0)
	if err != nil {
		return nil, located(err)
	}
	makeExact(file)
	program, err := starlark.FileProgram(file, new(run).globals().Has)
	if err != nil {
		return nil, located(err)
	}
	if mistake := findUnsupported(file); mistake != nil {
		return nil, mistake
	}
	return program, checkEntryPoint(file)
}

func mistakeAt(position syntax.Position, detail string) *Error {
	return &Error{Line: int(position.Line), Detail: fault.Shorten(detail, maxMessage)}
}

// located finds the line of an error of the parser, the resolver or the interpreter.
func located(err error) *Error {
	if parsing, ok := errors.AsType[syntax.Error](err); ok {
		return mistakeAt(parsing.Pos, parsing.Msg)
	}
	if resolving, ok := errors.AsType[resolve.ErrorList](err); ok {
		first := slices.MinFunc(resolving, func(a, b resolve.Error) int { return int(a.Pos.Line - b.Pos.Line) })
		return mistakeAt(first.Pos, first.Msg)
	}
	if running, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(running.CallStack) {
			if frame.Pos.Filename() == fileName {
				return mistakeAt(frame.Pos, running.Msg)
			}
		}
	}
	return mistakeAt(syntax.Position{}, err.Error())
}

// findUnsupported finds the first use, in a resolved file, of a part of Starlark that scripts do without.
func findUnsupported(file *syntax.File) (mistake *Error) {
	withheld := map[string]string{
		"float":   "numbers are exact, so use decimal",
		"print":   "return the value, or pass it to fail",
		"getattr": "name the attribute after a dot",
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if mistake != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.LoadStmt:
			mistake = mistakeAt(node.Load, "load is not available: a script stands alone")
		case *syntax.Ident:
			binding, resolved := node.Binding.(*resolve.Binding)
			if advice := withheld[node.Name]; advice != "" && resolved && binding.Scope == resolve.Universal {
				mistake = mistakeAt(node.NamePos, node.Name+" is not available: "+advice)
			}
		}
		return true
	})
	return mistake
}

func checkEntryPoint(file *syntax.File) *Error {
	for _, statement := range file.Stmts {
		def, ok := statement.(*syntax.DefStmt)
		if !ok || def.Name.Name != entryPoint {
			continue
		}
		if len(def.Params) == 1 {
			if _, plain := def.Params[0].(*syntax.Ident); plain {
				return nil
			}
		}
		return mistakeAt(def.Def, "handle must take one parameter: def handle(input)")
	}
	return &Error{Line: 1, Detail: "the script must define handle(input)"}
}
