package browse

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// usualColumns is how many columns a grid shows until others are chosen.
const usualColumns = 25

// Selection chooses and orders rows, as a person typed it. A row must pass the search, the filter and every condition.
type Selection struct {
	Search, Filter, Sort string
	Conditions           []Condition
	// Columns names those to show. Names that the person does not see are passed over.
	Columns []string
	// Zone is that in which the person sees times. Without one, it is the app's.
	Zone *time.Location
	// TallyAll counts and adds up the rows however many there are.
	TallyAll bool
}

// Shown lists the columns that the grid shows.
func (s Selection) Shown(view *policy.View) []*catalog.Column {
	if chosen := slices.DeleteFunc(slices.Clone(view.Columns), func(c *catalog.Column) bool { return !slices.Contains(s.Columns, c.Name) }); len(chosen) > 0 {
		return chosen
	}
	own := slices.DeleteFunc(slices.Clone(view.Columns), (*catalog.Column).Builtin)
	return own[:min(len(own), usualColumns)]
}

// filter spells it all as one filter. referring gives the condition that a reference shows what is searched for.
func (s Selection) filter(view *policy.View, referring func(search, *catalog.Column) (string, error)) (string, error) {
	parts, zone := []string{strings.TrimSpace(s.Filter)}, cmp.Or(s.Zone, view.Access.App.Location())
	// Each part is checked alone, so that an error points into what was typed.
	if _, err := view.Filter(cmp.Or(parts[0], "true")); err != nil {
		return "", toolbox.Blame("filter", err)
	}
	for i, condition := range s.Conditions {
		filter, part, err := condition.filter(view, zone)
		if err == nil {
			_, err = view.Filter(filter)
		}
		if err != nil {
			return "", toolbox.Blame(cmp.Or(part, "value")+"."+strconv.Itoa(i+1), err)
		}
		parts = append(parts, filter)
	}
	text := search{strings.TrimSpace(s.Search), zone}
	if text.text == "" {
		return each(parts), nil
	}
	shown := s.Shown(view)
	found := []string{text.in(nil, slices.DeleteFunc(slices.Clone(view.Columns), func(c *catalog.Column) bool { return c.Builtin() && c.Type.Is().Dated && !slices.Contains(shown, c) }))}
	for _, reference := range view.References() {
		condition, err := referring(text, reference)
		if err != nil {
			return "", toolbox.Blame("search", err)
		}
		found = append(found, condition)
	}
	return each(append(parts, either(found))), nil
}

// arguments are those with which the log shows the read.
func (s Selection) arguments(view *policy.View) (exactjson.Value, error) {
	filter, err := s.filter(view, func(text search, reference *catalog.Column) (string, error) { return text.joined(view, reference), nil })
	if filter == "true" {
		filter = ""
	}
	return exactjson.Value{}.With("filter", exactjson.Text(filter)).With("sort", exactjson.Text(s.Sort)), err
}

func (s Selection) query(ctx context.Context, session tables.Session, view *policy.View) (q tables.Query, err error) {
	q.Fields = tables.FieldsOf(view.Columns...)
	filter, err := s.filter(view, func(text search, reference *catalog.Column) (string, error) {
		return text.lookedUp(ctx, session, view, reference, maxNamed/len(view.References()))
	})
	if err != nil {
		return q, err
	}
	if filter != "true" {
		if q.Filter, err = view.Filter(filter); err != nil {
			return q, fault.From(toolbox.Blame("search", err))
		}
	}
	q.Sort, err = tables.ParseSort(view, s.Sort)
	return q, toolbox.Blame("sort", err)
}
