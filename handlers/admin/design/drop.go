package design

import (
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/models"
	"remit/views/ui"
)

func (h Handler) DropTable(c echo.Context) error {
	app := appedit.App(c).AsAccepted()
	table, err := appedit.Named(c, "table", app.Table)
	if err != nil {
		return err
	}
	var charts int64
	if err := h.DB.Gorm(c.Request().Context()).Model(&models.Chart{}).Where("app_uid = ? AND table_id = ?", app.UID, table.ID).Count(&charts).Error; err != nil {
		return err
	}
	var warnings []string
	if charts > 0 {
		warnings = append(warnings, catalog.Count(int(charts), "chart")+" of it can then no longer be drawn")
	}
	for _, endpoint := range app.Endpoints {
		if apps.ScriptNames(endpoint, table) {
			warnings = append(warnings, "The script of the endpoint "+endpoint.Name+" names it")
		}
	}
	blocked := ui.Removal{
		Question: ui.Question{Back: designPath(c)}, Thing: "the table " + table.Name, Dependents: resting(app, table),
		Then: "Change or remove these first. The table can be dropped once nothing rests on it.",
	}
	return h.Remove(c, blocked, func() error {
		return h.Apply(c, appedit.Change{Confirm: true, Warnings: warnings, Form: h.Design, Next: page.Here(c, "tables"), Back: designPath(c),
			Edit: appedit.On(c, "table", (*catalog.App).Table, apps.DropTable)})
	})
}

// resting lists what makes no sense without a table.
func resting(app *catalog.App, table *catalog.Table) (links []ui.Link) {
	for _, r := range app.ReferencesTo(table) {
		if r.Table != table {
			links = append(links, ui.Link{Label: "The column " + r.Column.Name + " of " + r.Table.Name + " refers to it", Path: ui.AppPath(app, "tables", r.Table.Name, "design")})
		}
	}
	for _, endpoint := range app.Endpoints {
		if slices.ContainsFunc(endpoint.Input, func(input *catalog.Column) bool { return input.Table == table.Name }) {
			links = append(links, ui.Link{Label: "An input of the endpoint " + endpoint.Name + " refers to it", Path: ui.AppPath(app, "endpoints", endpoint.Name)})
		}
	}
	for _, rule := range app.Rules {
		if rule.Table == table.Name {
			links = append(links, ui.Link{Label: "The rule " + rule.Name + " is about it", Path: ui.AppPath(app, "rules", rule.Name)})
		}
	}
	for _, agent := range app.Agents {
		if slices.ContainsFunc(agent.Budgets, func(b *catalog.Budget) bool { summed, _ := app.ColumnAt(b.Sum); return summed == table }) {
			links = append(links, ui.Link{Label: "A budget of " + agent.Name + " adds up one of its columns", Path: ui.AppPath(app, "agents", agent.Name)})
		}
	}
	return links
}
