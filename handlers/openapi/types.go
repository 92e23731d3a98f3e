package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/models"
)

const schemas = "#/components/schemas/"

// types are the Go types whose schemas do not follow from their fields.
type types = map[reflect.Type]*jsonschema.Schema

func plainTypes() types {
	return types{
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON value."},
		reflect.TypeFor[uuid.UUID]():       {Type: "string", Format: "uuid"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[models.Status]():   oneOf(models.Statuses()...),
		reflect.TypeFor[models.Risk]():     oneOf(models.Low, models.Moderate, models.High),
		reflect.TypeFor[models.Progress](): oneOf(models.Working, models.Waiting, models.Completed, models.Broken),
		reflect.TypeFor[catalog.Op]():      oneOf(catalog.Create, catalog.Update, catalog.Delete),
	}
}

func oneOf[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// Name makes the type of a value a component, to which all that is described afterwards refers. notes describe some
// of its members.
func (d *Document) Name(name string, value any, notes map[string]string) {
	schema := d.schemaOf(value)
	for member, note := range notes {
		if schema.Properties[member] == nil {
			d.err = errors.Join(d.err, fmt.Errorf("%s has no member %s", name, member))
			continue
		}
		schema.Properties[member].Description = note
	}
	d.schemas[name], d.types[reflect.TypeOf(value)] = schema, &jsonschema.Schema{Ref: schemas + name}
}

func (d *Document) schemaOf(value any) *jsonschema.Schema {
	schema, err := jsonschema.ForType(reflect.TypeOf(value), &jsonschema.ForOptions{TypeSchemas: d.types})
	if err != nil {
		d.err = errors.Join(d.err, err)
		return &jsonschema.Schema{}
	}
	tidy(schema, true)
	return schema
}

// tidy fits what is inferred to Remit's answers: an object may gain members, a list is never null, and neither is a
// member that may be left out.
func tidy(schema *jsonschema.Schema, required bool) {
	switch {
	case schema.Ref != "":
		schema.Types = nil
	case len(schema.Types) == 2 && (!required || schema.Items != nil):
		schema.Type, schema.Types = schema.Types[1], nil
	case len(schema.Types) == 2 && schema.Enum != nil:
		schema.Enum = append(slices.Clip(schema.Enum), nil)
	}
	if schema.Properties != nil {
		schema.AdditionalProperties = nil
	}
	for name, member := range schema.Properties {
		tidy(member, slices.Contains(schema.Required, name))
	}
	if schema.Items != nil {
		tidy(schema.Items, true)
	}
}
