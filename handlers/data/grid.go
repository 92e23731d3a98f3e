// Package data is the pages on which people read and edit rows, within their roles.
package data

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	views "remit/views/data"
	"remit/views/ui"
)

// Handler serves the pages.
type Handler struct {
	*page.Pages
	Browse *browse.Service
	Gate   *gate.Gate
	Log    *actionlog.Log
}

func table(c echo.Context, op catalog.Op) (*policy.View, error) {
	return browse.Table(handlers.Who(c).Viewer, c.Param("table"), op)
}

func selection(c echo.Context) browse.Selection {
	return browse.Selection{Search: c.QueryParam("search"), Filter: c.QueryParam("filter"), Sort: c.QueryParam("sort")}
}

func (h Handler) Grid(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	form := ui.Form{Values: c.QueryParams()}
	grid, err := h.Browse.Grid(c.Request().Context(), view, selection(c), c.QueryParam("cursor"), c.QueryParam("back") != "")
	if err != nil {
		form.Errors = fault.From(err).Fields
		return page.Again(c, err, func(c echo.Context) error { return h.Show(c, views.Grid(view, nil, form)) })
	}
	return h.Show(c, views.Grid(grid.View, rowsOf(grid), form))
}

func (h Handler) Export(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	format := cmp.Or(c.QueryParam("format"), "csv")
	contentType := map[string]string{"csv": "text/csv; charset=utf-8", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}[format]
	if contentType == "" {
		return fault.Field("format", "must be csv or xlsx")
	}
	file, err := os.CreateTemp("", "remit-export")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := h.Browse.Export(c.Request().Context(), view, selection(c), format == "xlsx", file); err != nil {
		return err
	}
	page.Download(c, view.Table.Name+"."+format)
	c.Response().Header().Set(echo.HeaderContentType, contentType)
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, file)
	return nil
}

// Choices answers a picker's search with its options. The first match is chosen for the person; with no search, or no
// match, their choice stays.
func (h Handler) Choices(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	search, chosen := c.QueryParam("find"), c.QueryParam(c.QueryParam("field"))
	options, err := h.RowOptions(c, view, search, chosen)
	if err != nil {
		return err
	}
	if search != "" && len(options) > 1 {
		chosen = options[1].Value
	}
	return page.Fragment(c, ui.Choices(options, chosen))
}
