package expr

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// divisionPlaces is where a quotient is cut off.
const divisionPlaces = 20

// Holds evaluates the condition for the row whose values are given by path.
func (c *Condition) Holds(now time.Time, value func(path []string) Value) bool {
	e := c.evaluator(now, value)
	return !c.NeedsDatabase && e.eval(c.root).truth && e.trouble.unreadable == nil
}

func (c *Condition) evaluator(now time.Time, value func(path []string) Value) evaluator {
	return evaluator{Condition: c, now: now, value: value, trouble: &trouble{}}
}

// trouble is what an evaluation met: a value that it could not read, and a result that it had to take for null.
type trouble struct{ unreadable, undefined error }

type evaluator struct {
	*Condition
	now   time.Time
	value func(path []string) Value
	// item is that of a JSON list which is being tested.
	item    Value
	trouble *trouble
}

func (e evaluator) eval(n *node) Value {
	switch n.op {
	case opLiteral:
		return n.value
	case opPath:
		if n.part {
			return partValue(e.json(n))
		}
		return e.value(n.path)
	case opItem:
		return e.item
	case opHolding:
		return boolean(e.holding(n))
	case opNow:
		return Value{kind: Timestamp, at: e.now.UTC()}
	case opToday:
		return dayOf(e.now, e.location)
	case opAnd:
		return boolean(!slices.ContainsFunc(n.args, func(arg *node) bool { return !e.eval(arg).truth }))
	case opOr:
		return boolean(slices.ContainsFunc(n.args, func(arg *node) bool { return e.eval(arg).truth }))
	}
	left := e.eval(n.args[0])
	switch {
	case n.op == opNot:
		return boolean(!left.truth)
	case n.op == opIsNull:
		return boolean(left.kind == Null)
	case left.kind == Null:
		return n.withNull()
	case n.op == opRead:
		return e.read(n, left)
	case n.op == opDay:
		return left.day(e.location)
	case n.op == opRound:
		left.number = left.number.Round(int32(n.args[1].value.number.IntPart()))
		return left
	case n.op == opLike:
		return boolean(n.pattern.MatchString(left.text))
	case n.op == opILike:
		return boolean(n.pattern.MatchString(strings.ToLower(left.text)))
	case n.op == opIn:
		return boolean(slices.ContainsFunc(n.args[1:], func(item *node) bool {
			order, known := n.Order.compare(left, item.value)
			return known && order == 0
		}))
	}
	right := e.eval(n.args[1])
	if right.kind == Null {
		return n.withNull()
	}
	if n.op == "/" && right.special == 0 && right.number.IsZero() {
		e.trouble.undefined = errByZero
	}
	if n.Kind != Bool {
		return compute(n.op, left, right)
	}
	order, known := n.Order.compare(left, right)
	op := string(n.op)
	return boolean(known && ((order < 0 && op[0] == '<') || (order > 0 && op[0] == '>') || (order == 0 && strings.HasSuffix(op, "="))))
}

// withNull is what an operation gives when an operand is null: a test fails, and a computation is null.
func (n *node) withNull() Value {
	if n.Kind == Bool && n.op != opRead {
		return boolean(false)
	}
	return Value{}
}

func compute(op operator, left, right Value) Value {
	result := Value{kind: Number}
	switch {
	case right.kind == Duration && op == "+":
		return left.shifted(right, 1)
	case right.kind == Duration:
		return left.shifted(right, -1)
	case left.special != 0 || right.special != 0:
		return computeSpecial(op, left, right)
	case right.kind == Date:
		result.number = decimal.NewFromInt((left.at.Unix() - right.at.Unix()) / (24 * 60 * 60))
	case right.kind == Timestamp:
		seconds := decimal.NewFromInt(left.at.Unix() - right.at.Unix()).Add(decimal.New(int64(left.at.Nanosecond()/1000-right.at.Nanosecond()/1000), -6))
		result.number, _ = seconds.QuoRem(decimal.NewFromInt(24*60*60), divisionPlaces)
	case op == "+":
		result.number = left.number.Add(right.number)
	case op == "-":
		result.number = left.number.Sub(right.number)
	case op == "*":
		result.number = left.number.Mul(right.number)
	case right.number.IsZero():
		return Value{}
	default:
		result.number, _ = left.number.QuoRem(right.number, divisionPlaces)
	}
	return result
}

// computeSpecial is compute where an operand is infinite or NaN, so that only the other's sign counts.
func computeSpecial(op operator, left, right Value) Value {
	a, b := cmp.Or(left.special, float64(left.number.Sign())), cmp.Or(right.special, float64(right.number.Sign()))
	result := map[operator]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b}[op]
	if op == "/" && b == 0 || left.kind != Number && math.IsNaN(result) {
		return Value{}
	}
	return Value{kind: Number, special: result}
}
