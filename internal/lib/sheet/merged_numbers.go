package sheet

import (
	"regexp"
	"slices"

	"remit/internal/platform/fault"
)

var (
	// labelName matches the names of columns whose numbers say what a row belongs to.
	labelName  = regexp.MustCompile(`(^|_)(id|no|nr|number|code|sku)$|^(order|invoice|account|year|quarter|month|week)$`)
	amountName = regexp.MustCompile(`amount|total|sum|price|cost|fee|qty|quantity|betrag`)
)

// holdsLabels reports whether a column's merged numbers are labels, such as an order's, rather than amounts.
func (c *Column) holdsLabels() bool {
	name := Name(c.Header, "column")
	return labelName.MatchString(name) || codeName.MatchString(name) || c.position == 0 && allDigits(c.merged.text) && !amountName.MatchString(name)
}

// countOnce empties the cells that repeat an amount merged down from above, which would add to its column's sum.
func (s *Sheet) countOnce(row *Row) {
	for i, d := range row.details {
		if !d.carried {
			continue
		}
		at := slices.IndexFunc(s.Columns, func(c *Column) bool { return c.position == i })
		if n, ok := parseNumber(row.cell(i)); ok && !n.isCode() && at >= 0 {
			column := s.Columns[at]
			if column.merged.see(row.Line, row.cell(i)); !column.holdsLabels() {
				row.set(i, "", detail{})
			}
		}
	}
}

func (s *Sheet) noteMerged(column *Column) {
	if column.merged.line == 0 {
		return
	}
	fate := "count once, in their first row"
	if column.holdsLabels() {
		fate = "are taken for labels, and repeated in each"
	}
	s.note("In column %s, numbers that are merged over several rows, as %s is into line %d, %s.",
		fault.Quote(column.Header), fault.Quote(column.merged.text), column.merged.line, fate)
}
