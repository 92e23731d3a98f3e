// Package peopleapi is the JSON routes by which a person, with a token, reads and decides actions.
package peopleapi

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/actionlog"
	"remit/internal/core"
	"remit/internal/fault"
	"remit/internal/policy"
	"remit/models"
)

const (
	maxLimit = 1000
	// maxBytes is the size near which a list stops and gives a cursor.
	maxBytes = 256 << 10
)

// Handler serves the routes.
type Handler struct{ *core.Core }

// List gives a page of the actions that the person may see, newest first.
func (h Handler) List(c echo.Context) error {
	limit, err := strconv.Atoi(cmp.Or(c.QueryParam("limit"), "50"))
	if err != nil || limit < 1 || limit > maxLimit {
		return fault.Field("limit", "must be from 1 to %d", maxLimit)
	}
	listed, next, err := h.Log.List(c.Request().Context(), actionlog.Query{
		Viewers: []*policy.Access{handlers.Who(c).Viewer}, Limit: limit, Cursor: c.QueryParam("cursor"),
		Status: models.Status(c.QueryParam("status")), Agent: c.QueryParam("agent"), Tool: c.QueryParam("tool"),
	})
	if err != nil {
		return err
	}
	page := struct {
		Actions []json.RawMessage `json:"actions"`
		Next    string            `json:"next_cursor,omitempty"`
	}{[]json.RawMessage{}, next}
	size := 0
	for i, entry := range listed {
		encoded, err := h.present(c, entry.UID.String())
		if err != nil {
			return err
		}
		size += len(encoded)
		if i > 0 && size > maxBytes {
			page.Next = listed[i-1].UID.String()
			break
		}
		page.Actions = append(page.Actions, encoded)
	}
	return handlers.JSON(c, page)
}

// Get gives one action.
func (h Handler) Get(c echo.Context) error {
	encoded, err := h.present(c, c.Param("uid"))
	if err != nil {
		return err
	}
	return handlers.JSON(c, map[string]json.RawMessage{"action": encoded})
}

func (h Handler) present(c echo.Context, uid string) (json.RawMessage, error) {
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	action, err := h.Log.Get(ctx, uid)
	if err != nil {
		return nil, err
	}
	if !actionlog.MaySee(action, viewer) {
		return nil, actionlog.ErrNoAction
	}
	card, err := h.Log.Card(ctx, action, viewer)
	if err != nil {
		return nil, err
	}
	out := actionOf(card)
	if action.OwnerUID != nil {
		owner, err := h.Auth.Person(ctx, action.OwnerUID.String())
		if err != nil {
			return nil, err
		}
		out.Owner = &owner.Email
	}
	return json.Marshal(out)
}
