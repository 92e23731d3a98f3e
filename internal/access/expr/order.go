package expr

import (
	"cmp"
	"slices"
	"strings"
)

// TextType is a kind of value that is shown as text, and has an order or an equality of its own.
type TextType string

const (
	Declared  TextType = "declared" // an enum
	Caseless  TextType = "caseless"
	Padded    TextType = "padded"
	Collated  TextType = "collated"
	Interval  TextType = "interval"
	Clock     TextType = "clock"
	ZoneClock TextType = "zone clock"
	Network   TextType = "network"
	Hardware  TextType = "hardware"
	UUID      TextType = "uuid"
	Labels    TextType = "labels"
	Range     TextType = "range"
)

// Order is how the texts of one column compare. Filters, sorts, cursors, groups and extremes all go by it.
type Order struct {
	Type TextType
	// Values are an enum's, as declared.
	Values []string
	// Cast is the SQL type as which the text compares, if there is one.
	Cast string
	// Collation is the SQL name of a Collated column's. Loose means that it holds some different texts equal.
	Collation string
	Loose     bool
}

// SQL turns the SQL for a text into that for a value which PostgreSQL orders rightly. A nil Order leaves it alone.
func (o *Order) SQL(text string) string {
	switch {
	case o == nil:
		return text
	case o.Cast != "":
		return "(" + text + ")::" + o.Cast
	}
	switch o.Type {
	case Declared:
		values := make([]string, len(o.Values))
		for i, value := range o.Values {
			values[i] = Quote(value)
		}
		return "array_position(ARRAY[" + strings.Join(values, ", ") + "]::text[], " + text + ")"
	case Caseless:
		// This is citext's own definition. Its operators are found only if their schema is on the search path.
		return "lower(" + text + ` COLLATE "default")`
	case Padded:
		return "rtrim(" + text + ")"
	case Labels:
		return "(replace(" + text + `, '.', ' ') COLLATE "C")`
	}
	return "(" + text + " COLLATE " + o.Collation + ")"
}

// Extreme is the SQL for the min or max of some texts, as text. Not every type has those, but every array does.
func (o *Order) Extreme(op, text string) string {
	of := func(items string) string {
		return "(" + op + "(ARRAY[" + items + "]) FILTER (WHERE " + text + " IS NOT NULL))"
	}
	switch {
	case o.Cast != "":
		return "nullif(format('%s', " + of(o.SQL(text)) + "[1]), '')" // a cast to text would give an address a netmask
	case o.Type == Declared:
		return of("lpad("+o.SQL(text)+"::text, 9, '0'), "+text) + "[2]"
	}
	return of(o.SQL(text)+", "+text) + "[2]"
}

func (o *Order) same(other *Order) bool {
	return o.Type == other.Type && o.Cast == other.Cast && o.Collation == other.Collation && slices.Equal(o.Values, other.Values)
}

// equalAsText reports whether only texts that are spelled alike are equal.
func (o *Order) equalAsText() bool {
	return o.Type == Declared || o.Type == Labels || o.Type == Collated && !o.Loose
}

// reads reports whether text may be a value of the type. An enum's values are checked elsewhere.
func (o *Order) reads(text string) bool {
	if read := types[o.Type].rank; read != nil && o.Type != Declared {
		_, ok := read(o, text)
		return ok
	}
	return true
}

// compare orders two values, unless one is not of the type. A nil Order is their kind's own.
func (o *Order) compare(a, b Value) (order int, known bool) {
	if o == nil {
		return a.compare(b), true
	}
	left, leftOK := types[o.Type].rank(o, a.text)
	right, rightOK := types[o.Type].rank(o, b.text)
	return cmp.Or(left.number.Cmp(right.number), strings.Compare(left.text, right.text)), leftOK && rightOK
}
