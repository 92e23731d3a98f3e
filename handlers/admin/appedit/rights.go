package appedit

import (
	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/gate"
)

// RightsOf returns what an agent of the request's app may do. They are worked out once for each version of the app.
func (h Editor) RightsOf(c echo.Context, agent *catalog.Agent) (*gate.Rights, error) {
	return h.gate.Rights(c.Request().Context(), gate.Caller{App: App(c).UID, Agent: agent.UID})
}
