package plot

import (
	"encoding/json"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// Table is the figures that a query gave for a chart. Its JSON is a stored format, that of a public link.
type Table struct {
	Title string `json:"title,omitempty"`
	Kind  Kind   `json:"kind,omitempty"`
	// Columns are first the groups, of which there are Groups, and then the metrics.
	Columns []*catalog.Column `json:"columns"`
	Groups  int               `json:"groups"`
	Rows    [][]catalog.Cell  `json:"rows"`
	// More means that there are groups past the limit, and Limited that the caller's rows are limited.
	More    bool `json:"more,omitempty"`
	Limited bool `json:"limited,omitempty"`
	// Rest is, for a pie, what the groups past the limit come to. It is nil if its metric does not add up.
	Rest catalog.Cell `json:"rest,omitempty"`
	// Keys numbers, for each grouping, the value of each row. It is there only where two values go by one name.
	Keys map[int][]int `json:"keys,omitempty"`
}

// ReadTable reads figures that a public link or a card has kept.
func ReadTable(text string) (table *Table, err error) {
	err = json.Unmarshal([]byte(text), &table)
	return table, err
}

// Heading is a column's name in words: "Sum of amount" for sum_amount.
func Heading(name string) string {
	for _, op := range [][2]string{{"count_distinct_", "distinct "}, {"count_", "count of "}, {"sum_", "sum of "}, {"avg_", "average "}, {"median_", "median "}, {"min_", "lowest "}, {"max_", "highest "}} {
		if rest, found := strings.CutPrefix(name, op[0]); found {
			return catalog.Words(op[1] + rest)
		}
	}
	return catalog.Words(name)
}

func labelOf(cell catalog.Cell) string {
	if cell == nil {
		return "(none)"
	}
	return *cell
}

// Plot lays the figures out for drawing: a series for each metric or, with two groups, for each value of the second.
func (t *Table) Plot() Chart {
	chart := Chart{Kind: t.Kind, Title: t.Title, More: t.More, Rest: t.Rest}
	if t.Groups == 0 {
		chart.Series = []Series{{Name: t.Title, Values: t.Rows[0]}}
		for _, column := range t.Columns {
			chart.Labels = append(chart.Labels, Heading(column.Name))
		}
		return chart
	}
	if t.Groups == 2 {
		t.split(&chart)
	} else {
		for _, row := range t.Rows {
			chart.Labels = append(chart.Labels, labelOf(row[0]))
		}
		for i, column := range t.Columns[1:] {
			series := Series{Name: Heading(column.Name)}
			for _, row := range t.Rows {
				series.Values = append(series.Values, row[1+i])
			}
			chart.Series = append(chart.Series, series)
		}
	}
	chart.Time = t.Columns[0].Type.Is().Dated && slices.IsSorted(chart.Labels) && !slices.Contains(chart.Labels, labelOf(nil))
	return chart
}

// split gives each value of the first grouping a label, and each of the second a series, though two may share a name.
func (t *Table) split(chart *Chart) {
	groups, series := t.KeysOf(0), t.KeysOf(1)
	places, taken := map[int]int{}, map[[2]int]bool{}
	for i, row := range t.Rows {
		if series[i] == len(chart.Series) {
			chart.Series = append(chart.Series, Series{Name: labelOf(row[1])})
		}
		// Texts that were cut can look alike and have no keys. Neither value may take the other's place.
		at, known := places[groups[i]]
		if !known || taken[[2]int{at, series[i]}] {
			at, chart.Labels = len(chart.Labels), append(chart.Labels, labelOf(row[0]))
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

// KeysOf numbers the different values of a grouping as they come, and gives that number for each row.
func (t *Table) KeysOf(group int) []int {
	if t.Keys[group] != nil {
		return t.Keys[group]
	}
	type value struct {
		none bool
		text string
	}
	keys, seen := make([]int, len(t.Rows)), map[value]int{}
	for i, row := range t.Rows {
		v := value{row[group] == nil, labelOf(row[group])}
		if _, known := seen[v]; !known {
			seen[v] = len(seen)
		}
		keys[i] = seen[v]
	}
	return keys
}
