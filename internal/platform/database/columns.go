package database

import (
	"strings"
	"sync"

	"gorm.io/gorm/schema"
)

// Columns lists a model's columns for a SELECT, with SQL of the caller's own in place of some.
func Columns[Model any](instead map[string]string) string {
	parsed, err := schema.Parse(new(Model), &sync.Map{}, schema.NamingStrategy{})
	if err != nil {
		panic(err) // a model is wrong in every run, or in none
	}
	var columns []string
	for _, name := range parsed.DBNames {
		if sql, replaced := instead[name]; replaced {
			name = sql + " AS " + name
		}
		columns = append(columns, name)
	}
	return strings.Join(columns, ", ")
}
