package policy

import (
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// Field is a column of a table or, where Via is set, of the row that one of its references points at.
type Field struct {
	Via    *catalog.Column
	Column *catalog.Column
}

// Name is the field as a caller writes it: "amount" or "vendor.name".
func (f Field) Name() string {
	if f.Via == nil {
		return f.Column.Name
	}
	return f.Via.Thing() + "." + f.Column.Name
}

// Same reports whether two fields of one table are one.
func (f Field) Same(other Field) bool { return f.Via == other.Via && f.Column.ID == other.Column.ID }

// Field resolves a name under the caller's rights. What is hidden answers as what does not exist.
func (v *View) Field(name string) (Field, error) {
	thing, rest, follows := strings.Cut(name, ".")
	if !follows {
		column, err := v.Column(name)
		return Field{Column: column}, err
	}
	var things []string
	for _, via := range v.Followable() {
		if via.Thing() == thing {
			if strings.Contains(rest, ".") {
				return Field{}, fault.New(fault.Invalid, "%s follows more than one reference", fault.Quote(name))
			}
			column, err := v.Target(via).Column(rest)
			return Field{Via: via, Column: column}, err
		}
		things = append(things, via.Thing())
	}
	return Field{}, fault.New(fault.Invalid, "%s has no reference %s that you can follow%s", v.Table.Name, fault.Quote(thing), fault.Hint(thing, things))
}

// Filter is a checked condition on the rows of one table, with the fields that it names.
type Filter struct {
	Condition *expr.Condition
	Fields    map[string]Field
}

// Field returns the field at a path of the condition.
func (f *Filter) Field(path []string) Field { return f.Fields[strings.Join(path, ".")] }

// Filter checks a caller's own filter against what the caller may see.
func (v *View) Filter(source string) (*Filter, error) {
	parsed, err := expr.Parse(source)
	if err != nil {
		return nil, err
	}
	filter := &Filter{Fields: map[string]Field{}}
	filter.Condition, err = parsed.Check(expr.Scope{Location: v.Access.App.Location(), Resolve: func(path []string) (expr.Field, error) {
		name := strings.Join(path, ".")
		field, err := v.Field(name)
		if err != nil {
			return expr.Field{}, err
		}
		filter.Fields[name] = field
		return describe(field.Column), nil
	}})
	return filter, err
}

func describe(column *catalog.Column) expr.Field {
	is := column.Type.Is()
	return expr.Field{Kind: is.Kind, Enum: column.Values, Order: column.Order(), Integer: is.Whole}
}

// Constant is a name with the value of a column, which compares as that column does.
func Constant(column *catalog.Column, value expr.Value) expr.Field {
	field := expr.Constant(value)
	field.Order = column.Order()
	return field
}
