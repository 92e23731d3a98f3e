package charts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/plot"
	"remit/internal/platform/fault"
)

const (
	// MaxGroups is the most groups that one answer holds.
	MaxGroups = 1000
	// MaxLabel is the most characters of a text that an answer holds.
	MaxLabel = 500
)

// Query is an aggregate as its caller wrote it. Its JSON is a stored format.
type Query struct {
	tables.Question
	Filter string `json:"filter,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// Plan checks a query against what a caller may see.
func (q Query) Plan(view *policy.View) (*tables.Aggregation, error) {
	plan, err := tables.Plan(view, q.Question)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(q.Filter) != "" {
		err = plan.PlanFilter(view, q.Filter)
	}
	return plan, toolbox.Blame("filter", err)
}

// Figures are the answer to a query.
type Figures struct {
	plot.Table
	// plan is that of an aggregate. The figures of a SELECT have from, which sources returns.
	plan *tables.Aggregation
	from map[catalog.ID][]catalog.ID
}

// Compute answers a query over the rows that the caller may list.
func Compute(ctx context.Context, session tables.Session, view *policy.View, query Query) (*Figures, error) {
	plan, err := query.Plan(view)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(query.Limit, MaxGroups)
	plan.Limit, plan.Clip = limit+1, MaxLabel
	f := &Figures{Table: plot.Table{Groups: plan.Groups, Limited: view.Limited(plan.Named()...)}, plan: plan}
	if f.Rows, err = session.Aggregate(ctx, view, plan); err != nil {
		return nil, err
	}
	if f.More = len(f.Rows) > limit; f.More {
		f.Rows = f.Rows[:limit]
	}
	for i, output := range plan.Outputs {
		f.Columns = append(f.Columns, &catalog.Column{Name: output.Name, Type: output.Type})
		for _, row := range f.Rows {
			if row[i] != nil && output.Type.Is().Prose {
				row[i] = new(fault.Shorten(*row[i], MaxLabel))
			}
		}
	}
	return f, nil
}

// nameReferences replaces the uids in groups by the names of their rows, where the caller may read those.
func (f *Figures) nameReferences(ctx context.Context, session tables.Session, view *policy.View) error {
	for i, output := range f.plan.Outputs[:f.Groups] {
		if output.Type != catalog.TypeReference || !view.Target(output.From.Column).Readable() {
			continue
		}
		var uids []string
		for _, row := range f.Rows {
			if row[i] != nil {
				uids = append(uids, *row[i])
			}
		}
		labels, err := session.Labels(ctx, view.Target(output.From.Column), uids...)
		if err != nil {
			return err
		}
		f.Columns[i] = &catalog.Column{Name: output.From.Column.Thing(), Type: catalog.TypeText}
		keys := f.KeysOf(i)
		for _, row := range f.Rows {
			if row[i] != nil && labels[*row[i]] != "" {
				row[i] = new(labels[*row[i]])
			}
		}
		if f.Groups == 2 && !slices.Equal(keys, f.KeysOf(i)) {
			if f.Keys == nil {
				f.Keys = map[int][]int{}
			}
			f.Keys[i] = keys
		}
	}
	return nil
}

// findRest works out what a pie's groups past the limit come to, without which its shares would be wrong.
func (f *Figures) findRest(ctx context.Context, session tables.Session, view *policy.View, query Query) error {
	if f.Kind != plot.Pie || !f.More || strings.TrimSpace(query.Having) != "" || f.plan.Outputs[1].Op != "sum" && f.plan.Outputs[1].Op != "count" {
		return nil
	}
	query.GroupBy, query.Sort = nil, ""
	whole, err := Compute(ctx, session, view, query)
	if err != nil {
		return err
	}
	rest, err := decimal.NewFromString(*whole.Rows[0][0])
	for _, row := range f.Rows {
		shown, shownErr := decimal.NewFromString(*row[1])
		rest, err = rest.Sub(shown), cmp.Or(err, shownErr)
	}
	if err == nil { // an attached table's sum may be NaN
		f.Rest = new(rest.StringFixed(max(0, -rest.Exponent())))
	}
	return nil
}

// sources lists, by table, the columns from which the figures come.
func (f *Figures) sources(view *policy.View) map[catalog.ID][]catalog.ID {
	if f.plan == nil {
		return f.from
	}
	from := map[catalog.ID][]catalog.ID{view.Table.ID: {catalog.UIDColumn}}
	for _, field := range f.plan.Named() {
		table := view.Table
		for _, via := range field.Via {
			from[table.ID] = append(from[table.ID], via.ID)
			table = view.Target(via).Table
		}
		from[table.ID] = append(from[table.ID], field.Column.ID)
	}
	for _, output := range f.plan.Outputs[:f.Groups] {
		if output.Type == catalog.TypeReference {
			target := view.Target(output.From.Column)
			if !target.Readable() {
				continue
			}
			for _, column := range catalog.LabellingBy(target.Open).Columns()[1:] {
				from[target.Table.ID] = append(from[target.Table.ID], column.ID)
			}
		}
	}
	return from
}
