package policy

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/models"
)

// ReadsLog reports whether the caller is a person who may read the app's whole log. Where an endpoint or a tool server
// has a grant of that name, it gives only what is theirs.
func (a *Access) ReadsLog() bool {
	if a.Agent != nil || !a.Member() {
		return false
	}
	taken := a.App.Binding("log") != nil || slices.ContainsFunc(a.App.Endpoints, func(e *catalog.Endpoint) bool { return e.Action == ReadLog })
	return a.Admin() || (!taken && a.Allows(ReadLog))
}

// SeesAsCaller reports whether a person may read all that an action's caller could read or write at the time. If the
// caller's sight has changed since, it could have been anything.
func (a *Access) SeesAsCaller(action *models.Action) bool {
	if a.SeesEverythingSince(action.CreatedAt) {
		return true
	}
	if was := a.AsAccepted(); was != nil {
		return was.SeesAsCaller(action)
	}
	who := Caller{Playbook: a.App.Playbook(action.Playbook), Scope: action.Scope}
	if action.AgentUID != nil {
		who.Agent = a.App.AgentByUID(*action.AgentUID)
	}
	if action.PersonUID != nil {
		who.Person = &models.Person{UID: *action.PersonUID, Email: action.Person} // an admin's sight will not match
	}
	caller := For(a.App, who)
	return len(caller.holders) > 0 && caller.Sight() == action.Sight && a.sawAllSince(action.CreatedAt) &&
		!slices.ContainsFunc(caller.Tables(catalog.Ops()...), func(theirs *View) bool { return !a.View(theirs.Table).covers(theirs) })
}

// covers reports whether a person's view has every column and row of another's. Rows are compared by their limits: each
// one of the other's must be the person's too, and must not depend on who asks.
func (v *View) covers(other *View) bool {
	if !v.Readable() || slices.ContainsFunc(other.Columns, func(c *catalog.Column) bool { return !v.Sees(c.ID) }) {
		return false
	}
	table, own := v.Table, v.Access.holders[0].grantingAny(v.Table, catalog.List, catalog.Get)
	beyond := func(role *catalog.Role) bool {
		limit := role.Rows[table.Name]
		return !impersonal(limit) || !slices.ContainsFunc(own, func(r *catalog.Role) bool { return r.Rows[table.Name] == limit })
	}
	return v.ReadRows().All() || slices.ContainsFunc(other.Access.holders, func(h holder) bool {
		return !slices.ContainsFunc(h.grantingAny(table, catalog.Ops()...), beyond)
	})
}

func impersonal(limit string) bool {
	parsed, err := expr.ParseTemplate(limit)
	return err == nil && !slices.ContainsFunc(parsed.Paths(), func(path []string) bool { return slices.Contains([]string{"user", "agent", "scope"}, path[0]) })
}
