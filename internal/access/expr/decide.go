package expr

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

var errByZero = errors.New("divides by zero")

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
		return false, errByZero
	}
	return e.Holds(scope, now)
}

// Decides is the same for a condition that is checked once, and tried on many rows. So is a part of JSON that is there,
// but not of the kind that it is compared with.
func (c *Condition) Decides(now time.Time, value func(path []string) (Value, error)) (holds bool, err error) {
	result, err := c.strictly(now, value)
	return result.truth, err
}

func (c *Condition) strictly(now time.Time, value func(path []string) (Value, error)) (result Value, err error) {
	if c.NeedsDatabase {
		return Value{}, errors.New("compares in a way that only the database can")
	}
	e := c.evaluator(now, func(path []string) Value {
		found, failure := value(path)
		err = cmp.Or(err, failure)
		return found
	})
	result = e.eval(c.root)
	if trouble := cmp.Or(e.trouble.undefined, e.trouble.unreadable); trouble != nil {
		return Value{}, trouble
	}
	return result, err
}
