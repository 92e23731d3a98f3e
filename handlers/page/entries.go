package page

import (
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/tools/outbound"
	"remit/models"
	"remit/views/autopilot"
	"remit/views/ui"
)

// ViewerOf returns the person's access to an action's app, or nil if they have none, or it has no app.
func ViewerOf(c echo.Context, action *models.Action) *policy.Access {
	viewers := handlers.Who(c).Viewers
	if i := slices.IndexFunc(viewers, func(v *policy.Access) bool { return action.AppUID != nil && v.App.UID == *action.AppUID }); i >= 0 {
		return viewers[i]
	}
	return nil
}

// Entries lists a page of actions.
func (p *Pages) Entries(c echo.Context, query actionlog.Query) (entries autopilot.Entries, err error) {
	actions, next, err := p.config.Log.List(c.Request().Context(), query)
	if err != nil {
		return entries, err
	}
	entries.Next = next
	entries.List, err = p.EntriesOf(c, actions)
	return entries, err
}

// EntriesOf presents actions that the person may know of.
func (p *Pages) EntriesOf(c echo.Context, actions []*models.Action) (entries []autopilot.Entry, err error) {
	for _, action := range actions {
		entry := autopilot.Entry{Action: action, Headline: action.Summary}
		if viewer := ViewerOf(c, action); viewer != nil {
			entry.App = viewer.App.Name
			line, err := p.config.Log.Line(c.Request().Context(), action, viewer)
			if err != nil {
				return nil, err
			}
			entry.Headline, entry.MayUndo = line.Headline, line.MayUndo
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Card presents an action that the person may see.
func (p *Pages) Card(c echo.Context, uid string) (*autopilot.Card, error) {
	ctx := c.Request().Context()
	action, err := p.config.Log.Get(ctx, uid)
	if err != nil {
		return nil, err
	}
	viewer := ViewerOf(c, action)
	if viewer == nil && handlers.Who(c).Person.Admin {
		return &autopilot.Card{Card: &actionlog.Card{Action: *action, Headline: action.Summary}}, nil
	}
	if viewer == nil || !actionlog.MaySee(action, viewer) {
		return nil, actionlog.ErrNoAction
	}
	from, _ := strconv.ParseInt(c.QueryParam("from"), 10, 64) // none is the start
	card, err := p.config.Log.CardFrom(ctx, action, viewer, from)
	return &autopilot.Card{Card: card, App: viewer.App, Choices: deliveryChoices(action, viewer)}, err
}

// deliveryChoices are what the viewer can do about a message that has not surely been delivered.
func deliveryChoices(action *models.Action, viewer *policy.Access) (options []ui.Option) {
	for _, choice := range outbound.Choices(action, viewer) {
		options = append(options, ui.Opt(string(choice), choiceLabel(action, choice)))
	}
	return options
}

func choiceLabel(action *models.Action, choice outbound.Choice) string {
	switch {
	case actionlog.OnRows(action.Kind) && choice == outbound.Arrived:
		return "It was written"
	case actionlog.OnRows(action.Kind):
		return "It was not written"
	case choice == outbound.Arrived:
		return "It arrived"
	case choice == outbound.GiveUp:
		return "Leave it"
	case action.Status == models.Unknown:
		return "Send it again, even if that makes two"
	}
	return "Send it now"
}
