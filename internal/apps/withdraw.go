package apps

import (
	"cmp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/attach"
)

// withdraw turns an app as it is accepted into the one that calls run under. It takes away each unsound column, and each
// table that cannot do without one. before is the app that they have run under until now.
func withdraw(before, app *catalog.App) {
	rules := policy.RulesOf(app)
	for _, table := range app.AttachedTables() {
		old := before.TableByID(table.ID)
		if table.Drifted() {
			withdrawColumns(old, table)
		}
		if source := table.Source; old != nil && old.Source.Relation.Shape != source.Relation.Shape {
			source.Layouts = append(slices.Clone(source.Layouts), attach.LayoutOf(old.Source.Relation, source.Relation))
		}
	}
	if !app.Drifted() {
		return
	}
	needs := func(table *catalog.Table, what string) {
		if table.Withdrawn == "" {
			table.Withdrawn = what + " names a column that is withdrawn"
		}
	}
	for _, role := range app.Roles {
		for name, limit := range role.Rows {
			if table := app.Table(name); policy.CheckLimit(app, table, limit) != nil {
				needs(table, "the row limit of the role "+role.Name)
			}
		}
	}
	for _, rule := range rules {
		if policy.NewRule(app, rule.Rule).Broken != nil {
			for _, id := range rule.Tables() {
				needs(app.TableByID(id), "the rule "+rule.Name)
			}
		}
	}
}

func withdrawColumns(old, table *catalog.Table) {
	source := table.Source
	table.Withdrawn, source.Baseline, source.Relation = source.Fatal, source.Relation, cmp.Or(source.Found, old.Source.Relation)
	table.Columns = slices.DeleteFunc(table.Columns, func(c *catalog.Column) bool {
		unsound := slices.ContainsFunc(c.Stored.In, func(name string) bool {
			return slices.Contains(source.Unsound, name) || source.Relation.Attribute(name) == nil
		})
		if unsound {
			table.WithdrawnColumns = append(table.WithdrawnColumns, c)
		}
		return unsound
	})
}
