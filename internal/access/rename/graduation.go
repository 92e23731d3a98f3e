package rename

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// when returns a graduation's condition under the new names.
func (m *Map) when(g *catalog.Graduation) string {
	if table := tableOf(m.before, g.Tool); table != nil {
		return m.condition(table, g.When)
	}
	if argument, op := m.before.AnyTable(g.Tool); op == catalog.Delete {
		return expr.Respelling{Text: m.tablesBeside(argument)}.Expression(g.When)
	}
	if g.Tool != catalog.UpdateRecords {
		return g.When
	}
	old := expr.Alternatives(g.When)
	now := slices.Clone(old)
	respellAll(now, func(when string) string { return m.whenSet(&catalog.Graduation{Tool: g.Tool, When: when}) })
	if slices.Equal(now, old) {
		return g.When
	}
	return strings.Join(now, " OR ")
}

// whenSet is for update_records, where one condition may be for several tables and a column is renamed in just one.
func (m *Map) whenSet(g *catalog.Graduation) string {
	var tables, own, cases []string
	rest, restNeeded := m.condition(&catalog.Table{}, g.When), false
	for _, table := range tablesOf(m.before, g) {
		if now := m.condition(table, g.When); now != rest {
			tables, own = append(tables, expr.Quote(m.table(table.Name))), append(own, now)
		} else {
			restNeeded = true
		}
	}
	switch {
	case len(own) == 0:
		return rest
	case len(own) == 1 && !restNeeded:
		return own[0]
	}
	for i, table := range tables {
		cases = append(cases, "collection = "+table+" AND ("+own[i]+")")
	}
	return strings.Join(cases, " OR ") + " OR collection NOT IN (" + strings.Join(tables, ", ") + ") AND (" + rest + ")"
}

// condition respells a condition on a write to one table.
func (m *Map) condition(table *catalog.Table, source string) string {
	row := rowOf(table)
	return expr.Respelling{
		Path: m.within(&shape{members: map[string]*shape{"values": row, "set": row, "compute": row, "rows": {items: row}}}),
		Text: m.tablesBeside("collection"),
	}.Expression(source)
}

// tablesBeside respells the names of the tables with which an argument is compared.
func (m *Map) tablesBeside(argument string) func(subject []string, text string) string {
	return func(subject []string, text string) string {
		if slices.Equal(subject, []string{argument}) {
			return m.table(text)
		}
		return text
	}
}

// tablesOf lists the tables for which a graduation of update_records can hold: the one that it names, or else those
// that have one of its columns.
func tablesOf(app *catalog.App, g *catalog.Graduation) []*catalog.Table {
	name, named := collectionOf(app, g)
	columns := columnsOf(app, g)
	return slices.DeleteFunc(slices.Clone(app.Tables), func(table *catalog.Table) bool {
		if named {
			return table.Name != name
		}
		return !slices.ContainsFunc(columns, func(column string) bool { return table.Column(column) != nil })
	})
}

func collectionOf(app *catalog.App, g *catalog.Graduation) (string, bool) {
	argument, _ := app.AnyTable(g.Tool)
	condition, err := expr.ParseTemplate(g.When)
	if err != nil || argument == "" {
		return "", false
	}
	return condition.Requires(argument)
}

// pathsOf lists the paths in a graduation's condition, and the tables that it compares the argument for one with.
func pathsOf(app *catalog.App, g *catalog.Graduation) (paths [][]string, collections []string) {
	argument, _ := app.AnyTable(g.Tool)
	expr.Respelling{
		Path: func(path []string) []string {
			paths = append(paths, path)
			return path
		},
		Text: func(subject []string, text string) string {
			if slices.Equal(subject, []string{argument}) && !strings.Contains(text, "%") {
				collections = append(collections, text)
			}
			return text
		},
	}.Expression(g.When)
	return paths, collections
}

func columnsOf(app *catalog.App, g *catalog.Graduation) (columns []string) {
	paths, _ := pathsOf(app, g)
	for _, path := range paths {
		if len(path) > 1 && (path[0] == "values" || path[0] == "set" || path[0] == "compute") {
			columns = append(columns, path[1])
		}
	}
	return columns
}

// Dangling says what a graduation names that the app does not have: a table, a column or an endpoint's input. Whether
// its tool exists is not asked. It goes by the definition alone, so a lock or drift makes no difference.
func Dangling(app *catalog.App, g *catalog.Graduation) error {
	paths, collections := pathsOf(app, g)
	if endpoint := app.EndpointOfTool(g.Tool); endpoint != nil {
		for _, path := range paths {
			if catalog.Named(endpoint.Input, path[0]) == nil && path[0] != "values" && path[0] != "set" {
				return fault.Field("when", "%s has no input %s", g.Tool, fault.Quote(path[0]))
			}
		}
	}
	for _, name := range collections {
		if app.Table(name) == nil {
			return fault.Field("when", "there is no table %s%s", fault.Quote(name), fault.Hint(name, app.TableNames()))
		}
	}
	tables := []*catalog.Table{tableOf(app, g.Tool)}
	if g.Tool == catalog.UpdateRecords {
		tables = tablesOf(app, g)
	} else if tables[0] == nil {
		return nil
	}
	for _, name := range columnsOf(app, g) {
		if !slices.ContainsFunc(tables, func(table *catalog.Table) bool { return catalog.Named(table.AllColumns(), name) != nil }) {
			return fault.Field("when", "there is no column %s", fault.Quote(name))
		}
	}
	return nil
}

// Defines reports whether a tool is that of one of the app's tables or endpoints, locked or not.
func Defines(app *catalog.App, tool string) bool {
	return tableOf(app, tool) != nil || app.EndpointOfTool(tool) != nil
}

// OnlyFor reports whether a graduation can cover no writes but those to one table.
func OnlyFor(app *catalog.App, g *catalog.Graduation, table *catalog.Table) bool {
	name, _ := collectionOf(app, g)
	return name == table.Name || tableOf(app, g.Tool) == table
}
