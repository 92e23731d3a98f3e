package query

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/platform/lists"
)

// A table's row limit is one more condition to PostgreSQL, which may try the caller's first. If that fails on a hidden
// row, the error gives the row away. So where a query has any condition that could fail, each limited table is fenced
// with OFFSET 0, and only the conditions that cannot fail are copied inside, for the indexes.

// Class is a group of types that compare with one another, and never fail to.
type Class string

const (
	Exact  Class = "exact"
	Float  Class = "float"
	Text   Class = "text"
	Moment Class = "moment"
)

// ClassOf returns the class of one of PostgreSQL's own types.
func ClassOf(typeName string) Class { return types[typeName] }

func (c column) class() Class {
	if c.stored == nil {
		return ""
	}
	return c.stored.Class
}

// use is a table in a FROM.
type use struct {
	table *Table
	name  string
	// padded means that an outer join adds rows of nulls to it, which a condition copied inside would not remove.
	padded bool
	// inside are the conditions to copy inside its fence.
	inside []string
	// read are the columns that the query names, and readWhole whether it names the row.
	read      []*Column
	readWhole bool
}

func (u *use) sql(rows func(*Table) string, fenced bool) string {
	sql := "(" + at(inTable) + rows(u.table) + at(nowhere) + ")"
	if !fenced || !u.table.Limited {
		return sql
	}
	return "(SELECT * FROM " + sql + " " + quote(u.name) + " WHERE " + strings.Join(append([]string{"TRUE"}, u.inside...), " AND ") + " OFFSET 0)"
}

// condition writes a WHERE or an ON, which filters the rows of some tables.
func (w *writer) condition(n *node, s *scope, filtered []*use) string {
	if n.Logic != nil && n.Logic.Boolop == "AND_EXPR" {
		defer w.enter()()
		return "(" + strings.Join(lists.Map(n.Logic.Args, func(arg *node) string { return w.condition(arg, s, filtered) }), " AND ") + ")"
	}
	sql := w.expr(n, s).sql
	check := safety{writer: w, scope: s}
	if !check.safe(n) {
		w.mayFail = true
		if w.moveInside(n, sql, s, filtered) {
			return "TRUE"
		}
		return sql
	}
	own := slices.DeleteFunc(slices.Clone(check.uses), func(u *use) bool { return !slices.Contains(s.uses, u) })
	// A condition on an outer row would keep PostgreSQL from turning an EXISTS into a join.
	if len(own) == 1 && own[0].takes(filtered) && !slices.Contains(check.uses, nil) && (len(check.uses) == 1 || !s.outer.joinable) {
		own[0].inside = append(own[0].inside, sql)
	}
	return sql
}

// takes reports whether a condition that filters some tables may be tested inside this one's fence.
func (u *use) takes(filtered []*use) bool {
	return slices.Contains(filtered, u) && u.table.Limited && !u.padded
}

// moveInside takes a lookup inside a fence: a column compared with a value, such as lower('A') or a subquery's, that
// no row of this SELECT goes into. The value may fail, so it is worked out once before any row is read.
func (w *writer) moveInside(n *node, sql string, s *scope, filtered []*use) bool {
	op := n.Operator
	if op == nil || op.Lexpr == nil || op.Lexpr.Column == nil || op.Kind != "AEXPR_OP" && op.Kind != "AEXPR_OP_ANY" ||
		!slices.Contains(Comparisons[:6], op.Name[0].String.Sval) || s.outer.joinable {
		return false
	}
	c := w.resolve(op.Lexpr.Column, s).column
	if c == nil || c.use == nil || !c.use.takes(filtered) || c.stored.Vast || !slices.Contains([]Class{Exact, Text, Moment, types["uuid"]}, c.class()) {
		return false
	}
	found, chances := s.found, w.chances
	value := w.expr(op.Rexpr, s)
	if s.found != found || w.chances != chances {
		return false
	}
	c.use.inside = append(c.use.inside, "pg_catalog.num_nulls("+value.sql+") >= 0", sql)
	return true
}

