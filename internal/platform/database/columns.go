package database

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm/schema"
)

// Columns lists a model's columns for a SELECT, with SQL of the caller's own in place of some.
func Columns[Model any](instead map[string]string) string {
	var columns []string
	for _, name := range schemaOf[Model]().DBNames {
		if sql, replaced := instead[name]; replaced {
			name = sql + " AS " + name
		}
		columns = append(columns, name)
	}
	return strings.Join(columns, ", ")
}

// ColumnsOrZero is Columns for a table that has only some of them, whose names stand between spaces in present. Each
// other is the zero value of its field.
func ColumnsOrZero[Model any](present string, instead map[string]string) string {
	model, all := schemaOf[Model](), map[string]string{}
	for name, field := range model.FieldsByDBName {
		switch kind := field.FieldType.Kind(); {
		case slices.Contains(strings.Fields(present), name):
		case kind == reflect.String:
			all[name] = "''::text"
		case kind == reflect.Int:
			all[name] = "0"
		default:
			all[name] = "(NULL::" + model.Table + ")." + name
		}
	}
	maps.Copy(all, instead)
	return Columns[Model](all)
}

func schemaOf[Model any]() *schema.Schema {
	parsed, err := schema.Parse(new(Model), &sync.Map{}, schema.NamingStrategy{})
	if err != nil {
		panic(err) // a model is wrong in every run, or in none
	}
	return parsed
}
