package query

import (
	"slices"
	"strings"
)

func (w *writer) operation(n *operation, s *scope) value {
	here := " " + at(n.Location)
	if strings.Contains(n.Kind, "BETWEEN") {
		// PostgreSQL copies the operands, up to four times.
		parts := sqlOf(w.copied(3, slices.Concat([]*node{n.Lexpr}, n.Rexpr.List.Items), s))
		return value{sql: "(" + parts[0] + here + n.Name[0].String.Sval + " " + parts[1] + " AND " + parts[2] + ")"}
	}
	operator := w.operator(n.Name, n.Location)
	switch n.Kind {
	case "AEXPR_IN":
		items, keyword := n.Rexpr.List.Items, "IN"
		if operator == "<>" {
			keyword = "NOT IN"
		}
		copies := len(slices.DeleteFunc(slices.Clone(items), func(item *node) bool { return item.Constant != nil }))
		return value{sql: "(" + w.copied(copies, []*node{n.Lexpr}, s)[0].sql + here + keyword + " (" + list(sqlOf(w.exprs(items, s))) + "))"}
	case "AEXPR_NULLIF":
		return w.form("nullif", &form{Args: []*node{n.Lexpr, n.Rexpr}, Location: n.Location}, s)
	}
	var left value
	if n.Lexpr != nil {
		left = w.leftOf(operator, n.Lexpr, s)
	}
	right := w.expr(n.Rexpr, s)
	switch n.Kind {
	case "AEXPR_DISTINCT", "AEXPR_NOT_DISTINCT":
		return value{sql: "(" + left.sql + here + "IS " + spoken(n.Kind, "AEXPR_") + " FROM " + right.sql + ")"}
	case "AEXPR_OP_ANY", "AEXPR_OP_ALL":
		right.sql = spoken(n.Kind, "AEXPR_OP_") + " (" + right.sql + ")"
	}
	v := value{sql: "(" + left.sql + here + operatorSQL(operator) + " " + right.sql + ")"}
	switch {
	case operator == "||":
		v.size = w.build(left.size+right.size, n.Location)
	case operator == "^":
		v.size = growingSize
	case !slices.Contains(Comparisons, operator):
		v.size = max(left.size, right.size)
	}
	return v
}

// copied writes expressions of which PostgreSQL makes more copies.
func (w *writer) copied(copies int, nodes []*node, s *scope) []value {
	before := w.cost
	values := w.exprs(nodes, s)
	w.spend(copies * (w.cost - before))
	return values
}

func (w *writer) operator(name []*node, location int) string {
	operator := w.builtin("operator", name, location)
	if !slices.Contains(Comparisons, operator) && !slices.Contains(otherOperators, operator) {
		w.refuse(location, "the operator %s is not allowed", operator)
	}
	return operator
}

// operatorSQL names PostgreSQL's own operator, unless it compares: a column's type may bring its own for that.
func operatorSQL(operator string) string {
	if slices.Contains(Comparisons, operator) {
		return operator
	}
	return "OPERATOR(pg_catalog." + operator + ")"
}
