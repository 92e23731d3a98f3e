package browse

import (
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/lib/sheet"
)

// period is the values of a column from one up to, but without, another.
type period struct{ from, to string }

func (p period) holds(name string) string {
	return name + " >= " + p.from + " AND " + name + " < " + p.to
}

// periods lists what text could mean in a column of dates or times: a month, a day, a minute or a second.
func periods(text string, column *catalog.Column, zone *time.Location) (all []period) {
	add := func(from, to time.Time) {
		layout := time.DateOnly
		if column.Type == catalog.TypeTimestamp {
			layout, from, to = time.RFC3339Nano, from.UTC(), to.UTC()
		}
		if from.Year() > 0 && to.Year() < 10000 {
			all = append(all, period{expr.Quote(from.Format(layout)), expr.Quote(to.Format(layout))})
		}
	}
	for _, layout := range []string{"2006-01", "Jan 2006", "January 2006"} {
		if month, err := time.ParseInLocation(layout, text, zone); err == nil && all == nil {
			add(month, month.AddDate(0, 1, 0))
		}
	}
	timed := column.Type == catalog.TypeTimestamp && strings.Contains(text, ":")
	if !timed {
		for _, value := range sheet.Readings(text, &catalog.Column{Type: catalog.TypeDate}, zone) {
			day, _ := time.ParseInLocation(time.DateOnly, value, zone) // it is canonical
			add(day, day.AddDate(0, 0, 1))
		}
		return all
	}
	values := sheet.Readings(text, column, zone)
	if at := strings.LastIndexByte(text, ' '); values == nil && at > 0 { // a page ends a time with its zone's name
		values = sheet.Readings(text[:at], column, zone)
	}
	for _, value := range values {
		at, _ := time.Parse(time.RFC3339Nano, value) // add passes over what is beyond it
		if strings.Count(text, ":") == 1 {
			add(at, at.Add(time.Minute))
		} else {
			add(at, at.Truncate(time.Second).Add(time.Second))
		}
	}
	return all
}
