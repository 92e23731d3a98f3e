package playbook

import (
	"cmp"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// sample stands in for a value that is not there yet, once its kind is known to suit.
func sample(schema *toolbox.Schema, v value) (exactjson.Value, error) {
	if schema == nil {
		return exactjson.Text(""), nil
	}
	column := cmp.Or(schema.Column, &catalog.Column{Type: map[string]catalog.Type{"integer": catalog.TypeInteger, "array": catalog.TypeJSON, "object": catalog.TypeJSON}[schema.Type]})
	wanted, given := column.Type.Is().Kind, v.kind()
	if given != expr.Null && given != expr.Text && wanted != expr.Text && wanted != expr.JSON && wanted != given && (wanted != expr.Date || given != expr.Timestamp) {
		return exactjson.Value{}, fault.New(fault.Invalid, "must be %s, but the template gives %s", wanted, given)
	}
	switch {
	case len(schema.Enum) > 0:
		return exactjson.Text(schema.Enum[0]), nil
	case schema.Items != nil:
		item, err := sample(schema.Items, value{})
		return exactjson.Value{Kind: exactjson.Array, Items: []exactjson.Value{item}}, err
	case schema.Type == "object":
		object := exactjson.Value{Kind: exactjson.Object}
		for _, property := range schema.Properties {
			member, _ := sample(property, value{}) // what could be anything suits
			object = object.With(property.Name, member)
		}
		return object, nil
	}
	samples := map[expr.Kind]string{expr.Bool: "true", expr.Date: "2000-01-01", expr.Timestamp: "2000-01-01T00:00:00Z", expr.UID: uuid.Nil.String()}
	return exactjson.Text(cmp.Or(samples[wanted], "1")), nil
}

// result is the shape of what the call gives.
func (c *call) result() *shape {
	if c.view == nil {
		return shapeOf(catalog.InRegistry(c.tool.Name).Gives)
	}
	row, result := &shape{row: c.view}, shapeOf([]catalog.Column{{Name: "next_cursor"}, {Name: "rows_limited"}})
	for _, name := range c.arguments.Get("fields").Strings() {
		if field, err := c.view.Field(name); err == nil {
			row.fields = append(row.fields, field.Name())
		}
	}
	result.members["rows"] = listOf(row)
	if !c.lists() {
		result.members["row"], result.members["count"] = row, plain(catalog.TypeInteger)
	}
	return result
}

// shapeOf is the shape of an object with these members. It is nil, which may be anything, if there are none.
func shapeOf(members []catalog.Column) *shape {
	if len(members) == 0 {
		return nil
	}
	object := &shape{members: map[string]*shape{}}
	for _, member := range members {
		object.members[member.Name] = nil
		if member.Type != "" {
			object.members[member.Name] = plain(member.Type)
		}
	}
	return object
}
