package policy

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
)

// Standing is what one agent, or one person, may do with one table, put for an admin to read.
type Standing struct {
	// Ops has the operations that are granted and not locked.
	Ops map[catalog.Op]Terms
	// Hidden, Readonly and Withheld name columns. A withheld one is confidential, and must be asked for.
	Hidden, Readonly, Withheld []string
}

// Terms are those on which an operation is allowed.
type Terms struct {
	// Roles are those that grant it. An admin needs none.
	Roles []string
	// Where lists the conditions that a row must all meet.
	Where []string
	// Needs is what a call must bring besides the caller, or else it finds no rows.
	Needs []Need
}

// Need is something that a row limit names, and that an agent or a person does not have on their own.
type Need string

const (
	NeedsPerson Need = "person"
	NeedsAgent  Need = "agent"
	NeedsScope  Need = "scope"
)

// StandingOf is for a caller that is an agent or a person, not both. Unlike For, it works out just one table.
func StandingOf(app *catalog.App, caller Caller, table *catalog.Table) Standing {
	a := &Access{Caller: caller, App: app, holders: holdersOf(app, caller), labels: labelsOf(app, caller)}
	view := a.newView(table)
	s := Standing{Ops: map[catalog.Op]Terms{}, Withheld: view.Withheld}
	for _, op := range catalog.Ops() {
		if view.May(op) {
			s.Ops[op] = a.holders[0].terms(table, op)
		}
	}
	for _, column := range table.Columns {
		if !view.Sees(column.ID) {
			s.Hidden = append(s.Hidden, column.Name)
		} else if !view.Sets(column.ID) {
			s.Readonly = append(s.Readonly, column.Name)
		}
	}
	return s
}

func (h holder) terms(table *catalog.Table, op catalog.Op) (t Terms) {
	granting := h.grantingAny(table, op)
	for _, role := range granting {
		t.Roles = append(t.Roles, role.Name)
	}
	for _, roles := range new(Access).narrowing(h, table, granting) { // as for a call with no scope
		var limits []string
		var needs []Need
		standsAlone := false
		for _, role := range roles {
			own := h.needs(role, table)
			limits, needs = append(limits, role.Rows[table.Name]), append(needs, own...)
			standsAlone = standsAlone || len(own) == 0
		}
		if len(limits) > 1 {
			limits = []string{"(" + strings.Join(limits, ") OR (") + ")"}
		}
		if t.Where = append(t.Where, limits[0]); !standsAlone {
			t.Needs = append(t.Needs, needs...)
		}
	}
	slices.Sort(t.Needs)
	t.Needs = slices.Compact(t.Needs)
	return t
}

// needs lists what a role's limit on a table names that the holder lacks.
func (h holder) needs(role *catalog.Role, table *catalog.Table) (needs []Need) {
	parsed, err := expr.ParseTemplate(role.Rows[table.Name])
	if err != nil {
		return nil // it gives no rows, whatever the call brings
	}
	for _, path := range parsed.Paths() {
		_, scoped := scopeName(table, path)
		switch name := strings.Join(path, "."); {
		case scoped:
			needs = append(needs, NeedsScope)
		case h.agent && (name == "user.email" || name == "user.uid"):
			needs = append(needs, NeedsPerson)
		case !h.agent && name == "agent.name":
			needs = append(needs, NeedsAgent)
		}
	}
	return needs
}
