package plot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// figures is a chart's data, parsed.
type figures struct {
	labels []string
	dates  []time.Time // one for each label, or nil if the groups are not dates
	series []series
}

type series struct {
	name   string
	values []*decimal.Decimal // one for each label; nil for none
}

// figures parses the chart, and notes on the page what cannot be drawn.
func (c Chart) figures(page *canvas) figures {
	var f figures
	for _, label := range c.Labels {
		f.labels = append(f.labels, orBlank(label))
	}
	unreadable := 0
	for _, s := range c.Series {
		values := make([]*decimal.Decimal, len(c.Labels))
		for i, text := range s.Values[:min(len(s.Values), len(values))] {
			if text == nil {
				continue
			}
			if values[i] = parseNumber(*text); values[i] == nil {
				unreadable++
			}
		}
		f.series = append(f.series, series{strings.TrimSpace(s.Name), values})
	}
	if unreadable > 0 {
		page.note("Left out: %s out of range or not numeric.", count(unreadable, "value"))
	}
	if c.Time && c.Kind != Pie {
		f = f.dated(page)
	}
	return f
}

func orBlank(label string) string { return cmp.Or(strings.Join(strings.Fields(label), " "), "(blank)") }

// dated returns the groups whose labels are dates, in order. If none is, they all stay as named groups.
func (f figures) dated(page *canvas) figures {
	dates := make([]time.Time, len(f.labels))
	var kept []int
	for i, label := range f.labels {
		if date, ok := parseDate(label); ok {
			dates[i], kept = date, append(kept, i)
		}
	}
	if len(kept) == 0 {
		return f
	}
	if undated := len(f.labels) - len(kept); undated > 0 {
		page.note("Left out: %s with no date.", count(undated, "group"))
	}
	slices.SortStableFunc(kept, func(a, b int) int { return dates[a].Compare(dates[b]) })
	f = f.groups(kept)
	f.dates = pick(dates, kept)
	return f
}

// groups returns only the groups at the given places.
func (f figures) groups(places []int) figures {
	kept := figures{labels: pick(f.labels, places)}
	for _, s := range f.series {
		kept.series = append(kept.series, series{s.name, pick(s.values, places)})
	}
	return kept
}

// limitSeries keeps as many of the largest series as there are colours.
func (f figures) limitSeries(page *canvas) figures {
	if len(f.series) <= colours {
		return f
	}
	page.note("Showing the %d largest of %s series.", colours, whole(len(f.series)))
	sizes := make([]decimal.Decimal, len(f.series))
	for i, s := range f.series {
		for _, value := range s.values {
			sizes[i] = sizes[i].Add(size(value))
		}
	}
	f.series = pick(f.series, largest(sizes, colours))
	return f
}

// limitGroups keeps n groups: the first if they are ranked by value, or else the largest. The rest are not folded
// into one bar, since averages and the like do not add up.
func (f figures) limitGroups(page *canvas, n int) figures {
	if len(f.labels) <= n {
		return f
	}
	sizes, which := make([]decimal.Decimal, len(f.labels)), "first %d"
	if !ranked(f.series[0].values) {
		which = "%d largest"
		for _, s := range f.series {
			for i, value := range s.values {
				sizes[i] = sizes[i].Add(size(value))
			}
		}
	}
	page.note("Showing the "+which+" of %s.", n, count(len(f.labels), "group"))
	return f.groups(largest(sizes, n))
}

// ranked reports whether every group has a value, and they only rise or only fall.
func ranked(values []*decimal.Decimal) bool {
	rising := func(a, b *decimal.Decimal) int { return a.Cmp(*b) }
	falling := func(a, b *decimal.Decimal) int { return b.Cmp(*a) }
	return !slices.Contains(values, nil) && (slices.IsSortedFunc(values, rising) || slices.IsSortedFunc(values, falling))
}

// values returns every value that is there.
func (f figures) values() []decimal.Decimal {
	var all []decimal.Decimal
	for _, s := range f.series {
		for _, value := range s.values {
			if value != nil {
				all = append(all, *value)
			}
		}
	}
	return all
}

// tooltip names a value in full.
func (f figures) tooltip(s series, group int) string {
	name := f.labels[group]
	if len(f.series) > 1 {
		name += ", " + orBlank(s.name)
	}
	return name + ": " + separated(s.values[group].String())
}

// largest returns the places of the n largest sizes, in their first order. Among equals the earlier wins.
func largest(sizes []decimal.Decimal, n int) []int {
	places := make([]int, len(sizes))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return sizes[b].Cmp(sizes[a]) })
	return slices.Sorted(slices.Values(places[:n]))
}

func pick[T any](from []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = from[place]
	}
	return picked
}

func size(value *decimal.Decimal) decimal.Decimal {
	if value == nil {
		return decimal.Zero
	}
	return value.Abs()
}

func isNegative(value *decimal.Decimal) bool { return value != nil && value.IsNegative() }
