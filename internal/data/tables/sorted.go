package tables

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
)

// An index gives its rows in one order, and from one starting point. A sort has nulls last and ties by uid whatever its
// direction, and a cursor's condition has an OR. So a page is read in stretches that an index does serve, such as the
// rest of the cursor's ties, then the later values, then the nulls. PostgreSQL runs the parts of a UNION ALL that have
// LIMITs in turn, and starts none once the page is full.

// maxEnumStretches is the most values that an enum may have, to be read value by value.
const maxEnumStretches = 20

// sorted builds the SQL for one page of a sorted list.
type sorted struct {
	*statement
	// values are what to select. The sort's keys are among them, from firstKey on.
	values   []string
	firstKey int
	where    string
	limit    string
	filtered bool
}

// names are those by which a query around this one knows the values.
func (s sorted) names() (names []string) {
	for i := range s.values {
		names = append(names, "c"+strconv.Itoa(i))
	}
	return names
}

// after selects the page that follows a row with these keys, or with none the first.
func (s sorted) after(orders []Order, keys []catalog.Cell) string {
	first := orders[0]
	byEnum := s.paired(first) && first.Column.Type == catalog.TypeEnum && len(first.Column.Values) <= maxEnumStretches && !s.filtered
	if !byEnum && !s.mayHaveIndex(first) {
		if keys == nil {
			return s.stretch("TRUE", orders)
		}
		return s.stretch(s.statement.after(orders, keys), orders)
	}
	column, tie := s.field(first.Field), "TRUE"
	if keys != nil {
		tie = s.statement.after(orders[1:], keys[1:])
	}
	valued := s.valued
	if byEnum {
		valued = s.valueByValue
	}
	var parts []string
	switch nulls := column + " IS NULL"; {
	case keys != nil && keys[0] == nil, keys == nil && first.nullable() && first.nullsFirst:
		if parts = []string{s.tied(nulls+" AND "+tie, orders)}; first.nullsFirst {
			parts = append(parts, valued(orders, nil, "")...)
		}
	case first.nullable() && !first.nullsFirst:
		parts = append(valued(orders, keys, tie), s.tied(nulls, orders))
	default:
		parts = valued(orders, keys, tie)
	}
	return "SELECT * FROM ((" + strings.Join(parts, ") UNION ALL (") + ")) stretches" + s.limit
}

// paired reports whether Remit has made an index on a key's column and uid.
func (s sorted) paired(o Order) bool {
	return o.Via == nil && !s.view.Table.Attached() && (o.Column.ID == catalog.CreatedAtColumn || hasPairedIndex(o.Column))
}

// mayHaveIndex reports whether an index could serve a key. An attached table's indexes are not known.
func (s sorted) mayHaveIndex(o Order) bool {
	table := s.view.Table
	return o.Via == nil && !o.isUID() && o.Column.Order() == nil &&
		(s.paired(o) || !table.Attached() && o.Column.Unique || table.Attached() && table.Source.Keyed() && o.nullable())
}

func (s sorted) stretch(condition string, orders []Order) string {
	return s.stretchBy(condition, s.sortKeys(orders))
}

func (s sorted) stretchBy(condition, keys string) string {
	return "SELECT " + strings.Join(s.values, ", ") + s.from() + " WHERE " + s.where + " AND " + condition + " ORDER BY " + keys + s.limit
}

// tied is a stretch of rows that are alike in the first key. That is named all the same, in the second's direction, since
// PostgreSQL does not know that it has no bearing on the order of nulls.
func (s sorted) tied(condition string, orders []Order) string {
	if !s.paired(orders[0]) {
		return s.stretch(condition, orders[1:])
	}
	return s.stretchBy(condition, s.field(orders[0].Field)+direction(orders[1].Descending)+", "+s.sortKeys(orders[1:]))
}

// valued are the stretches of the rows that have a value for the first key. With keys, those of the same value must meet tie.
func (s sorted) valued(orders []Order, keys []catalog.Cell, tie string) (parts []string) {
	orders = slices.Clone(orders)
	orders[0].uniform = true
	first, column := orders[0], s.field(orders[0].Field)
	later := column + " IS NOT NULL"
	if keys != nil && !s.paired(first) {
		later = s.valuedAfter(first, keys[0], tie)
	} else if keys != nil {
		key := s.sortValue(first, keys[0])
		parts, later = []string{s.tied(column+" = "+key+" AND "+tie, orders)}, column+first.beyond()+" "+key
	}
	if !s.paired(first) || !orders[1].isUID() || orders[1].Descending == first.Descending {
		return append(parts, s.stretch(later, orders))
	}
	// The index has these rows' ties the wrong way round. That chooses the wrong rows only of the page's last value,
	// which may be that of a million, so those are read again from their other end.
	key, uid := s.names()[s.firstKey], s.names()[s.firstKey+1]
	return append(parts, fmt.Sprintf(`
		WITH ahead (%s) AS MATERIALIZED (%s), last AS MATERIALIZED (SELECT %s FROM ahead ORDER BY 1%s LIMIT 1)
		(SELECT * FROM ahead WHERE %[3]s <> (TABLE last) ORDER BY %[3]s%[5]s, %[6]s%[7]s) UNION ALL (%[8]s)`,
		strings.Join(s.names(), ", "), s.stretch(later, orders[:1]), key, direction(!first.Descending),
		direction(first.Descending), uid, direction(orders[1].Descending), s.tied(column+" = (TABLE last)", orders)))
}

// valueByValue is valued for an enum, whose index is in the order of the alphabet.
func (s sorted) valueByValue(orders []Order, keys []catalog.Cell, tie string) (parts []string) {
	values, column := slices.Clone(orders[0].Column.Values), s.field(orders[0].Field)
	if orders[0].Descending {
		slices.Reverse(values)
	}
	if keys != nil {
		parts, values = []string{s.tied(column+" = "+s.bind(*keys[0])+" AND "+tie, orders)}, values[slices.Index(values, *keys[0])+1:]
	}
	for _, value := range values {
		parts = append(parts, s.tied(column+" = "+s.bind(value), orders))
	}
	return parts
}