// leftOf writes an operator's left side. To plan a match, PostgreSQL tries the pattern on the commonest values of the
// whole column, fence or no fence, and a pattern can fail on just one of them. So the column is kept from its sight.
func (w *writer) leftOf(operator string, n *node, s *scope) value {
	sets := w.sets
	v := w.expr(n, s)
	if strings.Contains(operator, "~") && w.sets == sets && n.Constant == nil {
		v.sql = note(fencedNote, "CASE WHEN pg_catalog.now() IS NOT NULL THEN ") + v.sql + note(fencedNote, " END")
	}
	return v
}

// safety finds out whether a condition can fail, and which tables it is about.
type safety struct {
	*writer
	scope *scope
	uses  []*use
}

func (c *safety) safe(n *node) bool {
	switch {
	case n.Constant != nil:
		return true
	case n.Logic != nil:
		return !slices.ContainsFunc(n.Logic.Args, func(arg *node) bool { return !c.safe(arg) })
	case n.NullTest != nil:
		return c.classOf(n.NullTest.Arg) != ""
	case n.BooleanTest != nil:
		return c.safe(n.BooleanTest.Arg)
	case n.Operator == nil || n.Operator.Lexpr == nil:
		return c.classOf(n) == types["bool"]
	}
	op := n.Operator
	operands := []*node{op.Lexpr, op.Rexpr}
	switch {
	case op.Rexpr.List != nil: // IN or BETWEEN
		operands = append(operands[:1], op.Rexpr.List.Items...)
	case op.Kind == "AEXPR_LIKE" || op.Kind == "AEXPR_ILIKE":
		pattern, written := op.Rexpr.text()
		return written && !strings.Contains(pattern, `\`) && c.classOf(op.Lexpr) == Text
	case op.Kind != "AEXPR_OP" || !slices.Contains(Comparisons[:6], op.Name[0].String.Sval):
		return false
	}
	var shared Class
	for i, operand := range operands {
		if operand.Constant != nil {
			continue
		}
		// IN casts all its values to one type, and not every date fits a timestamp.
		class := c.classOf(operand)
		if class == "" || shared != "" && class != shared || class == Moment && i > 0 && op.Kind == "AEXPR_IN" {
			return false
		}
		shared = class
	}
	return true
}

// classOf returns the class of a table's column, of a typed literal, or of a time near the present.
func (c *safety) classOf(n *node) Class {
	switch {
	case n.Column != nil:
		found := c.resolve(n.Column, c.scope).column
		if found == nil || found.class() == "" {
			return ""
		}
		if !slices.Contains(c.uses, found.use) {
			c.uses = append(c.uses, found.use)
		}
		return found.class()
	case n.Cast != nil && n.Cast.TypeName.ArrayBounds == nil:
		if _, written := n.Cast.Arg.text(); written { // so it is read before any row is
			return types[c.builtin("type", n.Cast.TypeName.Names, nowhere)]
		}
	case isPresent(n), isNearPresent(n.Operator):
		return Moment
	}
	return ""
}

func isPresent(n *node) bool {
	return n.Keyword != nil || n.Call != nil && slices.Equal(words(n.Call.Funcname), []string{"now"})
}

var shortInterval = regexp.MustCompile(`^\d{1,3} (minute|hour|day|week|month|year)s?$`)

// isNearPresent reports whether an operation moves the present by too little to overflow.
func isNearPresent(op *operation) bool {
	if op == nil || op.Lexpr == nil || !isPresent(op.Lexpr) || !slices.Contains([]string{"+", "-"}, op.Name[0].String.Sval) {
		return false
	}
	if cast := op.Rexpr.Cast; cast != nil && cast.TypeName.Typmods == nil {
		span, _ := cast.Arg.text()
		return shortInterval.MatchString(span)
	}
	days, written := op.Rexpr.integer()
	return written && days >= 0 && days < 100_000
}
