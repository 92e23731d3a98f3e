package expr

import (
	"errors"
	"slices"
	"time"
)

// Decides is Holds for a condition that protects something. Dividing by zero is an error here, and not null.
func (e *Expr) Decides(scope Scope, now time.Time) (bool, error) {
	var byZero func(*node) bool
	byZero = func(n *node) bool {
		if n.op == "/" {
			if divisor, err := (&Expr{n.args[1]}).Compute(scope, now); err == nil && divisor.kind == Number && divisor.number.IsZero() {
				return true
			}
		}
		return slices.ContainsFunc(n.args, byZero)
	}
	if byZero(e.root) {
		return false, errors.New("divides by zero")
	}
	return e.Holds(scope, now)
}
