package playbook

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// scope is the names that one step can use.
type scope struct {
	access *policy.Access
	// fetch reads a row that a reference points at. It is nil while a playbook is only checked.
	fetch func(target *policy.View, uid string) (exactjson.Value, error)
	now   time.Time
	names map[string]value
	// template is the one that rendered_template stands for, and rendering those that are being rendered.
	template  string
	rendering []string
	// lenient lets a condition ask after a member that a webhook's body lacks.
	lenient bool
	// quoted, if set, collects the ids of the columns that are looked up.
	quoted *[]int32
}

func (s scope) checking() bool { return s.fetch == nil }

func (s scope) with(name string, v value) scope {
	s.names = maps.Clone(s.names)
	s.names[name] = v
	return s
}

func unknown(name, in string, known []string) error {
	return fault.New(fault.Invalid, "there is no %s%s%s", fault.Quote(name), in, fault.Hint(name, known))
}

func (s scope) lookup(path []string) (value, error) {
	root, found := s.names[path[0]]
	if !found {
		var err error
		if root, err = s.rendered(path[0]); err != nil {
			return value{}, err
		}
	}
	v, err := s.walk(root, path[1:], path[0])
	if s.quoted != nil {
		*s.quoted = append(*s.quoted, v.sources()...)
	}
	return v, err
}

// walk follows a path into a value. A path through null is null, but its names must still make sense.
func (s scope) walk(v value, path []string, walked string) (value, error) {
	if len(path) == 0 {
		return v, nil
	}
	key, next := path[0], value{Value: v.At(path[0])}
	_, notPosition := strconv.Atoi(key)
	switch {
	case key == "*" && (v.shape == nil || v.items != nil):
		return s.each(v, path[1:], walked+"[*]")
	case v.shape == nil || (v.column != nil && v.column.Type.Is().Document):
		if v.Given() && !v.Has(key) && notPosition != nil && !s.lenient {
			return value{}, unknown(key, " in "+walked, nil)
		}
		next.shape = v.shape // a part of a JSON column is of that column
	case v.row != nil:
		return s.inRow(v, path, walked)
	case v.items != nil && notPosition == nil:
		next.shape = *v.items
	default:
		var known bool
		if next.shape, known = v.members[key]; !known {
			return value{}, unknown(key, " in "+walked, slices.Sorted(maps.Keys(v.members)))
		}
	}
	return s.walk(next, path[1:], walked+"."+key)
}

func (s scope) each(list value, path []string, walked string) (value, error) {
	var item *shape
	if list.shape != nil {
		item = *list.items
	}
	sample, err := s.walk(value{shape: item}, path, walked)
	out := value{exactjson.Value{Kind: exactjson.Array}, listOf(sample.shape)}
	for _, json := range list.Items {
		if err == nil {
			sample, err = s.walk(value{json, item}, path, walked)
			sample.Key = ""
			out.Items = append(out.Items, sample.Value)
		}
	}
	return out, err
}

func (s scope) inRow(v value, path []string, walked string) (value, error) {
	// A list may have read a field through a reference already.
	name, rest := path[0], path[1:]
	for length := range path {
		if joined := strings.Join(path[:length+1], "."); slices.Contains(v.fields, joined) {
			name, rest = joined, path[length+1:]
		}
	}
	field, err := v.row.Field(name)
	reference := catalog.Named(v.row.References(), name+"_uid")
	follows := err != nil && reference != nil && v.row.Target(reference).May(catalog.Get)
	if follows {
		field, err = policy.Field{Column: reference}, nil
	}
	switch {
	case err != nil:
		return value{}, err
	case len(v.fields) > 0 && !slices.Contains(v.fields, field.Name()):
		return value{}, fault.New(fault.Invalid, "%s is not among the fields that were read for %s", field.Name(), walked)
	}
	next := value{v.Get(field.Name()), &shape{column: field.Column, from: slices.Concat(v.from, idsOf(field.Via...))}}
	if follows {
		next.shape = &shape{row: v.row.Target(reference), from: slices.Concat(v.from, idsOf(reference))}
		if next.Given() && !s.checking() {
			if next.Value, err = s.fetch(next.row, next.Text); err != nil {
				return value{}, err
			}
		}
	}
	return s.walk(next, rest, walked+"."+name)
}
