package gallery

import (
	"cmp"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/platform/exactjson"
	"remit/internal/tools/analysis"
	"remit/internal/work/browse"
	views "remit/views/gallery"
)

func (h Handler) New(c echo.Context) error {
	viewer, name := handlers.Who(c).Viewer, c.FormValue("table")
	if listable := viewer.Tables(catalog.List); len(listable) > 0 {
		name = cmp.Or(name, listable[0].Table.Name)
	}
	view, err := browse.Table(viewer, name, catalog.List)
	if err != nil {
		return err
	}
	return h.Show(c, views.NewChart(view, page.Form(c, page.Here(c, "charts", "new"), nil), tables.Periods()))
}

// Create is the person's own call of chartData.
func (h Handler) Create(c echo.Context) error {
	op, column, _ := strings.Cut(page.Text(c, "metrics"), ":")
	metric := exactjson.Value{}.With("op", exactjson.Text(op)).With("column", exactjson.Text(column))
	arguments := exactjson.Value{}.
		With("metrics", exactjson.Value{Kind: exactjson.Array, Items: []exactjson.Value{metric}}).
		With("group_by", exactjson.Texts(strings.Fields(page.Text(c, "group_by")+" "+page.Text(c, "series"))))
	for _, name := range []string{"table", "title", "type", "filter", "limit"} {
		if text := page.Text(c, name); text != "" {
			arguments = arguments.With(name, exactjson.Text(text))
		}
	}
	if order := page.Text(c, "order"); order != "" {
		arguments = arguments.With("sort", exactjson.Text(strings.TrimSuffix(op+"_"+column, "_")+" "+order))
	}
	envelope, err := h.Gate.Call(c.Request().Context(), request(c, analysis.Draw, arguments))
	if err != nil {
		return page.Again(c, err, h.New)
	}
	result, _ := exactjson.Parse(envelope.Result) // a held call has none
	return h.Called(c, envelope, page.Here(c, "charts", result.Get("chart_uid").Text), "")
}
