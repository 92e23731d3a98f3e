// Package gallery is the Charts section, and the public page of a shared chart.
package gallery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/sheet"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/analysis"
	"remit/internal/tools/charts"
	"remit/models"
	views "remit/views/gallery"
	"remit/views/ui"
)

const pageSize = 12

// Handler serves the pages.
type Handler struct {
	*page.Pages
	Charts *charts.Store
	Gate   *gate.Gate
}

func request(c echo.Context, tool string, arguments exactjson.Value) gate.Request {
	return gate.Request{Caller: handlers.Who(c).Caller, Via: models.ViaBrowser, Tool: tool, Arguments: arguments.Append(nil)}
}

func (h Handler) Gallery(c echo.Context) error {
	list, next, err := h.Charts.List(c.Request().Context(), handlers.Who(c).Viewer, c.QueryParam("cursor"), pageSize)
	if err != nil {
		return err
	}
	links, err := h.links(c)
	if err != nil {
		return err
	}
	shown := make([]views.Saved, len(list))
	for i, chart := range list {
		shown[i] = saved(c, chart)
	}
	return h.Show(c, views.Gallery(shown, next, links))
}

func saved(c echo.Context, chart *charts.Chart) views.Saved {
	return views.Saved{Chart: chart.Chart, Table: chart.Tables(), Filter: chart.Query.Filter, SQL: chart.Select.SQL, MayDelete: chart.ManagedBy(handlers.Who(c).Viewer)}
}

func (h Handler) chart(c echo.Context) (*charts.Chart, error) {
	return h.Charts.Get(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"))
}

// figures runs the route's chart as the person's own call.
func (h Handler) figures(c echo.Context) (figures *charts.Figures, err error) {
	chart, err := h.chart(c)
	if err != nil {
		return nil, err
	}
	asked := request(c, analysis.Aggregate, exactjson.Value{}.With("table", exactjson.Text(chart.View.Table.Name)))
	err = h.Gate.Look(c.Request().Context(), asked, "view a chart", func(ctx context.Context, call *toolbox.Call) error {
		chart, err := h.Charts.Get(ctx, call.Access, c.Param("uid"))
		if err == nil {
			figures, err = h.Charts.Figures(ctx, call.Session, chart)
		}
		return err
	})
	return figures, err
}

// links lists the public links of the route's chart or, on a route that names none, of all charts.
func (h Handler) links(c echo.Context) (shown []views.Link, err error) {
	links, err := h.Charts.Links(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"))
	for _, link := range links {
		shown = append(shown, views.Link(link))
	}
	return shown, err
}

func (h Handler) Chart(c echo.Context) error {
	links, err := h.links(c)
	if err != nil {
		return err
	}
	chart, err := h.chart(c)
	if errors.Is(err, charts.ErrNoChart) && len(links) > 0 {
		return h.Show(c, views.LinksAlone(links))
	} else if err != nil {
		return err
	}
	figures, err := h.figures(c)
	if err != nil {
		return h.ShowAgain(c, err, views.Chart(saved(c, chart), nil, links))
	}
	return h.Show(c, views.Chart(saved(c, chart), &figures.Table, links))
}

func (h Handler) SVG(c echo.Context) error {
	figures, err := h.figures(c)
	if err != nil {
		return err
	}
	if c.QueryParam("download") != "" {
		page.Download(c, fileName(figures)+".svg")
	}
	return page.SVG(c, figures.Plot())
}

func fileName(figures *charts.Figures) string {
	return cmp.Or(sheet.Name(figures.Title, "chart"), "chart")
}

func (h Handler) CSV(c echo.Context) error {
	figures, err := h.figures(c)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	writer, err := sheet.NewCSVWriter(&out, figures.Columns)
	if err != nil {
		return err
	}
	for _, row := range figures.Rows {
		err = errors.Join(err, writer.Write(row))
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	page.Download(c, fileName(figures)+".csv")
	return c.Blob(http.StatusOK, "text/csv; charset=utf-8", out.Bytes())
}

func (h Handler) Delete(c echo.Context) error {
	chart, err := h.chart(c)
	if err != nil {
		return page.Again(c, err, h.Chart)
	}
	links, err := h.links(c)
	if err != nil {
		return err
	}
	removal := ui.Removal{
		Question: ui.Question{Button: "Delete the chart", Back: page.Here(c, "charts", c.Param("uid"))}, Thing: "the chart " + chart.Title,
		Then: "Its public links stop working, wherever they have been sent.",
	}
	for _, link := range links {
		removal.Dependents = append(removal.Dependents, ui.Link{Label: "The public link " + link.URL, Path: link.URL})
	}
	return h.Remove(c, removal, func() error {
		if err := h.Charts.Delete(c.Request().Context(), handlers.Who(c).Viewer, chart); err != nil {
			return page.Again(c, err, h.Chart)
		}
		return h.Done(c, page.Here(c, "charts"), "The chart is deleted, with its public links.")
	})
}
