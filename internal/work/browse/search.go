package browse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

// A search becomes a filter, which is then checked under the person's rights like any other.

// maxNamed is how many rows a search may name by uid, which a filter's length bounds.
const maxNamed = 200

func either(conditions []string) string { return join(conditions, " OR ", "false") }
func each(conditions []string) string   { return join(conditions, " AND ", "true") }

func join(conditions []string, by, none string) string {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" || c == none })
	if len(conditions) < 2 {
		return cmp.Or(append(conditions, none)...)
	}
	return "(" + strings.Join(conditions, ")"+by+"(") + ")"
}

// operand spells a column in a filter, through a reference if one is given.
func operand(via, column *catalog.Column) string {
	if via != nil {
		return via.Thing() + "." + column.Name
	}
	return "`" + column.Name + "`"
}

// literal spells a column's value in a filter.
func literal(column *catalog.Column, value string) string {
	if is := column.Type.Is(); is.Numeric || is.Kind == expr.Bool {
		return value
	}
	return expr.Quote(value)
}

func among(name string, values []string) string {
	if len(values) == 0 {
		return "false"
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = expr.Quote(value)
	}
	return name + " IN (" + strings.Join(quoted, ", ") + ")"
}

// search is a text to look for, typed by someone who sees times in a zone.
type search struct {
	text string
	zone *time.Location
}

// in is the condition that one of some columns shows the text.
func (s search) in(via *catalog.Column, columns []*catalog.Column) string {
	var conditions []string
	for _, column := range columns {
		conditions = append(conditions, s.shownBy(operand(via, column), column)...)
	}
	return either(conditions)
}

// naming is in for a name that may span its columns, as "Ada Lovelace" does. Each word must be in one.
func (s search) naming(via *catalog.Column, columns []*catalog.Column) string {
	if len(columns) == 1 {
		return s.in(via, columns)
	}
	var conditions []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(s.text, "·", " ")) {
		conditions = append(conditions, search{word, s.zone}.in(via, columns))
	}
	return each(conditions)
}

func (s search) shownBy(name string, column *catalog.Column) (conditions []string) {
	switch is := column.Type.Is(); {
	case column.Type == catalog.TypeEnum:
		other := func(value string) bool { return !strings.Contains(strings.ToLower(value), strings.ToLower(s.text)) }
		if values := slices.DeleteFunc(slices.Clone(column.Values), other); len(values) <= maxNamed/10 {
			return []string{among(name, values)}
		}
		fallthrough
	case is.Searched:
		return []string{expr.Holding(name, s.text)}
	case is.Dated:
		for _, p := range periods(s.text, column, s.zone) {
			conditions = append(conditions, p.holds(name))
		}
	case is.Document, is.Kind == expr.Bool && !slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(s.text)):
	default:
		for _, value := range sheet.Readings(s.text, column, s.zone) {
			if is.Fractional {
				conditions = append(conditions, beginningWith(name, decimal.RequireFromString(value)))
			} else {
				conditions = append(conditions, name+" = "+literal(column, value))
			}
		}
	}
	return conditions
}

// beginningWith lets further decimals follow: 1,200 finds 1,200.50.
func beginningWith(name string, n decimal.Decimal) string {
	unit := decimal.New(1, min(0, n.Exponent()))
	if n.IsNegative() {
		return name + " <= " + n.String() + " AND " + name + " > " + n.Sub(unit).String()
	}
	return name + " >= " + n.String() + " AND " + name + " < " + n.Add(unit).String()
}

// nameColumns are those of which a row's name is made.
func nameColumns(view *policy.View) []*catalog.Column {
	labelling := catalog.LabellingBy(view.Open)
	if len(labelling.Naming) > 0 {
		return labelling.Naming
	}
	return labelling.Columns()[1:]
}

// joined is the condition that the name of a reference's row holds the text. It is false where that cannot be followed.
func (s search) joined(view *policy.View, reference *catalog.Column) string {
	if !slices.Contains(view.Followable(), reference) {
		return "false"
	}
	return s.naming(reference, nameColumns(view.Target(reference)))
}

// lookedUp is joined, but finds the rows first and names them by uid. That spares a large table the join, and reaches
// another database.
func (s search) lookedUp(ctx context.Context, session tables.Session, view *policy.View, reference *catalog.Column, most int) (string, error) {
	target := view.Target(reference)
	if !target.May(catalog.List) || !target.Rows(catalog.List).All() && !view.Crosses(reference) {
		return s.joined(view, reference), nil
	}
	filter, err := target.Filter(s.naming(nil, nameColumns(target)))
	if err != nil {
		return "", err
	}
	var uids []string
	err = session.List(ctx, target, tables.Query{Filter: filter, Limit: most + 1}, func(record tables.Record) bool {
		uids = append(uids, record.UID())
		return true
	})
	switch {
	case err != nil || len(uids) <= most:
		return among(operand(nil, reference), uids), err
	case view.Crosses(reference):
		return "", fault.Field("search", "matches more than %d %s, which are in another database; type more", most, target.Table.Plural())
	}
	return s.joined(view, reference), nil
}
