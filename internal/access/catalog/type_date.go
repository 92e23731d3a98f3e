package catalog

import (
	"strings"
	"time"

	"remit/internal/access/expr"
)

// TypeDate is a day, in no zone.
const TypeDate Type = "date"

var dateType = Traits{
	name: TypeDate, parse: parseDate, Kind: expr.Date,
	Schema: "string", Format: "date", note: says("YYYY-MM-DD."),
	sql: "date", families: []string{"date"},
	spelledAs: []Type{TypeText}, widensTo: []Type{TypeTimestamp}, adopt: adoptAsDate,
	Dated: true, Ranged: true,
}

func parseDate(c *Column, text string) (canonical, expected string) {
	if day, ok := c.moment(expr.Date, strings.TrimSpace(text)); ok {
		return day, ""
	}
	return "", "a real date written YYYY-MM-DD"
}

// moment reads a date or timestamp. A table's column takes all that PostgreSQL may hold there, such as infinity or a
// year BC. One that is no table's, and so has no id, takes only the years that every program knows.
func (c *Column) moment(kind expr.Kind, text string) (string, bool) {
	value, err := expr.ParseValue(kind, text)
	return value.String(), err == nil && (c.ID != 0 || value.Ordinary())
}

// adoptAsDate cuts a timestamp to its day in the zone.
func adoptAsDate(from Type, text string, zone *time.Location) (respelled string, whole bool) {
	at, err := time.Parse(time.RFC3339Nano, text)
	if from != TypeTimestamp || err != nil {
		return text, true
	}
	day, clock, _ := strings.Cut(at.In(zone).Format("2006-01-02 15:04:05.999999"), " ")
	return day, clock == "00:00:00"
}
