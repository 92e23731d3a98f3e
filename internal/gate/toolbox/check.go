package toolbox

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Check validates arguments and returns them in one spelling: optional nulls dropped, numbers and dates canonical,
// and a list or object that arrived inside a string taken out of it.
func (s *Schema) Check(arguments exactjson.Value) (exactjson.Value, error) {
	if s.Foreign != nil {
		return s.Foreign.Check(arguments)
	}
	var c checker
	checked := c.value(s, "", arguments)
	if c.tooLarge != nil {
		return checked, c.tooLarge
	}
	return checked, c.Err()
}

type checker struct {
	fault.Problems
	tooLarge error
	// partial is set within a list whose objects may lack required members.
	partial bool
}

func (c *checker) value(s *Schema, path string, v exactjson.Value) exactjson.Value {
	column := s.Column
	switch {
	case column != nil:
	case s.Foreign != nil:
		return c.unwrap(path, v, exactjson.Object)
	case s.Type == "":
		return v
	case s.Open:
		return c.unwrap(path, v, exactjson.Object)
	case s.Joined && v.Kind == exactjson.Array:
		return c.value(s, path, exactjson.Text(expr.Words(v)))
	case s.Type == "object":
		return c.object(s, path, c.unwrap(path, v, exactjson.Object))
	case s.Type == "array":
		return c.list(s, path, c.unwrap(path, v, exactjson.Array))
	case s.Type == "integer":
		column = &catalog.Column{Type: catalog.TypeInteger}
	case len(s.Enum) > 0:
		column = &catalog.Column{Type: catalog.TypeEnum, Values: s.Enum}
	default:
		column = &catalog.Column{Type: catalog.TypeText}
	}

	cell, err := column.FromJSON(v)
	switch {
	case err != nil:
		c.Add(path, "%v", err)
		return v
	case cell == nil:
		c.Add(path, "cannot be null")
		return v
	case column.Type.Is().Document:
		return v
	case !column.Type.Is().Numeric:
		return exactjson.Value{Kind: column.Type.JSONKind(), Text: *cell}
	}
	if n, _ := strconv.Atoi(*cell); s.Max > 0 && (n < s.Min || n > s.Max) {
		c.Add(path, "must be from %d to %d", s.Min, s.Max)
	}
	return exactjson.Value{Kind: exactjson.Number, Text: *cell}
}

// unwrap accepts a string that holds the JSON that was asked for, as some models send it. It returns null if v is
// of another kind.
func (c *checker) unwrap(path string, v exactjson.Value, kind exactjson.Kind) exactjson.Value {
	if v.Kind == exactjson.String {
		inner, err := exactjson.Parse([]byte(v.Text))
		if err != nil && !fault.From(err).Malformed {
			c.Add(path, "%v", err)
		} else if inner.Kind == kind {
			v = inner
		}
	}
	if v.Kind != kind {
		c.Add(path, "must be %s", kind)
		return exactjson.Value{}
	}
	return v
}

func (c *checker) list(s *Schema, path string, v exactjson.Value) exactjson.Value {
	if len(v.Items) > s.Max {
		c.tooLarge = fault.New(fault.TooLarge, "passes the limit of %d items in one call", s.Max).At(path)
		return v
	}
	if len(v.Items) < s.Min {
		c.Add(path, "must not be empty")
	}
	checked := exactjson.Value{Kind: exactjson.Array, Items: make([]exactjson.Value, len(v.Items))}
	for i, item := range v.Items {
		checked.Items[i] = c.value(s.Items, path+"."+strconv.Itoa(i), item)
	}
	return checked
}

func (c *checker) object(s *Schema, path string, v exactjson.Value) exactjson.Value {
	checked := exactjson.Value{Kind: v.Kind, Items: make([]exactjson.Value, 0, len(v.Items))}
	at := func(key string) string { return strings.TrimPrefix(path+"."+fault.Shorten(key, 80), ".") }
	for _, member := range v.Items {
		if c.Full() {
			return checked
		}
		key, property := member.Key, s.Property(member.Key)
		switch {
		case property == nil:
			c.unknown(s, at(key), key)
			continue
		case member.Given():
			outer := c.partial
			c.partial = outer || property.PartialBeside != "" && v.Get(property.PartialBeside).Given()
			member, c.partial = c.value(property, at(key), member), outer
		case !s.Row:
			continue
		case property.Column.Required:
			c.Add(at(key), "is required, and cannot be null")
		}
		member.Key = key
		checked.Items = append(checked.Items, member)
	}
	for _, property := range s.Properties {
		if property.Required && !c.partial && v.Given() && !checked.Get(property.Name).Given() {
			c.Add(at(property.Name), "is required")
		}
	}
	return checked
}

func (c *checker) unknown(s *Schema, path, key string) {
	if slices.Contains(s.Unwritable, key) {
		c.Add(path, "is readonly")
		return
	}
	known := make([]string, len(s.Properties))
	for i, property := range s.Properties {
		known[i] = property.Name
	}
	thing := "argument"
	if s.Row {
		thing = "column"
	}
	c.Add(path, "there is no such %s%s", thing, fault.Hint(key, known))
}

// RowOf returns the members of a checked object as cells, by the ids of the columns that they name.
func RowOf(columns []*catalog.Column, object exactjson.Value) catalog.Row {
	row := make(catalog.Row, len(object.Items)+1)
	for _, member := range object.Items {
		switch column := catalog.Named(columns, member.Key); {
		case !member.Given():
			row[column.ID] = nil
		case column.Type.Is().Document:
			row[column.ID] = new(member.String())
		default:
			row[column.ID] = &member.Text
		}
	}
	return row
}

// Blame returns an error about a filter, sort or name as one about the argument that held it.
func Blame(argument string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, policy.ErrWithdrawn) {
		return fault.From(err).At(argument)
	} else if known, is := errors.AsType[*fault.Error](err); is && known.Transient() {
		return known // a row could not be read just now, which is no fault of the argument
	}
	code := fault.Invalid
	if errors.Is(err, expr.ErrTooLarge) {
		code = fault.TooLarge
	}
	return fault.New(code, "%s", fault.Shorten(err.Error(), 600)).At(argument)
}
