package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
	"remit/models"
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

// CheckLimit reports what is wrong with source as a role's row limit on table.
func CheckLimit(app *catalog.App, table *catalog.Table, source string) error {
	return checkLimit(app, table, source, nil)
}

func checkLimit(app *catalog.App, table *catalog.Table, source string, scope models.Scope) error {
	_, err := compileLimit(app, table, source, Caller{Agent: &catalog.Agent{}, Person: &models.Person{}, Scope: scope}, true)
	return err
}

var errNoSuchCaller = errors.New("the row limit names a kind of caller, or a scope, that is not there")

// compileLimit checks an admin's filter, which may name any column, hidden or not, and the caller. With blanks, it
// may name values that their scope lacks, and is not to be run.
func compileLimit(app *catalog.App, table *catalog.Table, source string, caller Caller, blanks bool) (*Filter, error) {
	parsed, err := expr.ParseTemplate(source)
	if err != nil {
		return nil, err
	}
	filter := &Filter{Fields: map[string]Field{}}
	filter.Condition, err = parsed.Check(expr.Scope{Location: app.Location(), Resolve: func(path []string) (expr.Field, error) {
		if name, is := scopeName(table, path); is {
			value, given := caller.Scope[name]
			if !given && !blanks {
				return expr.Field{}, errNoSuchCaller
			}
			field, err := constant(value)
			field.Blank = !given
			return field, err
		}
		name := strings.Join(path, ".")
		switch {
		case name == "agent.name" && caller.Agent != nil:
			return constant(caller.Agent.Name)
		case name == "user.email" && caller.Person != nil:
			return constant(caller.Person.Email)
		case name == "user.uid" && caller.Person != nil:
			return constant(caller.Person.UID.String())
		case name == "agent.name", name == "user.email", name == "user.uid":
			return expr.Field{}, errNoSuchCaller
		}
		field, inside, err := anyField(app, table, path)
		if err != nil {
			return expr.Field{}, err
		}
		filter.Fields[name] = field
		return Describe(field.Column, inside...), nil
	}})
	return filter, err
}

func constant(text string) (expr.Field, error) {
	value, err := expr.ParseValue(expr.Text, text)
	return expr.Field{Kind: expr.Text, Const: &value}, err
}

// anyField is View.Reach with no regard to who may see what.
func anyField(app *catalog.App, table *catalog.Table, path []string) (field Field, inside []string, err error) {
	rest := path
	for ; len(rest) > 1; rest = rest[1:] {
		if via := table.Column(rest[0] + "_uid"); via != nil && app.Table(via.Table) != nil {
			if app.Table(via.Table).Database() != table.Database() {
				return Field{}, nil, crossing(table, via, app.Table(via.Table))
			}
			if field.Via, table = append(field.Via, via), app.Table(via.Table); len(field.Via) > MaxReferences {
				return Field{}, nil, tooDeep(path)
			}
			continue
		}
		if column := table.Column(rest[0]); column != nil && column.Type.Is().Document {
			break
		}
		return Field{}, nil, fault.New(fault.Invalid, "%s is neither a reference of %s nor user.email, user.uid, agent.name or a value such as scope.customer", fault.Quote(strings.Join(rest, ".")), table.Name)
	}
	everything := View{Table: table, Columns: table.AllColumns()}
	field.Column, err = everything.Column(rest[0])
	return field, rest[1:], err
}
