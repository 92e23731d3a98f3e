package plot

import (
	"strings"
	"testing"

	"github.com/shopspring/decimal"
)

func TestNumbersAreWrittenForReading(t *testing.T) {
	for text, want := range map[string][2]string{
		"0":                   {"0", "0"},
		"1234567.50":          {"1,234,567.50", "1.23M"},
		"-1000":               {"−1,000", "−1K"},
		"999999":              {"999,999", "1M"},
		"33.3333333333333333": {"33.33", "33.3"},
		"0.50":                {"0.50", "0.5"},
		"0.00123456":          {"0.00123", "0.00123"},
		"0.00000012":          {"1.2e-7", "1.2e-7"},
		"-1.239e400":          {"−1.24e400", "−1.24e400"},
	} {
		value := decimal.RequireFromString(text)
		if got := [2]string{full(value), brief(value)}; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestTicksAreRound(t *testing.T) {
	for values, want := range map[string]string{
		"0":               "0 1",
		"1 2":             "0 1 2",
		"5 5":             "0 1 2 3 4 5",
		"0.1 0.47":        "0 0.1 0.2 0.3 0.4 0.5",
		"-800 1200":       "−1,000 −500 0 500 1,000 1,500",
		"-7 -2":           "−8 −6 −4 −2 0",
		"9 153691.28":     "0 50K 100K 150K 200K",
		"1000100 1000420": "1,000,100 1,000,200 1,000,300 1,000,400 1,000,500",
	} {
		var parsed []decimal.Decimal
		for text := range strings.FieldsSeq(values) {
			parsed = append(parsed, decimal.RequireFromString(text))
		}
		s := scaleToFit(parsed)
		var labels []string
		for _, tick := range s.ticks() {
			labels = append(labels, s.label(tick))
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}
