package policy

import (
	"errors"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
	"remit/models"
)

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
