package data

import (
	"maps"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	views "remit/views/data"
	"remit/views/ui"
)

// selection reads the address, and returns it as the grid's form too. Conditions with no column are dropped, and the
// rest numbered from 1.
func selection(c echo.Context) (browse.Selection, views.Filter, error) {
	asked := c.QueryParams()
	s := browse.Selection{
		Search: asked.Get("search"), Filter: asked.Get("filter"), Sort: asked.Get("sort"), Columns: asked["show"], Zone: page.Zone(c), TallyAll: asked.Get("totals") != "",
	}
	filter := views.Filter{Form: ui.Form{Values: maps.Clone(asked)}, Tests: ui.Options(browse.Tests()...)}
	for n := 1; n <= views.MaxConditions; n++ {
		typed := map[string]string{}
		for _, part := range []string{"column.", "test.", "value."} {
			typed[part] = asked.Get(part + strconv.Itoa(n))
			filter.Values.Del(part + strconv.Itoa(n))
		}
		if typed["column."]+typed["value."] == "" {
			continue
		}
		s.Conditions = append(s.Conditions, browse.Condition{Column: typed["column."], Test: browse.Test(typed["test."]), Value: typed["value."]})
		for part, text := range typed {
			filter.Values.Set(part+strconv.Itoa(len(s.Conditions)), text)
		}
	}
	filter.Conditions = len(s.Conditions)
	if asked.Has("column." + strconv.Itoa(views.MaxConditions+1)) {
		return s, filter, fault.Field("filter", "must hold the conditions past the limit of %d", views.MaxConditions)
	}
	return s, filter, nil
}
