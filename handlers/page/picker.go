package page

import (
	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/views/ui"
)

// offerRows makes a reference's field a picker, if the viewer may list the rows at which it can point.
func (p *Pages) offerRows(c echo.Context, viewer *policy.Access, field *ui.Field, column *catalog.Column) error {
	target := viewer.App.Table(column.Table)
	if target == nil || !viewer.View(target).May(catalog.List) {
		return nil
	}
	if database.Silent(database.Glance(c.Request().Context(), p.config.DB.Pool, target.Database())) != "" {
		return nil // the field keeps its uid, so the rest of the form still works
	}
	options, err := p.RowOptions(c, viewer.View(target), "", field.Values[0])
	field.Kind, field.Options = ui.Select, options
	if catalog.LabelColumn(viewer.View(target).Columns) != nil {
		field.Search = ui.AppPath(viewer.App, "tables", target.Name, "choices") + "?field=" + field.Name
	}
	return err
}

// RowOptions lists the rows that match a search, for a picker. The chosen row is among them even if it does not match.
func (p *Pages) RowOptions(c echo.Context, view *policy.View, search, chosen string) ([]ui.Option, error) {
	choices, err := p.config.Browse.Choices(c.Request().Context(), view, search, chosen)
	options := []ui.Option{{}}
	for _, choice := range choices {
		options = append(options, ui.Option{Value: choice.UID, Label: choice.Label})
	}
	return options, err
}
