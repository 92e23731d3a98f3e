package sheet

import (
	"regexp"
	"slices"

	"github.com/shopspring/decimal"

	"remit/internal/platform/fault"
)

const (
	averageWords = `averages?|avg\.?|mean|durchschnitt|mittelwert|moyenne|promedio|média|gemiddelde|среднее|平均`
	summaryWords = averageWords + `|median|min(imum)?|max(imum)?|count|anzahl|std\.? ?dev\.?|standard deviation|variance`
)

var (
	summaryLabel = regexp.MustCompile(`(?i)^(` + summaryWords + `):?$|^(` + averageWords + `)[ :]| (` + averageWords + `):?$`)
	// givenName matches the labels that are also what people are called.
	givenName = regexp.MustCompile(`(?i)^(max|min)$`)
)

// ends reports whether a row is among those with a label that end the sheet.
func (a *adder) ends(row Row) bool { return len(a.ending) > 0 && row.Line >= a.ending[0].Line }

// isSummary judges a row that has only numbers and a label such as Average. Among the rows, that may be a rating.
func (a *adder) isSummary(row Row, at int) (bool, error) {
	label := row.Cells[at]
	switch name := givenName.MatchString(label); {
	case !name && a.averages(row, at):
		return true, nil
	case !a.ends(row) || a.so.rows < 2:
		return false, nil
	case name && len(a.ending) == 1:
		a.note("Line %d is labelled %s, and counts as a row.", row.Line, fault.Quote(label))
		return false, nil
	case a.file.options.Totals == DropTotals:
		return true, nil
	}
	return false, a.Refuse(fault.Invalid, row.Line, nil, "is labelled "+fault.Quote(label)+
		", and may sum up the rows above; say what becomes of such rows with --totals drop or --totals keep")
}

// averages reports whether a row's amounts, from some place on, are the averages of two or more rows above.
func (a *adder) averages(row Row, from int) bool {
	return slices.ContainsFunc(a.marks, func(start tally) bool {
		rows, right := int64(a.so.rows-start.rows), false
		for i := from; i < len(a.so.sums) && rows > 1; i++ {
			if shown := a.amount(row, i); !shown.IsZero() {
				places := min(-shown.Exponent(), 6)
				mean := a.so.sums[i].Sub(start.sums[i]).DivRound(decimal.NewFromInt(rows), places)
				if right = mean.Equal(shown.Round(places)); !right {
					break
				}
			}
		}
		return right
	})
}
