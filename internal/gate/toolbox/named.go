package toolbox

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Table returns the table whose rows a step's arguments choose and set, or nil if its tool is not of that kind.
func (s Step) Table(app *catalog.App) *catalog.Table {
	if s.Tool.TableArgument != "" {
		return app.Table(s.Arguments.Get(s.Tool.TableArgument).Text)
	}
	return s.Tool.Table
}

// Rows returns the objects in which the arguments of such a step spell out values.
func (s Step) Rows() []exactjson.Value {
	return append([]exactjson.Value{s.Arguments.Get("values"), s.Arguments.Get("set")}, s.Arguments.Get("rows").Items...)
}

// Named lists by id what a checked step's arguments can give away: the columns that they set or compare, and each table
// into which they follow a reference. bindings are those of its action.
func (s Step) Named(access *policy.Access, bindings []models.Binding) (ids []catalog.ID) {
	table := s.Table(access.App)
	if table == nil {
		return append(s.namesakes(access.App), s.holders()...)
	}
	view := access.View(table)
	for _, name := range s.names(bindings) {
		field, _, err := view.Reach(strings.Split(name, "."))
		if err != nil {
			continue // the tool refuses it
		}
		ids = append(ids, field.Column.ID)
		for _, via := range field.Via {
			ids = append(ids, via.ID, view.Target(via).Table.ID)
		}
	}
	return ids
}

func (s Step) names(bindings []models.Binding) (names []string) {
	for _, row := range s.Rows() {
		for _, member := range row.Items {
			if !slices.Contains(names, member.Key) {
				names = append(names, member.Key)
			}
		}
	}
	add := func(source, prefix string) {
		if parsed, err := expr.Parse(source); err == nil {
			for _, path := range parsed.Paths() {
				if name, found := strings.CutPrefix(strings.Join(path, "."), prefix); found {
					names = append(names, name)
				}
			}
		}
	}
	if filter := s.Arguments.Get("filter"); filter.Given() {
		add(filter.Text, "")
	}
	for _, member := range s.Arguments.Get("compute").Items {
		names = append(names, member.Key)
		add(member.Text, "")
	}
	for _, binding := range bindings {
		for _, part := range binding.Parts {
			add(part.Formula, "record.")
		}
	}
	return names
}

// minTelling is the length from which a text is unlikely to be in a cell by chance.
const minTelling = 4

// holders lists the columns in which a row of the step's effect has the value of one of its inputs.
func (s Step) holders() (ids []catalog.ID) {
	inputs := map[string]bool{}
	for _, input := range s.Arguments.Items {
		if len(input.Text) >= minTelling && input.Kind != exactjson.Bool {
			inputs[input.Text] = true
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	for _, change := range s.Effect {
		for _, row := range []catalog.Row{change.Before, change.After} {
			for id, cell := range row {
				if cell != nil && inputs[*cell] && !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// namesakes lists the columns that are called like an input of any other tool that writes rows. Nothing says
// where a script puts an input, and one called iban is likely to hold an IBAN.
func (s Step) namesakes(app *catalog.App) (ids []catalog.ID) {
	if !s.Tool.Kind.Is().WritesRows {
		return nil
	}
	for _, input := range s.Arguments.Items {
		for _, table := range app.Tables {
			for _, column := range table.Columns {
				if column.Name == input.Key || column.Thing() == input.Key {
					ids = append(ids, column.ID)
				}
			}
		}
	}
	return ids
}
