package sheet

import "cmp"

// style settles how a column is written: by the options, else by its own cells, else by the sheet's other columns if
// they agree. assumed says that only the kind of file speaks for the decimal mark.
func (s *Sheet) style(c *Column) (style Style, assumed bool) {
	var dayFirst, monthFirst, point, comma bool
	for _, column := range s.Columns {
		if other := &column.profile; other.dated() {
			dayFirst = dayFirst || other.order == DayFirst
			monthFirst = monthFirst || other.order == MonthFirst
		} else if other.numeric() {
			point, comma = point || other.point, comma || other.comma
		}
	}
	p, options, separator := &c.profile, s.file.options, s.file.separator
	style.DayCounts = p.cells > 0 && p.dayCounts == p.cells
	style.DateOrder = cmp.Or(options.DateOrder, p.order, only(dayFirst, DayFirst, monthFirst, MonthFirst))

	// A workbook stores numbers with a point whatever it shows, so they say nothing of those typed as text.
	stored := separator == 0 && p.unsurePoint.line > 0 && (p.point || s.file.storesNumber(s.Name, p.unsurePoint.line, c.position))
	switch {
	case stored && (p.point && !p.comma || p.unsureComma.line == 0):
		style.DecimalMark = Point
	case options.DecimalMark != "":
		style.DecimalMark = options.DecimalMark
	case p.point || p.comma:
		style.DecimalMark = only(p.point || stored, Point, p.comma, Comma)
	case separator == 0 && !comma:
	case point || comma:
		style.DecimalMark = only(point, Point, comma, Comma)
	case separator == ',', separator != ';' && p.unsureComma.line == 0:
		// Where the comma is the decimal mark, spreadsheets separate with semicolons.
		style.DecimalMark, assumed = Point, true
	}
	return style, assumed
}

// only returns whichever of two choices was seen, or nothing if both or neither were.
func only[T ~string](sawA bool, a T, sawB bool, b T) T {
	switch {
	case sawA == sawB:
		return ""
	case sawA:
		return a
	}
	return b
}
