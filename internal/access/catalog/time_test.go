package catalog

import (
	"testing"
	"time"
)

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30m": 30 * time.Minute, "90d": 90 * day, "": 0, "0d": 0, "-1h": 0, "7": 0, "1.5d": 0, "99999999d": 0,
	} {
		if got, err := ParseSpan(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestParseRate(t *testing.T) {
	for text, want := range map[string]string{
		"3/week": "3/week", "3 / Week": "3/week", "600": "600/minute", "0/day": refused, "3/fortnight": refused, "many/day": refused,
	} {
		got := refused
		if rate, err := parseRate(text, "minute"); err == nil {
			got = rate.String()
		}
		if got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
