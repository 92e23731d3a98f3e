package admin

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/views"
)

// SetBudget adds a budget, or changes the cap of the one that measures the same over the same period.
func (h Handler) SetBudget(c echo.Context) error {
	agent, err := named(c, "agent", currentApp(c).Agent)
	if err != nil {
		return err
	}
	budget := &catalog.Budget{Sum: page.Text(c, "sum"), Max: page.Text(c, "max"), Per: catalog.Period(page.Text(c, "per"))}
	if budget.Sum == "" {
		budget.RowsWritten, budget.Max = catalog.ParseRows(budget.Max), ""
	}
	path := "agents." + agent.Name + ".budgets." + strconv.Itoa(placeOf(c, agent))
	return h.apply(c, change{path: path, form: h.Agent, next: agentPath(c), edit: onAgent(c, func(_ *catalog.App, agent *catalog.Agent) {
		i := placeOf(c, agent)
		agent.Budgets = slices.Replace(agent.Budgets, i, min(i+1, len(agent.Budgets)), budget)
	})})
}

func (h Handler) DropBudget(c echo.Context) error {
	return h.apply(c, change{form: h.Agent, next: agentPath(c), edit: onAgent(c, func(_ *catalog.App, agent *catalog.Agent) {
		i := placeOf(c, agent)
		agent.Budgets = slices.Delete(agent.Budgets, i, min(i+1, len(agent.Budgets)))
	})})
}

// placeOf finds the budget that a form is about. If the agent has none such, it is the place after the last.
func placeOf(c echo.Context, agent *catalog.Agent) int {
	for i, b := range agent.Budgets {
		if b.Sum == page.Text(c, "sum") && string(b.Per) == page.Text(c, "per") {
			return i
		}
	}
	return len(agent.Budgets)
}

// budgetForm has one input for both kinds of cap.
func budgetForm(c echo.Context) views.Form {
	form := page.Form(c, agentPath(c, "budgets"), url.Values{"per": {"day"}})
	if problem := form.Errors["rows_written"]; problem != "" {
		form.Errors["max"] = problem
	}
	return form
}
