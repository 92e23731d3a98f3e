package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// MaxReferences is the most references that one field follows.
const MaxReferences = 3

// Field is a column of a table or, where Via is set, of the row to which those references lead, one after another.
type Field struct {
	Via    []*catalog.Column
	Column *catalog.Column
}

// Name is the field as a caller writes it: "amount" or "invoice.vendor.name".
func (f Field) Name() string {
	name := f.Column.Name
	for _, via := range slices.Backward(f.Via) {
		name = via.Thing() + "." + name
	}
	return name
}

// Same reports whether two fields of one table are one.
func (f Field) Same(other Field) bool {
	return slices.Equal(f.Via, other.Via) && f.Column.ID == other.Column.ID
}

// Field resolves a name under the caller's rights. What is hidden answers as what does not exist.
func (v *View) Field(name string) (Field, error) {
	field, inside, err := v.Reach(strings.Split(name, "."))
	if err == nil && len(inside) > 0 {
		return Field{}, fault.New(fault.Invalid, "%s is a part of JSON, which only a filter, a metric or a group with no period can name; %s is the whole", fault.Quote(name), field.Name())
	}
	return field, err
}

// Reach is Field for a path in an expression, which may go on into a JSON column by the keys inside.
func (v *View) Reach(path []string) (field Field, inside []string, err error) {
	at, rest := v, path
	for ; len(rest) > 1; rest = rest[1:] {
		followable := at.Followable()
		if i := slices.IndexFunc(followable, func(via *catalog.Column) bool { return via.Thing() == rest[0] }); i >= 0 {
			if field.Via, at = append(field.Via, followable[i]), at.Target(followable[i]); len(field.Via) > MaxReferences {
				return Field{}, nil, tooDeep(path)
			}
			continue
		}
		if column := catalog.Named(at.Columns, rest[0]); column != nil && column.Type.Is().Document {
			break
		}
		if err := at.withdrawn(rest[0], true); err != nil {
			return Field{}, nil, err
		}
		if via := catalog.Named(at.References(), rest[0]+"_uid"); via != nil {
			return Field{}, nil, crossing(at.Table, via, at.Target(via).Table)
		}
		var things []string
		for _, via := range followable {
			things = append(things, via.Thing())
		}
		return Field{}, nil, fault.New(fault.Invalid, "%s has no reference %s that you can follow%s", at.Table.Name, fault.Quote(rest[0]), fault.Hint(rest[0], things))
	}
	if field.Column, err = at.Column(rest[0]); err != nil {
		return Field{}, nil, cmp.Or(at.keyElsewhere(field, rest[0]), err)
	}
	return field, rest[1:], nil
}

// keyElsewhere points from a name such as customer_id to the customer's own key, if the caller sees that.
func (v *View) keyElsewhere(from Field, name string) error {
	via := catalog.Named(v.Followable(), AsUID(name))
	if via == nil || len(from.Via) == MaxReferences {
		return nil
	}
	target := v.Target(via)
	keys := slices.DeleteFunc(slices.Clone(target.Columns), func(c *catalog.Column) bool { return !c.Fixed() })
	if len(keys) != 1 || len(target.Table.Source.Relation.Key) != 1 {
		return nil
	}
	key := Field{Via: append(from.Via, via), Column: keys[0]}
	return fault.New(fault.Invalid, "%s has no column %s; did you mean %q?", v.Table.Name, fault.Quote(name), key.Name())
}

func crossing(from *catalog.Table, via *catalog.Column, to *catalog.Table) error {
	return fault.New(fault.Invalid, "%s.%s cannot be followed here: %s is in the source %s, and one statement reads one database. Find the rows of %[3]s first, and name their uids",
		from.Name, via.Name, to.Name, to.Database())
}

func tooDeep(path []string) error {
	return fault.New(fault.Invalid, "%s follows more than the limit of %d references", fault.Quote(strings.Join(path, ".")), MaxReferences)
}

// Followed lists the views of the tables into which fields follow references, once for each step.
func (v *View) Followed(fields ...Field) (views []*View) {
	for _, field := range fields {
		for _, via := range field.Via {
			views = append(views, v.Target(via))
		}
	}
	return views
}

// LimitsFollowed reports whether fields follow a reference into a table of which the caller reads only some rows.
func (v *View) LimitsFollowed(fields ...Field) bool {
	return slices.ContainsFunc(v.Followed(fields...), func(target *View) bool { return !target.ReadRows().All() })
}

// Limited reports whether a row limit bears on a list that names these fields. It goes by the policy alone.
func (v *View) Limited(fields ...Field) bool {
	return !v.Rows(catalog.List).All() || v.LimitsFollowed(fields...)
}

// Filter is a checked condition on the rows of one table, with the fields that it names.
type Filter struct {
	Condition *expr.Condition
	Fields    map[string]Field
}

// Field returns the field at a path of the condition.
func (f *Filter) Field(path []string) Field { return f.Fields[strings.Join(path, ".")] }

// Named lists the fields that a filter names. A nil one names none.
func (f *Filter) Named() []Field {
	if f == nil {
		return nil
	}
	return slices.Collect(maps.Values(f.Fields))
}

// Filter checks a caller's own filter against what the caller may see.
func (v *View) Filter(source string) (*Filter, error) {
	parsed, err := expr.Parse(source)
	if err != nil {
		return nil, err
	}
	filter := &Filter{Fields: map[string]Field{}}
	filter.Condition, err = parsed.Check(v.Scope(filter.Fields))
	return filter, err
}

// Scope gives the names in a caller's expression their meaning, and notes each field in named, by its path.
func (v *View) Scope(named map[string]Field) expr.Scope {
	return expr.Scope{Location: v.Access.App.Location(), Resolve: func(path []string) (expr.Field, error) {
		field, inside, err := v.Reach(path)
		if err != nil {
			return expr.Field{}, err
		}
		named[strings.Join(path, ".")] = field
		return Describe(field.Column, inside...), nil
	}}
}

// Describe is a column, or a part inside its JSON, as an expression sees it.
func Describe(column *catalog.Column, inside ...string) expr.Field {
	is := column.Type.Is()
	field := expr.Field{Kind: is.Kind, Enum: column.Values, Order: column.Order(), Integer: is.Whole, Inside: inside}
	if column.Stored != nil && column.Stored.Items != "" {
		field.Items = column.Stored.Items.Is().Kind
	}
	return field
}

// Constant is a name with the value of a column, which compares as that column does.
func Constant(column *catalog.Column, value expr.Value) expr.Field {
	field := expr.Constant(value)
	field.Order = column.Order()
	return field
}
