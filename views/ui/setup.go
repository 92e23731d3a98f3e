package ui

import (
	"slices"

	"remit/internal/access/catalog"
)

// Step is one thing that a new app needs before an agent can work in it.
type Step struct {
	Short, Text, Path string
	Done              bool
}

// SetupSteps are those that the app's definition shows to be done or not.
func SetupSteps(app *catalog.App) []Step {
	return []Step{
		{"add a table", "Add a table, from a database, a spreadsheet or by hand", AppPath(app, "tables"), len(app.Tables) > 0},
		{"make a role", "Make a role that says what may be read and changed", AppPath(app, "roles", "_new"),
			slices.ContainsFunc(app.Roles, func(role *catalog.Role) bool { return len(role.Grants) > 0 })},
		{"make an agent", "Make an agent, and give it that role", AppPath(app, "agents"),
			slices.ContainsFunc(app.Agents, func(agent *catalog.Agent) bool { return len(agent.Roles) > 0 })},
	}
}

// NextStep is the first that is not done, or nil.
func NextStep(steps []Step) *Step {
	if at := slices.IndexFunc(steps, func(step Step) bool { return !step.Done }); at >= 0 {
		return &steps[at]
	}
	return nil
}
