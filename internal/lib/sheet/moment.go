package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"remit/internal/platform/fault"
)

// moment is a date as a person wrote it, perhaps with a time. It need not exist in the calendar.
type moment struct {
	year, month, day int
	// either marks a date in digits with its year last. Its first number is in day until the order is known.
	either bool
	// dotted marks one with dots, as only those write it who put the day first.
	dotted               bool
	hour, minute, second int
	nanosecond           int
	zone                 *time.Location
}

var (
	clockPattern = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(am|pm)? ?(z|utc|gmt)? ?(?:([+-])(\d\d):?(\d\d)?)?(?: utc)?$`)
	ordinal      = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	dateSigns    = strings.NewReplacer("年", "-", "月", "-", "日", "", "–", "-", "‑", "-")
	// monthNames are English, German, French and Spanish. Three letters or more of a name will do.
	monthNames = [12]string{
		"january januar janvier enero", "february februar février febrero", "march märz mrz mars marzo", "april avril abril",
		"may mai mayo", "june juni juin junio", "july juli juillet julio", "august août agosto",
		"september septembre septiembre", "october oktober octobre octubre", "november novembre noviembre",
		"december dezember décembre diciembre",
	}
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun")
)

func parseMoment(text string) (m moment, ok bool) {
	if len(text) < 6 || len(text) > 64 {
		return m, false
	}
	if !isASCII(text) {
		text = dateSigns.Replace(norm.NFKC.String(text))
	}
	text = strings.ToLower(text)
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		start := strings.LastIndexAny(text[:colon], " t")
		if start < 0 || !m.readClock(text[start+1:]) {
			return m, false
		}
		text = strings.TrimSuffix(text[:start], " at")
	}
	return m, m.readDate(text)
}

func (m *moment) readClock(text string) bool {
	parts := clockPattern.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	m.hour = atoi(parts[1])
	m.minute = atoi(parts[2])
	m.second = atoi(parts[3])
	m.nanosecond = atoi((parts[4] + "000000000")[:9])
	if half := parts[5]; half != "" {
		if m.hour > 12 {
			return false
		}
		m.hour %= 12
		if half == "pm" {
			m.hour += 12
		}
	}
	if sign := parts[7]; sign != "" {
		m.zone = time.FixedZone("", atoi(sign+"60")*(60*atoi(parts[8])+atoi(parts[9])))
	} else if parts[6] != "" {
		m.zone = time.UTC
	}
	return m.hour < 24 && m.minute < 60 && m.second < 60 && atoi(parts[8]) < 24 && atoi(parts[9]) < 60
}

func (m *moment) readDate(text string) bool {
	if strings.ContainsAny(text, "snrt") {
		text = ordinal.ReplaceAllString(text, "$1")
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '/' || r == '.' || r == ' ' || r == ',' })
	if len(parts) == 4 && slices.Contains(weekdays, parts[0]) {
		parts = parts[1:]
	}
	if len(parts) != 3 {
		return false
	}
	day, month, year := parts[0], parts[1], parts[2]
	switch {
	case !allDigits(day):
		day, month = month, day
	case len(day) == 4:
		day, year = year, day
	case allDigits(month):
		// With a short year, 1.2.10 is as likely a version, and 24-01-31 may start with its year.
		m.either, m.dotted = true, strings.Count(text, ".") >= 2
		if len(year) == 2 && !strings.Contains(text, "/") && (len(day+month) < 4 || !strings.Contains(text, ".")) {
			return false
		}
	}
	if !allDigits(day) || len(day) > 2 || !allDigits(year) || len(year) != 2 && len(year) != 4 {
		return false
	}
	m.day, m.year = atoi(day), atoi(year)
	if len(year) == 2 { // as Excel has it, 29 is 2029 and 30 is 1930
		m.year = 1930 + (m.year+70)%100
	}
	if allDigits(month) && allDigits(parts[0]) && len(month) <= 2 {
		m.month = atoi(month)
	} else {
		m.month = monthNumber(month)
	}
	return m.day >= 1 && m.day <= 31 && m.month >= 1 && (m.month <= 12 || m.either && m.month <= 31 && m.day <= 12)
}

// monthNumber returns zero unless word starts the names of exactly one month.
func monthNumber(word string) (month int) {
	for i, names := range monthNames {
		if len(word) >= 3 && (strings.HasPrefix(names, word) || strings.Contains(names, " "+word)) {
			if month != 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

// order is the order that the spelling proves, if it proves one.
func (m *moment) order() DateOrder {
	switch {
	case m.either && m.day > 12:
		return DayFirst
	case m.either && m.month > 12:
		return MonthFirst
	}
	return ""
}

func (m *moment) unsure() bool { return m.either && !m.dotted && m.order() == "" && m.day != m.month }

func (m *moment) midnight() bool { return m.hour+m.minute+m.second+m.nanosecond == 0 }

// date spells the day as YYYY-MM-DD.
func (m *moment) date(text string, order DateOrder) (string, error) {
	day, month := m.day, m.month
	switch proven := m.order(); {
	case m.unsure() && order == "":
		return "", fmt.Errorf("%s could be %d %s or %d %s; say which with --date-order dmy or --date-order mdy",
			fault.Quote(text), day, time.Month(month), month, time.Month(day))
	case proven != "" && order != "" && proven != order:
		return "", fmt.Errorf("%s is not a date in the order %s, in which the column is read", fault.Quote(text), order)
	case m.either && cmp.Or(order, proven) == MonthFirst:
		day, month = month, day
	}
	at := time.Date(m.year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if at.Day() != day {
		return "", fmt.Errorf("%s is not a real date", fault.Quote(text))
	}
	m.day, m.month, m.either = day, month, false
	return at.Format(time.DateOnly), nil
}

// timestamp spells the moment in RFC 3339.
func (m *moment) timestamp(text string, style Style) (string, error) {
	if _, err := m.date(text, style.DateOrder); err != nil {
		return "", err
	}
	zone := cmp.Or(m.zone, style.Zone, time.UTC)
	at := time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second, m.nanosecond, zone)
	if at.Hour() != m.hour || at.Minute() != m.minute {
		return "", fmt.Errorf("%s did not happen in %s, where the clocks went forward; add its offset", fault.Quote(text), zone)
	}
	// Clocks go back by an hour or, in a few places, by half of one.
	for _, shift := range []time.Duration{-time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour} {
		if other := at.Add(shift); other.Hour() == m.hour && other.Minute() == m.minute {
			return "", fmt.Errorf("%s happened twice in %s, where the clocks went back; add its offset", fault.Quote(text), zone)
		}
	}
	return at.UTC().Format(time.RFC3339Nano), nil
}

// atoi reads digits that have been checked. No digits are zero.
func atoi(digits string) int {
	if digits == "" {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}
