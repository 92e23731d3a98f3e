package agentapi

import (
	"encoding/json"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/models"
)

const (
	pageSize = 50
	// pageBytes is the size after which a page stops early.
	pageBytes = 256 << 10
)

// page is some envelopes.
type page[Envelope any] struct {
	OK      bool       `json:"ok"`
	Actions []Envelope `json:"actions"`
	Next    string     `json:"next_cursor,omitempty"`
}

// Actions gives a page of the agent's held and written actions, newest first.
func (h Handler) Actions(c echo.Context) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	ctx, status := c.Request().Context(), models.Status(c.QueryParam("status"))
	uids, err := h.Log.Own(ctx, rights.Access, status, c.QueryParam("cursor"), pageSize+1)
	if err != nil {
		return err
	}
	page := page[json.RawMessage]{OK: true, Actions: []json.RawMessage{}}
	size := 0
	for i, uid := range uids {
		if i == pageSize || size > pageBytes {
			page.Next = uids[i-1].String()
			break
		}
		action, err := h.Log.Answered(ctx, uid.String())
		if err != nil {
			return err
		}
		if status != "" && action.Status != status {
			continue // it has moved on since it was listed
		}
		told, err := h.Gate.Tell(ctx, handlers.Who(c).Caller, rights, action)
		if err != nil {
			return err
		}
		envelope := told.JSON()
		page.Actions, size = append(page.Actions, envelope), size+len(envelope)+len(action.Arguments)
	}
	return handlers.JSON(c, page)
}
