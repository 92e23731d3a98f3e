package sheet

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// isDayCount reports whether text could be how a spreadsheet stores a moment between 1954 and 2064.
func isDayCount(text string) bool {
	return len(text) >= 5 && text[0] >= '2' && text[0] <= '5' && allDigits(text[:5]) &&
		(len(text) == 5 || (text[5] == '.' || text[5] == ',') && allDigits(text[6:]))
}

// moment reads a cell that is known to be a date. Only then are digits alone taken for one: 20260131, or 46053.
func (s Style) moment(text string) (moment, bool) {
	switch {
	case len(text) == 8 && allDigits(text) && !isAmount(text[:4]):
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	case s.DayCounts && isDayCount(text):
		days := decimal.RequireFromString(strings.Replace(text, ",", ".", 1))
		seconds := days.Mul(decimal.NewFromInt(86400)).Round(0).IntPart()
		text = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds) * time.Second).Format(time.DateTime)
	}
	return parseMoment(text)
}
