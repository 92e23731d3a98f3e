package toolbox

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// Schema is the part of JSON Schema that every client accepts: one type each, and no references or alternatives.
// It also checks arguments, so what is published and what is enforced cannot drift apart.
type Schema struct {
	// Name and Required are set on the properties of an object.
	Name     string
	Required bool

	// Type is empty for any JSON value.
	Type        string
	Description string
	Format      string
	Enum        []string
	// Default is what the tool takes a text argument to be if it is left out.
	Default string
	// Min and Max bound an integer, or the length of a list, if Max is set.
	Min, Max   int
	Items      *Schema
	Properties []*Schema

	// Open objects take any members. Joined strings may come as a list, and Long ones are likely to run to several lines.
	Open, Joined, Long bool
	// Column is set where the value is one of a column's, and Row where the object's members are: there, null is a value.
	Column *catalog.Column
	Row    bool
	// PartialBeside names an argument. Where that is given, the objects of this list may lack required members.
	PartialBeside string
	// Code marks a text that is run as it stands, so that nothing may be pasted into it.
	Code bool
	// Unwritable are visible columns that a Row cannot take.
	Unwritable []string
	// Nullable values may be null, Others describes an object's members that are not among Properties, and AnyOf lists
	// alternatives. Not every client accepts these, so they are for results alone.
	Nullable bool
	Others   *Schema
	AnyOf    []*Schema
	// Foreign, if set, stands in place of all the above.
	Foreign *Foreign
}

// Object describes an object, such as a tool's arguments.
func Object(properties ...*Schema) *Schema { return &Schema{Type: "object", Properties: properties} }

// String describes a text argument, which may be limited to some values.
func String(name, description string, enum ...string) *Schema {
	return &Schema{Name: name, Type: "string", Description: description, Enum: enum}
}

// Integer describes a whole number from low to high.
func Integer(name, description string, low, high int) *Schema {
	return &Schema{Name: name, Type: "integer", Description: description, Min: low, Max: high}
}

// List describes a list of at least one item.
func List(name, description string, items *Schema, most int) *Schema {
	return &Schema{Name: name, Type: "array", Description: description, Items: items, Min: 1, Max: most}
}

// UID describes the uid of a row or an action.
func UID(name, description string) *Schema {
	return &Schema{Name: name, Type: "string", Description: description, Column: catalog.UID()}
}

// Free describes an object whose members the tool checks itself.
func Free(name, description string) *Schema {
	return &Schema{Name: name, Type: "object", Description: description, Open: true}
}

// Needed makes a property required.
func (s *Schema) Needed() *Schema {
	s.Required = true
	return s
}

// Defaults gives a text argument its Default.
func (s *Schema) Defaults(to string) *Schema {
	s.Default = to
	return s
}

// WithDefaults returns checked arguments as the tool understands them.
func (s *Schema) WithDefaults(arguments exactjson.Value) exactjson.Value {
	for _, property := range s.Properties {
		switch column := property.Column; {
		case arguments.Get(property.Name).Given():
		case property.Default != "":
			arguments = arguments.With(property.Name, exactjson.Text(property.Default))
		case column != nil && column.Default != nil:
			value, _ := exactjson.Parse(column.Type.AppendJSON(nil, column.Default)) // it was checked when it was saved
			arguments = arguments.With(property.Name, value)
		}
	}
	return arguments
}

// Property returns an object's property, or nil.
func (s *Schema) Property(name string) *Schema {
	if i := slices.IndexFunc(s.Properties, func(p *Schema) bool { return p.Name == name }); i >= 0 {
		return s.Properties[i]
	}
	return nil
}

// ForColumn describes a value of a column. It is required if a new row cannot do without it.
func ForColumn(column *catalog.Column) *Schema {
	is := column.Type.Is()
	s := &Schema{Name: column.Name, Type: is.Schema, Format: is.Format, Enum: column.Values, Column: column, Required: column.Needed()}
	notes := []string{column.Description}
	if column.Stored != nil && column.Stored.Items != "" {
		item := column.Stored.Items.Is()
		s.Type, s.Items = "array", &Schema{Type: item.Schema, Format: item.Format}
	} else if note := column.Note(); note != "" {
		notes = append(notes, note)
	}
	if column.Unique {
		notes = append(notes, "Unique.")
	}
	if column.Made() {
		notes = append(notes, "If it is left out, the database fills it.")
	}
	if column.Default != nil {
		notes = append(notes, "Default: "+*column.Default)
	}
	s.Description = strings.TrimSpace(strings.Join(notes, " "))
	return s
}

// MarshalJSON writes the schema with its properties in their order.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.value().Append(nil), nil }

func (s *Schema) value() exactjson.Value {
	if s.Foreign != nil {
		foreign, _ := exactjson.Parse(s.Foreign.JSON) // it was checked when it was stored
		return foreign
	}
	out := exactjson.Value{Kind: exactjson.Object}
	put := func(key string, value exactjson.Value) {
		if value.Text != "" || len(value.Items) > 0 || value.Kind == exactjson.Object {
			out = out.With(key, value)
		}
	}
	put("type", exactjson.Text(s.Type))
	put("description", exactjson.Text(s.Description))
	put("format", exactjson.Text(s.Format))
	put("enum", exactjson.Texts(s.Enum))
	if low, high := "minimum", "maximum"; s.Max > 0 {
		if s.Items != nil {
			low, high = "minItems", "maxItems"
		}
		put(low, exactjson.Integer(s.Min))
		put(high, exactjson.Integer(s.Max))
	}
	if s.Items != nil {
		put("items", s.Items.value())
	}
	if s.Type == "object" {
		properties := exactjson.Value{Kind: exactjson.Object}
		var required []string
		for _, property := range s.Properties {
			member := property.value()
			member.Key = property.Name
			properties.Items = append(properties.Items, member)
			if property.Required {
				required = append(required, property.Name)
			}
		}
		put("required", exactjson.Texts(required))
		put("properties", properties)
		if s.Open {
			put("additionalProperties", exactjson.Boolean(true))
		}
	}
	return s.widen(out)
}
