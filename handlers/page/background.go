package page

import (
	"github.com/labstack/echo/v4"

	"remit/models"
	"remit/views/autopilot"
)

// AddBackground gives a held call's card what its decider would look up.
func (p *Pages) AddBackground(c echo.Context, card *autopilot.Card) (err error) {
	if viewer := ViewerOf(c, &card.Action); viewer != nil && card.Action.Status == models.Pending {
		card.Background, err = p.config.Log.Background(c.Request().Context(), card.Card, viewer)
	}
	return err
}
