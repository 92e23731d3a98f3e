package rename

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// shape says where a value holds names. A nil shape holds none.
type shape struct {
	// row is the table of which it is a row, and items the shape of each item of a list.
	row   *catalog.Table
	items *shape
	// members are the shapes of an object's members, and keys the new names of those that have one.
	members map[string]*shape
	keys    map[string]string
}

func rowOf(table *catalog.Table) *shape { return &shape{row: table} }

// member returns the new key of one of a value's members, and its shape.
func (m *Map) member(s *shape, key string) (string, *shape) {
	switch {
	case s == nil:
		return key, nil
	case s.items != nil:
		return key, s.items
	case s.row == nil:
		return cmp.Or(s.keys[key], key), s.members[key]
	case strings.Contains(key, "."):
		return m.field(s.row, key), nil
	case s.row.Column(key) == nil && isThing(s.row, key):
		return m.follow(s.row, key)
	}
	return m.column(s.row, key), nil
}

// isThing reports whether a name is that by which one of a table's references is followed.
func isThing(table *catalog.Table, name string) bool {
	via := table.Column(name + "_uid")
	return via != nil && via.Type == catalog.TypeReference
}

func (m *Map) follow(table *catalog.Table, thing string) (string, *shape) {
	via := table.Column(thing + "_uid")
	return strings.TrimSuffix(m.column(table, via.Name), "_uid"), rowOf(m.before.Table(via.Table))
}

// path respells a path into a value, and returns the shape of what it leads to.
func (m *Map) path(s *shape, path []string) ([]string, *shape) {
	path = slices.Clone(path)
	lists := 0
	for i, key := range path {
		if key == "*" {
			lists++
		}
		if s != nil && s.row != nil && i+1 < len(path) && isThing(s.row, key) {
			path[i], s = m.follow(s.row, key) // even beside a column of that name
		} else {
			path[i], s = m.member(s, key)
		}
	}
	for ; lists > 0 && s != nil; lists-- {
		s = &shape{items: s}
	}
	return path, s
}

// value renames the keys of a value.
func (m *Map) value(s *shape, v exactjson.Value) exactjson.Value {
	if s == nil {
		return v
	}
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		key, inner := m.member(s, cmp.Or(item.Key, strconv.Itoa(i)))
		if v.Items[i] = m.value(inner, item); v.Kind == exactjson.Object {
			v.Items[i].Key = key
		}
	}
	return v
}

// inJSON changes a value that is kept as text. Text that it leaves alike stays as it was spelled.
func inJSON(text string, change func(exactjson.Value) exactjson.Value) string {
	old, err := exactjson.Parse([]byte(text))
	if err != nil {
		return text
	}
	if now := change(old).String(); now != old.String() {
		return now
	}
	return text
}
