package search

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	views "remit/views/search"
	"remit/views/ui"
)

// One request searches the rows of tablesAtOnce tables, and shows rowsOfTable of each.
const tablesAtOnce, rowsOfTable = 10, 3

func listable(apps []*policy.Access) (tables []*policy.View) {
	for _, v := range apps {
		tables = append(tables, v.Tables(catalog.List)...)
	}
	return tables
}

// narrowed takes a table's name off the start of a text, and leaves the tables of that name. The longest name counts.
func narrowed(tables []*policy.View, text string) ([]*policy.View, string) {
	words := strings.Fields(text)
	for n := len(words) - 1; n > 0; n-- {
		name := ui.Plain(strings.Join(words[:n], " "))
		if named := slices.DeleteFunc(slices.Clone(tables), func(view *policy.View) bool { return ui.Plain(view.Table.Name) != name }); len(named) > 0 {
			return named, strings.Join(words[n:], " ")
		}
	}
	return tables, text
}

func keyOf(view *policy.View) string { return view.Access.App.Slug + "." + view.Table.Name }

func searchPath(text, name, value string) string {
	return ui.SearchPath + "?" + url.Values{ui.SearchField: {text}, name: {value}}.Encode()
}

// searchRows adds the rows of the next few tables. One that is large, or in another database, is left for a request of its own.
func (h Handler) searchRows(c echo.Context, apps []*policy.Access, results *views.Results) error {
	tables, text := narrowed(listable(apps), results.For)
	from, _ := strconv.Atoi(c.QueryParam("from")) // none is the first
	from = min(max(0, from), len(tables))
	to := min(from+tablesAtOnce, len(tables))
	var hits, later []views.Hit
	for _, view := range tables[from:to] {
		found, searched, err := h.Browse.Find(c.Request().Context(), view, text, rowsOfTable+1, true)
		if err != nil && fault.From(err).Code == fault.Internal {
			return err
		}
		// Why a table could not be read is said by the search of that table alone.
		if hits = append(hits, rowHits(view, text, found, rowsOfTable)...); !searched || err != nil {
			later = append(later, views.Hit{
				Label: "Search in " + catalog.Words(view.Table.Name), About: view.Access.App.Name, Path: searchPath(text, "in", keyOf(view)), Icon: "search", Later: true,
			})
		}
	}
	if hits = append(hits, later...); len(hits) > 0 {
		results.Groups = append(results.Groups, views.Group{Title: "Rows", Hits: hits})
	}
	results.Unsearched, results.Next = len(tables)-to, searchPath(results.For, "from", strconv.Itoa(to))
	return nil
}

// searchTable searches one table, however large.
func (h Handler) searchTable(c echo.Context, apps []*policy.Access, key string, results views.Results) error {
	tables := listable(apps)
	at := slices.IndexFunc(tables, func(view *policy.View) bool { return keyOf(view) == key })
	if at < 0 {
		return browse.ErrNoTable
	}
	view, name := tables[at], catalog.Words(tables[at].Table.Name)
	found, _, err := h.Browse.Find(c.Request().Context(), view, results.For, fewHits+1, false)
	hits := rowHits(view, results.For, found, fewHits)
	switch {
	case page.Partial(c) && err != nil:
		return page.Fragment(c, views.Hits([]views.Hit{{Label: name + " could not be searched", About: fault.From(err).Message, Path: ui.TablePath(view), Icon: "circle-alert"}}))
	case page.Partial(c):
		return page.Fragment(c, views.OfTable(name, hits))
	case err != nil:
		return err
	case len(hits) > 0:
		results.Groups = []views.Group{{Title: name, Hits: hits}}
	}
	return h.show(c, results)
}

// rowHits lead to the first of some rows, and to the grid for the rest.
func rowHits(view *policy.View, text string, found []browse.Found, limit int) (hits []views.Hit) {
	app, table := view.Access.App, catalog.Words(view.Table.Name)
	grid := ui.TablePath(view) + "?" + url.Values{"search": {text}}.Encode()
	for _, row := range found[:min(len(found), limit)] {
		hit := views.Hit{Label: row.Name, About: app.Name + " · " + table, Path: grid, Icon: "circle"}
		if view.May(catalog.Get) {
			hit.Path = ui.AppPath(app, "tables", view.Table.Name, "rows", row.UID)
		}
		hits = append(hits, hit)
	}
	if len(found) > limit {
		hits = append(hits, views.Hit{Label: "More in " + table, About: app.Name, Path: grid, Icon: "arrow-right"})
	}
	return hits
}
