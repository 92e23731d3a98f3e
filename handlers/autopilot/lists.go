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
	"remit/models"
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

func (h Handler) Inbox(c echo.Context) error { return h.inbox(c, nil) }

// inbox shows the list with the chosen card, or with its first.
func (h Handler) inbox(c echo.Context, chosen *views.Card) error {
	entries, err := h.Entries(c, waitingQuery(c))
	shown := chosen
	if err == nil && shown == nil && len(entries.List) > 0 {
		shown, err = h.Card(c, entries.List[0].UID.String())
	}
	if err != nil {
		return err
	}
	q := query(c)
	q.Status, q.Cursor, q.Involved = models.Unknown, "", true
	unknown, err := h.Entries(c, q)
	if err != nil {
		return err
	}
	extras := views.InboxExtras{Filter: ui.Form{Values: c.QueryParams()}, Apps: appOptions(c), Unknown: unknown.List}
	tasks, err := h.Notices.Tasks(c.Request().Context(), q.Viewers)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		extras.Tasks = append(extras.Tasks, views.Task(task))
	}
	// One agent may have filled the page, and must not bury what the others ask.
	if entries.Next != "" {
		if extras.Shares, err = h.Log.Shares(c.Request().Context(), waitingQuery(c)); err != nil {
			return err
		}
	}
	return h.Show(c, views.Inbox(entries, shown, chosen != nil, extras))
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

func waitingQuery(c echo.Context) actionlog.Query {
	q := filteredQuery(c)
	q.ToDecide, q.Risk = true, models.Risk(c.QueryParam("risk"))
	return q
}

func appOptions(c echo.Context) (apps []ui.Option) {
	for _, viewer := range handlers.Who(c).Viewers {
		apps = append(apps, ui.Option{Value: viewer.App.Slug, Label: viewer.App.Name})
	}
	return apps
}

// Count keeps the top bar's strip current, and tells the inbox when to look again.
func (h Handler) Count(c echo.Context) error {
	counts, err := h.Counts(c)
	if err != nil {
		return err
	}
	if counts.String() == c.QueryParam("was") {
		return c.NoContent(http.StatusNoContent)
	}
	c.Response().Header().Set("HX-Trigger", "waitingChanged")
	return page.Fragment(c, ui.Polled(counts))
}

func (h Handler) Action(c echo.Context) error {
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return err
	}
	if card.Action.Status == models.Pending && card.MayDecide {
		return h.inbox(c, card)
	}
	return h.Show(c, views.Action(*card))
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
