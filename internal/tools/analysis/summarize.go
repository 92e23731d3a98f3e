package analysis

import (
	"context"
	"encoding/json"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/tools/charts"
	"remit/internal/tools/records"
	"remit/models"
)

const (
	commonest = 5
	// columnsAtOnce keeps one statement within PostgreSQL's limit on the values of a row.
	columnsAtOnce = 100
)

type summary struct {
	RowCount    json.Number      `json:"row_count"`
	Columns     []*columnSummary `json:"columns"`
	ColumnsCut  string           `json:"columns_cut,omitempty"`
	RowsLimited bool             `json:"rows_limited,omitempty"`
}

type columnSummary struct {
	Name      string          `json:"name"`
	Type      catalog.Type    `json:"type"`
	Nulls     int64           `json:"nulls"`
	Distinct  json.RawMessage `json:"distinct,omitempty"`
	Min       json.RawMessage `json:"min,omitempty"`
	Max       json.RawMessage `json:"max,omitempty"`
	Sum       json.RawMessage `json:"sum,omitempty"`
	Mean      json.RawMessage `json:"mean,omitempty"`
	Commonest []frequency     `json:"commonest,omitempty"`
}

type frequency struct {
	Value json.RawMessage `json:"value"`
	Count json.Number     `json:"count"`
}

func summarizeTool(table *toolbox.Schema) *toolbox.Tool {
	return &toolbox.Tool{
		Name: "summarize", Title: "Summarize a table",
		Description: "Get an overview or profile of a table: its row count and, for each column, statistics that suit its type, " +
			"such as nulls, distinct values, range, mean and commonest values.",
		Risk: models.Low, Kind: models.KindRead, Result: summaryResult, Input: toolbox.Object(table, records.FilterSchema("Which rows to take in")),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			view, err := records.Listed(call)
			if err != nil {
				return toolbox.Outcome{}, err
			}
			result, err := summarize(ctx, call, view)
			return toolbox.Outcome{Result: result, Summary: "summarize " + view.Table.Plural()}, err
		},
	}
}

func summarize(ctx context.Context, call *toolbox.Call, view *policy.View) ([]byte, error) {
	s := summary{Columns: []*columnSummary{}}
	chunks := slices.Collect(slices.Chunk(view.Open[1:], columnsAtOnce)) // the first is uid
	if len(chunks) == 0 {
		chunks = append(chunks, nil) // the rows are counted all the same
	}
	for _, columns := range chunks {
		if err := s.measure(ctx, call, view, columns); err != nil {
			return nil, err
		}
	}
	size := 0
	for i, column := range s.Columns {
		if err := column.countValues(ctx, call, view); err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(column)
		if err != nil {
			return nil, err
		}
		size += len(encoded)
		if size > call.MaxBytes {
			s.Columns = s.Columns[:i]
			s.ColumnsCut = "The result reached its size limit. aggregateRecords can measure the other columns."
			break
		}
	}
	out, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return append(toolbox.AppendWithheld(out[:len(out)-1], view.Withheld), '}'), nil
}

func opsFor(column *catalog.Column) []string {
	ranged := []expr.TextType{expr.Declared, expr.Interval, expr.Clock, expr.ZoneClock}
	if order := column.Order(); order != nil && slices.Contains(ranged, order.Type) {
		return []string{"count", "count_distinct", "min", "max"}
	}
	switch is := column.Type.Is(); {
	case is.Numeric:
		return []string{"count", "count_distinct", "min", "max", "sum", "avg"}
	case is.Dated:
		return []string{"count", "count_distinct", "min", "max"}
	case is.Document:
		return []string{"count"}
	default:
		return []string{"count", "count_distinct"}
	}
}

// measure computes what one pass over the rows can tell of some columns.
func (s *summary) measure(ctx context.Context, call *toolbox.Call, view *policy.View, columns []*catalog.Column) error {
	metrics := []tables.Metric{{Op: "count"}}
	for _, column := range columns {
		for _, op := range opsFor(column) {
			metrics = append(metrics, tables.Metric{Op: op, Column: column.Name})
		}
	}
	question := tables.Question{Metrics: metrics, ByPosition: true}
	figures, err := charts.Compute(ctx, call.Session, view, charts.Query{Question: question, Filter: call.Arguments.Get("filter").Text})
	if err != nil {
		return err
	}
	cells, at := figures.Rows[0], 0
	s.RowCount, s.RowsLimited = json.Number(*cells[0]), figures.Limited
	for _, column := range columns {
		c := &columnSummary{Name: column.Name, Type: column.Type}
		var count json.RawMessage
		into := map[string]*json.RawMessage{"count": &count, "count_distinct": &c.Distinct, "min": &c.Min, "max": &c.Max, "sum": &c.Sum, "avg": &c.Mean}
		for _, op := range opsFor(column) {
			at++
			*into[op] = figures.Columns[at].Type.AppendJSON(nil, cells[at])
		}
		rows, _ := s.RowCount.Int64() // both are counts
		filled, _ := json.Number(count).Int64()
		c.Nulls, s.Columns = rows-filled, append(s.Columns, c)
	}
	return nil
}

// countValues finds the commonest values of a column whose values are words.
func (c *columnSummary) countValues(ctx context.Context, call *toolbox.Call, view *policy.View) error {
	if !c.Type.Is().Tallied {
		return nil
	}
	count := "count_" + c.Name // of values, so that the group of nulls comes last
	figures, err := charts.Compute(ctx, call.Session, view, charts.Query{Filter: call.Arguments.Get("filter").Text, Limit: commonest,
		Question: tables.Question{GroupBy: []string{c.Name}, Metrics: []tables.Metric{{Op: "count", Column: c.Name}}, Sort: count + " desc"}})
	if err != nil {
		return err
	}
	for _, row := range figures.Rows {
		if row[0] != nil {
			c.Commonest = append(c.Commonest, frequency{c.Type.AppendJSON(nil, row[0]), json.Number(*row[1])})
		}
	}
	return nil
}
