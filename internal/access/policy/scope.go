package policy

import (
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
	"remit/models"
)

// scopeName returns x for the path scope.x in a row limit. A table with a scope of its own keeps that meaning.
func scopeName(table *catalog.Table, path []string) (name string, is bool) {
	own := func(c *catalog.Column) bool {
		return c.Name == "scope_uid" || c.Name == "scope" && c.Type.Is().Document
	}
	if len(path) != 2 || path[0] != "scope" || slices.ContainsFunc(table.Columns, own) || slices.ContainsFunc(table.WithdrawnColumns, own) {
		return "", false
	}
	return path[1], true
}

// ScopeOf lists the values of a scope that a role's limit on a table names.
func ScopeOf(role *catalog.Role, table *catalog.Table) (names []string) {
	if role.Rows[table.Name] == "" {
		return nil
	}
	parsed, err := expr.ParseTemplate(role.Rows[table.Name])
	if err != nil {
		return nil // it gives no rows
	}
	for _, path := range parsed.Paths() {
		if name, is := scopeName(table, path); is && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// confining returns those of a holder's roles whose limit on a table names a scope. Each holds for every operation,
// whichever role grants that, so that no other role lifts it. A person's do so only where there is a scope.
func (a *Access) confining(h holder, table *catalog.Table) []*catalog.Role {
	if !h.agent && a.Scope == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.roles), func(role *catalog.Role) bool { return ScopeOf(role, table) == nil })
}

// Confined reports whether a scope limits the agent's rows of the table.
func (v *View) Confined() bool {
	return slices.ContainsFunc(v.Access.holders, func(h holder) bool { return len(v.Access.confining(h, v.Table)) > 0 })
}

// ScopeNames lists, in order, the values that the caller's row limits take from a scope.
func (a *Access) ScopeNames() (names []string) {
	a.eachLimit(func(role *catalog.Role, table *catalog.Table) { names = append(names, ScopeOf(role, table)...) })
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *Access) eachLimit(visit func(*catalog.Role, *catalog.Table)) {
	for _, h := range a.holders {
		for _, role := range h.roles {
			for name := range role.Rows {
				if table := a.App.Table(name); table != nil {
					visit(role, table)
				}
			}
		}
	}
}

// CheckScope refuses a value that none of the caller's row limits uses, since it would confine nothing, or that one
// cannot be compared with. Its words name no column, which may be hidden.
func (a *Access) CheckScope(scope models.Scope) error {
	var problems fault.Problems
	known := a.ScopeNames()
	for _, name := range slices.Sorted(maps.Keys(scope)) {
		path := "scope." + fault.Shorten(name, 80)
		if !slices.Contains(known, name) {
			problems.Add(path, "no row limit of this agent uses it%s", fault.Hint(name, known))
			continue
		}
		a.eachLimit(func(role *catalog.Role, table *catalog.Table) {
			if source := role.Rows[table.Name]; slices.Contains(ScopeOf(role, table), name) && CheckLimit(a.App, table, source) == nil &&
				checkLimit(a.App, table, source, models.Scope{name: scope[name]}) != nil {
				problems.Add(path, "%s is not of the type that its row limit compares it with, such as a row's uid or a number", fault.Quote(scope[name]))
			}
		})
	}
	return problems.Err()
}

// CheckScopesKept refuses a change after which a limit's scope.x would mean a column of its table, and confine nothing.
// The tables of both apps must have their ids.
func CheckScopesKept(before, after *catalog.App) error {
	var problems fault.Problems
	for _, role := range after.Roles {
		for _, table := range after.Tables {
			if was := before.TableByID(table.ID); was != nil && before.Role(role.Name) != nil && ScopeOf(before.Role(role.Name), was) != nil &&
				ScopeOf(role, table) == nil && ScopeOf(role, &catalog.Table{Name: table.Name}) != nil {
				problems.Add("roles."+role.Name+".rows."+table.Name, "names a key's scope, so %s cannot have a JSON column scope or a reference scope_uid; give that another name", table.Name)
			}
		}
	}
	return problems.Err()
}
