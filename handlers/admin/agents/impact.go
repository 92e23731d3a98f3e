package agents

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/lists"
	"remit/models"
	views "remit/views/admin"
)

// roleChange is two versions of an app that differ in one role.
type roleChange struct {
	before, after *catalog.App
	old, role     *catalog.Role
}

// touched lists the tables of which the two versions of the role say something different.
func (r roleChange) touched() []*catalog.Table {
	regranted := map[string]bool{}
	for _, grant := range r.regranted() {
		regranted[grantedTable(grant)] = true
	}
	return slices.DeleteFunc(slices.Clone(r.after.Tables), func(t *catalog.Table) bool {
		return !regranted[t.Name] && r.old.Rows[t.Name] == r.role.Rows[t.Name] &&
			slices.Equal(r.old.Redact[t.Name], r.role.Redact[t.Name]) && slices.Equal(r.old.Readonly[t.Name], r.role.Readonly[t.Name])
	})
}

// regranted lists the grants that only one of the two versions has.
func (r roleChange) regranted() []string {
	only := map[string]bool{}
	for _, grant := range r.old.Grants {
		only[grant] = true
	}
	for _, grant := range r.role.Grants {
		only[grant] = !only[grant]
	}
	maps.DeleteFunc(only, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(only))
}

// agentChanges compares the toolbox of each agent that holds the role. had gives an agent's as it is now.
func (r roleChange) agentChanges(all toolbox.Toolbox, had func(*catalog.Agent) (*gate.Rights, error)) (changes []views.HolderChanges, err error) {
	touched := tableNames(r.touched())
	if len(touched)+len(r.regranted()) == 0 {
		return nil, nil
	}
	byRoles := map[string]*toolbox.Set{}
	for _, agent := range r.after.Agents {
		if !slices.Contains(agent.Roles, r.role.Name) {
			continue
		}
		rights, err := had(agent)
		if err != nil {
			return nil, err
		}
		old, roles := rights.Tools(), strings.Join(agent.Roles, " ")
		if rights.App != r.before { // something is withdrawn, and is compared as it was accepted
			old = all.For(policy.For(r.before, policy.Caller{Agent: r.before.AgentByUID(agent.UID)}))
		}
		if byRoles[roles] == nil {
			byRoles[roles] = all.For(policy.For(r.after, policy.Caller{Agent: agent}))
		}
		changes = appendChanges(changes, agent.Name, shapes(r.before, old, touched), shapes(r.after, byRoles[roles], touched))
	}
	return changes, nil
}

// shapes gives for each tool a text that differs if its columns or its rows do, which only a touched table's can.
func shapes(app *catalog.App, tools *toolbox.Set, touched map[string]bool) map[string]string {
	shapes := map[string]string{}
	for _, tool := range tools.All {
		shapes[tool.Name] = ""
		if tool.Table != nil && touched[tool.Table.Name] {
			definition, _ := json.Marshal(tool.Definition()) // a definition is plain data
			shapes[tool.Name] = string(definition)
			for _, role := range tool.Roles {
				shapes[tool.Name] += app.Role(role).Rows[tool.Table.Name]
			}
		}
	}
	return shapes
}

// memberChanges compares the actions of the people who hold the role. Those with the same roles are told of together.
func (r roleChange) memberChanges(people []*models.Person) (changes []views.HolderChanges) {
	touched, others := r.touched(), slices.DeleteFunc(r.regranted(), func(grant string) bool { return r.after.Table(grantedTable(grant)) != nil })
	for _, group := range alike(r.after, people) {
		if person := group[0]; !person.Admin && slices.Contains(r.after.Member(person.Email).Roles, r.role.Name) {
			changes = appendChanges(changes, views.Emails(group), actions(r.before, person, touched, others), actions(r.after, person, touched, others))
		}
	}
	return changes
}

// actions is shapes for a person, over some tables and some other grants.
func actions(app *catalog.App, person *models.Person, tables []*catalog.Table, grants []string) map[string]string {
	shapes := map[string]string{}
	for _, table := range tables {
		standing := policy.StandingOf(app, policy.Caller{Person: person}, app.TableByID(table.ID))
		for op, terms := range standing.Ops {
			said := slices.Concat(terms.Where, standing.Hidden)
			if op == catalog.Create || op == catalog.Update {
				said = slices.Concat(said, []string{"readonly"}, standing.Readonly)
			}
			shapes[policy.TableAction(table, op)] = strings.Join(said, "\n")
		}
	}
	for _, grant := range grants {
		if slices.ContainsFunc(app.Member(person.Email).Roles, func(role string) bool { return policy.Grants(app.Role(role), grant) }) {
			shapes[grant] = ""
		}
	}
	return shapes
}

func appendChanges(all []views.HolderChanges, who string, had, has map[string]string) []views.HolderChanges {
	if maps.Equal(had, has) {
		return all
	}
	changes := views.HolderChanges{Who: who}
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if shape, held := had[name]; !held {
			changes.Gains = append(changes.Gains, name)
		} else if shape != has[name] {
			changes.Changes = append(changes.Changes, name)
		}
		delete(had, name)
	}
	changes.Loses = slices.Sorted(maps.Keys(had))
	return append(all, changes)
}

// alike groups the people who can use an app by what decides their access: being an admin, or their roles.
func alike(app *catalog.App, people []*models.Person) [][]*models.Person {
	roles := map[string]string{}
	for _, member := range app.Members {
		roles[member.Email] = strings.Join(slices.Sorted(slices.Values(member.Roles)), " ")
	}
	access := func(person *models.Person) string {
		if person.Admin {
			return "an admin"
		}
		return roles[person.Email]
	}
	users := slices.DeleteFunc(slices.Clone(people), func(person *models.Person) bool { return person.Disabled || access(person) == "" })
	return lists.Group(users, access)
}

// hindrances says why a role cannot work.
func hindrances(app *catalog.App, role string) (warnings []string) {
	for _, hindrance := range policy.Hindrances(app) {
		if hindrance.Role == role {
			warnings = append(warnings, hindrance.Text)
		}
	}
	return warnings
}
