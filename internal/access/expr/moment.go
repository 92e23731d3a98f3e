package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"remit/internal/platform/fault"
)

// Dates and timestamps are spelled as PostgreSQL spells them, over all of its range: a year may have more than four
// digits or be followed by BC, and there are infinity and -infinity.

var (
	yearFirst = regexp.MustCompile(`^(\d{4}|[1-9]\d{4,6})(-.*?)( BC)?$`)
	errNoDay  = errors.New("no such day")

	firstDay = time.Date(-4713, time.November, 24, 0, 0, 0, 0, time.UTC)
	lastYear = map[Kind]int{Date: 5874897, Timestamp: 294276}
)

func layoutOf(kind Kind) string {
	if kind == Date {
		return time.DateOnly
	}
	return time.RFC3339Nano
}

// readMoment reads the canonical text of a date or timestamp.
func readMoment(kind Kind, text string) (Value, error) {
	if sign, endless := map[string]int{"infinity": 1, "-infinity": -1}[text]; endless {
		return Value{kind: kind, special: math.Inf(sign)}, nil
	}
	parts := yearFirst.FindStringSubmatch(text)
	if parts == nil {
		return Value{}, errNoDay
	}
	year, _ := strconv.Atoi(parts[1]) // it is a few digits
	if year == 0 {
		return Value{}, errNoDay
	}
	if parts[3] != "" {
		year = 1 - year
	}
	// Go reads only four digits, and the calendar repeats every 400 years.
	alike := 2000 + year%400
	at, err := time.Parse(layoutOf(kind), strconv.Itoa(alike)+parts[2])
	if at = at.UTC().AddDate(year-alike, 0, 0).Truncate(time.Microsecond); err != nil || at.Before(firstDay) || at.Year() > lastYear[kind] {
		return Value{}, errNoDay
	}
	return Value{kind: kind, at: at}, nil
}

func (v Value) momentText() string {
	if v.special != 0 {
		return strings.ToLower(v.specialText())
	}
	year, era := v.at.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return fmt.Sprintf("%04d%s%s", year, v.at.Format(strings.TrimPrefix(layoutOf(v.kind), "2006")), era)
}

// Ordinary reports whether a date or timestamp is in one of the years 1 to 9999.
func (v Value) Ordinary() bool { return v.special == 0 && v.at.Year() >= 1 && v.at.Year() <= 9999 }

// parseMoment reads a date or a timestamp as people write them in a filter. One with no zone is in the app's.
func parseMoment(text string, like Kind, location *time.Location) (Value, error) {
	if v, err := readMoment(like, text); err == nil {
		return v, nil
	}
	if day, err := readMoment(Date, text); err == nil {
		return day, nil
	}
	spelled := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, spelled, location); err == nil {
			return ParseValue(Timestamp, at.UTC().Format(time.RFC3339Nano))
		}
	}
	return Value{}, fmt.Errorf("%s is not a real date such as '2026-03-01', nor a time such as '2026-03-01T09:30:00Z'", fault.Quote(text))
}
