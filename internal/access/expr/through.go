package expr

import (
	"slices"
	"time"
)

// Through writes a test of one path as a search for a row, given the test's SQL for the path's value. The test is
// never true of null, so a row that is missing fails it rightly. An empty answer leaves the test as it is.
type Through func(path []string, test func(value string) string) string

// SQLThrough is SQL for a condition some of whose paths lie in other rows.
func (c *Condition) SQLThrough(now time.Time, column func(path []string) string, bind func(text string) string, through Through) string {
	return "(" + compiler{c, now, column, bind, through}.truth(c.root) + ")"
}

// truth compiles a node of which it matters only whether it is true.
func (c compiler) truth(n *node) string {
	if paths := n.paths(); c.through != nil && len(paths) == 1 && n.rejectsNull() {
		searched := c.through(paths[0], func(value string) string {
			return compiler{c.Condition, c.now, func([]string) string { return value }, c.bind, nil}.sql(n)
		})
		if searched != "" {
			return searched
		}
	}
	return c.sql(n)
}

func (n *node) paths() [][]string { return (&Expr{n}).Paths() }

// rejectsNull reports whether a node cannot be true while a path in it is null.
func (n *node) rejectsNull() bool {
	return !slices.Contains([]operator{opAnd, opOr, opNot, opIsNull}, n.op) && !slices.ContainsFunc(n.args, func(arg *node) bool {
		// As an operand, a test that meets null is false, and false may be what is asked for.
		return !arg.rejectsNull() || arg.Kind == Bool && len(arg.paths()) > 0 && arg.op != opPath && arg.op != opRead
	})
}

// Computed lists the paths on which the condition does arithmetic. At the very ends of PostgreSQL's ranges that can fail.
func (c *Condition) Computed() (paths [][]string) {
	var walk func(*node)
	walk = func(n *node) {
		if slices.Contains([]operator{"+", "-", "*", "/", opRound}, n.op) {
			paths = append(paths, n.paths()...)
			return
		}
		for _, arg := range n.args {
			walk(arg)
		}
	}
	walk(c.root)
	return paths
}
