package page

import (
	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/gate/budget"
	"remit/views/ui"
)

// Meters says how much of each of its budgets an agent has used. That sums rows, so it is only for admins.
func (p *Pages) Meters(c echo.Context, app *catalog.App, agent *catalog.Agent) (shown []ui.Meter, err error) {
	meters, err := budget.Meters(c.Request().Context(), p.config.DB.Pool, app, agent)
	for _, m := range meters {
		shown = append(shown, ui.Meter{Budget: m.Budget, Used: m.Used.String(), Percent: m.Percent()})
	}
	return shown, err
}
