package autopilot

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/models"
	views "remit/views/autopilot"
)

// StartPlaybook is a button's press.
func (h Handler) StartPlaybook(c echo.Context) error {
	run, err := h.Playbooks.Start(c.Request().Context(), handlers.Who(c).Viewer, c.Param("playbook"), page.Text(c, "record_uid"))
	if err != nil {
		return err
	}
	return h.Done(c, page.Here(c, "runs", run.String()), "")
}

func (h Handler) RunPage(c echo.Context) error {
	run, steps, err := h.Playbooks.Run(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"))
	if err != nil {
		return err
	}
	rows, err := page.RunRows(c, h.Playbooks, run)
	if err != nil {
		return err
	}
	actions, err := h.Log.OfRun(c.Request().Context(), handlers.Who(c).Viewer, run.UID)
	if err != nil {
		return err
	}
	if run.Status == models.Working {
		c.Response().Header().Set("Refresh", "1")
	}
	return h.Show(c, views.Run(run, steps, rows[run.UID], actions))
}
