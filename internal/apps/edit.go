package apps

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/catalog"
	"remit/internal/policy"
)

// An app file says everything, so it needs no help with a rename. A form says one thing, and these functions carry it
// to wherever else the app names that thing. They never drop a row limit: one that no longer makes sense fails validation.

// RenameTable renames a table.
func RenameTable(app *catalog.App, table *catalog.Table, name string) {
	old := table.Name
	table.Name = name
	if name == old {
		return
	}
	moveBudgets(app, old+".", name+".")
	columns := [][]*catalog.Column{}
	for _, other := range app.Tables {
		columns = append(columns, other.Columns)
	}
	for _, endpoint := range app.Endpoints {
		columns = append(columns, endpoint.Input)
	}
	for _, column := range slices.Concat(columns...) {
		if column.Table == old {
			column.Table = name
		}
	}
	for _, role := range app.Roles {
		for _, verb := range tableVerbs() {
			replace(role.Grants, old+":"+verb, name+":"+verb)
		}
		rekey(role.Rows, old, name)
		rekey(role.Redact, old, name)
		rekey(role.Readonly, old, name)
	}
}

// DropTable removes a table, and what roles say of it.
func DropTable(app *catalog.App, table *catalog.Table) {
	app.Tables = without(app.Tables, table)
	for _, role := range app.Roles {
		for _, verb := range tableVerbs() {
			role.Grants = without(role.Grants, table.Name+":"+verb)
		}
		delete(role.Rows, table.Name)
		delete(role.Redact, table.Name)
		delete(role.Readonly, table.Name)
	}
}

func tableVerbs() []string { return append(words(catalog.Ops()), "*") }

// RenameColumn renames a column, also inside row limits.
func RenameColumn(app *catalog.App, table *catalog.Table, column *catalog.Column, name string) {
	old := *column
	column.Name = name
	moveBudgets(app, table.Name+"."+old.Name, table.Name+"."+name)
	for _, role := range app.Roles {
		replace(role.Redact[table.Name], old.Name, name)
		replace(role.Readonly[table.Name], old.Name, name)
		for limited, source := range role.Rows {
			role.Rows[limited] = replacePaths(source, func(path []string) {
				via := app.Table(limited).Column(path[0] + "_uid")
				if len(path) == 2 && limited == table.Name && path[0] == old.Thing() && old.Type == catalog.TypeReference {
					path[0], via = column.Thing(), column
				}
				if last := len(path) - 1; path[last] == old.Name && ((last == 0 && limited == table.Name) || (last == 1 && via != nil && via.Table == table.Name)) {
					path[last] = name
				}
			})
		}
	}
}

// quotedOrPath matches, in an expression, what must be passed over and what names a column.
var quotedOrPath = regexp.MustCompile(`'[^']*'|"[^"]*"|\{\{[^}]*\}\}|[\w.]+`)

func replacePaths(source string, change func(path []string)) string {
	return quotedOrPath.ReplaceAllStringFunc(source, func(match string) string {
		if strings.ContainsAny(match[:1], `'"{`) {
			return match
		}
		path := strings.Split(match, ".")
		change(path)
		return strings.Join(path, ".")
	})
}

// DropColumn removes a column.
func DropColumn(app *catalog.App, table *catalog.Table, column *catalog.Column) {
	table.Columns = without(table.Columns, column)
	for _, role := range app.Roles {
		for _, lists := range []map[string][]string{role.Redact, role.Readonly} {
			if rest := without(lists[table.Name], column.Name); len(rest) > 0 {
				lists[table.Name] = rest
			} else {
				delete(lists, table.Name)
			}
		}
	}
}

// PutRole adds a role or, in place of the one called old, a changed one.
func PutRole(app *catalog.App, old string, role *catalog.Role) {
	stored := app.Role(old)
	if stored == nil {
		app.Roles = append(app.Roles, role)
		return
	}
	*stored = *role
	eachHolder(app, func(roles *[]string) { replace(*roles, old, role.Name) })
}

// DropRole removes a role, and takes it from all who hold it.
func DropRole(app *catalog.App, name string) {
	app.Roles = without(app.Roles, app.Role(name))
	eachHolder(app, func(roles *[]string) { *roles = without(*roles, name) })
}

func eachHolder(app *catalog.App, visit func(roles *[]string)) {
	for _, agent := range app.Agents {
		visit(&agent.Roles)
	}
	for _, member := range app.Members {
		visit(&member.Roles)
	}
}

// RenameAgent renames an agent, which keeps its keys.
func RenameAgent(app *catalog.App, agent *catalog.Agent, name string) {
	for _, role := range app.Roles {
		replace(role.Grants, policy.ChatWith(agent.Name), policy.ChatWith(name))
	}
	for _, playbook := range app.Playbooks {
		if playbook.Agent == agent.Name {
			playbook.Agent = name
		}
	}
	agent.Name = name
}

// DropAgent removes an agent.
func DropAgent(app *catalog.App, agent *catalog.Agent) {
	app.Agents = without(app.Agents, agent)
	revoke(app, policy.ChatWith(agent.Name))
}

// PutEndpoint adds an endpoint, or replaces the one called old, or with nil removes that. A grant of an action that no
// endpoint has any more is revoked, not moved: an admin must say who gets the new one.
func PutEndpoint(app *catalog.App, old string, endpoint *catalog.Endpoint) {
	stored := app.Endpoint(old)
	if stored == nil {
		app.Endpoints = without(append(app.Endpoints, endpoint), nil)
		return
	}
	replace(app.Endpoints, stored, endpoint)
	app.Endpoints = without(app.Endpoints, nil)
	if !slices.Contains(policy.OtherGrants(app), stored.Action) {
		revoke(app, stored.Action)
	}
}

func revoke(app *catalog.App, grant string) {
	for _, role := range app.Roles {
		role.Grants = without(role.Grants, grant)
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

func replace[T comparable](items []T, old, now T) {
	if i := slices.Index(items, old); i >= 0 {
		items[i] = now
	}
}

func rekey[T any](entries map[string]T, old, now string) {
	if value, found := entries[old]; found {
		delete(entries, old)
		entries[now] = value
	}
}

// DropPlaybook removes a playbook, with the graduations that are only for it.
func DropPlaybook(app *catalog.App, playbook *catalog.Playbook) {
	app.Playbooks = without(app.Playbooks, playbook)
	app.Graduations = slices.DeleteFunc(app.Graduations, func(g *catalog.Graduation) bool { return g.Playbook == playbook.Name })
	revoke(app, policy.RunPlaybook(playbook.Name))
}
