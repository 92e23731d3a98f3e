package autopilot

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/models"
	views "remit/views/autopilot"
	"remit/views/ui"
)

func (h Handler) LogPage(c echo.Context) error {
	q := filteredQuery(c)
	q.Everywhere = c.QueryParam("app") == "" && handlers.Who(c).Person.Admin
	q.Status = models.Status(c.QueryParam("status"))
	q.Tool = c.QueryParam("tool")
	q.Notable = c.QueryParam("views") == ""
	entries, err := h.Entries(c, q)
	if err != nil {
		return err
	}
	return h.Show(c, views.Log(entries, ui.Form{Values: c.QueryParams()}, appOptions(c)))
}

func (h Handler) Activity(c echo.Context) error {
	q := query(c)
	q.Unattended = true
	entries, err := h.Entries(c, q)
	if err != nil {
		return err
	}
	return h.Show(c, views.Activity(entries))
}
