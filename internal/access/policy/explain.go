package policy

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// Actions lists every action that the app has.
func (a *Access) Actions() (actions []string) {
	for _, table := range a.App.Tables {
		for _, op := range catalog.Ops() {
			actions = append(actions, TableAction(table, op))
		}
	}
	for _, binding := range a.App.Bindings {
		for _, tool := range binding.Server.Tools {
			actions = append(actions, binding.Action(tool.Name))
		}
	}
	return append(actions, OtherGrants(a.App)...)
}

// Explain tells an admin whether an agent can do an action, and all that stands in its way or limits it.
func (a *Access) Explain(action string) (can bool, lines []string) {
	if !slices.Contains(a.Actions(), action) {
		return false, []string{fmt.Sprintf("This app has no action or tool %s%s", fault.Quote(action), fault.Hint(action, a.Actions()))}
	}
	if action == DecideApprovals || action == ReadLog || strings.HasPrefix(action, ChatWith("")) || strings.HasPrefix(action, RunPlaybook("")) {
		return false, []string{"Only a person can do that. An agent cannot, whatever its roles."}
	}
	decision := a.Decide(action)
	can, lines = decision.Allowed, []string{decision.Reason}
	if a.App.Paused(a.Agent) {
		can = false
		lines = append(lines, a.Agent.Name+" is paused, so each of its calls is refused.")
	}
	for _, role := range a.App.Roles {
		if !decision.Allowed && Grants(role, action) && !slices.Contains(a.Agent.Roles, role.Name) {
			lines = append(lines, "The role "+role.Name+" grants it.")
		}
	}
	if noun, verb, _ := strings.Cut(action, ":"); a.App.Binding(noun) != nil && !a.App.Binding(noun).Server.Tool(verb).Offered() {
		can = false
		lines = append(lines, "The tool is withheld or gone. The page of "+noun+" says why.")
	}
	behind := slices.DeleteFunc(slices.Clone(a.App.Endpoints), func(e *catalog.Endpoint) bool { return e.Action != action })
	if len(behind) > 0 && !slices.ContainsFunc(behind, func(e *catalog.Endpoint) bool { return e.Expose != nil }) {
		can, lines = false, append(lines, "The endpoint "+behind[0].Name+" is not exposed as a tool, so no agent can reach it.")
	}
	if noun, verb, _ := strings.Cut(action, ":"); decision.Allowed && len(behind) == 0 && a.App.Table(noun) != nil {
		lines = append(lines, a.View(a.App.Table(noun)).limits(catalog.Op(verb), decision.Roles)...)
	}
	return can, lines
}

// limits says what narrows an operation that some roles grant.
func (v *View) limits(op catalog.Op, roles []string) (lines []string) {
	if !v.Rows(op).All() {
		for _, name := range roles {
			lines = append(lines, fmt.Sprintf("%s gives only the rows where %s.", name, v.Access.App.Role(name).Rows[v.Table.Name]))
		}
	}
	var hidden, readonly []string
	for _, column := range v.Table.Columns {
		if !v.Sees(column.ID) {
			hidden = append(hidden, column.Name)
		} else if !v.Sets(column.ID) && (op == catalog.Create || op == catalog.Update) {
			readonly = append(readonly, column.Name)
		}
	}
	if len(hidden) > 0 {
		lines = append(lines, "Hidden from it: "+strings.Join(hidden, ", ")+".")
	}
	if len(readonly) > 0 {
		lines = append(lines, "Readonly for it: "+strings.Join(readonly, ", ")+".")
	}
	return lines
}
