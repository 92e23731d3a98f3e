package charts

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/lib/plot"
)

// Heading is a column's name in words: "Sum of amount" for sum_amount.
func Heading(name string) string {
	for _, op := range [][2]string{{"count_distinct_", "distinct "}, {"count_", "count of "}, {"sum_", "sum of "}, {"avg_", "average "}, {"min_", "lowest "}, {"max_", "highest "}} {
		if rest, found := strings.CutPrefix(name, op[0]); found {
			return catalog.Words(op[1] + rest)
		}
	}
	return catalog.Words(name)
}

func label(cell catalog.Cell) string {
	if cell == nil {
		return "(none)"
	}
	return *cell
}

// Plot lays the figures out for drawing: a series for each metric or, with two groups, for each value of the second.
func (f *Figures) Plot() plot.Chart {
	chart := plot.Chart{Kind: f.Kind, Title: f.Title, More: f.More, Rest: f.Rest}
	if f.Groups == 0 {
		chart.Series = []plot.Series{{Name: f.Title, Values: f.Rows[0]}}
		for _, column := range f.Columns {
			chart.Labels = append(chart.Labels, Heading(column.Name))
		}
		return chart
	}
	if f.Groups == 2 {
		f.split(&chart)
	} else {
		for _, row := range f.Rows {
			chart.Labels = append(chart.Labels, label(row[0]))
		}
		for i, column := range f.Columns[1:] {
			series := plot.Series{Name: Heading(column.Name)}
			for _, row := range f.Rows {
				series.Values = append(series.Values, row[1+i])
			}
			chart.Series = append(chart.Series, series)
		}
	}
	chart.Time = f.Columns[0].Type.Is().Dated && slices.IsSorted(chart.Labels) && !slices.Contains(chart.Labels, label(nil))
	return chart
}

// split gives each value of the first grouping a label, and each of the second a series, though two may share a name.
func (f *Figures) split(chart *plot.Chart) {
	groups, series := f.keys(0), f.keys(1)
	places, taken := map[int]int{}, map[[2]int]bool{}
	for i, row := range f.Rows {
		if series[i] == len(chart.Series) {
			chart.Series = append(chart.Series, plot.Series{Name: label(row[1])})
		}
		// Texts that were cut can look alike and have no keys. Neither value may take the other's place.
		at, known := places[groups[i]]
		if !known || taken[[2]int{at, series[i]}] {
			at, chart.Labels = len(chart.Labels), append(chart.Labels, label(row[0]))
		}
		places[groups[i]], taken[[2]int{at, series[i]}] = at, true
		values := &chart.Series[series[i]].Values
		*values = append(*values, make([]*string, max(0, at+1-len(*values)))...)
		(*values)[at] = row[2]
	}
	for i := range chart.Series {
		values := &chart.Series[i].Values
		*values = append(*values, make([]*string, len(chart.Labels)-len(*values))...)
	}
}
