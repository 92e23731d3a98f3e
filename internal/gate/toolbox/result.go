package toolbox

import (
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Returns makes a Tool's Result of an object's properties. Those that are always there are Needed.
func Returns(properties ...*Schema) func() *Schema {
	return func() *Schema { return Object(properties...) }
}

// Count describes a whole number in a result.
func Count(name, description string) *Schema {
	return &Schema{Name: name, Type: "integer", Description: description}
}

// Flag describes true or false.
func Flag(name, description string) *Schema {
	return &Schema{Name: name, Type: "boolean", Description: description}
}

// Any describes any JSON value.
func Any(name, description string) *Schema { return &Schema{Name: name, Description: description} }

// Many describes a list in a result, which may be empty.
func Many(name, description string, items *Schema) *Schema {
	return &Schema{Name: name, Type: "array", Description: description, Items: items}
}

// RowsLimited describes the flag of a result that was made from only those rows that the caller may see.
func RowsLimited() *Schema {
	return Flag("rows_limited", "Your role limits which rows you see, so there may be others.")
}

// As makes a schema the property of an object.
func (s *Schema) As(name, description string) *Schema {
	s.Name, s.Description = name, description
	return s
}

// OrNull lets a value of a result be null.
func (s *Schema) OrNull() *Schema {
	s.Nullable = true
	return s
}

// AndMore lets an object have members besides its properties.
func (s *Schema) AndMore() *Schema {
	s.Open = true
	return s
}

// Status describes an action's.
func Status(name, description string) *Schema {
	status := String(name, description)
	for _, one := range models.Statuses() {
		status.Enum = append(status.Enum, string(one))
	}
	return status
}

// widen adds to a rendered schema what only a result's can have.
func (s *Schema) widen(out exactjson.Value) exactjson.Value {
	if s.Others != nil {
		out = out.With("additionalProperties", s.Others.value())
	}
	if s.Nullable && s.Type != "" {
		out = out.With("type", exactjson.Texts([]string{s.Type, "null"}))
		if enum := out.Get("enum"); enum.Given() {
			enum.Items = append(enum.Items, exactjson.Value{})
			out = out.With("enum", enum)
		}
	}
	if len(s.AnyOf) > 0 {
		choices := exactjson.Value{Kind: exactjson.Array}
		for _, choice := range s.AnyOf {
			choices.Items = append(choices.Items, choice.value())
		}
		out = out.With("anyOf", choices)
	}
	return out
}
