package catalog

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"remit/internal/access/expr"
)

// TypeTimestamp is a moment, to the microsecond, spelled in UTC.
const TypeTimestamp Type = "timestamp"

var timestampType = Traits{
	name: TypeTimestamp, parse: parseTimestamp, Kind: expr.Timestamp,
	Schema: "string", Format: "date-time", note: says("RFC 3339, with a zone."),
	sql: "timestamptz", spell: spellTimestamp, families: []string{"timestamp", "timestamptz"}, Uncast: true,
	spelledAs: []Type{TypeText}, adopt: adoptAsTimestamp,
	Dated: true, Ranged: true,
}

func parseTimestamp(c *Column, text string) (canonical, expected string) {
	text = strings.TrimSpace(text)
	if at, ok := c.moment(expr.Timestamp, text); ok {
		return at, ""
	}
	if at, ok := c.moment(expr.Timestamp, strings.ToUpper(strings.Replace(text, " ", "T", 1))); ok {
		return at, ""
	}
	return "", "a time with its zone, such as 2026-03-01T09:30:00Z"
}

// spellTimestamp relies on the session's time zone being UTC and its date style ISO.
func spellTimestamp(value string) string {
	return "replace(replace(replace(" + value + "::timestamptz::text, ' ', 'T'), '+00', 'Z'), 'TBC', ' BC')"
}

// AppendPrintedTimestamp does to a timestamp as PostgreSQL has printed it what spellTimestamp would. That is a third of
// PostgreSQL's work on a list of rows.
func AppendPrintedTimestamp(out, printed []byte) []byte {
	day, clock, finite := bytes.Cut(printed, []byte(" "))
	if out = append(out, day...); !finite {
		return out
	}
	clock, era, utc := bytes.Cut(clock, []byte("+00"))
	if out = append(append(out, 'T'), clock...); utc {
		out = append(append(out, 'Z'), era...)
	}
	return out
}

var finerThanMicroseconds = regexp.MustCompile(`[.,]\d{6}\d*[1-9]`)

// adoptAsTimestamp takes a date for the moment at which it begins in the zone.
func adoptAsTimestamp(from Type, text string, zone *time.Location) (respelled string, whole bool) {
	if from != TypeDate {
		return text, !finerThanMicroseconds.MatchString(text)
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day.UTC().Format(time.RFC3339), true
	}
	if day, bc := strings.CutSuffix(text, " BC"); bc {
		return day + "T00:00:00Z BC", true
	} else if !strings.HasSuffix(day, "infinity") {
		return day + "T00:00:00Z", true
	}
	return text, true
}
