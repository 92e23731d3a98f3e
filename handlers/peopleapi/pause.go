package peopleapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/platform/fault"
	"remit/models"
)

// Pauses serves the routes that pause and resume an agent or, where they name none, its app.
type Pauses struct{ Apps *apps.Store }

func (h Pauses) Pause(c echo.Context) error  { return h.set(c, true) }
func (h Pauses) Resume(c echo.Context) error { return h.set(c, false) }

// set answers whether it is paused now, which a wider pause may keep so.
func (h Pauses) set(c echo.Context, paused bool) error {
	ctx, viewer, name := c.Request().Context(), handlers.Who(c).Viewer, c.Param("agent")
	if !viewer.Admin() {
		return fault.New(fault.Forbidden, "Only an admin can pause or resume agents.")
	}
	if name == "" && strings.Contains(c.Path(), ":agent") {
		return fault.New(fault.NotFound, "There is no such agent.")
	}
	if _, err := handlers.Checked(c); err != nil {
		return err
	}
	if err := h.Apps.Pause(ctx, audit.Actor{Person: viewer.Person, Via: models.ViaREST}, viewer.App.UID, name, paused); err != nil {
		return err
	}
	wider := viewer.App.Pause.All || (name != "" && viewer.App.Pause.App)
	return c.JSON(http.StatusOK, map[string]bool{"ok": true, "paused": paused || wider})
}
