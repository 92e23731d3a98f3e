package policy

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// Decision says whether an action is allowed, and why.
type Decision struct {
	Allowed bool
	// Roles are those that grant the action. An admin needs none.
	Roles []string
	// Reason is for admins and the log. It can name things that the caller may not see.
	Reason string
}

// Decide answers for any action written noun:verb.
func (a *Access) Decide(action string) Decision {
	noun, verb, _ := strings.Cut(action, ":")
	if table, op := a.App.Table(noun), catalog.Op(verb); table != nil && table.Locked(op) {
		if reason := table.Bars(op); reason != "" {
			return Decision{Reason: fmt.Sprintf("No one can %s %s: %s.", op, noun, reason)}
		}
		return Decision{Reason: fmt.Sprintf("%s is locked on %s, for everyone.", op, noun)}
	}
	if len(a.holders) == 0 {
		return Decision{Reason: "Nobody is calling."}
	}
	var roles []string
	for _, h := range a.holders {
		granting := h.granting(action)
		if server := a.App.Binding(noun); server != nil {
			granting = append(granting, h.granting(server.Action("*"))...)
		}
		if len(granting) == 0 && !h.admin {
			return Decision{Reason: fmt.Sprintf("No role of %s grants %s.", h.name, action)}
		}
		for _, role := range granting {
			if !slices.Contains(roles, role.Name) {
				roles = append(roles, role.Name)
			}
		}
	}
	if len(roles) == 0 {
		return Decision{Allowed: true, Reason: "An admin has every grant."}
	}
	return Decision{Allowed: true, Roles: roles, Reason: fmt.Sprintf("%s is granted by %s.", action, strings.Join(roles, ", "))}
}

// Allows reports whether Decide allows the action.
func (a *Access) Allows(action string) bool { return a.Decide(action).Allowed }

func (h holder) granting(action string) []*catalog.Role {
	var roles []*catalog.Role
	for _, role := range h.roles {
		if Grants(role, action) {
			roles = append(roles, role)
		}
	}
	return roles
}

// Grants reports whether a role grants an action. A table's wildcard is its five operations and no more, so it
// never reaches an endpoint's action.
func Grants(role *catalog.Role, action string) bool {
	noun, verb, _ := strings.Cut(action, ":")
	return slices.Contains(role.Grants, action) || (noun == "tools" && slices.Contains(role.Grants, UseTool("*"))) ||
		(slices.Contains(catalog.Ops(), catalog.Op(verb)) && noun != "agents" && slices.Contains(role.Grants, noun+":*"))
}

// OtherGrants lists what a role can grant in app besides the operations on tables.
func OtherGrants(app *catalog.App) []string {
	grants := []string{DecideApprovals, ReadLog, ShareCharts, RunSQL}
	for _, endpoint := range app.Endpoints {
		if !slices.Contains(grants, endpoint.Action) {
			grants = append(grants, endpoint.Action)
		}
	}
	for _, tool := range append([]string{"*"}, catalog.RegistryTools()...) {
		grants = append(grants, UseTool(tool))
	}
	for _, playbook := range app.Playbooks {
		grants = append(grants, RunPlaybook(playbook.Name))
	}
	for _, agent := range app.Agents {
		grants = append(grants, ChatWith(agent.Name))
	}
	return grants
}
