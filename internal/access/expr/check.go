package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/platform/fault"
)

// These bounds keep every number and date that a condition can compute within what PostgreSQL holds.
const (
	maxArithmetic = 64
	maxYears      = 4000
)

// Field is what a name stands for.
type Field struct {
	Kind Kind
	// Enum lists the only values that the field can have, if there is such a list.
	Enum []string
	// Order is set on text that does not compare by code point.
	Order *Order
	// Integer marks a number that PostgreSQL holds in 64 bits.
	Integer bool
	// Const is set on a name whose value is the same for every row.
	Const *Value
	// Blank marks a Const text that stands for any that may be given later. What is checked with one must not be run.
	Blank bool
	// Inside are the keys at the end of a path that lead into the field's JSON. Whoever is asked for the path's value
	// or SQL gives that of the whole field.
	Inside []string
	// Items is the kind of a JSON list's items, where they all have one.
	Items Kind

	// part marks a part of JSON that has yet to be given a kind.
	part bool
}

// Scope gives names their meaning.
type Scope struct {
	Resolve func(path []string) (Field, error)
	// Location is the zone in which days begin.
	Location *time.Location
}

// Condition is a checked expression that holds for a row, or does not. It is immutable.
type Condition struct {
	root     *node
	location *time.Location
	// NeedsDatabase means that it compares in a way that only its SQL knows. Holds is then false for every row.
	NeedsDatabase bool
}

// Check looks up an expression's names and checks its types.
func (e *Expr) Check(scope Scope) (*Condition, error) {
	c := &checker{Scope: scope}
	root, err := c.check(e.root)
	if err == nil {
		root = root.as(Bool)
		err = needCondition(root)
	}
	if err != nil {
		return nil, err
	}
	return &Condition{root, scope.Location, c.needsDatabase != nil}, nil
}

type checker struct {
	Scope
	// loose lets a name be null, of no type.
	loose      bool
	arithmetic int
	years      float64
	// needsDatabase says why the evaluator cannot compute what has been checked, if it cannot.
	needsDatabase error
}

// check returns a checked copy of a node.
func (c *checker) check(parsed *node) (*node, error) {
	n := &node{op: parsed.op, value: parsed.value, path: parsed.path, Field: Field{Kind: Bool}}
	for _, arg := range parsed.args {
		checked, err := c.check(arg)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, checked)
	}
	if c.loose && absorbNull(n) {
		return n, nil
	}
	readParts(n)
	switch n.op {
	case opLiteral:
		n.Kind = n.value.kind
	case opNow:
		n.Kind = Timestamp
	case opToday:
		n.Kind = Date
	case opPath:
		return n, c.resolve(n)
	case opTemplate:
		return n, fill(n)
	case opAnd, opOr, opNot:
		return n, needCondition(n.args...)
	case opIsNull:
	case opLike, opILike:
		return n, checkPattern(n)
	case opIn:
		return n, c.checkList(n)
	case opHolding:
		return n, c.checkHolding(n)
	case "+", "-", "*", "/":
		return n, c.checkArithmetic(n)
	case opRound:
		return n, checkRounding(n)
	default:
		return n, c.checkComparison(n)
	}
	return n, nil
}

func (c *checker) resolve(n *node) (err error) {
	if n.Field, err = c.Resolve(n.path); err != nil {
		return err
	}
	if n.Const != nil {
		n.op, n.value = opLiteral, *n.Const
	}
	return checkInside(n)
}

// fill makes a literal of quoted text with templates in it. It keeps the parts, for the sake of a LIKE pattern.
func fill(n *node) error {
	var text strings.Builder
	for _, part := range n.args {
		if part.op != opLiteral {
			return errors.New("a {{ }} inside other text must be the same for every row, as user.email is")
		}
		text.WriteString(part.value.String())
	}
	n.op, n.value = opLiteral, Value{kind: Text, text: text.String()}
	n.Field = Field{Kind: Text, Const: &n.value}
	return nil
}

func needCondition(nodes ...*node) error {
	for _, n := range nodes {
		if n.Kind != Bool {
			return fmt.Errorf("expected a condition such as a = 1, but got %s", n.describe())
		}
	}
	return nil
}

func (n *node) describe() string {
	switch {
	case n.Kind == Null:
		return "null"
	case n.path != nil:
		return fmt.Sprintf("%s (%s)", strings.Join(n.path, "."), n.Kind)
	}
	return string(n.Kind)
}

func (n *node) isMoment() bool { return n.Kind == Date || n.Kind == Timestamp }

// adapt reads quoted text as the kind of thing that it is compared with.
func (c *checker) adapt(n, other *node) (err error) {
	if n.op != opLiteral {
		return nil
	}
	switch text := n.value.text; {
	case n.Kind == Duration && other.Order != nil && other.Order.Type == Interval:
		n.value = Value{kind: Text, text: n.value.String()}
	case n.Kind != Text || other.Kind == JSON || other.Kind == Duration || other.Kind == Null:
	case n.Blank:
		n.value = Value{kind: other.Kind}
	case other.isMoment():
		n.value, err = parseMoment(text, other.Kind, c.Location)
	case len(other.Enum) > 0 && n.Const == nil && !slices.Contains(other.Enum, text):
		err = fmt.Errorf("%s is never %s%s", strings.Join(other.path, "."), fault.Quote(text), fault.Hint(text, other.Enum))
	case other.Order != nil && n.Const == nil && !other.Order.reads(text):
		err = fmt.Errorf("%s is not %s", fault.Quote(text), types[other.Order.Type].what)
	case other.Kind == Number && specials[text] != 0 && n.Const == nil:
		err = fmt.Errorf("%s is not %s", fault.Quote(text), Number)
	default:
		n.value, err = ParseValue(other.Kind, text)
	}
	n.Kind, n.part = n.value.kind, n.part && n.value.kind == n.Kind
	n.Integer = other.Integer && n.Kind == Number && n.value.number.IsInteger() && n.value.number.BigInt().IsInt64()
	return err
}

