package apps

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// These go by text, so they are advice for an admin, and protect nothing.

// ScriptNames reports whether an endpoint's script has a table's name in quotes.
func ScriptNames(endpoint *catalog.Endpoint, table *catalog.Table) bool {
	return strings.Contains(endpoint.Script, `"`+table.Name+`"`) || strings.Contains(endpoint.Script, `'`+table.Name+`'`)
}

// PlaybookNames reports whether a playbook's trigger, or one of its steps, is about a table.
func PlaybookNames(app *catalog.App, playbook *catalog.Playbook, table *catalog.Table) bool {
	return playbook.Trigger.Collection == table.Name || slices.ContainsFunc(playbook.AllSteps(), func(step *catalog.Step) bool {
		endpoint := app.EndpointOfTool(step.Tool)
		return slices.ContainsFunc(catalog.Ops(), func(op catalog.Op) bool { return table.Tool(op) == step.Tool }) ||
			strings.Contains(step.Arguments, `"`+table.Name+`"`) || endpoint != nil && ScriptNames(endpoint, table)
	})
}
