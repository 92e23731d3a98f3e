package apps

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/attach"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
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

// tellOfDrift notifies the admins of each table that has come to differ in a new way.
func tellOfDrift(ctx context.Context, tx *database.Tx, before, app *catalog.App) error {
	for _, table := range app.Tables {
		old := before.TableByID(table.ID)
		if !table.Drifted() || !slices.ContainsFunc(table.Source.Drift, func(line string) bool { return !slices.Contains(old.Source.Drift, line) }) {
			continue
		}
		var admins []models.Person
		if err := tx.Gorm(ctx).Find(&admins, "admin AND NOT disabled").Error; err != nil {
			return err
		}
		for _, admin := range admins {
			note := models.Notification{
				UID: models.NewUID(), AppUID: app.UID, PersonUID: admin.UID, Agent: "Remit", Title: "The schema of " + table.Name + " has changed",
				Body: fault.Shorten(catalog.Capital(strings.Join(table.Source.Drift, "; ")), 1000) + ". Until you accept that, " + table.Consequence() + ".",
				Link: "/apps/" + app.Slug + "/tables/" + table.Name + "/design",
			}
			if err := tx.Gorm(ctx).Create(&note).Error; err != nil {
				return err
			}
		}
	}
	return nil
}
