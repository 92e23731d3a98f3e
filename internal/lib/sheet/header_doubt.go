package sheet

import (
	"regexp"
	"slices"

	"remit/internal/platform/fault"
)

// usualName matches names that many columns have, and hardly any value.
var usualName = regexp.MustCompile(`(^|_)(name|id)$|^(title|description|label|type|status|category|email|address|city|country|date|amount|notes?|comments?)$`)

// doubtHeader says what makes a line of words look like a row: that they come again below, or that it has gaps. It is
// empty if nothing does, or if another column shows that the line names the columns.
func (s *Sheet) doubtHeader() string {
	named := slices.ContainsFunc(s.Columns, (*Column).surelyNamed)
	recurring := slices.DeleteFunc(slices.Clone(s.Columns), func(c *Column) bool { return !c.recurs })
	if len(recurring) > 1 || len(recurring) == 1 && !named {
		return fault.Quote(recurring[0].Header) + " comes again in its column"
	}
	if i := slices.IndexFunc(s.Columns, (*Column).unnamed); i >= 0 && !named {
		return "it has no name for the values in column " + letters(s.Columns[i].position)
	}
	return ""
}

func isGap(cell string) bool { return isNull(cell) || isPlaceholder(cell) }

// surelyNamed reports whether a column's header is a usual name, or a word over cells that are none.
func (c *Column) surelyNamed() bool {
	p := &c.profile
	return !isGap(c.Header) && !c.recurs &&
		(usualName.MatchString(Name(c.Header, "column")) || p.cells > 0 && max(p.numbers, p.moments, p.truths) == p.cells)
}

// unnamed reports whether a column has values under a gap. Programs write no name over the numbers of the rows.
func (c *Column) unnamed() bool {
	first := firstValue(c.profile.distinct)
	return isGap(c.Header) && c.profile.cells > 0 && (c.position > 0 || first != "0" && first != "1")
}
