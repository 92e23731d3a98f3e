package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// Hindrance is a reason why a role cannot do what it grants. Holder is an agent's name or a member's email, or empty if it
// is so for whoever holds the role.
type Hindrance struct{ Role, Holder, Text string }

// Hindrances lists them for all of an app's roles, each on its own and as its agents and members hold it.
func Hindrances(app *catalog.App) (all []Hindrance) {
	for _, role := range app.Roles {
		all = append(all, holder{roles: []*catalog.Role{role}}.cannotCreate(app, false)...)
	}
	var delegated []string // the grants that let some member use an agent
	for _, member := range app.Members {
		h := holder{name: member.Email, roles: rolesOf(app, member.Roles)}
		all = append(all, h.cannotCreate(app, true)...)
		if agents := h.agentGrants(); len(agents) > 0 {
			delegated = append(delegated, agents...)
			continue
		}
		all = append(all, h.findsNothing(app, NeedsAgent, "names agent.name, which a person does not have")...)
		all = append(all, h.findsNothing(app, NeedsScope, "names a scope, which only an agent's key or conversation has")...)
	}
	for _, agent := range app.Agents {
		h := holder{name: agent.Name, agent: true, roles: rolesOf(app, agent.Roles)}
		if all = append(all, h.cannotCreate(app, true)...); !slices.Contains(delegated, ChatWith(agent.Name)) {
			all = append(all, h.findsNothing(app, NeedsPerson, "names the user, and neither its own key nor a playbook has one; give members "+
				ChatWith(agent.Name)+", to chat with it or have a scoped key act on their behalf, or limit by a value such as scope.customer")...)
		}
	}
	return all
}

func (h holder) hindrance(role *catalog.Role, format string, args ...any) Hindrance {
	subject := cmp.Or(h.name, "the role "+role.Name)
	if h.agent {
		subject = "the agent " + h.name
	}
	return Hindrance{role.Name, h.name, subject + " " + fmt.Sprintf(format, args...)}
}

func (h holder) agentGrants() (grants []string) {
	for _, role := range h.roles {
		for _, grant := range role.Grants {
			if strings.HasPrefix(grant, ChatWith("")) {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}

// cannotCreate finds the required columns that one role keeps from a holder who may create rows. With byAnother, it
// finds only those where another role grants that.
func (h holder) cannotCreate(app *catalog.App, byAnother bool) (all []Hindrance) {
	for _, role := range h.roles {
		for _, bar := range []struct {
			verb    string
			columns map[string][]string
		}{{"hides", role.Redact}, {"makes readonly", role.Readonly}} {
			for _, name := range slices.Sorted(maps.Keys(bar.columns)) {
				table := app.Table(name)
				if table == nil || table.Locked(catalog.Create) {
					continue
				}
				if granting := h.grantingAny(table, catalog.Create); len(granting) == 0 || slices.Contains(granting, role) == byAnother {
					continue
				}
				for _, column := range table.Columns {
					if column.Needed() && slices.Contains(bar.columns[name], column.Name) {
						all = append(all, h.hindrance(role, "can create no row in %s, since %s %s the column %s, which is required and has no default", name, role.Name, bar.verb, column.Name))
					}
				}
			}
		}
	}
	return all
}

// findsNothing finds the row limits that leave the holder no rows for lack of something.
func (h holder) findsNothing(app *catalog.App, need Need, why string) (all []Hindrance) {
	for _, role := range h.roles {
		for _, name := range slices.Sorted(maps.Keys(role.Rows)) {
			table := app.Table(name)
			if table == nil || !slices.Contains(h.needs(role, table), need) {
				continue
			}
			if slices.ContainsFunc(catalog.Ops(), func(op catalog.Op) bool { return slices.Contains(h.terms(table, op).Needs, need) }) {
				all = append(all, h.hindrance(role, "finds no rows in %s, since the limit of %s %s", name, role.Name, why))
			}
		}
	}
	return all
}
