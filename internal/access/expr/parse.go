package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"remit/internal/platform/fault"
)

const (
	maxSource = 16 << 10
	maxDepth  = 64
)

// ErrTooLarge refuses a source past 16 KiB.
var ErrTooLarge = errors.New("passes the limit of 16 KiB")

type operator string

// Comparisons and arithmetic are spelled as in SQL, and need no name here.
const (
	opLiteral  operator = "literal"
	opPath     operator = "path"
	opTemplate operator = "template"
	opNow      operator = "now"
	opToday    operator = "today"
	opDay      operator = "day"
	opRound    operator = "round"
	opAnd      operator = "AND"
	opOr       operator = "OR"
	opNot      operator = "NOT"
	opIn       operator = "IN"
	opHolding  operator = "IN JSON"
	opItem     operator = "item"
	opRead     operator = "read"
	opLike     operator = "LIKE"
	opILike    operator = "ILIKE"
	opIsNull   operator = "IS NULL"
)

type node struct {
	op    operator
	args  []*node
	value Value
	path  []string

	// The rest is set by checking.
	Field
	pattern *regexp.Regexp
	// tentative marks a read of a part that is tried as another kind too.
	tentative bool
}

func apply(op operator, args ...*node) *node { return &node{op: op, args: args} }
func literal(value Value) *node              { return &node{op: opLiteral, value: value} }

// Expr is a parsed expression whose names have not been looked up.
type Expr struct{ root *node }

// Parse reads a caller's expression. Whatever is in quotes is text, braces included.
func Parse(source string) (*Expr, error) { return parse(source, false) }

// ParseTemplate reads an admin's expression, in which {{ name }}, quoted or not, is a value.
func ParseTemplate(source string) (*Expr, error) { return parse(source, true) }

func parse(source string, templates bool) (*Expr, error) {
	if len(source) > maxSource {
		return nil, ErrTooLarge
	}
	tokens, err := lex(source)
	if err != nil {
		return nil, withJSONHint(err, source)
	}
	p := &parser{source: strings.TrimSpace(source), tokens: tokens, templates: templates}
	root := p.either()
	if p.tokens[0].kind != tokenEnd {
		p.expected("an operator, AND or OR")
	}
	return &Expr{root}, withJSONHint(p.err, source)
}

// withJSONHint answers those who try PostgreSQL's operators.
func withJSONHint(err error, source string) error {
	if err == nil || !strings.Contains(source, "->") && !strings.Contains(source, "@>") {
		return err
	}
	return fmt.Errorf("%w; JSON is tested as in meta.plan = 'pro' or 'x' IN tags", err)
}

// parser descends by precedence. After its first error it sees only the end of the source, and so unwinds.
type parser struct {
	source    string
	tokens    []token
	templates bool
	depth     int
	err       error
}

func (p *parser) fail(err error) {
	if p.err == nil && err != nil {
		p.err, p.tokens = err, []token{{}}
	}
}

func (p *parser) expected(what string) {
	if next := p.tokens[0]; next.kind != tokenEnd {
		p.fail(fmt.Errorf("expected %s at %s", what, fault.Quote(p.source[next.offset:])))
	}
	p.fail(fmt.Errorf("expected %s at the end", what))
}

// take consumes the next token if it is one of the symbols or keywords, and returns that one.
func (p *parser) take(choices ...operator) operator {
	next := p.tokens[0]
	i := slices.IndexFunc(choices, func(choice operator) bool { return strings.EqualFold(string(choice), next.text) })
	if i < 0 || (next.kind != tokenSymbol && next.kind != tokenWord) {
		return ""
	}
	p.tokens = p.tokens[1:]
	return choices[i]
}

func (p *parser) need(what operator) {
	if p.take(what) == "" {
		p.expected(string(what))
	}
}

func (p *parser) nested(inner func() *node) *node {
	p.depth++
	if p.depth > maxDepth {
		p.fail(fmt.Errorf("passes the nesting limit of %d", maxDepth))
	}
	defer func() { p.depth-- }()
	return inner()
}

func (p *parser) either() *node { return p.joined(opOr, p.both) }
func (p *parser) both() *node   { return p.joined(opAnd, p.negation) }

func (p *parser) joined(op operator, operand func() *node) *node {
	n := apply(op, operand())
	for p.take(op) != "" {
		n.args = append(n.args, operand())
	}
	if len(n.args) == 1 {
		return n.args[0]
	}
	return n
}

func (p *parser) negation() *node {
	if p.take(opNot) != "" {
		return apply(opNot, p.nested(p.negation))
	}
	return p.comparison()
}

