package autopilot

import (
	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	views "remit/views/autopilot"
)

func (h Handler) Notifications(c echo.Context) error {
	who := handlers.Who(c)
	list, next, err := h.Notices.Notifications(c.Request().Context(), who.Person, who.Viewers, c.QueryParam("cursor"))
	if err != nil {
		return err
	}
	return h.Show(c, views.Notifications(list, next))
}

func (h Handler) MarkRead(c echo.Context) error {
	who := handlers.Who(c)
	newest, _ := uuid.Parse(page.Text(c, "newest")) // none marks none
	if err := h.Notices.MarkRead(c.Request().Context(), who.Person, who.Viewers, newest); err != nil {
		return err
	}
	return h.Done(c, "/autopilot/notifications", "")
}

func (h Handler) FinishTask(c echo.Context) error {
	envelope, err := h.Notices.Finish(c.Request().Context(), handlers.Who(c).Caller, c.Param("uid"))
	if err != nil {
		return page.Again(c, err, h.Inbox)
	}
	return h.Called(c, envelope, "/autopilot", "The task is done.")
}
