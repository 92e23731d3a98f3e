package peopleapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/actions/audit"
	"remit/internal/platform/fault"
	"remit/models"
)

type pauseState struct {
	OK     bool `json:"ok"`
	Paused bool `json:"paused"`
}

// pause serves the routes that pause and resume an agent or, where they name none, its app.
func (h Handler) pause(paused bool) func(echo.Context, body) error {
	return func(c echo.Context, _ body) error { return h.setPause(c, paused) }
}

// setPause answers whether it is paused now, which a wider pause may keep so.
func (h Handler) setPause(c echo.Context, paused bool) error {
	ctx, viewer, name := c.Request().Context(), handlers.Who(c).Viewer, c.Param("agent")
	if !viewer.Admin() {
		return fault.New(fault.Forbidden, "Only an admin can pause or resume agents.")
	}
	if name == "" && strings.Contains(c.Path(), ":agent") {
		return fault.New(fault.NotFound, "There is no such agent.")
	}
	if err := h.Apps.Pause(ctx, audit.Actor{Person: viewer.Person, Via: models.ViaREST}, viewer.App.UID, name, paused); err != nil {
		return err
	}
	wider := viewer.App.Pause.All || (name != "" && viewer.App.Pause.App)
	return c.JSON(http.StatusOK, pauseState{true, paused || wider})
}
