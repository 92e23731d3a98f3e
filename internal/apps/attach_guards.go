package apps

import (
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
)

// vacate notes the guards of a table's columns under their stored names, before an accepted change moves or drops them.
func vacate(app *catalog.App, old, table *catalog.Table) {
	source := table.Source
	source.Vacated = maps.Clone(source.Vacated)
	for _, column := range old.Columns {
		guards := app.GuardsOf(old, column)
		for _, name := range column.Stored.In {
			for _, a := range []*catalog.Attribute{old.Source.Relation.Attribute(name), attach.Successor(old.Source.Relation, source.Relation, name)} {
				if a == nil || guards.None() {
					continue
				} else if source.Vacated == nil {
					source.Vacated = map[string]catalog.Guards{}
				}
				source.Vacated[place(a)] = source.Vacated[place(a)].With(guards)
			}
		}
	}
}

// inherit gives each column the guards that were left under its name, and hides the new ones as the admin has asked.
func (r *resolution) inherit(table *catalog.Table) {
	source := table.Source
	var taken []string
	for _, column := range table.Columns {
		for _, name := range column.Stored.In {
			taken = append(taken, place(source.Relation.Attribute(name)))
			r.app.Guard(table, column, source.Vacated[taken[len(taken)-1]])
		}
		if column.ID == 0 && len(source.HideFrom) > 0 {
			r.app.Guard(table, column, catalog.Guards{Redact: source.HideFrom})
			r.hidden = append(r.hidden, table.Name+"."+column.Name)
		}
	}
	maps.DeleteFunc(source.Vacated, func(name string, _ catalog.Guards) bool { return slices.Contains(taken, name) })
}

func place(a *catalog.Attribute) string { return strings.ToLower(attach.ColumnName(a)) }
