package sheet

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// extra is a kind of row that is not data, as a note says it of one line and of several.
type extra struct{ one, several string }

var (
	unitsLine   = &extra{one: "holds the columns' units"}
	totalsLine  = &extra{"holds the totals", "hold totals"}
	summaryLine = &extra{"sums up the rows above", "sum up the rows above"}
	headingLine = &extra{"is a heading across the table", "are headings across the table"}
	remarkLine  = &extra{"is a remark below the table", "are remarks below the table"}
)

// tailRows is how many of a sheet's last rows may be remarks.
const tailRows = 20

// footer matches how remarks below a table begin.
var footer = regexp.MustCompile(`(?i)^((sources?|notes?|quelle|hinweis):|(report )?(generated|exported|printed)[ :]|end of (report|file|data)|page \d+( of \d+)?$|\(?\d+ (rows?|records?)\b|[*#©] )`)

func (s *Sheet) leaveOut(line int, kind *extra) { s.extras[line] = kind }

// isHeading reports whether a row is one text merged across all the columns.
func (s *Sheet) isHeading(row Row) bool {
	if len(row.details) == 0 || filled(row.Cells) != 1 {
		return false
	}
	at := slices.Index(row.Cells, firstValue(row.Cells))
	return filled(s.header) > 1 && row.detail(at).span+1 >= filled(s.header) && !isData(row.Cells[at])
}

// isRemark reports whether a row could be a sentence below the table, rather than a record with only a name.
func (s *Sheet) isRemark(row Row) bool {
	if filled(s.header) < 2 || filled(row.Cells) != 1 {
		return false
	}
	text := firstValue(row.Cells)
	words := len(strings.Fields(text))
	return footer.MatchString(text) || strings.Contains(text, ": ") || words > 5 || words > 3 && strings.HasSuffix(text, ".")
}

// findRemarks marks those that end a sheet and stand apart from its rows. It returns the rows that are left.
func (s *Sheet) findRemarks(tail []Row) []Row {
	start := len(tail)
	for i := len(tail) - 1; i > 0 && s.isRemark(tail[i]); i-- {
		if !tail[i].follows(tail[i-1]) || totalLabel(tail[i-1]) >= 0 || footer.MatchString(firstValue(tail[i].Cells)) {
			start = i
		}
	}
	for _, row := range tail[start:] {
		s.leaveOut(row.Line, remarkLine)
	}
	return tail[:start]
}

func (s *Sheet) noteExtras() {
	all := slices.Sorted(maps.Keys(s.extras))
	for _, kind := range []*extra{unitsLine, headingLine, totalsLine, summaryLine, remarkLine} {
		var lines []string
		for _, line := range all {
			if s.extras[line] == kind {
				lines = append(lines, strconv.Itoa(line))
			}
		}
		if len(lines) > 10 {
			lines = append(lines[:10], "and "+strconv.Itoa(len(lines)-10)+" more")
		}
		if len(lines) == 1 {
			s.note("Line %s %s, and is left out.", lines[0], kind.one)
		} else if len(lines) > 1 {
			s.note("Lines %s %s, and are left out.", strings.Join(lines, ", "), kind.several)
		}
	}
}
