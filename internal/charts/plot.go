package charts

import (
	"slices"
	"strings"

	"remit/internal/catalog"
	"remit/internal/plot"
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
	chart := plot.Chart{Kind: f.Kind, Title: f.Title}
	if f.Groups == 0 {
		chart.Series = []plot.Series{{Name: f.Title, Values: f.Rows[0]}}
		for _, column := range f.Columns {
			chart.Labels = append(chart.Labels, Heading(column.Name))
		}
		return chart
	}
	if f.Groups == 1 {
		for _, column := range f.Columns[1:] {
			chart.Series = append(chart.Series, plot.Series{Name: Heading(column.Name)})
		}
	}
	for _, row := range f.Rows {
		at := slices.Index(chart.Labels, label(row[0]))
		if at < 0 || f.Groups == 1 { // two rows may share a name
			at, chart.Labels = len(chart.Labels), append(chart.Labels, label(row[0]))
		}
		for series, value := range row[f.Groups:] {
			if f.Groups == 2 {
				if series = slices.IndexFunc(chart.Series, func(s plot.Series) bool { return s.Name == label(row[1]) }); series < 0 {
					series = len(chart.Series)
					chart.Series = append(chart.Series, plot.Series{Name: label(row[1])})
				}
			}
			values := &chart.Series[series].Values
			*values = append(*values, make([]*string, max(0, at+1-len(*values)))...)
			(*values)[at] = value
		}
	}
	for i := range chart.Series {
		values := &chart.Series[i].Values
		*values = append(*values, make([]*string, len(chart.Labels)-len(*values))...)
	}
	dated := f.Columns[0].Type == catalog.TypeDate || f.Columns[0].Type == catalog.TypeTimestamp
	chart.Time = dated && slices.IsSorted(chart.Labels) && !slices.Contains(chart.Labels, label(nil))
	return chart
}
