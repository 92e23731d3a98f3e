package autopilot

import (
	"math"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/lib/plot"
	"remit/views/ui"
)

// OverviewPage is how the agents have fared.
type OverviewPage struct {
	*actionlog.Figures
	Filter   ui.Form
	Refusals []actionlog.Refusals
	Budgets  []AgentBudgets
}

// AgentBudgets are the meters of one agent.
type AgentBudgets struct {
	App    *catalog.App
	Agent  string
	Meters []ui.Meter
}

// OverviewCharts are the overview's, in the order in which it shows them.
func OverviewCharts(figures *actionlog.Figures) []plot.Chart {
	var labels []string
	for _, period := range figures.Periods {
		labels = append(labels, periodLabel(figures.Span, period))
	}
	series := func(name string, value func(actionlog.Tally) *string) plot.Series {
		s := plot.Series{Name: name}
		for _, period := range figures.Periods {
			s.Values = append(s.Values, value(period))
		}
		return s
	}
	counts := func(name string, n func(actionlog.Tally) int) plot.Series {
		return series(name, func(t actionlog.Tally) *string { return new(strconv.Itoa(n(t))) })
	}
	chart := func(kind plot.Kind, title string, series ...plot.Series) plot.Chart {
		return plot.Chart{Kind: kind, Title: title, Labels: labels, Series: series, Time: true}
	}
	return []plot.Chart{
		chart(plot.Line, "Calls by outcome",
			counts("Ran unattended", func(t actionlog.Tally) int { return t.Unattended }),
			counts("Waiting", func(t actionlog.Tally) int { return t.Waiting }),
			counts("Approved", func(t actionlog.Tally) int { return t.Approved }),
			counts("Skipped", func(t actionlog.Tally) int { return t.Skipped }),
			counts("Lapsed", func(t actionlog.Tally) int { return t.Lapsed }),
			counts("Refused", func(t actionlog.Tally) int { return t.Refused })),
		chart(plot.Bar, "Approval rate, in percent",
			series("Approved", func(t actionlog.Tally) *string { return percent(t.Approved, t.Decided()) }),
			series("Approved unchanged", func(t actionlog.Tally) *string { return percent(t.Approved-t.Edited, t.Decided()) })),
		chart(plot.Bar, "Time to a decision, in minutes",
			series("Median", func(t actionlog.Tally) *string { return minutes(t.Median) }),
			series("90th percentile", func(t actionlog.Tally) *string { return minutes(t.Slow) })),
		chart(plot.Bar, "Refusals", counts("Refused", func(t actionlog.Tally) int { return t.Refused })),
	}
}

func periodLabel(span actionlog.Span, period actionlog.Tally) string {
	if span.Unit == "hour" {
		return period.Start.Format(time.RFC3339)
	}
	return period.Start.Format(time.DateOnly)
}

func percent(part, whole int) *string {
	if whole == 0 {
		return nil
	}
	// Nearly all is not all, and a few are not none.
	share := int(math.RoundToEven(100 * float64(part) / float64(whole)))
	if part > 0 && part < whole {
		share = min(max(share, 1), 99)
	}
	return new(strconv.Itoa(share))
}

// shareOfCalls never rounds some calls down to none.
func shareOfCalls(part int, t actionlog.Tally) string {
	if part > 0 && 100*part < t.Calls() {
		return "under 1% of calls"
	}
	return *percent(part, t.Calls()) + "% of calls"
}

func spread(t actionlog.Tally) string {
	if t.Slow == nil {
		return "no decisions"
	}
	return "median; 90% within " + took(t.Slow)
}

func rate(t actionlog.Tally) string {
	if share := percent(t.Approved, t.Decided()); share != nil {
		return *share + "%"
	}
	return "–"
}

func minutes(seconds *float64) *string {
	if seconds == nil {
		return nil
	}
	return new(strconv.FormatFloat(*seconds/60, 'f', 2, 64))
}

// took rounds up, so that "within" is true: to the second or, from an hour on, to the minute.
func took(seconds *float64) string {
	if seconds == nil {
		return "–"
	}
	in := func(n int, unit string) string { return strconv.Itoa(n) + "\u00a0" + unit }
	n, large, small := int(math.Ceil(*seconds)), "min", "s"
	if n >= 3600 {
		n, large, small = (n+59)/60, "h", "min"
	}
	switch {
	case n < 60:
		return in(n, small)
	case n%60 == 0:
		return in(n/60, large)
	}
	return in(n/60, large) + "\u00a0" + in(n%60, small)
}

func spanOptions() (options []ui.Option) {
	for _, span := range actionlog.Spans() {
		options = append(options, ui.Opt(span.Name, span.Name))
	}
	return options
}

func appOptions(f *ui.Frame) (options []ui.Option) {
	for _, viewer := range f.Viewers {
		options = append(options, ui.Opt(viewer.App.Slug, viewer.App.Name))
	}
	return options
}
