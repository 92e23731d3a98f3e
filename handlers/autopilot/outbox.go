package autopilot

import (
	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/tools/outbound"
	views "remit/views/autopilot"
)

func (h Handler) Outbox(c echo.Context) error {
	q := query(c)
	q.Outbox = true
	cards, next, err := h.cards(c, q)
	if err != nil {
		return err
	}
	return h.Show(c, views.Outbox(cards, next))
}

// Choose takes a person's word on a message that has not surely been delivered.
func (h Handler) Choose(c echo.Context) error {
	card, err := h.Card(c, c.Param("uid"))
	if err != nil {
		return err
	}
	viewer := page.ViewerOf(c, &card.Action)
	if viewer == nil {
		return actionlog.ErrNoAction
	}
	if err := h.Outbound.Choose(c.Request().Context(), viewer, card.Action.UID, outbound.Choice(page.Text(c, "choice"))); err != nil {
		return page.Again(c, err, h.Action)
	}
	return h.Done(c, actionlog.Path(card.Action.UID), "Your choice is recorded.")
}
