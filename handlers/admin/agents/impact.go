package agents

import (
	"encoding/json"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	views "remit/views/admin"
)

// toolChanges compares each agent's toolbox in two versions of an app.
func (h Handler) toolChanges(before, after *catalog.App) (all []views.ToolChanges) {
	for _, agent := range after.Agents {
		had, has := h.shapes(before, before.AgentByUID(agent.UID)), h.shapes(after, agent)
		changes := views.ToolChanges{Agent: agent.Name}
		for _, name := range slices.Sorted(maps.Keys(has)) {
			if shape, held := had[name]; !held {
				changes.Gains = append(changes.Gains, name)
			} else if shape != has[name] {
				changes.Changes = append(changes.Changes, name)
			}
			delete(had, name)
		}
		if changes.Loses = slices.Sorted(maps.Keys(had)); len(changes.Gains)+len(changes.Loses)+len(changes.Changes) > 0 {
			all = append(all, changes)
		}
	}
	return all
}

// shapes gives for each of an agent's tools a text that differs if its columns or its rows do.
func (h Handler) shapes(app *catalog.App, agent *catalog.Agent) map[string]string {
	shapes := map[string]string{}
	for _, tool := range h.Toolbox.For(policy.For(app, policy.Caller{Agent: agent})).All {
		shapes[tool.Name] = ""
		if tool.Table != nil {
			definition, _ := json.Marshal(tool.Definition()) // a definition is plain data
			shapes[tool.Name] = string(definition)
			for _, role := range tool.Roles {
				shapes[tool.Name] += app.Role(role).Rows[tool.Table.Name]
			}
		}
	}
	return shapes
}
