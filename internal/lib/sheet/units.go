package sheet

import (
	"regexp"
	"slices"
)

// unit matches what stands in a row of units: a sign, a common unit, anything in brackets, or a dash for none.
var unit = regexp.MustCompile(`(?i)^(|-|–|%|\p{Sc}|°[cf]|[(\[]\D+[)\]]|usd|eur|gbp|chf|[kmµ]?[gml]|cm|t|lbs?|oz|ft|in|m?s|min|h|hours|days|pcs|units|kwh?)$`)

func looksLikeUnits(row Row) bool {
	return !slices.ContainsFunc(row.Cells, func(cell string) bool { return !unit.MatchString(cell) })
}

// addUnits adds the row below the header, once all the others are known, unless each of its cells stands over numbers
// or dates and so is their unit.
func (s *Sheet) addUnits(row Row) {
	for i, cell := range row.Cells {
		if cell != "" && (i >= len(s.Columns) || !s.Columns[i].profile.numeric() && !s.Columns[i].profile.dated()) {
			sample := append([]Row{row}, s.Sample...)
			s.add(row)
			s.Sample = sample[:len(s.Sample)]
			return
		}
	}
	s.leaveOut(row.Line, unitsLine)
}
