package agents

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/views/ui"
)

// SetBudget adds a budget, or changes the cap of the one that measures the same over the same period.
func (h Handler) SetBudget(c echo.Context) error {
	agent, err := appedit.Named(c, "agent", appedit.App(c).Agent)
	if err != nil {
		return err
	}
	budget := &catalog.Budget{Sum: page.Text(c, "sum"), Max: page.Text(c, "max"), Per: catalog.Period(page.Text(c, "per"))}
	if budget.Sum == "" {
		budget.RowsWritten, budget.Max = catalog.ParseRows(budget.Max), ""
	}
	path := "agents." + agent.Name + ".budgets." + strconv.Itoa(placeOf(c, agent))
	return h.Apply(c, appedit.Change{Path: path, Form: h.Agent, Next: agentPath(c), Edit: onBudget(c, func(agent *catalog.Agent, i int) {
		agent.Budgets = slices.Replace(agent.Budgets, i, min(i+1, len(agent.Budgets)), budget)
	})})
}

func (h Handler) DropBudget(c echo.Context) error {
	return h.Apply(c, appedit.Change{Form: h.Agent, Next: agentPath(c), Edit: onBudget(c, func(agent *catalog.Agent, i int) {
		agent.Budgets = slices.Delete(agent.Budgets, i, min(i+1, len(agent.Budgets)))
	})})
}

// onBudget edits the budget that a form is about, unless its cap is no longer the one that the page showed.
func onBudget(c echo.Context, edit func(agent *catalog.Agent, place int)) func(*catalog.App) error {
	return func(app *catalog.App) error {
		agent, err := appedit.Named(c, "agent", app.Agent)
		if err != nil {
			return err
		}
		shown, caps, key := page.WasShown(c), capsOf(agent), capKey(page.Text(c, "sum"), page.Text(c, "per"))
		if now := caps.Get(key); shown != nil && now != shown.Get(key) && now != page.Text(c, "max") {
			page.Posted(c).Set(ui.ShownField, page.Shown(caps))
			return page.Clash(c, map[string]string{"max": now})
		}
		edit(agent, placeOf(c, agent))
		return nil
	}
}

func capKey(sum, per string) string { return sum + "/" + per }

// capsOf lists an agent's caps by what they measure, and over which period.
func capsOf(agent *catalog.Agent) url.Values {
	caps := url.Values{}
	for _, b := range agent.Budgets {
		caps.Set(capKey(b.Sum, string(b.Per)), b.Limit().String())
	}
	return caps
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
func budgetForm(c echo.Context, agent *catalog.Agent) ui.Form {
	form := page.Form(c, agentPath(c, "budgets"), url.Values{"per": {"day"}})
	form.Shown = cmp.Or(form.Values.Get(ui.ShownField), page.Shown(capsOf(agent)))
	if problem := form.Errors["rows_written"]; problem != "" {
		form.Errors["max"] = problem
	}
	return form
}
