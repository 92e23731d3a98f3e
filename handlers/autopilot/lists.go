// Package autopilot is the pages on which people decide held actions, and read and undo what was done.
package autopilot

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/tools/outbound"
	"remit/internal/work/notices"
	"remit/internal/work/playbook"
	"remit/internal/work/rewind"
	views "remit/views/autopilot"
	"remit/views/ui"
)

const pageSize = 50

// Handler serves the pages.
type Handler struct {
	*page.Pages
	DB        *database.DB
	Gate      *gate.Gate
	Log       *actionlog.Log
	Notices   *notices.Service
	Outbound  *outbound.Service
	Playbooks *playbook.Service
	Undoer    rewind.Undoer
}

func query(c echo.Context) actionlog.Query {
	return actionlog.Query{Viewers: handlers.Who(c).Viewers, Limit: pageSize, Cursor: c.QueryParam("cursor")}
}

// chosenApps is the person's access to the app that the address names or, if it names none, to each of theirs.
func chosenApps(c echo.Context) []*policy.Access {
	slug := c.QueryParam("app")
	return slices.DeleteFunc(slices.Clone(handlers.Who(c).Viewers), func(v *policy.Access) bool { return slug != "" && v.App.Slug != slug })
}

// filteredQuery narrows a list by the app and the agent that its address names.
func filteredQuery(c echo.Context) actionlog.Query {
	q := query(c)
	q.Viewers = chosenApps(c)
	q.Agent, q.Playbook = c.QueryParam("agent"), c.QueryParam("playbook")
	return q
}

// Count keeps the top bar's strip current.
func (h Handler) Count(c echo.Context) error {
	counts, err := h.Counts(c)
	if err != nil {
		return err
	}
	if counts.String() == c.QueryParam("was") {
		return c.NoContent(http.StatusNoContent)
	}
	return page.Fragment(c, ui.Polled(counts))
}

// cards presents a page of actions in full.
func (h Handler) cards(c echo.Context, q actionlog.Query) (cards []views.Card, next string, err error) {
	actions, next, err := h.Log.List(c.Request().Context(), q)
	for _, action := range actions {
		card, err := h.Card(c, action.UID.String())
		if err != nil {
			return nil, "", err
		}
		cards = append(cards, *card)
	}
	return cards, next, err
}