func (c *checker) checkComparison(n *node) error {
	left, right := n.args[0], n.args[1]
	if n.op == "=" && (left.Kind == Null || right.Kind == Null) {
		n.op, n.args = opIsNull, []*node{left}
		if left.Kind == Null {
			n.args[0] = right
		}
		return nil
	}
	if left.part || right.part {
		return c.compareParts(n)
	}
	if err := errors.Join(c.adapt(left, right), c.adapt(right, left)); err != nil {
		return err
	}
	cutToDays(n)
	if left.Kind == Bool && n.op != "=" {
		return fmt.Errorf("%s has no order", left.describe())
	}
	c.chooseOrder(n)
	return needAlike(n.args[0], n.args[1])
}

// cutToDays makes a timestamp that stands beside a date count as its day.
func cutToDays(n *node) {
	for i, arg := range n.args {
		if arg.Kind == Timestamp && n.args[1-i].Kind == Date {
			n.args[i] = &node{op: opDay, args: []*node{arg}, Field: Field{Kind: Date}}
		}
	}
}

// chooseOrder settles how a test compares its texts: as their columns do, unless one of them cannot be read that way.
func (c *checker) chooseOrder(n *node) {
	i := slices.IndexFunc(n.args, func(arg *node) bool { return arg.Order != nil })
	if i < 0 {
		return
	}
	order := n.args[i].Order
	fits := func(arg *node) bool {
		if arg.Order != nil {
			return order.same(arg.Order)
		}
		return arg.op == opLiteral && order.reads(arg.value.text) || order.Type == Collated
	}
	if slices.ContainsFunc(n.args, func(arg *node) bool { return !fits(arg) }) || (n.op == "=" || n.op == opIn) && order.equalAsText() {
		return
	}
	if n.Order = order; types[order.Type].rank == nil {
		c.needsDatabase = fmt.Errorf("only the database can compare %s; test it in a filter", strings.Join(n.args[i].path, "."))
	}
}

func needAlike(left, right *node) error {
	switch {
	case left.Kind == JSON || right.Kind == JSON:
		return errors.New("JSON cannot be compared whole; name a part, as in meta.plan = 'pro', search a list, as in 'x' IN tags, or use IS NULL")
	case left.Kind == Text && right.Kind == Number, left.isMoment() && right.Kind == Number:
		return fmt.Errorf("cannot compare %s with a number; put the value in single quotes", left.describe())
	case left.Kind != right.Kind, left.Kind == Null, left.Kind == Duration:
		return fmt.Errorf("cannot compare %s with %s", left.describe(), right.describe())
	}
	return nil
}

func (c *checker) checkList(n *node) error {
	for _, item := range n.args[1:] {
		if item.op != opLiteral || item.Kind == Null {
			return errors.New("the list after IN takes only plain values; for an empty one, add OR … IS NULL; to search a JSON list, leave out the brackets")
		}
		if err := c.adapt(item, n.args[0]); err != nil {
			return err
		}
		if err := needAlike(n.args[0], item); err != nil {
			return err
		}
	}
	c.chooseOrder(n)
	return nil
}

func checkRounding(n *node) error {
	number, places := n.args[0], n.args[1]
	if number.Kind != Number {
		return fmt.Errorf("round takes a number, but got %s", number.describe())
	}
	count, err := strconv.Atoi(places.value.String())
	if places.op != opLiteral || places.Kind != Number || err != nil || count < -divisionPlaces || count > divisionPlaces {
		return fmt.Errorf("round's places must be a whole number from -%d to %[1]d, as in round(price, 2)", divisionPlaces)
	}
	n.Kind = Number
	return nil
}

func (c *checker) checkArithmetic(n *node) error {
	if n.op == "+" && n.args[0].Kind == Duration {
		slices.Reverse(n.args)
	}
	cutToDays(n)
	left, right := n.args[0], n.args[1]
	c.arithmetic++
	if c.arithmetic > maxArithmetic {
		return fmt.Errorf("passes the limit of %d arithmetic operations", maxArithmetic)
	}
	c.years += right.value.length().Hours() / 24 / 365
	if c.years > maxYears {
		return fmt.Errorf("its durations pass the limit of %d years in all", maxYears)
	}
	if right.Kind == Duration {
		if err := c.adapt(left, &node{Field: Field{Kind: Date}}); err != nil {
			return err
		}
	}
	switch shifts := n.op == "+" || n.op == "-"; {
	case left.Kind == Number && right.Kind == Number, n.op == "-" && left.isMoment() && right.isMoment():
		n.Kind = Number
	case left.part && right.Kind == Duration:
		return fmt.Errorf("%s cannot be moved by a duration; move what it is compared with", left.describe())
	case shifts && left.Kind == Date && right.Kind == Duration && right.value.span%(24*time.Hour) != 0:
		return errors.New("a date moves only by whole days; start from now for hours and minutes")
	case shifts && left.isMoment() && right.Kind == Duration:
		n.Kind = left.Kind
	case shifts && left.isMoment() && right.Kind == Number:
		return errors.New("give the number a unit, as in today - 30_days")
	default:
		return fmt.Errorf("cannot compute %s %s %s", left.describe(), n.op, right.describe())
	}
	return nil
}
