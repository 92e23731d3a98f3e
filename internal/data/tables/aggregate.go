package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Question asks for figures about a table, by names as a caller wrote them. Its JSON is a stored format, a saved chart's.
type Question struct {
	Metrics []Metric `json:"metrics,omitempty"`
	// GroupBy holds fields, each with an optional period: "status", "due_date:month".
	GroupBy  []string `json:"group_by,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	// Having is a condition on the keys of the answer.
	Having string `json:"having,omitempty"`
	Sort   string `json:"sort,omitempty"`
	// ByPosition means that the answer is not read by name, so that two of its columns may share one.
	ByPosition bool `json:"-"`
}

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

	zone   *time.Location
	having *expr.Condition
	order  []string
}

// Output is a column of an aggregation's answer.
type Output struct {
	Name string
	Type catalog.Type
	// From is what it is computed from. Its Column is nil for a count of rows, and for a formula.
	From policy.Field
	// Op is a metric's operation or a group's period.
	Op string

	formula *expr.Formula
	// named are the formula's fields, by their paths.
	named map[string]policy.Field
	sql   func(field string) string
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
	a := &Aggregation{Groups: len(question.GroupBy), zone: zone}
	add := func(path string, output Output, err error) error {
		if err != nil {
			return fault.From(err).At(path)
		}
		if !question.ByPosition && a.position(output.Name) >= 0 {
			return fault.Field(path, "would give a second column called %s; a metric takes another key by as", output.Name)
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
	if err := a.planHaving(view, question.Having); err != nil {
		return nil, fault.Field("having", "%v", err)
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
	if _, inside, _ := view.Reach(strings.Split(name, ".")); len(inside) > 0 && !byPeriod && expr.IsName(name) {
		output, err := planOperand(view, name, expr.Text)
		output.Name, output.sql = name, func(part string) string { return part }
		return output, err
	}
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

// key finds a column of the answer. A column of the table is not offered in its place, as it would be another question.
func (a *Aggregation) key(name string) (int, error) {
	if i := a.position(name); i >= 0 {
		return i, nil
	}
	names := lists.Map(a.Outputs, func(o Output) string { return o.Name })
	return 0, fault.New(fault.Invalid, "the answer has no column %s%s", fault.Quote(name), fault.Hint(name, names))
}

func (a *Aggregation) planHaving(view *policy.View, source string) error {
	if strings.TrimSpace(source) == "" {
		return nil
	}
	if a.Groups == 0 {
		return fault.New(fault.Invalid, "chooses among groups, so it needs group_by")
	}
	parsed, err := expr.Parse(source)
	if err != nil {
		return err
	}
	a.having, err = parsed.Check(expr.Scope{Location: a.zone, Resolve: func(path []string) (expr.Field, error) {
		i, err := a.key(strings.Join(path, "."))
		if err != nil {
			if _, _, unknown := view.Reach(path); unknown == nil {
				err = fmt.Errorf("%w. To choose the rows that go into the groups, use filter", err)
			}
			return expr.Field{}, err
		}
		output := a.Outputs[i]
		if output.From.Column != nil && output.From.Column.Type == output.Type && output.Type.Is().Kind == expr.Text {
			return policy.Describe(output.From.Column), nil
		}
		return expr.Field{Kind: output.Type.Is().Kind}, nil
	}})
	return err
}

// PlanFilter checks the filter on the rows that go into the figures.
func (a *Aggregation) PlanFilter(view *policy.View, source string) (err error) {
	if a.Filter, err = view.Filter(source); err == nil {
		return nil
	}
	parsed, unreadable := expr.Parse(source)
	if unreadable != nil {
		return err
	}
	for _, path := range parsed.Paths() {
		name := strings.Join(path, ".")
		if _, _, unknown := view.Reach(path); unknown != nil && (a.position(name) >= 0 || namesMetric(view, name)) {
			return fmt.Errorf("%s is a key of the answer, and a filter chooses rows before they are grouped; test it in having", fault.Quote(name))
		}
	}
	return err
}

// namesMetric reports whether a name is the key that some metric would have.
func namesMetric(view *policy.View, name string) bool {
	return name == "count" || slices.ContainsFunc(MetricOps(), func(op string) bool {
		column, prefixed := strings.CutPrefix(name, op+"_")
		_, err := view.Field(column)
		return prefixed && err == nil
	})
}

// Named lists every field that the figures come from.
func (a *Aggregation) Named() []policy.Field {
	fields := a.Filter.Named()
	for _, output := range a.Outputs {
		if fields = slices.AppendSeq(fields, maps.Values(output.named)); output.From.Column != nil {
			fields = append(fields, output.From)
		}
	}
	return fields
}

// planOrder sorts as asked, and then by the groups, so that no two rows tie.
func (a *Aggregation) planOrder(source string) error {
	keys, err := ParseSortKeys(source)
	if err != nil {
		return err
	}
	for _, key := range keys {
		i, err := a.key(strings.Replace(key.Name, ":", "_", 1))
		if err != nil {
			return err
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
	st := s.reading(view)
	var computed, texts, groups []string
	for i, output := range a.Outputs {
		field, alias := st.operand(output), "o"+strconv.Itoa(i)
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
	if a.having != nil {
		// With an OFFSET, PostgreSQL does not try the condition on single rows, of which some are hidden.
		where += " OFFSET 0"
		tail = " WHERE " + a.having.SQL(s.Now, func(path []string) string { return "a.o" + strconv.Itoa(a.position(strings.Join(path, "."))) }, st.bind) + tail
	}
	sql := "SELECT " + strings.Join(texts, ", ") + " FROM (SELECT " + strings.Join(computed, ", ") + st.from() + " WHERE " + where + ") a" + tail
	rows, err := st.all(ctx, sql)
	if state := database.State(err); strings.HasPrefix(state, badData) {
		err = fault.New(fault.Invalid, "A figure comes to a value that its type cannot hold (SQLSTATE %s).", state)
	}
	return rows, err
}
