package sheet

import "cmp"

// style settles how a column is written: by the options, else by its own cells, else by the sheet's other columns if
// they agree. assumed says that only the kind of file speaks for the decimal mark.
func (s *Sheet) style(c *Column) (style Style, assumed bool) {
	var dayFirst, monthFirst, point, comma, continental bool
	for _, column := range s.Columns {
		if other := &column.profile; other.dated() {
			dayFirst = dayFirst || other.order == DayFirst
			monthFirst = monthFirst || other.order == MonthFirst
			continental = continental || other.dotted
		} else if other.numeric() {
			point, comma = point || other.point, comma || other.comma
			continental = continental || other.unit == "€" || other.unit == "EUR"
		}
	}
	p, options, separator := &c.profile, s.file.options, s.file.separator
	if style.Exported = s.exported; p.mixedUnits {
		style.FirstUnit = p.unit
	}
	style.DayCounts = p.cells > 0 && p.dayCounts == p.cells
	if style.DateOrder = cmp.Or(options.DateOrder, p.order); style.DateOrder == "" && p.unsureDate {
		style.DateOrder = only(dayFirst, DayFirst, monthFirst, MonthFirst)
	}

	switch {
	case separator == 0 && p.unsurePoint.line+p.unsureComma.line == 0:
		style.DecimalMark = Point
	case options.DecimalMark != "":
		style.DecimalMark = options.DecimalMark
	case p.address.line > 0 && !p.point:
		style.DecimalMark = Comma // if these are numbers at all
	case p.point || p.comma:
		style.DecimalMark = only(p.point, Point, p.comma, Comma)
	case s.exported && separator == ',' && p.unsureComma.line == 0:
		style.DecimalMark = Point
	case point || comma:
		style.DecimalMark = only(point, Point, comma, Comma)
	case separator == 0, continental && (separator != ',' || p.unsureComma.line > 0):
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
