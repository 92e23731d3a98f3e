// Package records is the five tools that each table gives: list, get, create, update and delete; and deleteWhere.
package records

import (
	"cmp"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// MaxRows is the most rows that one call may name or list.
const MaxRows = 1000

// Tools is the family of table tools.
func Tools(access *policy.Access, _ []*toolbox.Tool) []*toolbox.Tool {
	builders := map[catalog.Op]func(*policy.View) *toolbox.Tool{
		catalog.List: listTool, catalog.Get: getTool, catalog.Create: createTool, catalog.Update: updateTool, catalog.Delete: deleteTool,
	}
	var tools []*toolbox.Tool
	for _, view := range access.Tables(catalog.Ops()...) {
		for op, build := range builders {
			if !view.May(op) {
				continue
			}
			tool := build(view)
			tool.Name = view.Table.Tool(op)
			tool.Table = view.Table
			tool.Op, tool.Result = op, resultOf(view, op)
			tool.Kind = cmp.Or(tool.Kind, models.KindWrite)
			tool.Roles = access.Decide(policy.TableAction(view.Table, op)).Roles
			if about := view.Table.Description; about != "" {
				tool.Description += " About the table: " + about
			}
			tools = append(tools, tool)
		}
	}
	return tools
}

// Columns describes to a model the columns that the caller sees, and the references that it can follow.
func Columns(view *policy.View) string {
	var columns, followed []string
	for _, column := range view.Columns {
		switch {
		case column.Builtin():
			columns = append(columns, column.Name)
		case column.Type == catalog.TypeEnum:
			columns = append(columns, column.Name+" ("+strings.Join(column.Values, "|")+")")
		default:
			columns = append(columns, column.Name+" ("+string(column.Type)+")")
		}
	}
	for _, reference := range view.Followable() {
		followed = append(followed, reference.Thing()+".<column of "+reference.Table+">")
	}
	text := "Columns: " + strings.Join(columns, ", ") + "."
	if len(view.Withheld) > 0 {
		text += " Confidential, and given only if named: " + strings.Join(view.Withheld, ", ") + "."
	}
	if len(followed) > 0 {
		text += " Through a reference: " + strings.Join(followed, ", ") + ", and on through up to three."
	}
	for _, reference := range view.References() {
		if view.Crosses(reference) {
			text += " " + reference.Name + " cannot be followed, since " + reference.Table + " is in another database: get its row by that uid."
		}
	}
	if database := view.Table.Database(); database != "" {
		text += " It is in " + tables.PlaceOf(database) + ", and joins only the tables that are there."
	}
	return text
}

// FilterSchema describes a filter argument.
func FilterSchema(purpose string) *toolbox.Schema {
	return toolbox.String("filter", purpose+", such as: a = 'x' AND (b >= 10 OR c < today - 30_days). Also !=, IN (…), ILIKE '%x%', IS NULL, NOT; in JSON, meta.plan = 'x' and 'x' IN tags.")
}

// Filter reads a call's filter. It is nil if the call has none, or a blank one.
func Filter(view *policy.View, call *toolbox.Call) (*policy.Filter, error) {
	source := call.Arguments.Get("filter").Text
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	filter, err := view.Filter(source)
	return filter, toolbox.Blame("filter", err)
}

// RowSchema describes the values of a row. Only a new row has required ones.
func RowSchema(view *policy.View, name, description string, isNew bool) *toolbox.Schema {
	row := &toolbox.Schema{Name: name, Type: "object", Description: description, Row: true}
	for _, column := range view.Columns {
		if !view.Sets(column.ID) || column.Fixed() && !isNew {
			row.Unwritable = append(row.Unwritable, column.Name)
			continue
		}
		property := toolbox.ForColumn(column)
		property.Required = property.Required && isNew
		row.Properties = append(row.Properties, property)
	}
	return row
}

// Listable describes an argument that names a table which the caller may list. It is nil if there is none.
func Listable(access *policy.Access) *toolbox.Schema {
	if names := access.TableNames(catalog.List); len(names) > 0 {
		return toolbox.TableSchema(names)
	}
	return nil
}

// Listed returns the table that a call's Listable argument names.
func Listed(call *toolbox.Call) (*policy.View, error) { return tableFor(call, catalog.List) }

// tableFor returns the table that a call's argument table names, if the caller may do op there.
func tableFor(call *toolbox.Call, op catalog.Op) (*policy.View, error) {
	name := call.Arguments.Get("table").Text
	if table := call.Access.App.Table(name); table != nil && call.Access.View(table).May(op) {
		return call.Access.View(table), nil
	}
	return nil, fault.Field("table", "there is no table %s that you may %s%s", fault.Quote(name), op, fault.Hint(name, call.Access.TableNames(op)))
}
