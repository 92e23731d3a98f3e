package sheet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// Totals says what becomes of the rows that are labelled as totals.
type Totals string

const (
	KeepTotals Totals = "keep"
	DropTotals Totals = "drop"
)

const (
	sureTotals = `sub[ -]?totals?|grand totals?|zwischensumme|gesamtsumme|gesamtergebnis|sous-total|total général|итого|合計|合计|小計|小计|总计`
	totalWords = sureTotals + `|totals?|sum|summe|gesamt|ergebnis|totale|totaal|razem|всего`
	// nestedTotals is how many earlier totals a later one may reach back over, besides reaching to the top.
	nestedTotals = 50
)

var (
	// Total is also a company, and Total Energies another, so most labels prove nothing by themselves.
	sureLabel  = regexp.MustCompile(`(?i)^(` + sureTotals + `):?$`)
	plainLabel = regexp.MustCompile(`(?i)^(` + totalWords + `):?$`)
	looseLabel = regexp.MustCompile(`(?i)^(` + totalWords + `)([ :]|$)| (` + totalWords + `):?$`)
	anyLabel   = regexp.MustCompile(looseLabel.String() + "|" + summaryLabel.String())
)

// totalLabel returns the place of a cell that could label a row as a total or another summary, or -1.
func totalLabel(row Row) int {
	cells := row.Cells
	if filled(cells) == len(cells) {
		cells = cells[:min(2, len(cells))] // which spares most rows of a large file
	}
	return slices.IndexFunc(cells, func(cell string) bool {
		return len(cell) >= 3 && len(cell) <= 60 && !allDigits(cell) && anyLabel.MatchString(cell)
	})
}

func hasSum(row Row) bool {
	return slices.ContainsFunc(row.details, func(d detail) bool { return d.sum })
}

// bareAmounts reports whether a row has only numbers, and nothing where its name would be.
func bareAmounts(row Row) bool {
	return row.cell(0) == "" && !slices.ContainsFunc(row.Cells, func(cell string) bool { return cell != "" && !isNumber(cell) })
}

// tally is the sum of each column over some rows.
type tally struct {
	rows int
	sums []decimal.Decimal
}

// adder goes down a sheet and tells its totals from its data.
type adder struct {
	*Sheet
	styles []Style
	so     tally
	// marks are the tally at the top and at the latest totals: where another total may start from.
	marks []tally
	above Row
	// ending are the rows with a label, if any, that end the sheet.
	ending []Row
}

// findTotals marks the rows that add up others. tail is the sheet's last rows.
func (s *Sheet) findTotals(tail []Row) error {
	last, end := tail[len(tail)-1].Line, len(tail)
	for end > 0 && totalLabel(tail[end-1]) >= 0 {
		end--
	}
	a := &adder{Sheet: s, ending: tail[end:], so: tally{sums: make([]decimal.Decimal, len(s.Columns))}}
	for _, column := range s.Columns {
		style, _ := s.style(column)
		style.FirstUnit = "" // a spreadsheet adds up whatever the units
		a.styles = append(a.styles, style)
	}
	a.mark()
	return s.eachWhole(func(row Row) error {
		total, err := a.isTotal(row, row.Line == last)
		if total {
			kind := totalsLine
			if at := totalLabel(row); at >= 0 && summaryLabel.MatchString(row.Cells[at]) {
				kind = summaryLine
			}
			s.leaveOut(row.Line, kind)
			a.mark()
			return nil
		}
		a.so.rows, a.above = a.so.rows+1, row
		for i, sum := range a.so.sums {
			a.so.sums[i] = sum.Add(a.amount(row, i))
		}
		return err
	})
}

func (a *adder) mark() {
	if len(a.marks) > nestedTotals {
		a.marks = slices.Delete(a.marks, 1, 2)
	}
	a.marks = append(a.marks, tally{a.so.rows, slices.Clone(a.so.sums)})
}

func (a *adder) amount(row Row, i int) decimal.Decimal {
	if a.Columns[i].profile.numbers > 0 {
		if cell, err := a.styles[i].ReadCell(row, i, &catalog.Column{Type: catalog.TypeDecimal}); err == nil && cell != nil {
			return decimal.RequireFromString(*cell)
		}
	}
	return decimal.Zero
}

func (a *adder) isTotal(row Row, last bool) (bool, error) {
	at := totalLabel(row)
	if hasSum(row) {
		return true, nil
	} else if at < 0 {
		return last && bareAmounts(row) && a.Columns[0].profile.cells >= a.so.rows && a.addsUp(row, 0, 2), nil
	}
	label := row.Cells[at]
	others := slices.DeleteFunc(slices.Clone(row.Cells), func(cell string) bool { return cell == label || isPlaceholder(cell) || cell == "" || isNumber(cell) })
	sure, plain, alone := sureLabel.MatchString(label), plainLabel.MatchString(label), len(others) == 0
	switch {
	case summaryLabel.MatchString(label):
		if !alone || !slices.ContainsFunc(row.Cells[at:], isNumber) {
			return false, nil
		}
		return a.isSummary(row, at)
	case plain && a.file.options.Totals == DropTotals:
		return true, nil
	case sure || alone && (plain || len(a.marks) > 1):
		if a.addsUp(row, at, 1) {
			return true, nil
		}
	case alone || plain && (last || !slices.ContainsFunc(others, isData)):
		return a.addsUp(row, at, 2), nil
	}
	amounts := slices.ContainsFunc(row.Cells[at:], isNumber)
	if amounts && (sure || plain && alone && (filled(row.Cells) < filled(a.above.Cells) || strings.HasSuffix(label, ":"))) {
		return false, a.Refuse(fault.Invalid, row.Line, nil, "is labelled "+fault.Quote(label)+
			" but is not the sum of the rows above; say what becomes of such rows with --totals drop or --totals keep")
	}
	if plain && alone && a.ends(row) {
		a.note("Line %d is labelled as a total but is not the sum of the rows above, so it counts as a row.", row.Line)
	}
	return false, nil
}

// addsUp reports whether a row's amounts, from some place on, are the sums of at least so many rows above. Some may
// be averages instead.
func (a *adder) addsUp(row Row, from, rows int) bool {
	return slices.ContainsFunc(a.marks, func(start tally) bool {
		right, wrong := 0, 0
		for i := from; i < len(a.so.sums); i++ {
			switch total, sum := a.amount(row, i), a.so.sums[i].Sub(start.sums[i]); {
			case total.IsZero():
			case sum.Round(-total.Exponent()).Equal(total), sum.Round(6).Equal(total.Round(6)): // a total may be rounded
				right++
			default:
				wrong++
			}
		}
		return a.so.rows-start.rows >= rows && right > 0 && 2*right >= wrong
	})
}
