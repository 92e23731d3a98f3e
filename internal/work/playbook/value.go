package playbook

import (
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
)

// shape is what is known of a value before there is one, so that a playbook can be checked when it is saved. A nil
// shape could be anything.
type shape struct {
	// One of these is set: for a row, an object with just these members, a list, or a single value.
	row     *policy.View
	members map[string]*shape
	items   **shape
	column  *catalog.Column
	// fields, if there are any, are all that was read of a row.
	fields []string
	// from lists the columns out of which a value was computed, or through which it was reached.
	from []int32
}

// sources lists the ids of the columns whose values a value of this shape holds, or was computed from.
func (s *shape) sources() (ids []int32) {
	switch {
	case s == nil:
		return nil
	case s.row != nil:
		names := s.fields
		if len(names) == 0 {
			names = catalog.Names(s.row.Columns)
		}
		for _, name := range names {
			if field, err := s.row.Field(name); err == nil {
				ids = append(append(ids, int32(field.Column.ID)), idsOf(field.Via...)...)
			}
		}
	case s.items != nil:
		return (*s.items).sources()
	case s.column != nil:
		ids = append(ids, int32(s.column.ID))
	}
	for _, member := range s.members {
		ids = append(ids, member.sources()...)
	}
	return slices.DeleteFunc(append(ids, s.from...), func(id int32) bool { return id < int32(catalog.FirstID) })
}

func idsOf(columns ...*catalog.Column) (ids []int32) {
	for _, column := range columns {
		ids = append(ids, int32(column.ID))
	}
	return ids
}

func listOf(items *shape) *shape { return &shape{items: &items} }

func plain(t catalog.Type) *shape { return &shape{column: &catalog.Column{Type: t}} }

// value is JSON with its shape. While a playbook is only checked, the JSON is null.
type value struct {
	exactjson.Value
	*shape
}

func words(text string) value { return value{exactjson.Text(text), plain(catalog.TypeText)} }

func object(members map[string]value) value {
	out := value{exactjson.Value{Kind: exactjson.Object}, &shape{members: map[string]*shape{}}}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		out.Value, out.members[name] = out.With(name, members[name].Value), members[name].shape
	}
	return out
}

func (v value) kind() expr.Kind {
	switch {
	case v.shape == nil || (v.column != nil && v.column.Type.Is().Document):
		return expr.Null
	case v.column != nil:
		return v.column.Type.Is().Kind
	}
	return expr.JSON
}
