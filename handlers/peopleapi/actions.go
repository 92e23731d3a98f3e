// Package peopleapi is the JSON routes by which a person, with a token, reads and decides actions.
package peopleapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/auth"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
	"remit/internal/work/rewind"
	"remit/models"
)

const (
	maxLimit = 1000
	// maxBytes is the size near which a list stops and gives a cursor.
	maxBytes = 256 << 10
	// maxListed is the most bytes that a list gives to one action's changes, or to any other of its long parts.
	maxListed = 16 << 10
)

// Handler serves the routes.
type Handler struct {
	Apps      *apps.Store
	Auth      *auth.Service
	Gate      *gate.Gate
	Log       *actionlog.Log
	Playbooks *playbook.Service
	Rewinds   *rewind.Service
	Undoer    rewind.Undoer
	Patience  time.Duration
	PublicURL *url.URL
}

// body is a request's, once it has been checked.
type body = exactjson.Value

// listing is a page of actions.
type listing[Action any] struct {
	Actions []Action `json:"actions"`
	Next    string   `json:"next_cursor,omitempty"`
}

// oneAction has a cursor if the action's changes go on.
type oneAction struct {
	Action *action `json:"action"`
	Next   string  `json:"next_cursor,omitempty"`
}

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
	get, err := h.Log.GetterOf(c.Request().Context(), listed)
	if err != nil {
		return err
	}
	page := listing[json.RawMessage]{[]json.RawMessage{}, next}
	size := 0
	for i, entry := range listed {
		whole, err := h.presentTo(c.Request().Context(), handlers.Who(c).Viewer, get, entry.UID.String(), 0)
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(whole.shortened())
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

// Get gives one action. The changes of one that is larger than any call can be, such as an import, come in pages.
func (h Handler) Get(c echo.Context) error {
	from, err := strconv.ParseInt(cmp.Or(c.QueryParam("cursor"), "0"), 10, 64)
	if err != nil {
		return fault.Field("cursor", "is not a next_cursor of this action")
	}
	out, err := h.presentTo(c.Request().Context(), handlers.Who(c).Viewer, h.Log.Get, c.Param("uid"), from)
	if err != nil {
		return err
	}
	answer := oneAction{Action: out}
	if out.next > 0 {
		answer.Next = strconv.FormatInt(out.next, 10)
	}
	return handlers.JSON(c, answer)
}

func (h Handler) presentTo(ctx context.Context, viewer *policy.Access, get actionlog.Getter, uid string, from int64) (*action, error) {
	action, err := get(ctx, uid)
	if err != nil {
		return nil, err
	}
	if !actionlog.MaySee(action, viewer) {
		return nil, actionlog.ErrNoAction
	}
	card, err := h.Log.CardFrom(ctx, action, viewer, from)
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
	return &out, nil
}
