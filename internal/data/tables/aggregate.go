package tables

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// Question asks for figures about a table, by names as a caller wrote them. Its JSON is a stored format, a saved chart's.
type Question struct {
	Metrics []Metric `json:"metrics,omitempty"`
	// GroupBy holds fields, each with an optional period: "status", "due_date:month".
	GroupBy  []string `json:"group_by,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	Sort     string   `json:"sort,omitempty"`
	// ByPosition means that the answer is not read by name, so that two of its columns may share one.
	ByPosition bool `json:"-"`
}

// Metric is one figure. Column is empty for a count of rows.
type Metric struct {
	Op     string `json:"op"`
	Column string `json:"column,omitempty"`
}

// MetricOps lists what a metric can compute.
func MetricOps() []string { return []string{"count", "sum", "avg", "min", "max", "count_distinct"} }

// Periods lists the periods by which dates and timestamps can be grouped.
func Periods() []string { return []string{"day", "week", "month", "quarter", "year"} }

// Aggregation is a Question, checked against what its caller may see.
type Aggregation struct {
	// Outputs are the columns of the answer: first the groups, then the metrics.
	Outputs []Output
	Groups  int
	Filter  *policy.Filter
	Equal   catalog.Row
	// Limit is the most groups to give, and Clip, if set, the most characters of a text, plus one.
	Limit, Clip int

	order []string
}

// Output is a column of an aggregation's answer.
type Output struct {
	Name string
	Type catalog.Type
	// From is what it is computed from. Its Column is nil for a count of rows.
	From policy.Field
	// Op is a metric's operation or a group's period.
	Op string

	sql func(field string) string
	// order is that of its values, where they are a column's own.
	order *expr.Order
}

// Plan checks a question. Its errors name the argument at fault.
func Plan(view *policy.View, question Question) (*Aggregation, error) {
	zone := view.Access.App.Location()
	if question.Timezone != "" {
		var err error
		if zone, err = catalog.ParseZone(question.Timezone); err != nil {
			return nil, fault.Field("timezone", "%v", err)
		}
	}
	a := &Aggregation{Groups: len(question.GroupBy)}
	add := func(path string, output Output, err error) error {
		if err != nil {
			return fault.From(err).At(path)
		}
		if !question.ByPosition && a.position(output.Name) >= 0 {
			return fault.Field(path, "would give a second column called %s", output.Name)
		}
		a.Outputs = append(a.Outputs, output)
		return nil
	}
	for i, source := range question.GroupBy {
		output, err := planGroup(view, source, zone)
		if err := add("group_by."+strconv.Itoa(i), output, err); err != nil {
			return nil, err
		}
	}
	if len(question.Metrics) == 0 {
		question.Metrics = []Metric{{Op: "count"}}
	}
	for i, metric := range question.Metrics {
		output, err := planMetric(view, metric)
		if err := add("metrics."+strconv.Itoa(i), output, err); err != nil {
			return nil, err
		}
	}
	if err := a.planOrder(question.Sort); err != nil {
		return nil, fault.From(err).At("sort")
	}
	return a, nil
}

func (a *Aggregation) position(name string) int {
	return slices.IndexFunc(a.Outputs, func(o Output) bool { return o.Name == name })
}

func planGroup(view *policy.View, source string, zone *time.Location) (Output, error) {
	name, period, byPeriod := strings.Cut(strings.TrimSpace(source), ":")
	field, err := view.Field(name)
	if err != nil {
		return Output{}, err
	}
	t := field.Column.Type
	switch period = strings.ToLower(period); {
	case t.Is().Document:
		return Output{}, fault.New(fault.Invalid, "%s holds JSON, which cannot be grouped", name)
	case !byPeriod:
		order := field.Column.Order()
		return Output{Name: name, Type: t, From: field, order: order, sql: func(field string) string {
			if order != nil {
				return "min(" + field + ")" // one spelling stands for all that are equal
			}
			return field
		}}, nil
	case !t.Is().Dated:
		return Output{}, fault.New(fault.Invalid, "%s is not a date or timestamp, so it has no periods", name)
	case !slices.Contains(Periods(), period):
		return Output{}, fault.New(fault.Invalid, "there is no period %s; use one of %s", fault.Quote(period), strings.Join(Periods(), ", "))
	}
	local := "::timestamp"
	if t.Is().Kind == expr.Timestamp {
		local = "::timestamptz AT TIME ZONE " + literal(expr.ZoneSQL(zone))
	}
	return Output{Name: name + "_" + period, Type: catalog.TypeDate, From: field, Op: period, sql: func(field string) string {
		return "date_trunc(" + literal(period) + ", " + field + local + ")::date"
	}}, nil
}

func planMetric(view *policy.View, metric Metric) (Output, error) {
	op := metric.Op
	switch {
	case !slices.Contains(MetricOps(), op):
		return Output{}, fault.New(fault.Invalid, "there is no op %s; use one of %s", fault.Quote(op), strings.Join(MetricOps(), ", "))
	case op == "count" && (metric.Column == "" || metric.Column == "*"):
		return Output{Name: op, Type: catalog.TypeInteger, Op: op, sql: func(string) string { return "count(*)" }}, nil
	case metric.Column == "":
		return Output{}, fault.New(fault.Invalid, "%s needs a column", op)
	}
	field, err := view.Field(metric.Column)
	if err != nil {
		return Output{}, err
	}
	t := field.Column.Type
	if !Supports(op, t) {
		return Output{}, fault.New(fault.Invalid, "%s is of type %s, which has no %s", metric.Column, t, op)
	}
	output, order := Output{Name: op + "_" + metric.Column, Type: t, From: field, Op: op}, field.Column.Order()
	if order != nil && (op == "min" || op == "max") {
		output.order, output.sql = order, func(field string) string { return order.Extreme(op, field) }
		return output, nil
	}
	before, after := op+"(", ")"
	switch op {
	case "count":
		t = catalog.TypeInteger
	case "count_distinct":
		t, before = catalog.TypeInteger, "count(DISTINCT "
	case "sum":
		t, before, after = catalog.TypeDecimal, "coalesce(sum(", "), 0)"
	case "avg":
		t, before, after = catalog.TypeDecimal, "trim_scale(avg(", "))"
	}
	output.Type, output.sql = t, func(field string) string { return before + order.SQL(field) + after }
	return output, nil
}

// Supports reports whether a metric can be computed over a column of a type.
func Supports(op string, t catalog.Type) bool {
	switch op {
	case "sum", "avg":
		return t.Is().Numeric
	case "min", "max":
		return t.Is().Ranged
	}
	return true
}

// planOrder sorts as asked, and then by the groups, so that no two rows tie.
func (a *Aggregation) planOrder(source string) error {
	keys, err := ParseSortKeys(source)
	if err != nil {
		return err
	}
	for _, key := range keys {
		i := a.position(strings.Replace(key.Name, ":", "_", 1))
		if i < 0 {
			var names []string
			for _, output := range a.Outputs {
				names = append(names, output.Name)
			}
			return fault.New(fault.Invalid, "the answer has no column %s%s", fault.Quote(key.Name), fault.Hint(key.Name, names))
		}
		direction := " ASC"
		if key.Descending {
			direction = " DESC"
		}
		a.order = append(a.order, a.Outputs[i].order.SQL("a.o"+strconv.Itoa(i))+direction+" NULLS LAST")
	}
	for i := range a.Groups {
		a.order = append(a.order, a.Outputs[i].order.SQL("a.o"+strconv.Itoa(i)))
	}
	return nil
}

// Aggregate computes the figures over the rows that the caller may list. Each row has a cell for each output.
func (s Session) Aggregate(ctx context.Context, view *policy.View, a *Aggregation) ([][]catalog.Cell, error) {
	st := s.on(view)
	var computed, texts, groups []string
	for i, output := range a.Outputs {
		field, alias := "", "o"+strconv.Itoa(i)
		if output.From.Column != nil {
			field = st.field(output.From)
		}
		computed = append(computed, output.sql(field)+" AS "+alias)
		texts = append(texts, clipped(output.Type, "a."+alias, a.Clip))
		if i < a.Groups && output.order != nil {
			groups = append(groups, output.order.SQL(field))
		} else if i < a.Groups {
			groups = append(groups, strconv.Itoa(i+1))
		}
	}
	where, tail := st.matching(a.Filter, a.Equal), ""
	if a.Groups > 0 {
		where += " GROUP BY " + strings.Join(groups, ", ")
		tail = " ORDER BY " + strings.Join(a.order, ", ") + " LIMIT " + strconv.Itoa(a.Limit)
	}
	sql := "SELECT " + strings.Join(texts, ", ") + " FROM (SELECT " + strings.Join(computed, ", ") + st.from() + " WHERE " + where + ") a" + tail
	return st.all(ctx, sql)
}
