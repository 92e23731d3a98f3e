package page

import (
	"slices"

	"github.com/labstack/echo/v4"

	"remit/models"
	"remit/views/autopilot"
)

// MarkPartlyUndone marks the entries of which a rewind could take back only a part.
func (p *Pages) MarkPartlyUndone(c echo.Context, entries []autopilot.Entry) error {
	actions := make([]*models.Action, len(entries))
	for i, entry := range entries {
		actions[i] = entry.Action
	}
	partly, err := p.config.Log.PartlyUndone(c.Request().Context(), actions...)
	for i := range entries {
		entries[i].PartlyUndone = slices.Contains(partly, entries[i].UID)
	}
	return err
}
