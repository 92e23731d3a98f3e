package agents

import (
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
	"remit/views/ui"
)

// RewindPage asks for a time and, once it has one, shows what a rewind to it would do.
func (h Handler) RewindPage(c echo.Context) error {
	if c.QueryParam("since") == "" {
		return h.rewindPage(c, views.RewindPage{})
	}
	var p views.RewindPage
	since, err := page.ParseMoment(c.QueryParam("since"), page.Zone(c))
	if err != nil {
		err = fault.Field("since", "must be a date and a time")
	} else {
		p.Preview, err = h.Rewinds.Preview(c.Request().Context(), handlers.Who(c).Viewer, c.Param("agent"), since)
	}
	if err != nil {
		return page.Again(c, err, h.rewindForm)
	}
	return h.rewindPage(c, p)
}

func (h Handler) rewindForm(c echo.Context) error { return h.rewindPage(c, views.RewindPage{}) }

func (h Handler) rewindPage(c echo.Context, p views.RewindPage) (err error) {
	if p.Agent, err = appedit.Named(c, "agent", appedit.App(c).Agent); err != nil {
		return err
	}
	if p.Earlier, err = h.Rewinds.Of(c.Request().Context(), p.Agent); err != nil {
		return err
	}
	p.Form = ui.Form{Action: agentPath(c, "rewind"), Values: c.QueryParams(), Errors: page.Errors(c)}
	if !p.Form.Values.Has("since") {
		p.Form.Values = url.Values{"since": {time.Now().Add(-time.Hour).In(page.Zone(c)).Format("2006-01-02T15:04")}}
	}
	return h.Show(c, views.Rewind(p))
}

func (h Handler) StartRewind(c echo.Context) error {
	since, err := time.Parse(time.RFC3339Nano, page.Text(c, "since"))
	if err != nil {
		return page.Again(c, fault.Field("since", "must be previewed first"), h.rewindForm)
	}
	uid, err := h.Rewinds.Start(c.Request().Context(), handlers.Who(c).Viewer, models.ViaBrowser, c.Param("agent"), since)
	if err != nil {
		return page.Again(c, err, h.rewindForm)
	}
	return h.Done(c, agentPath(c, "rewind", uid.String()), "")
}

func (h Handler) RewindReport(c echo.Context) error {
	report, err := h.Rewinds.Get(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"), 0)
	if err != nil {
		return err
	}
	return h.Show(c, views.RewindReport(report, agentPath(c)))
}
