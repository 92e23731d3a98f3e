package script

import (
	"reflect"

	"go.starlark.net/syntax"
)

// The builtins that rewritten scripts call. No script can spell these names, so none can shadow them.
const (
	compareName = "$compare"
	literalName = "$decimal"
	divisorName = "$divisor"
	searchName  = "$search"
)

// makeExact rewrites the expressions whose meaning Starlark does not let a new type change. It holds values of two
// types unequal, so 5 == decimal(5) would be False; and it makes floats of 0.1 and of 1 / 3. After this no float exists.
func makeExact(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			return true
		}
		if assign, ok := node.(*syntax.AssignStmt); ok && assign.Op == syntax.SLASH_EQ {
			assign.RHS = callAt(assign.OpPos, divisorName, assign.RHS)
		}
		// Walk cannot replace a node, so each one replaces its children, which Walk then visits.
		for about, field := range reflect.ValueOf(node).Elem().Fields() {
			if !about.IsExported() {
				continue
			}
			switch children := field.Addr().Interface().(type) {
			case *syntax.Expr:
				*children = exactExpr(*children)
			case *[]syntax.Expr:
				for i, child := range *children {
					(*children)[i] = exactExpr(child)
				}
			}
		}
		return true
	})
}

func exactExpr(expr syntax.Expr) syntax.Expr {
	switch expr := expr.(type) {
	case *syntax.Literal:
		if expr.Token == syntax.FLOAT {
			return callAt(expr.TokenPos, literalName, stringAt(expr.TokenPos, expr.Raw))
		}
	case *syntax.DotExpr:
		if name := expr.Name.Name; name == "index" || name == "remove" {
			return callAt(expr.Dot, searchName, expr.X, stringAt(expr.Dot, name))
		}
	case *syntax.BinaryExpr:
		switch expr.Op {
		case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN:
			op := &syntax.Literal{Token: syntax.INT, TokenPos: expr.OpPos, Value: int64(expr.Op)}
			return callAt(expr.OpPos, compareName, op, expr.X, expr.Y)
		case syntax.SLASH:
			expr.Y = callAt(expr.OpPos, divisorName, expr.Y)
		}
	}
	return expr
}

func callAt(position syntax.Position, name string, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: position, Name: name}, Lparen: position, Args: args, Rparen: position}
}

func stringAt(position syntax.Position, text string) syntax.Expr {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: position, Value: text}
}
