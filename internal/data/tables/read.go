package tables

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/lists"
)

// Query asks for rows of a table that the caller may list.
type Query struct {
	Fields []policy.Field
	Filter *policy.Filter
	// Equal keeps only the rows whose columns have these values.
	Equal catalog.Row
	Sort  []Order
	// Cursor is where an earlier page ended. Backward walks from there, or from the end, towards the start.
	Cursor   string
	Backward bool
	// Limit is the most rows to read. Zero reads all.
	Limit int
	// Clip, if set, fetches at most one more than that many characters of a text or JSON value.
	Clip int
	// Lock holds the rows until the transaction ends.
	Lock bool
}

// Named lists the fields that the query gives, tests or sorts by.
func (q Query) Named() []policy.Field {
	return slices.Concat(q.Fields, q.Filter.Named(), lists.Map(q.Sort, func(o Order) policy.Field { return o.Field }))
}

// Record is one row of a list, with a cell for each field of the query.
type Record struct {
	Cells  []catalog.Cell
	table  *catalog.Table
	orders []Order
	// keys has a cell for each of orders, and ends with the uid.
	keys []catalog.Cell
	// position is set where the table has no key.
	position int
}

// UID is the row's uid, whether or not it is among the fields.
func (r Record) UID() string { return *r.keys[len(r.keys)-1] }

// Cursor marks the place of this row, for a query with the same sort.
func (r Record) Cursor() string {
	if r.table.Attached() {
		return r.sealedCursor()
	}
	return encodeCursor(r.table, r.orders, r.keys)
}

// FieldsOf returns columns as fields.
func FieldsOf(columns ...*catalog.Column) []policy.Field {
	fields := make([]policy.Field, len(columns))
	for i, column := range columns {
		fields[i].Column = column
	}
	return fields
}

// List streams the rows of a query to visit, until it returns false.
func (s Session) List(ctx context.Context, view *policy.View, q Query, visit func(Record) bool) error {
	orders := keyOrder(view, total(q.Sort, q.Backward))
	st := s.reading(view)
	var at page
	var keys []catalog.Cell
	var err error
	if view.Table.Attached() && !view.Table.Source.Keyed() {
		at, err = s.pageOf(ctx, view, q, orders)
	} else if q.Cursor != "" {
		keys, err = s.decodeCursor(ctx, view, orders, q.Cursor)
	}
	if err != nil {
		return err
	}
	return st.each(ctx, st.listing(q, orders, keys, at), func(cells []catalog.Cell) bool {
		n := len(q.Fields)
		at.position += at.step
		return visit(Record{Cells: cells[:n:n], table: view.Table, orders: orders, keys: cells[n:], position: at.position})
	})
}

// listing is the SQL for the rows that sort after keys, if there are any. Each has its fields, its keys and its uid.
func (s *statement) listing(q Query, orders []Order, keys []catalog.Cell, at page) string {
	fields := slices.Concat(q.Fields, lists.Map(orders, func(o Order) policy.Field { return o.Field }))
	values := lists.Map(fields, s.field)
	if !orders[len(orders)-1].isUID() {
		values = append(values, "t.uid")
	}
	values = append(values, s.toLearn()...)
	spelled := func(values []string) string {
		texts := slices.Clone(values)
		for i, field := range fields {
			clip := q.Clip
			if i >= len(q.Fields) {
				clip = maxKeyLength
			}
			texts[i] = clipped(field.Column.Type, values[i], clip)
		}
		return "SELECT " + strings.Join(texts, ", ")
	}
	where, limit := s.matching(q.Filter, q.Equal), ""
	if q.Limit > 0 {
		limit = " LIMIT " + strconv.Itoa(q.Limit)
	}
	if len(q.Sort) > 0 && q.Limit > 0 && !q.Lock {
		// Values are spelled once the page is chosen. Otherwise every row would be, before the sort.
		sorted := sorted{statement: s, values: values, firstKey: len(q.Fields), where: where, limit: limit, filtered: q.Filter != nil}
		return spelled(sorted.names()) + " FROM (" + sorted.after(orders, keys) + at.offset() + ") page (" + strings.Join(sorted.names(), ", ") + ")"
	}
	if keys != nil {
		where += " AND " + s.after(orders, keys)
	}
	tail := " ORDER BY " + s.sortKeys(orders) + limit + at.offset()
	if q.Lock {
		where, tail, s.anywhere = forLocking(where), tail+s.forUpdate(), false
	}
	return spelled(values) + s.from() + " WHERE " + where + tail
}

// Count counts the rows of a query, ignoring its paging, and stops at atMost if that is set.
func (s Session) Count(ctx context.Context, view *policy.View, q Query, atMost int) (int, error) {
	count, _, err := s.Tally(ctx, view, q, nil, atMost)
	return count, err
}

// Rows returns the visible columns of those of the named rows that the caller may read, by uid.
func (s Session) Rows(ctx context.Context, view *policy.View, uids ...string) (map[string]catalog.Row, error) {
	return s.rows(ctx, view, view.ReadRows(), view.Columns, uids)
}

// rows fetches columns, of which uid must be the first.
func (s Session) rows(ctx context.Context, view *policy.View, within policy.Limit, columns []*catalog.Column, uids []string) (map[string]catalog.Row, error) {
	fetched, err := s.Fetch(ctx, view, within, FieldsOf(columns...), uids...)
	rows := make(map[string]catalog.Row, len(fetched))
	for _, cells := range fetched {
		rows[*cells[0]] = catalog.RowOf(columns, cells)
	}
	return rows, err
}

// Labels returns the names by which people know those of the rows that the caller may read, by uid. Those in a source
// that does not answer go unnamed.
func (s Session) Labels(ctx context.Context, view *policy.View, uids ...string) (map[string]string, error) {
	labelling := catalog.LabellingBy(view.Open)
	rows, err := s.rows(database.Glancing(ctx), view, view.ReadRows(), labelling.Columns(), uids)
	if database.Silent(err) != "" {
		rows, err = nil, nil
	}
	labels := make(map[string]string, len(rows))
	for uid, row := range rows {
		labels[uid] = labelling.Of(row)
	}
	return labels, err
}

// matching is the condition for the rows that the caller may list, pass a filter and have the given values.
func (s *statement) matching(filter *policy.Filter, equal catalog.Row) string {
	where := s.where(s.view.Rows(catalog.List), filter)
	for _, column := range s.view.Columns {
		if cell, given := equal[column.ID]; given && cell == nil {
			where += " AND " + s.field(policy.Field{Column: column}) + " IS NULL"
		} else if given {
			where += " AND " + s.ordered(policy.Field{Column: column}) + " = " + column.Order().SQL(s.value(column.Type, cell)) + s.pinned(column, []string{*cell})
		}
	}
	for id := range equal {
		if !s.view.Sees(id) {
			return where + " AND FALSE"
		}
	}
	return where
}

func (s *statement) texts(fields []policy.Field, clip int) []string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = clipped(field.Column.Type, s.field(field), clip)
	}
	return texts
}

// clipped is the SQL for a value's canonical text, or for one more than clip characters of a long one.
func clipped(t catalog.Type, value string, clip int) string {
	switch {
	case clip > 0 && t.Is().Prose:
		// Unlike left, octet_length does not read the text.
		return "CASE WHEN octet_length(" + value + "::text) <= " + strconv.Itoa(clip) + " THEN " + value + "::text ELSE left(" + value + "::text, " + strconv.Itoa(clip+1) + ") END"
	case clip > 0 && t.Is().Long:
		return "left(" + value + "::text, " + strconv.Itoa(clip+1) + ")"
	}
	return t.SelectSQL(value)
}
