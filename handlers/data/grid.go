// Package data is the pages on which people read and edit rows, within their roles.
package data

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/a-h/templ"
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

func (h Handler) Grid(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	chosen, filter, err := selection(c)
	var grid *browse.Grid
	if err == nil {
		grid, err = h.Browse.Grid(c.Request().Context(), view, chosen, c.QueryParam("cursor"), c.QueryParam("back") != "")
	}
	if err != nil {
		filter.Errors, filter.Shown = fault.From(err).Fields, chosen.Shown(view)
		return h.ShowAgain(c, err, views.Grid(view, nil, filter))
	}
	filter.Shown = chosen.Shown(grid.View)
	return h.Show(c, views.Grid(grid.View, rowsOf(grid, chosen), filter))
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
	chosen, _, err := selection(c)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "remit-export")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := h.Browse.Export(c.Request().Context(), view, chosen, format == "xlsx", file); err != nil {
		return err
	}
	page.Download(c, view.Table.Name+"."+format)
	c.Response().Header().Set(echo.HeaderContentType, contentType)
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, file)
	return nil
}

// Choices answers a picker's search with its options, and with the note below it.
func (h Handler) Choices(c echo.Context) error {
	view, err := table(c, catalog.List)
	if err != nil {
		return err
	}
	name := c.QueryParam("field")
	field := ui.Form{Action: c.QueryParam("form"), Values: url.Values{name: {c.QueryParam(name)}}}.Field(ui.Select, name, "")
	if _, err := h.Pick(c, view, &field, strings.TrimSpace(c.QueryParam("find"))); err != nil {
		return err
	}
	return page.Fragment(c, templ.Join(ui.Choices(field.Options, field.Values[0]), ui.FieldNotes(field, true)))
}
