package expr

import (
	"fmt"
	"strings"
	"time"

	"remit/internal/platform/exactjson"
)

// SQL compiles the condition. It is true for just the rows for which Holds is, and false or null for the others.
// column gives the SQL for a path, and bind the placeholder for a text parameter. The session's zone must be UTC.
func (c *Condition) SQL(now time.Time, column func(path []string) string, bind func(text string) string) string {
	return c.SQLThrough(now, column, bind, nil)
}

// ZoneSQL names a zone for AT TIME ZONE. The colon makes PostgreSQL read a name such as CET as the zone, and not as a
// fixed offset.
func ZoneSQL(zone *time.Location) string { return ":" + zone.String() }

type compiler struct {
	*Condition
	now     time.Time
	column  func(path []string) string
	bind    func(text string) string
	through Through
}

func (c compiler) sql(n *node) string {
	switch n.op {
	case opLiteral:
		return c.value(n.value, n.Integer)
	case opPath:
		return c.json(n)
	case opItem:
		return "item.value"
	case opRead:
		return c.read(n)
	case opHolding:
		return c.holding(n)
	case opNow, opToday:
		return c.value(c.evaluator(c.now, nil).eval(n), false)
	case opAnd, opOr:
		return "(" + c.join(n.args, " "+string(n.op)+" ") + ")"
	case opNot:
		return "(" + c.truth(n.args[0]) + " IS NOT TRUE)"
	case opIsNull:
		if n.args[0].part {
			return "(nullif(" + c.sql(n.args[0]) + ", 'null') IS NULL)"
		}
		return "(" + c.operand(n.args[0]) + " IS NULL)"
	case opDay:
		return c.day(c.sql(n.args[0]))
	case opRound:
		return "round(" + c.sql(n.args[0]) + "::numeric, " + n.args[1].value.String() + ")"
	case opIn:
		if len(n.args) == 1 {
			return "FALSE"
		}
		items := make([]string, len(n.args))
		for i, arg := range n.args {
			items[i] = c.ordered(n.Order, arg)
		}
		return "(" + items[0] + " IN (" + strings.Join(items[1:], ", ") + "))"
	}
	if n.op == "=" && n.Order == nil && n.args[0].op == opRead && n.args[1].onlyString() {
		return "(" + c.sql(n.args[0].args[0]) + " = " + c.bind(exactjson.Text(n.args[1].value.text).String()) + "::jsonb)"
	}
	left, right, operands := c.ordered(n.Order, n.args[0]), c.ordered(n.Order, n.args[1]), n.args[0].Kind
	switch {
	case n.Order != nil:
	case n.op == opILike && n.args[0].op == opPath && n.args[0].Order == nil:
		left = c.screens(left, n.args[1].value.text) + left
	case n.Kind == Number && operands == Date:
		// Subtracting the dates themselves fails on an infinite one.
		return fmt.Sprintf("nullif(trunc((extract(epoch FROM %s) - extract(epoch FROM %s)) / 86400), 'NaN')", left, right)
	case n.Kind == Number && operands == Timestamp:
		return fmt.Sprintf("nullif(div((extract(epoch FROM %s) - extract(epoch FROM %s)) * 1e%d, 86400) * 1e-%[3]d, 'NaN')", left, right, divisionPlaces)
	case n.op == "/":
		return fmt.Sprintf("(div(%s::numeric * 1e%d, nullif(%s::numeric, 0)) * 1e-%[2]d)", left, divisionPlaces, right)
	case n.Kind == Number && operands == Number:
		left += "::numeric"
	case n.Kind == Timestamp && operands == Timestamp:
		// Months are added as in UTC, whatever the session's zone.
		return "(((" + left + " AT TIME ZONE 'UTC') " + string(n.op) + " " + right + ") AT TIME ZONE 'UTC')"
	case n.Kind == Date:
		return "(" + left + " " + string(n.op) + " " + right + ")::date"
	case operands == Text && strings.ContainsAny(string(n.op), "<>"):
		left += ` COLLATE "C"`
	case n.args[0].Order != nil && n.args[0].Order.Type == Collated && (n.args[0].Order.Loose || n.args[1].Order != nil):
		left += ` COLLATE "default"` // PostgreSQL matches no pattern under a nondeterministic one, nor chooses between two
	}
	return "(" + left + " " + string(n.op) + " " + right + ")"
}

func (c compiler) day(timestamp string) string {
	return "(" + timestamp + " AT TIME ZONE " + c.bind(ZoneSQL(c.location)) + "::text)::date"
}

// ordered compiles an operand for a comparison in an order, which may be nil.
func (c compiler) ordered(order *Order, n *node) string {
	switch {
	case order == nil:
		return c.operand(n)
	case n.op == opLiteral && order.Cast != "":
		return order.SQL(c.bind(n.value.text)) // so that a value which PostgreSQL refuses fails whatever rows there are
	}
	return order.SQL(c.sql(n))
}

// operand compiles a node whose value is used, and not only its truth. There, a test must not be null.
func (c compiler) operand(n *node) string {
	if n.Kind == Bool && n.op != opPath && n.op != opRead {
		return "(" + c.sql(n) + " IS TRUE)"
	}
	return c.sql(n)
}

func (c compiler) join(nodes []*node, separator string) string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		parts[i] = c.truth(n)
	}
	return strings.Join(parts, separator)
}

// value binds a value. An integer beside an integer column is bound as one, so that the column's index applies.
func (c compiler) value(v Value, integer bool) string {
	switch {
	case v.kind == Null:
		return "NULL"
	case v.kind == Bool:
		return v.String()
	case v.kind == Number && integer:
		return c.bind(v.String()) + "::bigint"
	}
	return c.bind(v.String()) + "::" + sqlTypes[v.kind]
}

var sqlTypes = map[Kind]string{
	Bool: "boolean", Number: "numeric", Text: "text", Date: "date", Timestamp: "timestamptz", Duration: "interval", UID: "uuid", JSON: "jsonb",
}
