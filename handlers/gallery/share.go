package gallery

import (
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/lib/plot"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/analysis"
	"remit/models"
	views "remit/views/gallery"
)

func (h Handler) Share(c echo.Context) error {
	envelope, err := h.Gate.Call(c.Request().Context(), request(c, analysis.Share, exactjson.Value{}.With("chart_uid", exactjson.Text(c.Param("uid")))))
	if err != nil {
		return page.Again(c, err, h.Chart)
	}
	return h.Called(c, envelope, page.Here(c, "charts", c.Param("uid")), "The chart has a new public link, below.")
}

func (h Handler) Revoke(c echo.Context) error {
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	links, err := h.links(c)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(links, func(link views.Link) bool { return link.ActionUID.String() == c.Param("link") })
	if i < 0 {
		return page.Again(c, fault.New(fault.NotFound, "There is no such link."), h.Chart)
	}
	if err := h.Charts.Revoke(ctx, viewer, links[i].ChartLink); err != nil {
		return err
	}
	next := page.Here(c, "charts", c.Param("uid"))
	if _, err := h.chart(c); err != nil || page.Text(c, "from") == "gallery" {
		next = page.Here(c, "charts")
	}
	return h.Done(c, next, "The link is revoked.")
}

func (h Handler) shared(c echo.Context) (models.ChartLink, *plot.Table, error) {
	link, err := h.Charts.Shared(c.Request().Context(), c.Param("token"))
	if err != nil {
		return link, nil, err
	}
	figures, err := plot.ReadTable(link.Figures)
	return link, figures, err
}

// Shared is the public page.
func (h Handler) Shared(c echo.Context) error {
	link, figures, err := h.shared(c)
	if err != nil {
		return err
	}
	return page.Fragment(c, views.Shared("/share/"+link.Token, figures, link.CreatedAt))
}

func (h Handler) SharedSVG(c echo.Context) error {
	_, figures, err := h.shared(c)
	if err != nil {
		return err
	}
	return page.SVG(c, figures.Plot())
}
