package apps

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/access/rename"
	"remit/internal/platform/lists"
)

// An app file says everything, so it needs no help with a rename. A form says one thing, and these functions carry it
// to wherever else the app names that thing. They never drop a row limit: one that no longer makes sense fails validation.

// renaming carries along the names that change gives.
func renaming(app *catalog.App, change func()) {
	before := app.Clone()
	change()
	rename.Between(before, app).Definition(app)
}

// RenameTable renames a table.
func RenameTable(app *catalog.App, table *catalog.Table, name string) {
	renaming(app, func() { table.Name = name })
}

// DropTable removes a table, with what roles say of it and the graduations that are only for it.
func DropTable(app *catalog.App, table *catalog.Table) {
	app.Graduations = slices.DeleteFunc(app.Graduations, func(g *catalog.Graduation) bool { return rename.OnlyFor(app, g, table) })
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

func tableVerbs() []string { return append(lists.Strings(catalog.Ops()), "*") }

// RenameColumn renames a column.
func RenameColumn(app *catalog.App, column *catalog.Column, name string) {
	renaming(app, func() { column.Name = name })
}

// DropColumn removes a column.
func DropColumn(app *catalog.App, table *catalog.Table, column *catalog.Column) {
	table.Columns, table.Label = without(table.Columns, column), without(table.Label, column.Name)
	table.Sensitive = catalog.Sensitive{Untrusted: without(table.Sensitive.Untrusted, column.Name), Confidential: without(table.Sensitive.Confidential, column.Name)}
	for _, role := range app.Roles {
		for _, byTable := range []map[string][]string{role.Redact, role.Readonly} {
			if rest := without(byTable[table.Name], column.Name); len(rest) > 0 {
				byTable[table.Name] = rest
			} else {
				delete(byTable, table.Name)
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
	for _, table := range app.AttachedTables() {
		for _, marks := range table.Source.Vacated {
			replace(marks.Redact, old, role.Name)
			replace(marks.Readonly, old, role.Name)
		}
	}
	for _, rule := range app.Rules {
		if replace(rule.Approvers, old, role.Name); rule.Escalate != nil {
			replace(rule.Escalate.To, old, role.Name)
		}
	}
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
	renaming(app, func() { agent.Name = name })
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
	if endpoint != nil {
		stored.Name = endpoint.Name
		renaming(app, func() { replace(app.Endpoints, stored, endpoint) })
	} else {
		app.Graduations = slices.DeleteFunc(app.Graduations, func(g *catalog.Graduation) bool { return app.EndpointOfTool(g.Tool) == stored })
		app.Endpoints = without(app.Endpoints, stored)
	}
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

// DropPlaybook removes a playbook, with the graduations that are only for it.
func DropPlaybook(app *catalog.App, playbook *catalog.Playbook) {
	app.Playbooks = without(app.Playbooks, playbook)
	app.Graduations = slices.DeleteFunc(app.Graduations, func(g *catalog.Graduation) bool { return g.Playbook == playbook.Name })
	revoke(app, policy.RunPlaybook(playbook.Name))
}
