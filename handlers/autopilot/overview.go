package autopilot

import (
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
	views "remit/views/autopilot"
	"remit/views/ui"
)

// overviewScope reads which calls an overview is about.
func overviewScope(c echo.Context) (actionlog.Query, actionlog.Span) {
	q := actionlog.Query{Viewers: chosenApps(c), Agent: c.QueryParam("agent")}
	spans := actionlog.Spans()

	if i := slices.IndexFunc(spans, func(s actionlog.Span) bool { return s.Name == c.QueryParam("last") }); i >= 0 {
		return q, spans[i]
	}
	return q, spans[1]
}

func (h Handler) Overview(c echo.Context) (err error) {
	ctx := c.Request().Context()
	p := views.OverviewPage{Filter: ui.Form{Values: c.QueryParams()}}
	q, span := overviewScope(c)
	p.Filter.Values.Set("last", span.Name)
	if p.Figures, err = h.Log.Figures(ctx, q, span, page.Zone(c)); err != nil {
		return err
	}
	if p.Refusals, err = h.Log.Refusals(ctx, q, span, page.Zone(c)); err != nil {
		return err
	}
	// A meter sums rows that anyone but an admin might not be allowed to see.
	for _, viewer := range q.Viewers {
		for _, agent := range viewer.App.Agents {
			if !viewer.Admin() || len(agent.Budgets) == 0 || (q.Agent != "" && q.Agent != agent.Name) {
				continue
			}
			meters, err := h.Meters(c, viewer.App, agent)
			if err != nil {
				return err
			}
			p.Budgets = append(p.Budgets, views.AgentBudgets{App: viewer.App, Agent: agent.Name, Meters: meters})
		}
	}
	return h.Show(c, views.Overview(p))
}

func (h Handler) OverviewChart(c echo.Context) error {
	q, span := overviewScope(c)
	figures, err := h.Log.Figures(c.Request().Context(), q, span, page.Zone(c))
	if err != nil {
		return err
	}
	charts := views.OverviewCharts(figures)
	i, err := strconv.Atoi(c.Param("chart"))
	if err != nil || i < 0 || i >= len(charts) {
		return fault.New(fault.NotFound, "There is no such chart.")
	}
	return page.SVG(c, charts[i])
}
