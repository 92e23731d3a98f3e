package agents

import (
	"cmp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/tools/analysis"
	"remit/internal/tools/remote"
)

// explain answers for an action, or for a tool by the action behind it.
func (h Handler) explain(rights *gate.Rights, asked string) (can bool, lines []string) {
	actions := map[string]string{analysis.Share: policy.ShareCharts, catalog.RunQuery: policy.RunSQL}
	for _, table := range rights.App.Tables {
		for _, op := range catalog.Ops() {
			actions[table.Tool(op)] = policy.TableAction(table, op)
		}
	}
	for _, name := range catalog.RegistryTools() {
		actions[name] = policy.UseTool(name)
	}
	for _, endpoint := range rights.App.Endpoints {
		actions[h.Endpoints.Tool(endpoint).Name] = endpoint.Action
	}
	for _, bound := range remote.BoundTo(rights.App) {
		actions[bound.As] = bound.Action()
	}
	action, tool := cmp.Or(actions[asked], asked), rights.Tools().Get(asked)
	switch {
	case actions[asked] == "" && tool != nil && !rights.App.Paused(rights.Agent):
		can = true
		lines = []string{"It holds " + asked + ", which follows from its other tools."}
	case actions[asked] == "" && apps.OwnTool(rights.App, asked):
		return false, []string{asked + " follows from other tools: analysis from a table that it may list, revertChanges and applyChanges from one that it may write, " +
			"deleteWhere from one whose rows it may delete, " +
			"and awaitApproval from a call that can wait. A paused agent can call none."}
	default:
		can, lines = rights.Explain(action)
	}
	if i := slices.IndexFunc(rights.Tools().All, func(t *toolbox.Tool) bool { return actions[t.Name] == action }); i >= 0 {
		tool = rights.Tools().All[i]
	}
	if !can || tool == nil {
		return can, lines
	}
	if verdict := rights.Usually(tool.Kind, tool.Risk); !verdict.Runs {
		return true, append([]string{"It can, by " + tool.Name + ", but each call waits for a person. " + verdict.Reason}, lines...)
	}
	return true, append([]string{"It can, by " + tool.Name + "."}, lines...)
}
