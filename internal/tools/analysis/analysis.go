// Package analysis is the tools that answer questions about a table in SQL, and draw the answers.
package analysis

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/plot"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/charts"
	"remit/internal/tools/records"
	"remit/models"
)

// The names by which pages call these tools.
const (
	Aggregate = "aggregateRecords"
	Draw      = "chartData"
	Share     = "shareChart"
)

// Tools offers analysis to a caller that can list a table, and SQL and sharing to one that is granted them.
func Tools(store *charts.Store, queries *Queries) toolbox.Family {
	return func(access *policy.Access, _ []*toolbox.Tool) (tools []*toolbox.Tool) {
		if table := records.Listable(access); table != nil {
			chart := chartTool(table, store)
			if decision := decideSQL(access); decision.Allowed {
				query := queries.tool(access, decision.Roles)
				query.Description += describeDatabases(access)
				tools = append(tools, query)
				queries.extendChart(chart, access, store)
			}
			tools = append(tools, aggregateTool(table), summarizeTool(table), chart)
		}
		if decision := access.Decide(policy.ShareCharts); decision.Allowed {
			tools = append(tools, &toolbox.Tool{
				Name: Share, Kind: models.KindShare, Title: "Share a chart by public link",
				Description: "Publish one of your charts: make a public link to its figures as they are now, for people who cannot sign in. The link can be revoked.",
				Risk:        models.High, Roles: decision.Roles,
				Input:  toolbox.Object(toolbox.UID("chart_uid", "From chartData.").Needed()),
				Result: toolbox.Returns(toolbox.String("url", "The public link.").Needed()),
				Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
					return store.Share(ctx, call, call.Arguments.Get("chart_uid").Text)
				},
			})
		}
		return tools
	}
}

func querySchema(table *toolbox.Schema, more ...*toolbox.Schema) *toolbox.Schema {
	metric := toolbox.Object(toolbox.String("op", "", tables.MetricOps()...).Needed(),
		toolbox.String("column", `A column, or arithmetic such as "unit_price * quantity" or "closed_on - opened_on" (days). Leave it out to count rows.`),
		toolbox.String("as", "Its key in the answer, such as revenue."))
	metrics := toolbox.List("metrics", "The figures to compute, keyed like sum_amount or count. Default: a count of rows.", metric, 20)
	groups := toolbox.List("group_by", `Columns such as "status" or "vendor.name". A date takes :day, :week, :month, :quarter or :year, `+
		`so that "due_date:month" is keyed due_date_month.`, toolbox.String("", ""), 8)
	metrics.Min, groups.Min = 0, 0
	return toolbox.Object(append([]*toolbox.Schema{
		table, metrics, groups, records.FilterSchema("Which rows to take in"),
		toolbox.String("having", `Which groups to keep, by the keys of the answer, such as "sum_amount > 1000".`),
		toolbox.String("timezone", "Where days begin, such as Europe/Berlin. Default: the app's."),
		toolbox.String("sort", `By the keys of the answer, such as "sum_amount desc". Default: by the groups.`),
		toolbox.Integer("limit", "The most groups to return.", 1, charts.MaxGroups),
	}, more...)...)
}

func aggregateTool(table *toolbox.Schema) *toolbox.Tool {
	return &toolbox.Tool{
		Name: Aggregate, Title: "Count, total or average rows",
		Description: "Compute counts, sums, averages, medians, minimums and maximums over a table, exactly, grouped by columns or by period. " +
			"Use it for totals, how many, how much, top and most, breakdowns and trends, in place of listing rows. " +
			"A group with no rows is absent, so the answer to who has none or too little also needs the list of everyone.",
		Risk: models.Low, Kind: models.KindRead, Input: querySchema(table), Result: figuresResult(),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			view, _, figures, err := compute(ctx, call)
			if err != nil {
				return toolbox.Outcome{}, err
			}
			return toolbox.Outcome{Result: appendFigures([]byte("{"), figures, call.MaxBytes), Summary: "aggregate " + view.Table.Plural()}, checkWhole(call, figures)
		},
	}
}

