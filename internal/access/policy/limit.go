package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
)

// Limit is a set of rows. The zero value holds none.
type Limit struct {
	granted bool
	// clauses must all hold, one for each holder that is limited; within one, any role's filter will do.
	clauses [][]*Filter
}

// AllRows is the limit that holds every row.
func AllRows() Limit { return Limit{granted: true} }

// All reports whether the limit holds every row.
func (l Limit) All() bool { return l.granted && len(l.clauses) == 0 }

// Clauses returns the limit as an AND of ORs. An empty OR matches nothing.
func (l Limit) Clauses() [][]*Filter {
	if !l.granted {
		return [][]*Filter{nil}
	}
	return l.clauses
}

// Fields lists what the limit's filters name, in order of name.
func (l Limit) Fields() (fields []Field) {
	for _, filter := range slices.Concat(l.clauses...) {
		fields = slices.AppendSeq(fields, maps.Values(filter.Fields))
	}
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(fields, Field.Same)
}

// Holds reports whether a row is within the limit. A value that cannot be read puts it outside.
func (l Limit) Holds(now time.Time, cell func(Field) catalog.Cell) bool {
	passes := func(filter *Filter) bool {
		var unreadable error
		holds := filter.Condition.Holds(now, func(path []string) expr.Value {
			field := filter.Field(path)
			text := cell(field)
			if text == nil {
				return expr.Value{}
			}
			value, err := expr.ParseValue(field.Column.Type.Is().Kind, *text)
			unreadable = errors.Join(unreadable, err)
			return value
		})
		return holds && unreadable == nil
	}
	return !slices.ContainsFunc(l.Clauses(), func(clause []*Filter) bool { return !slices.ContainsFunc(clause, passes) })
}

// limit returns the rows on which the caller may do any of ops, and whether one of them is allowed at all.
func (a *Access) limit(table *catalog.Table, ops ...catalog.Op) (Limit, bool) {
	ops = slices.DeleteFunc(slices.Clone(ops), table.Locked)
	if len(ops) == 0 || len(a.holders) == 0 || (a.Playbook != nil && !a.Playbook.Guardrails.Covers(table.Name)) {
		return Limit{}, false
	}
	limit := AllRows()
	for _, h := range a.holders {
		roles := h.grantingAny(table, ops...)
		if len(roles) == 0 && !h.admin {
			return Limit{}, false
		}
		a.narrowFor(h, &limit, table, roles)
	}
	return limit, true
}

// reach is the read limit for a holder that reads the table. For one that does not, it is whatever limit its roles
// put on the table all the same, as a role that grants only an endpoint may.
func (a *Access) reach(table *catalog.Table) Limit {
	limit := AllRows()
	for _, h := range a.holders {
		roles := h.grantingAny(table, catalog.List, catalog.Get)
		if len(roles) == 0 {
			roles = slices.DeleteFunc(slices.Clone(h.roles), func(r *catalog.Role) bool { return r.Rows[table.Name] == "" })
		}
		a.narrowFor(h, &limit, table, roles)
	}
	return limit
}

func (h holder) grantingAny(table *catalog.Table, ops ...catalog.Op) []*catalog.Role {
	return slices.DeleteFunc(slices.Clone(h.roles), func(role *catalog.Role) bool {
		return !slices.ContainsFunc(ops, func(op catalog.Op) bool { return Grants(role, TableAction(table, op)) })
	})
}

// narrowFor adds to limit what some of a holder's roles make of it, and each of its limits that names a scope.
func (a *Access) narrowFor(h holder, limit *Limit, table *catalog.Table, roles []*catalog.Role) {
	for _, group := range a.narrowing(h, table, roles) {
		a.narrow(limit, table, group)
	}
}

// narrowing groups the roles whose limits apply. A row must pass some limit in each group. The granting roles are no
// group if one of them has no limit.
func (a *Access) narrowing(h holder, table *catalog.Table, granting []*catalog.Role) (groups [][]*catalog.Role) {
	confining := a.confining(h, table)
	for _, role := range confining {
		groups = append(groups, []*catalog.Role{role})
	}
	granting = slices.DeleteFunc(granting, func(role *catalog.Role) bool { return slices.Contains(confining, role) })
	if len(granting) == 0 || slices.ContainsFunc(granting, func(r *catalog.Role) bool { return r.Rows[table.Name] == "" }) {
		return groups
	}
	return append(groups, granting)
}

// narrow adds the OR of the roles' filters to limit.
func (a *Access) narrow(limit *Limit, table *catalog.Table, roles []*catalog.Role) {
	var clause []*Filter
	for _, role := range roles {
		// A filter that fails, as one does that names a caller who is not there, gives no rows.
		if filter, err := compileLimit(a.App, table, role.Rows[table.Name], a.Caller, false); err == nil {
			clause = append(clause, filter)
		}
	}
	limit.clauses = append(limit.clauses, clause)
}
