package plot

import (
	"fmt"
	"time"
)

// numbers makes a series in which "" is a missing value.
func numbers(name string, texts ...string) Series {
	s := Series{Name: name, Values: make([]*string, len(texts))}
	for i, text := range texts {
		if text != "" {
			s.Values[i] = &text
		}
	}
	return s
}

func times(n int, text func(int) string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = text(i)
	}
	return texts
}

func vendors(n int) []string {
	return times(n, func(i int) string { return fmt.Sprint("Vendor ", i+1) })
}

func dates(n, months, days int) []string {
	start := time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC)
	return times(n, func(i int) string { return start.AddDate(0, i*months, i*days).Format(time.DateOnly) })
}

// uneven makes series whose values rise with some noise.
func uneven(count, n int) []Series {
	all := make([]Series, count)
	for s := range all {
		all[s] = numbers(fmt.Sprint("Region ", s+1), times(n, func(i int) string {
			return fmt.Sprintf("%d.50", 900*(s+1)+i*70+(i+s)*7919%1500)
		})...)
	}
	return all
}

func one(texts ...string) []Series { return []Series{numbers("Sum of amount", texts...)} }

// samples are the charts that every change should be looked at with.
func samples() []Chart {
	four := []string{"North", "South", "East Anglia", "West"}
	long := []string{"Aux joyeux ecclésiastiques", "Plutzer Lebensmittelgroßmärkte AG", "東京トレーダーズ株式会社", "",
		"Cooperativa de Quesos 'Las Cabras' y Derivados Lácteos del Norte de España, S.A."}
	hours := times(30, func(i int) string { return fmt.Sprintf("2026-03-%02dT%02d:00:00+01:00", 1+i/24, i%24) })
	return []Chart{
		{Kind: Bar, Title: "Owed by region", Labels: four, Series: one("153691.28", "117981.18", "9050.50", "42000.00")},
		{Kind: Bar, Title: "Negative and missing", Labels: four, Series: one("1200", "-800", "", "0")},
		{Kind: Bar, Title: "Which five vendors do we owe most, counting only invoices that are overdue?", Labels: long, Series: one("153691.28", "117981.18", "50000", "", "-21000.5")},
		{Kind: Bar, Title: "Three series", Labels: four, Series: uneven(3, 4)},
		{Kind: Bar, Title: "200 groups", Labels: vendors(200), Series: uneven(1, 200)},
		{Kind: Bar, Title: "Twelve series", Labels: four, Series: uneven(12, 4)},
		{Kind: Bar, Title: "Months", Time: true, Labels: dates(12, 1, 0), Series: uneven(1, 12)},
		{Kind: Bar, Title: "200 days", Time: true, Labels: dates(200, 0, 1), Series: uneven(1, 200)},
		{Kind: Bar, Title: "Quarters", Time: true, Labels: dates(6, 3, 0), Series: uneven(2, 6)},
		{Kind: Bar, Title: "Huge", Labels: four, Series: one("1e400", "3.5e399", "12", "-2e399")},
		{Kind: Bar, Title: "Tiny", Labels: four, Series: one("0.00000012", "0.00000031", "0.000000004", "0.0000002")},
		{Kind: Bar, Title: "No rows"},
		{Kind: Line, Title: "Weeks", Time: true, Labels: dates(10, 0, 7), Series: uneven(3, 10)},
		{Kind: Line, Title: "Twelve lines", Time: true, Labels: dates(23, 1, 0), Series: uneven(12, 23)},
		{Kind: Line, Title: "Gaps", Time: true, Labels: []string{"2026-01-01", "2026-02-01", "2026-03-01", "2026-04-01", "2026-09-01", ""}, Series: one("1000100", "", "1000350", "1000200", "1000420", "5")},
		{Kind: Line, Title: "200 names", Labels: vendors(200), Series: uneven(1, 200)},
		{Kind: Line, Title: "Long names", Labels: long, Series: uneven(1, 5)},
		{Kind: Line, Title: "One day", Time: true, Labels: []string{"2026-05-17"}, Series: one("3")},
		{Kind: Area, Title: "Hours", Time: true, Labels: hours, Series: uneven(2, 30)},
		{Kind: Area, Title: "Profit", Time: true, Labels: times(5, func(i int) string { return fmt.Sprint(2021+i, "-01-01") }), Series: one("-1500000", "-200000", "900000", "2500000", "1800000")},
		{Kind: Pie, Title: "Share", Labels: long, Series: one("153691.28", "117981.18", "50000", "0", "21")},
		{Kind: Pie, Title: "200 slices", Labels: vendors(200), Series: uneven(2, 200)},
		{Kind: Pie, Title: "Negative pie", Labels: four, Series: one("5", "-3", "2", "1")},
		{Kind: Pie, Title: "Whole", Labels: four[:1], Series: one("7")},
	}
}
