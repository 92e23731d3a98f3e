package tables

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

const maxSortKeys = 8

// Order is one key of a sort. Rows with no value come last, in either direction.
type Order struct {
	policy.Field
	Descending bool
	nullsFirst bool
	// uniform means that the rows to sort all have a value, or all have none.
	uniform bool
}

// SortKey is one key of a sort as a caller wrote it.
type SortKey struct {
	Name       string
	Descending bool
}

// ParseSortKeys reads a sort such as "amount desc, name". "-amount" is descending too.
func ParseSortKeys(source string) ([]SortKey, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	if strings.Count(source, ",") >= maxSortKeys {
		return nil, fault.New(fault.Invalid, "passes the limit of %d keys", maxSortKeys)
	}
	var keys []SortKey
	for key := range strings.SplitSeq(source, ",") {
		words := append(strings.Fields(key), "asc")
		if len(words) < 2 || len(words) > 3 || !slices.Contains([]string{"asc", "desc"}, strings.ToLower(words[1])) {
			return nil, fault.New(fault.Invalid, `%s is not a column with an optional asc or desc, as in "amount desc, name"`, fault.Quote(strings.TrimSpace(key)))
		}
		name, minus := strings.CutPrefix(words[0], "-")
		keys = append(keys, SortKey{Name: name, Descending: minus || strings.EqualFold(words[1], "desc")})
	}
	return keys, nil
}

// ParseSort reads a sort over the fields that the caller may see.
func ParseSort(view *policy.View, source string) ([]Order, error) {
	keys, err := ParseSortKeys(source)
	if err != nil {
		return nil, err
	}
	orders := make([]Order, len(keys))
	for i, key := range keys {
		field, err := view.Field(key.Name)
		if err != nil {
			return nil, err
		}
		if field.Column.Type.Is().Document {
			return nil, fault.New(fault.Invalid, "%s holds JSON, which has no order", key.Name)
		}
		orders[i] = Order{Field: field, Descending: key.Descending}
	}
	return orders, nil
}

// total ends a sort with uid, so that no two rows tie, and turns it round if backward is set.
func total(orders []Order, backward bool) []Order {
	if i := slices.IndexFunc(orders, Order.isUID); i >= 0 {
		orders = slices.Clone(orders[:i+1])
	} else {
		orders = append(slices.Clone(orders), Order{Field: policy.Field{Column: catalog.UID()}})
	}
	if backward {
		for i := range orders {
			orders[i].Descending, orders[i].nullsFirst = !orders[i].Descending, true
		}
	}
	return orders
}

func (o Order) isUID() bool    { return o.Via == nil && o.Column.ID == catalog.UIDColumn }
func (o Order) nullable() bool { return o.Via != nil || !o.Column.Required }

func direction(descending bool) string {
	if descending {
		return " DESC"
	}
	return ""
}

func (s *statement) sortKeys(orders []Order) string {
	keys := make([]string, len(orders))
	for i, order := range orders {
		keys[i] = s.ordered(order.Field) + direction(order.Descending)
		// Said only where it matters, since it can keep an index from being used.
		switch {
		case !order.nullable() || order.uniform:
		case order.nullsFirst:
			keys[i] += " NULLS FIRST"
		default:
			keys[i] += " NULLS LAST"
		}
	}
	return strings.Join(keys, ", ")
}

// after is the condition for the rows that sort after one with these keys.
func (s *statement) after(orders []Order, keys []catalog.Cell) string {
	if len(orders) == 0 {
		return "FALSE"
	}
	order, column := orders[0], s.ordered(orders[0].Field)
	tie := s.after(orders[1:], keys[1:])
	if keys[0] == nil {
		if order.nullsFirst {
			return "(" + column + " IS NOT NULL OR " + tie + ")"
		}
		return "(" + column + " IS NULL AND " + tie + ")"
	}
	condition := s.valuedAfter(order, keys[0], tie)
	if order.nullable() && !order.nullsFirst {
		return "(" + condition + " OR " + column + " IS NULL)"
	}
	return condition
}

// valuedAfter is the condition for the rows whose value sorts after key, or is key while they meet the condition tie.
func (s *statement) valuedAfter(order Order, key catalog.Cell, tie string) string {
	column, value := s.ordered(order.Field), s.sortValue(order, key)
	// The first comparison is implied by the rest, and lets an index find the starting point.
	return "(" + column + order.beyond() + "= " + value + " AND (" + column + order.beyond() + " " + value + " OR " + tie + "))"
}

func (s *statement) sortValue(order Order, key catalog.Cell) string {
	return order.Column.Order().SQL(s.value(order.Column.Type, key))
}

// beyond is the operator by which a value sorts after another.
func (o Order) beyond() string {
	if o.Descending {
		return " <"
	}
	return " >"
}