func chartTool(table *toolbox.Schema, store *charts.Store) *toolbox.Tool {
	var kinds []string
	for _, kind := range plot.Kinds() {
		kinds = append(kinds, string(kind))
	}
	return &toolbox.Tool{
		Name: Draw, Kind: models.KindChart, Title: "Draw a chart",
		Result: figuresResult(toolbox.String("chart_uid", "").Needed(), toolbox.String("url", "Its page.").Needed()),
		Description: "Draw, plot or graph an aggregate as a bar, line, area or pie chart, and save it to the app's Charts section. " +
			"The first grouping is the axis; each metric, or each value of a second grouping, is a series.",
		Risk:  models.Low,
		Input: querySchema(table, toolbox.String("type", "", kinds...).Needed(), toolbox.String("title", "What the chart shows.").Needed()),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			view, query, figures, err := compute(ctx, call)
			if err != nil {
				return toolbox.Outcome{}, err
			}
			figures.Title = call.Arguments.Get("title").Text
			figures.Kind = plot.Kind(call.Arguments.Get("type").Text)
			uid, address, err := store.Save(ctx, call, view, query, figures)
			return toolbox.Outcome{Result: drawn(call, uid, address, figures), Summary: "draw a chart of " + view.Table.Plural()}, err
		},
	}
}

func drawn(call *toolbox.Call, chart uuid.UUID, address string, figures *charts.Figures) []byte {
	out := exactjson.AppendString([]byte(`{"chart_uid":"`+chart.String()+`","url":`), address)
	return appendFigures(append(out, ','), figures, call.MaxBytes)
}

func compute(ctx context.Context, call *toolbox.Call) (view *policy.View, query charts.Query, figures *charts.Figures, err error) {
	if view, err = records.Listed(call); err != nil {
		return nil, query, nil, err
	}
	given := call.Arguments
	query = charts.Query{Filter: given.Get("filter").Text, Limit: given.Get("limit").Int(0), Question: tables.Question{
		GroupBy: given.Get("group_by").Strings(), Timezone: given.Get("timezone").Text, Having: given.Get("having").Text, Sort: given.Get("sort").Text,
	}}
	for _, metric := range given.Get("metrics").Items {
		query.Metrics = append(query.Metrics, tables.Metric{Op: metric.Get("op").Text, Column: metric.Get("column").Text, As: metric.Get("as").Text})
	}
	figures, err = charts.Compute(ctx, call.Session, view, query)
	return view, query, figures, err
}

// checkWhole refuses a playbook's step figures that lack groups which it did not leave out itself, or part of a text.
func checkWhole(call *toolbox.Call, figures *charts.Figures) error {
	cut := func(cell catalog.Cell) bool {
		return cell != nil && utf8.RuneCountInString(*cell) >= 500 && strings.HasSuffix(*cell, "…")
	}
	switch {
	case figures.More && !call.Arguments.Get("limit").Given():
		return call.MayShorten("There are more than the limit of 1,000 groups.")
	case slices.ContainsFunc(figures.Rows, func(row []catalog.Cell) bool { return slices.ContainsFunc(row, cut) }):
		return call.MayShorten("A text passes the limit of 500 characters in an aggregate.")
	}
	return nil
}

// appendFigures ends an object that out has begun.
func appendFigures(out []byte, figures *charts.Figures, maxBytes int) []byte {
	out = append(out, `"rows":[`...)
	more := figures.More
	for i, row := range figures.Rows {
		if len(out) > maxBytes {
			more = true
			break
		}
		if i > 0 {
			out = append(out, ',')
		}
		separator := byte('{')
		for j, column := range figures.Columns {
			out = column.Type.AppendJSON(append(exactjson.AppendString(append(out, separator), column.Name), ':'), row[j])
			separator = ','
		}
		out = append(out, '}')
	}
	out = append(out, ']')
	if more {
		out = append(out, `,"more_groups":true`...)
	}
	if figures.Limited {
		out = append(out, `,"rows_limited":true`...)
	}
	return append(out, '}')
}
