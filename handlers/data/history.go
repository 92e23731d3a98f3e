package data

import (
	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/models"
	views "remit/views/data"
	"remit/views/ui"
)

func (h Handler) historyOf(c echo.Context, history actionlog.History) (views.History, error) {
	actions := make([]*models.Action, len(history.Events))
	for i, event := range history.Events {
		actions[i] = event.Action
	}
	entries, err := h.EntriesOf(c, actions)
	if err == nil {
		err = h.MarkPartlyUndone(c, entries)
	}
	shown := views.History{Next: history.Next}
	for i, entry := range entries {
		shown.Events = append(shown.Events, views.Event{Entry: entry, Change: history.Events[i].RowChange})
	}
	return shown, err
}

// Deleted lists a table's deleted rows, each of which leads to its history.
func (h Handler) Deleted(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	history, err := h.Browse.Deleted(c.Request().Context(), view, c.QueryParam("search"), c.QueryParam("cursor"))
	if err != nil {
		return err
	}
	return h.Show(c, views.Deleted(view, history, ui.Form{Action: page.Here(c, "tables", view.Table.Name, "deleted"), Values: c.QueryParams()}))
}
