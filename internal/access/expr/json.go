package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"remit/internal/platform/exactjson"
)

// A part of JSON has no type until it meets something that has one. Its text is then read as that kind of value, and is
// null if it is not spelled so. An object or a list has no text.

const (
	dayPattern = `([1-9][0-9]{3}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)` +
		`|([1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)-02-29)`
	timePattern = `T([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]+)?(Z|[+-](0[0-9]|1[0-5]):[0-5][0-9])`
)

// spellings match only texts that Go and PostgreSQL both read, and read alike. So no cast can fail on a row.
var spellings = map[Kind]*regexp.Regexp{
	Bool:      regexp.MustCompile(`^(true|false)$`),
	Number:    regexp.MustCompile(`^-?(0|[1-9][0-9]*)([.][0-9]+)?$`),
	Date:      regexp.MustCompile(`^` + dayPattern + `$`),
	Timestamp: regexp.MustCompile(`^` + dayPattern + timePattern + `$`),
	UID:       regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`),
}

// position matches a key that, in a list, counts its items from 0.
var position = regexp.MustCompile(`^[0-9]{1,9}$`)

var errNotOfKind = errors.New("reads JSON that does not hold the kind of value that it expects")

// Part is a name whose value is a part of JSON.
func Part(json exactjson.Value) Field {
	field := Constant(partValue(json))
	field.part = field.Kind != Null
	return field
}

func partValue(json exactjson.Value) Value {
	switch json.Kind {
	case exactjson.Null:
		return Value{}
	case exactjson.Array, exactjson.Object:
		return Value{kind: JSON, text: json.String()}
	}
	return Value{kind: Text, text: json.Text}
}

func checkInside(n *node) error {
	if slices.Contains(n.Inside, "*") || slices.Contains(n.Inside, "") {
		return fmt.Errorf("%s must name one key or position at each step, as in meta.tags[0]; to search a list, write 'x' IN meta.tags", strings.Join(n.path, "."))
	}
	n.part = n.part || len(n.Inside) > 0
	return nil
}

// as reads a part as a kind of value. Any other node has its kind already.
func (n *node) as(kind Kind) *node {
	if !n.part || kind != Text && spellings[kind] == nil {
		return n
	}
	return &node{op: opRead, args: []*node{n}, path: n.path, Field: Field{Kind: kind}}
}

// readParts gives the parts among an operation's operands the kinds that it needs. A comparison's depend on both sides.
func readParts(n *node) {
	for i, arg := range n.args {
		switch n.op {
		case opAnd, opOr, opNot:
			n.args[i] = arg.as(Bool)
		case opRound:
			n.args[0] = n.args[0].as(Number)
		case opLike, opILike:
			n.args[0] = n.args[0].as(Text)
		case opIn:
			n.args[0] = n.args[0].as(kindOfList(n.args[1:]))
		case "+", "-", "*", "/":
			if other := n.args[1-i]; other.isMoment() || other.Kind == Duration {
				n.args[i] = arg.as(other.Kind)
			} else {
				n.args[i] = arg.as(Number)
			}
		}
	}
}

func kindOfList(items []*node) Kind {
	if len(items) == 0 {
		return Text
	}
	return items[0].Kind
}

// compareParts checks a comparison of which a side is a part. Two parts compare as numbers if they both are, and else
// as text. Beside a timestamp, a part that is no timestamp may still be a date.
func (c *checker) compareParts(n *node) error {
	left, right := n.args[0], n.args[1]
	first, second := left.Kind, Null
	switch {
	case left.part && right.part:
		first, second = Number, Text
	case left.part:
		first = right.Kind
	}
	if first == Timestamp {
		second = Date
	}
	if first != Text && spellings[first] == nil {
		return fmt.Errorf("cannot compare %s with %s", left.describe(), right.describe())
	}
	test := func(op operator, args ...*node) *node { return &node{op: op, args: args, Field: Field{Kind: Bool}} }
	n.args = []*node{left.as(first), right.as(first)}
	unread := test(opOr)
	for _, arg := range n.args {
		if arg.op == opRead {
			arg.tentative, unread.args = second != Null, append(unread.args, test(opIsNull, arg))
		}
	}
	if err := c.checkComparison(n); err != nil || second == Null {
		return err
	}
	otherwise := test(n.op, left.as(second), right.as(second))
	*n = *test(opOr, test(n.op, n.args...), test(opAnd, unread, otherwise))
	return c.checkComparison(otherwise)
}

// checkHolding turns "value IN list" into the list, and a test of each of its items.
func (c *checker) checkHolding(n *node) error {
	wanted, list := n.args[0], n.args[1]
	if list.Kind != JSON && !list.part {
		return fmt.Errorf("IN needs values in brackets, such as ('a', 'b'), or a JSON list, but got %s", list.describe())
	}
	if err := c.adapt(wanted, &node{Field: Field{Kind: list.Items}}); err != nil {
		return err
	}
	test := &node{op: "=", args: []*node{{op: opItem, path: list.path, Field: Field{Kind: JSON, part: true}}, wanted}, Field: Field{Kind: Bool}}
	n.args = []*node{list, test}
	if wanted.onlyString() {
		n.value = wanted.value
	}
	return c.checkComparison(test)
}

// onlyString reports whether a node is a text that, in JSON, only a string can have. It can be looked for as it stands.
func (n *node) onlyString() bool {
	return n.op == opLiteral && n.Kind == Text && !spellings[Number].MatchString(n.value.text) && !spellings[Bool].MatchString(n.value.text)
}

// json evaluates a name that holds JSON, down to the part that it names.
func (e evaluator) json(n *node) exactjson.Value {
	whole := n.value
	if n.op == opPath {
		whole = e.value(n.path)
	}
	if whole.kind != JSON {
		return whole.JSON()
	}
	json, err := exactjson.Parse([]byte(whole.text))
	if err != nil {
		e.trouble.unreadable = err
	}
	for _, key := range n.Inside {
		if position.MatchString(key) {
			json = json.At(key)
		} else {
			json = json.Get(key)
		}
	}
	return json
}

func (e evaluator) holding(n *node) bool {
	list := e.json(n.args[0])
	if list.Given() && list.Kind != exactjson.Array {
		e.trouble.undefined = errNotOfKind
	}
	return list.Kind == exactjson.Array && slices.ContainsFunc(list.Items, func(item exactjson.Value) bool {
		e.item = partValue(item)
		return e.eval(n.args[1]).truth
	})
}

// read gives a part that is not null the kind that n asks for.
func (e evaluator) read(n *node, part Value) Value {
	spelled := func(kind Kind) bool {
		return part.kind == Text && (kind == Text || len(part.text) <= maxDigits && spellings[kind].MatchString(part.text))
	}
	switch {
	case spelled(n.Kind):
		value, _ := ParseValue(n.Kind, part.text) // it is spelled so
		return value
	case n.Kind == Date && spelled(Timestamp):
		value, _ := ParseValue(Timestamp, part.text)
		return value.day(e.location)
	case !n.tentative && n.args[0].op != opItem:
		e.trouble.undefined = errNotOfKind
	}
	return Value{}
}

// json compiles a path, which may lead into JSON.
func (c compiler) json(n *node) string {
	sql := c.column(n.path)
	for _, key := range n.Inside {
		if position.MatchString(key) {
			sql = "(" + sql + " #> ARRAY[" + c.bind(key) + "::text])"
		} else {
			sql = "(" + sql + " -> " + c.bind(key) + "::text)"
		}
	}
	return sql
}

func (c compiler) holding(n *node) string {
	list := c.sql(n.args[0])
	if n.value.kind == Text {
		return "(" + list + " @> " + c.bind(exactjson.Texts([]string{n.value.text}).String()) + "::jsonb)" // which an index can serve
	}
	return fmt.Sprintf("EXISTS (SELECT FROM jsonb_array_elements(CASE WHEN jsonb_typeof(%s) = 'array' THEN %[1]s END) item (value) WHERE %s)", list, c.sql(n.args[1]))
}

func (c compiler) read(n *node) string {
	part := c.sql(n.args[0])
	text := "(" + part + " #>> '{}')"
	when := func(kind Kind, value string) string {
		return fmt.Sprintf(" WHEN octet_length(%s) <= %d AND %[1]s ~ '%[3]s' THEN %s", text, maxDigits, spellings[kind], value)
	}
	// PostgreSQL would round what is finer than a microsecond, and Go cuts it off.
	moment := "regexp_replace(" + text + ", '(?<=[.][0-9]{6})[0-9]+', '')::timestamptz"
	switch n.Kind {
	case Text:
		return "(CASE WHEN jsonb_typeof(" + part + ") NOT IN ('object', 'array') THEN " + text + " END)"
	case Timestamp:
		return "(CASE" + when(Timestamp, moment) + " END)"
	case Date:
		return "(CASE" + when(Date, text+"::date") + when(Timestamp, c.day(moment)) + " END)"
	}
	return "(CASE" + when(n.Kind, text+"::"+sqlTypes[n.Kind]) + " END)"
}