func (p *parser) comparison() *node {
	// Double quotes hold a name on the left, as in SQL, and text on the right, as in JSON.
	if p.tokens[0].kind == tokenDoubleQuoted {
		p.tokens[0].kind = tokenBackticked
	}
	left := p.sum()
	switch op := p.take("=", "==", "!=", "<>", "<", "<=", ">", ">=", "IS", opNot); op {
	case "=", "==":
		return apply("=", left, p.sum())
	case "!=", "<>":
		return apply(opNot, apply("=", left, p.sum()))
	case "IS":
		negated := p.take(opNot) != ""
		p.need("NULL")
		if negated {
			return apply(opNot, apply(opIsNull, left))
		}
		return apply(opIsNull, left)
	case opNot:
		test := p.membership(left)
		if test == left {
			p.expected("IN, LIKE, ILIKE or BETWEEN")
		}
		return apply(opNot, test)
	case "":
		return p.membership(left)
	default:
		return apply(op, left, p.sum())
	}
}

// membership reads one of the tests that NOT may precede. It returns left if none follows.
func (p *parser) membership(left *node) *node {
	switch op := p.take(opIn, opLike, opILike, "BETWEEN"); op {
	case "":
		return left
	case "BETWEEN":
		low := p.sum()
		p.need(opAnd)
		return apply(opAnd, apply(">=", left, low), apply("<=", left, p.sum()))
	case opIn:
		if p.take("(") == "" {
			return apply(opHolding, left, p.operand())
		}
		if p.take(")") != "" {
			return apply(opIn, left)
		}
		n := apply(opIn, left, p.sum())
		for p.take(",") != "" {
			n.args = append(n.args, p.sum())
		}
		p.need(")")
		return n
	default:
		return apply(op, left, p.sum())
	}
}

func (p *parser) sum() *node     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *node { return p.chain(p.operand, "*", "/") }

func (p *parser) chain(operand func() *node, ops ...operator) *node {
	n := operand()
	for op := p.take(ops...); op != ""; op = p.take(ops...) {
		n = apply(op, n, operand())
	}
	return n
}

func (p *parser) operand() *node {
	switch op := p.take("(", "{{", "-", "NULL", "TRUE", "FALSE", opNow, opToday); op {
	case "(":
		defer p.need(")")
		return p.nested(p.either)
	case "{{":
		if !p.templates {
			p.fail(errors.New("{{ }} is filled only in text that an admin wrote; give the value itself"))
		}
		defer p.need("}}")
		return p.nested(p.sum)
	case "-":
		n := p.nested(p.operand)
		if n.op == opLiteral && n.value.kind == Number {
			return literal(Value{kind: Number, number: n.value.number.Neg()})
		}
		return apply("-", literal(Value{kind: Number}), n)
	case "NULL":
		return literal(Value{})
	case "TRUE", "FALSE":
		return literal(boolean(op == "TRUE"))
	case opNow, opToday:
		if p.take("(") != "" {
			p.need(")")
		}
		return apply(op)
	}
	return p.atom()
}

func (p *parser) atom() *node {
	t := p.tokens[0]
	if t.kind <= tokenSymbol {
		p.expected("a column or a value")
		return literal(Value{})
	}
	p.tokens = p.tokens[1:]
	switch t.kind {
	case tokenWord, tokenBackticked:
		if p.take("(") != "" {
			if column := p.tokens[0]; t.text == "changed" && column.kind > tokenSymbol {
				p.tokens = p.tokens[1:]
				p.need(")")
				return &node{op: opPath, path: []string{Changed, column.text}}
			}
			if t.is(string(opRound)) {
				return p.rounding()
			}
			p.fail(noFunction(t))
		}
		return &node{op: opPath, path: strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(t.text), ".")}
	case tokenNumber:
		value, err := parseNumeral(t.text)
		p.fail(err)
		return literal(value)
	}
	if p.templates && strings.Contains(t.text, "{{") {
		return p.template(t.text)
	}
	return literal(Value{kind: Text, text: t.text})
}

func noFunction(name token) error {
	instead := ", only round"
	switch {
	case name.is("lower", "upper"):
		instead = "; to ignore case, use ILIKE"
	case name.is("count", "sum", "avg", "median", "min", "max"):
		instead = "; in aggregateRecords that is a metric's op, and having tests it by its key, as in sum_amount > 100"
	case name.is("any", "contains", "array_contains"):
		instead = "; to search a list, write 'x' IN tags"
	}
	return fmt.Errorf("there is no function %s%s", fault.Quote(name.text), instead)
}

// rounding reads what follows "round(".
func (p *parser) rounding() *node {
	n := apply(opRound, p.nested(p.either), literal(Value{kind: Number}))
	if p.take(",") != "" {
		n.args[1] = p.nested(p.sum)
	}
	p.need(")")
	return n
}

// template reads quoted text that holds {{ }}. One that is the whole text keeps its type.
func (p *parser) template(text string) *node {
	n := apply(opTemplate)
	pieces, err := Split(text)
	p.fail(err)
	for _, piece := range pieces {
		if piece.Expr == nil {
			piece.Expr = &Expr{literal(Value{kind: Text, text: piece.Text})}
		}
		n.args = append(n.args, piece.Expr.root)
	}
	if len(n.args) == 1 {
		return n.args[0]
	}
	return n
}
