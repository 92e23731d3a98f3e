package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"remit/internal/platform/fault"
)

// A label's limits, in columns and in characters.
const (
	MaxLabelColumns = 5
	maxLabel        = 80
)

// CanLabel reports whether the column's values can be part of a label.
func (c *Column) CanLabel() bool { return !c.Type.Is().Link && !c.Type.Is().Document }

// Labelling is how people know the rows of a table, by those of its columns that a viewer sees.
type Labelling struct {
	// Naming are the columns of the table's label or, without any, the likeliest to hold a name.
	Naming []*Column
	// describing stand in for a row that has no name: an amount and a date, say.
	describing []*Column
}

// LabellingBy uses only the given columns.
func LabellingBy(columns []*Column) Labelling {
	own := keep(columns, func(c *Column) bool { return !c.Builtin() })
	naming := keep(own, func(c *Column) bool { return c.LabelPlace > 0 })
	slices.SortFunc(naming, func(a, b *Column) int { return a.LabelPlace - b.LabelPlace })
	if len(naming) == 0 {
		naming = likelyNames(own)
	}
	return Labelling{naming, likelyDescription(own)}
}

// Label names a row for people, using only the given columns.
func Label(columns []*Column, row Row) string { return LabellingBy(columns).Of(row) }

// LabelColumn is the first of the columns that name a row, by which rows are sorted and matched. It is nil if none does.
func LabelColumn(columns []*Column) *Column { return cmp.Or(LabellingBy(columns).Naming...) }

// Columns lists all that Of reads, uid first.
func (l Labelling) Columns() []*Column {
	return slices.Concat([]*Column{UID()}, l.Naming, keep(l.describing, func(c *Column) bool { return !slices.Contains(l.Naming, c) }))
}

// Of names a row. One with nothing to tell it by goes by the end of its uid.
func (l Labelling) Of(row Row) string {
	if label := cmp.Or(spell(l.Naming, row), spell(l.describing, row)); label != "" {
		return fault.Shorten(label, maxLabel)
	}
	if uid := row[UIDColumn]; uid != nil {
		return "…" + (*uid)[len(*uid)-6:]
	}
	return ""
}

// spell joins a row's values: words by a space, as in a person's name, and anything else by a dot.
func spell(columns []*Column, row Row) (label string) {
	wasProse := false
	for _, column := range columns {
		cell := row[column.ID]
		if cell == nil || strings.TrimSpace(*cell) == "" {
			continue
		}
		text := fault.Shorten(*cell, maxLabel)
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil && column.Type == TypeTimestamp {
			text = at.Format("2006-01-02 15:04 MST")
		}
		if label != "" && wasProse && isProse(column) {
			label += " "
		} else if label != "" {
			label += " · "
		}
		label, wasProse = label+text, isProse(column)
	}
	return label
}

func likelyNames(columns []*Column) []*Column {
	called := func(names ...string) *Column {
		return find(columns, func(c *Column) bool { return isProse(c) && slices.Contains(names, squeezed(c)) })
	}
	if name := called("name", "title", "subject"); name != nil {
		return []*Column{name}
	}
	firstWords := find(columns, func(c *Column) bool { return !isCode(c) })
	given, family := called("firstname", "givenname", "forename"), called("lastname", "familyname", "surname")
	if firstWords != nil && (!isProse(firstWords) || !strings.HasSuffix(squeezed(firstWords), "name")) {
		firstWords = nil
	}
	if given != nil && family != nil && (firstWords == nil || firstWords == given || firstWords == family) {
		return []*Column{given, family}
	}
	serial, texts := find(columns, isSerial), keep(columns, isProse)
	name := cmp.Or(firstWords, called("fullname", "displayname", "label"), find(columns, func(c *Column) bool { return c.Unique && c.Type.Is().Code && !isSerial(c) }))
	if name == nil && serial != nil {
		name = called(strings.TrimSuffix(squeezed(serial), "id")) // city, beside city_id
	}
	switch {
	case name != nil:
		return []*Column{name}
	case serial != nil && len(texts) == 1 && texts[0] == find(columns, func(c *Column) bool { return !isSerial(c) && !c.Type.Is().Link }):
		return texts
	case serial != nil && len(texts) == 1:
		return []*Column{serial, texts[0]}
	case serial != nil:
		return []*Column{serial}
	case len(columns) > 0 && isCode(columns[0]):
		return columns[:1]
	}
	return texts[:min(1, len(texts))]
}

// likelyDescription picks a serial key, or else up to two of an amount, a date and a state.
func likelyDescription(columns []*Column) []*Column {
	if serial := find(columns, isSerial); serial != nil {
		return []*Column{serial}
	}
	found := keep([]*Column{
		cmp.Or(find(columns, func(c *Column) bool { return c.Type.Is().Fractional }), find(columns, func(c *Column) bool { return c.Type.Is().Numeric })),
		find(columns, func(c *Column) bool { return c.Type.Is().Dated }),
		find(columns, func(c *Column) bool { return c.Type == TypeEnum }),
	}, func(c *Column) bool { return c != nil })
	return found[:min(2, len(found))]
}

func isProse(c *Column) bool { return c.Type.Is().Prose }

// isSerial reports whether a column is a key that the database counts up.
func isSerial(c *Column) bool { return c.Fixed() && c.Made() && c.Type.Is().Numeric }

// isCode reports whether a column holds an identifier, such as order_id.
func isCode(c *Column) bool {
	return isSerial(c) || c.Type.Is().Code && (c.Name == "id" || strings.HasSuffix(c.Name, "_id"))
}

// squeezed is the same for first_name and FirstName.
func squeezed(c *Column) string { return strings.ToLower(strings.ReplaceAll(c.Name, "_", "")) }

func keep(columns []*Column, wanted func(*Column) bool) []*Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *Column) bool { return !wanted(c) })
}
