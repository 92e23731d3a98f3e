package agents

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/apps"
)

// Pauses serves the buttons that pause and resume agents.
type Pauses struct {
	*page.Pages
	Apps *apps.Store
}

func (h Pauses) PauseAll(c echo.Context) error  { return h.setAll(c, true) }
func (h Pauses) ResumeAll(c echo.Context) error { return h.setAll(c, false) }

func (h Pauses) setAll(c echo.Context, paused bool) error {
	if err := h.Apps.PauseAll(c.Request().Context(), handlers.Who(c).Actor(), paused); err != nil {
		return err
	}
	return h.done(c, paused, "/autopilot")
}

// App is for all of an app's agents.
func (h Pauses) App(c echo.Context) error { return h.set(c, "", page.Here(c, "agents")) }

// Agent is for one.
func (h Pauses) Agent(c echo.Context) error {
	if c.Param("agent") == "" {
		return echo.ErrNotFound
	}
	return h.set(c, c.Param("agent"), agentPath(c))
}

func (h Pauses) set(c echo.Context, agent, back string) error {
	who, paused := handlers.Who(c), page.Ticked(c, "paused")
	if err := h.Apps.Pause(c.Request().Context(), who.Actor(), who.Viewer.App.UID, agent, paused); err != nil {
		return err
	}
	return h.done(c, paused, back)
}

// done says nothing of a new pause, since every page does.
func (h Pauses) done(c echo.Context, paused bool, back string) error {
	if paused {
		return h.Done(c, page.Next(c, back), "")
	}
	return h.Done(c, page.Next(c, back), "That pause is lifted.")
}
