package expr

import (
	"regexp"
	"slices"
	"time"
)

var namePattern = regexp.MustCompile(`^[\pL_][\pL\d_.]*$`)

// IsName reports whether a source is just a name such as vendor.name, whatever keyword it may also spell.
func IsName(source string) bool { return namePattern.MatchString(source) }

// Formula is a checked expression that is computed for each row.
type Formula struct {
	Kind Kind
	tree Condition
}

// Formula looks up an expression's names and checks its types. A bare part of JSON is read as the given kind.
func (e *Expr) Formula(scope Scope, part Kind) (*Formula, error) {
	c := &checker{Scope: scope}
	root, err := c.check(e.root)
	if err != nil {
		return nil, err
	}
	root = root.as(part)
	return &Formula{root.Kind, Condition{root: root, location: scope.Location, NeedsDatabase: c.needsDatabase != nil}}, nil
}

// SQL compiles the formula, as Condition.SQL does a condition. A quotient loses the zeros that it ends in.
func (f *Formula) SQL(now time.Time, column func(path []string) string, bind func(text string) string) string {
	sql := f.tree.SQL(now, column, bind)
	if f.Kind == Number && f.tree.root.divides() {
		return "trim_scale" + sql
	}
	return sql
}

// Value computes the formula for one row, to be stored. What would be null only for want of a result, as when it
// divides by zero, is an error here.
func (f *Formula) Value(now time.Time, value func(path []string) (Value, error)) (Value, error) {
	return f.tree.strictly(now, value)
}

func (n *node) divides() bool {
	return n.op == "/" || n.op == "-" && n.args[1].Kind == Timestamp || n.op != opRound && slices.ContainsFunc(n.args, (*node).divides)
}
