package agents

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	views "remit/views/admin"
	"remit/views/ui"
)

// tablesShown is how many tables a role's editor shows at once. It says nothing of the others, and saving leaves them alone.
const tablesShown = 25

// shownTables are those that the posted editor had. It sends their ids if they are not all of the app's.
func shownTables(c echo.Context, app *catalog.App) []*catalog.Table {
	if !page.Ticked(c, views.PartField) {
		return app.Tables
	}
	ids := strings.Fields(page.Text(c, views.TablesField))
	return slices.DeleteFunc(slices.Clone(app.Tables), func(t *catalog.Table) bool { return !slices.Contains(ids, strconv.Itoa(int(t.ID))) })
}

// findTables returns a page of the tables that match a search: one of just that name first, then those that the role grants.
func findTables(app *catalog.App, role *catalog.Role, search string, from int) views.Matrix {
	if len(app.Tables) <= tablesShown {
		return views.Matrix{Tables: app.Tables}
	}
	granted := map[string]bool{}
	for _, grant := range role.Grants {
		noun, _, _ := strings.Cut(grant, ":")
		granted[noun] = true
	}
	var exact, held, others []*catalog.Table
	for _, table := range app.Tables {
		switch {
		case table.Name == search:
			exact = append(exact, table)
		case !ui.Matches(search, table.Name):
		case granted[table.Name]:
			held = append(held, table)
		default:
			others = append(others, table)
		}
	}
	found := slices.Concat(exact, held, others)
	from = max(0, min(from, len(found)))
	to := min(from+tablesShown, len(found))
	return views.Matrix{Tables: found[from:to], Part: true, Search: search, From: from, To: to, Before: max(0, from-tablesShown), Found: len(found)}
}

// turnTables has the posted editor show other tables. Those that the admin has changed stay, and so does what they typed.
func turnTables(c echo.Context, app *catalog.App, role *catalog.Role) views.Matrix {
	from, _ := strconv.Atoi(page.Text(c, "from")) // a new search starts at 0
	matrix, posted := findTables(app, role, page.Text(c, "find"), from), page.Posted(c)
	var changed []*catalog.Table
	for _, table := range shownTables(c, app) {
		if tableSays(posted, table) != tableSays(tableValues(role, table), table) {
			changed = append(changed, table)
			continue
		}
		posted["grants"] = slices.DeleteFunc(posted["grants"], func(grant string) bool { return grantedTable(grant) == table.Name })
		for name := range tableValues(role, table) {
			if name != "grants" {
				posted.Del(name)
			}
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(matrix.Tables), func(t *catalog.Table) bool { return slices.Contains(changed, t) })
	for _, table := range fresh {
		addValues(posted, tableValues(role, table))
	}
	matrix.Tables = slices.Concat(changed, fresh)
	posted.Set(ui.ShownField, page.Shown(roleValues(app, role, matrix.Tables)))
	return matrix
}

// grantedTable returns the noun of a grant that could be for a table's operation, or for all five.
func grantedTable(grant string) string {
	if noun, verb, _ := strings.Cut(grant, ":"); verb == "*" || slices.Contains(catalog.Ops(), catalog.Op(verb)) {
		return noun
	}
	return ""
}

// tableValues are the editor's for one table. It has a box for each operation, and none for the wildcard.
func tableValues(role *catalog.Role, table *catalog.Table) url.Values {
	values := url.Values{
		"rows." + table.Name:   {strings.ReplaceAll(role.Rows[table.Name], "\n", " ")},
		"redact." + table.Name: role.Redact[table.Name], "readonly." + table.Name: role.Readonly[table.Name],
	}
	for _, op := range catalog.Ops() {
		if action := policy.TableAction(table, op); policy.Grants(role, action) {
			values.Add("grants", action)
		}
	}
	return values
}

// tableSays spells what some values say of a table, for comparing.
func tableSays(values url.Values, table *catalog.Table) string {
	grants := slices.DeleteFunc(slices.Clone(values["grants"]), func(grant string) bool { return grantedTable(grant) != table.Name })
	said := []string{values.Get("rows." + table.Name)}
	for _, ticks := range [][]string{grants, values["redact."+table.Name], values["readonly."+table.Name]} {
		said = append(said, strings.Join(slices.Sorted(slices.Values(ticks)), " "))
	}
	return strings.Join(said, "\n")
}

func addValues(to, values url.Values) {
	values["grants"] = append(to["grants"], values["grants"]...)
	maps.Copy(to, values)
}

func tableNames(tables []*catalog.Table) map[string]bool {
	names := map[string]bool{}
	for _, table := range tables {
		names[table.Name] = true
	}
	return names
}
