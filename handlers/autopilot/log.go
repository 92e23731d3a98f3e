package autopilot

import (
	"maps"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

func (h Handler) LogPage(c echo.Context) error {
	q, filter := filteredQuery(c), logFilter(c)
	q.Everywhere = c.QueryParam("app") == "" && handlers.Who(c).Person.Admin
	q.Status, q.Tool, q.Notable = models.Status(c.QueryParam("status")), c.QueryParam("tool"), c.QueryParam("views") == ""
	var entries views.Entries
	var err error
	if q.Sought, err = page.Sought(c); err == nil {
		entries, err = h.logEntries(c, q)
	}
	if err != nil {
		filter.Form.Errors = fault.From(err).Fields
		return h.ShowAgain(c, err, views.Log(views.Entries{}, filter))
	}
	return h.Show(c, views.Log(entries, filter))
}

// logFilter offers the names that the person knows of anyway. Only an admin is told who the members are.
func logFilter(c echo.Context) views.LogFilter {
	tables, agents, people := map[string]bool{}, map[string]bool{}, map[string]bool{handlers.Who(c).Person.Email: true}
	for _, viewer := range chosenApps(c) {
		for _, view := range viewer.Tables(catalog.List, catalog.Get) {
			tables[view.Table.Name] = true
		}
		if !viewer.Admin() {
			continue
		}
		for _, agent := range viewer.App.Agents {
			agents[agent.Name] = true
		}
		for _, member := range viewer.App.Members {
			people[member.Email] = true
		}
	}
	if table := c.QueryParam("table"); table != "" {
		tables[table] = true // or the form would drop it unasked
	}
	sorted := func(names map[string]bool) []string { return slices.Sorted(maps.Keys(names)) }
	return views.LogFilter{Form: ui.Form{Values: c.QueryParams()}, Tables: sorted(tables), Agents: sorted(agents), People: sorted(people)}
}

func (h Handler) logEntries(c echo.Context, q actionlog.Query) (views.Entries, error) {
	entries, err := h.Entries(c, q)
	if err == nil {
		err = h.MarkPartlyUndone(c, entries.List)
	}
	return entries, err
}

func (h Handler) Activity(c echo.Context) error {
	q := query(c)
	q.Unattended = true
	entries, err := h.logEntries(c, q)
	if err != nil {
		return err
	}
	return h.Show(c, views.Activity(entries))
}

// UndoPage shows all that an undo would take back, for someone who has seen only a part.
func (h Handler) UndoPage(c echo.Context) error {
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return err
	}
	return h.Show(c, views.AskUndo(card.Card, page.Next(c, actionlog.Path(card.Action.UID))))
}
