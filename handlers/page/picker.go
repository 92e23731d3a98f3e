package page

import (
	"cmp"
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	"remit/views/ui"
)

// lookPrefix starts the name of the input in which someone without scripts searches a picker's rows.
const lookPrefix = "look."

// offerRows makes a reference's field a picker, if the viewer may list the rows at which it can point. If there are too
// many to list, it returns a further field, to search them without scripts.
func (p *Pages) offerRows(c echo.Context, viewer *policy.Access, form ui.Form, field *ui.Field, column *catalog.Column) ([]ui.Field, error) {
	target := viewer.App.Table(column.Table)
	if target == nil || !viewer.View(target).May(catalog.List) {
		return nil, nil
	}
	if database.Silent(database.Glance(c.Request().Context(), p.config.DB.Pool, target.Database())) != "" {
		return nil, nil // the field keeps its uid, so the rest of the form still works
	}
	search := Text(c, lookPrefix+field.Name)
	choices, err := p.Pick(c, viewer.View(target), field, search)
	field.Search = ui.AppPath(viewer.App, "tables", target.Name, "choices") + "?" + url.Values{"field": {field.Name}, "form": {form.Action}}.Encode()
	if !choices.Cut() && search == "" {
		return nil, err
	}
	look := ui.Form{Action: form.Action}.Field(ui.Text, lookPrefix+field.Name, "Search for "+field.Label).WithHint("Send the form to see what matches. Nothing is saved yet.")
	look.Unnamed = field.Unnamed
	return []ui.Field{look}, err
}

// Pick gives a field the rows that match a search as its options, and says how that went. Where the search leaves no
// doubt it chooses the row, and otherwise the person's choice stays.
func (p *Pages) Pick(c echo.Context, view *policy.View, field *ui.Field, search string) (browse.Choices, error) {
	choices, err := p.config.Browse.Choices(c.Request().Context(), view, fault.Shorten(search, 200), field.Values[0])
	field.Kind, field.Options, field.Values = ui.Select, []ui.Option{{}}, []string{cmp.Or(choices.Best, field.Values[0])}
	for _, choice := range choices.List {
		field.Options = append(field.Options, ui.Opt(choice.UID, choice.Label))
	}
	count := ui.Figure(choices.Matches) + " " + view.Table.Plural()
	if choices.More {
		count = "More than " + count
	}
	switch {
	case search == "" && choices.Cut():
		field.Hint = count + " in all. Search for one that is not listed."
	case search == "" || choices.Best != "":
	case choices.Matches == 0:
		field.Hint = "No " + view.Table.Noun() + " matches " + fault.Quote(search) + "."
	case choices.Cut():
		field.Hint = count + " match. Choose one, or add a word from any of its columns."
	default:
		field.Hint = count + " match. Choose one."
	}
	return choices, err
}

// looking refuses a form that was sent to search a picker's rows, so that it comes back with them.
func looking(c echo.Context, name string) error {
	if Text(c, lookPrefix+name) != "" {
		return fault.Field(name, "now lists what your search found; choose, and send the form again")
	}
	return nil
}
