package analysis

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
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

	column *catalog.Column
	// filled counts the rows that have a value.
	filled json.RawMessage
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

// opsFor leaves out a count of distinct values, which takes a sort, where another figure gives it.
func opsFor(table *catalog.Table, column *catalog.Column) []string {
	ops := suitableOps(column)
	if allDiffer(table, column) || hasFewValues(column) {
		return slices.DeleteFunc(ops, func(op string) bool { return op == "count_distinct" })
	}
	return ops
}

func allDiffer(table *catalog.Table, column *catalog.Column) bool {
	return column.Unique && !table.Attached()
}

func hasFewValues(column *catalog.Column) bool {
	return column.Type == catalog.TypeBoolean || column.Type == catalog.TypeEnum && column.Stored == nil
}

func suitableOps(column *catalog.Column) []string {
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
		for _, op := range opsFor(view.Table, column) {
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
		c := &columnSummary{Name: column.Name, Type: column.Type, column: column}
		into := map[string]*json.RawMessage{"count": &c.filled, "count_distinct": &c.Distinct, "min": &c.Min, "max": &c.Max, "sum": &c.Sum, "avg": &c.Mean}
		for _, op := range opsFor(view.Table, column) {
			at++
			*into[op] = figures.Columns[at].Type.AppendJSON(nil, cells[at])
		}
		if allDiffer(view.Table, column) {
			c.Distinct = c.filled
		}
		rows, _ := s.RowCount.Int64() // both are counts
		filled, _ := json.Number(c.filled).Int64()
		c.Nulls, s.Columns = rows-filled, append(s.Columns, c)
	}
	return nil
}

// countValues finds the commonest values of a column whose values are words.
func (c *columnSummary) countValues(ctx context.Context, call *toolbox.Call, view *policy.View) error {
	if !c.Type.Is().Tallied {
		return nil
	}
	if bytes.Equal(c.Distinct, c.filled) {
		return c.listFirst(ctx, call, view)
	}
	count := "count_" + c.Name // of values, so that the group of nulls comes last
	figures, err := charts.Compute(ctx, call.Session, view, charts.Query{Filter: call.Arguments.Get("filter").Text, Limit: max(commonest, len(c.column.Values)),
		Question: tables.Question{GroupBy: []string{c.Name}, Metrics: []tables.Metric{{Op: "count", Column: c.Name}}, Sort: count + " desc"}})
	if err != nil {
		return err
	}
	for _, row := range figures.Rows {
		if row[0] != nil {
			c.Commonest = append(c.Commonest, frequency{c.Type.AppendJSON(nil, row[0]), json.Number(*row[1])})
		}
	}
	if c.Distinct == nil {
		c.Distinct = strconv.AppendInt(nil, int64(len(c.Commonest)), 10)
	}
	c.Commonest = c.Commonest[:min(len(c.Commonest), commonest)]
	return nil
}

// listFirst is countValues where no value comes twice, so that the first in order are as common as any.
func (c *columnSummary) listFirst(ctx context.Context, call *toolbox.Call, view *policy.View) (err error) {
	q := tables.Query{Fields: tables.FieldsOf(c.column), Sort: []tables.Order{{Field: policy.Field{Column: c.column}}}, Limit: commonest, Clip: charts.MaxLabel}
	if q.Filter, err = records.Filter(view, call); err != nil {
		return err
	}
	return call.List(ctx, view, q, func(record tables.Record) bool {
		if value := record.Cells[0]; value != nil {
			c.Commonest = append(c.Commonest, frequency{c.Type.AppendJSON(nil, new(fault.Shorten(*value, charts.MaxLabel))), "1"})
		}
		return true
	})
}
