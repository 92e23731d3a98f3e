package toolbox

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// maxTablesNamed keeps a folded tool from growing with the schema.
const maxTablesNamed = 50

// foldedName is the name of the one tool that stands for an operation on every table.
func foldedName(op catalog.Op) string {
	if op == catalog.List {
		return "listRecords"
	}
	return string(op) + "Record"
}

// fold replaces the tools of tables with at most five, which take the table as an argument.
func fold(tools []*Tool) []*Tool {
	folded := slices.DeleteFunc(slices.Clone(tools), func(tool *Tool) bool { return tool.Table != nil })
	about := map[catalog.Op][2]string{
		catalog.List:   {"List rows", "List or search the rows of a table, a page at a time."},
		catalog.Get:    {"Get a row", "Get one row of a table by its uid."},
		catalog.Create: {"Create a row", "Create one row from values, or several from rows: all of them, or none. With match, those that are already there are updated."},
		catalog.Update: {"Update rows", "Change rows of a table, chosen by one of uid, uids or filter. Set values, or compute them from each row."},
		catalog.Delete: {"Delete a row", "Delete one row by its uid. If other rows refer to it, deleteStrategy restrict (the default) refuses, cascade deletes them too, and nullify empties their reference."},
	}
	for _, op := range catalog.Ops() {
		same := withOp(tools, op)
		if len(same) == 0 {
			continue
		}
		one := *same[0]
		one.Name = foldedName(op)
		one.Title = about[op][0]
		one.Description = about[op][1] + " findCapability gives a table's columns."
		one.Input, one.Table, one.Roles = Object(TableSchema(tableNames(same))), nil, nil
		for _, tool := range same {
			for _, property := range tool.Input.Properties {
				if one.Input.Property(property.Name) == nil {
					one.Input.Properties = append(one.Input.Properties, withoutColumns(property))
				}
			}
		}
		folded = append(folded, &one)
	}
	return folded
}

func withOp(tools []*Tool, op catalog.Op) []*Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(tool *Tool) bool { return tool.Op != op })
}

func tableNames(tools []*Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Table.Name
	}
	return names
}

// TableSchema describes an argument that names one of some tables. It lists them only if they are few.
func TableSchema(names []string) *Schema {
	if len(names) > maxTablesNamed {
		names = nil
	}
	return String("table", "The table's name.", names...).Needed()
}

func withoutColumns(s *Schema) *Schema {
	generic := *s
	generic.Properties, generic.Open = nil, s.Open || s.Row // llama.cpp closes an object unless it is said to be open
	if s.Items != nil {
		generic.Items = withoutColumns(s.Items)
	}
	return &generic
}

// Folded presents a table's tool under its folded name, with that table's columns. Any other tool stays as it is.
func (t *Tool) Folded() *Tool {
	if t.Table == nil {
		return t
	}
	folded := *t
	folded.Name = foldedName(t.Op)
	folded.Input = Object(append([]*Schema{TableSchema([]string{t.Table.Name})}, t.Input.Properties...)...)
	return &folded
}

// Unfold turns a call of a folded tool into one of the table's own. Any other call stays as it is.
func (s *Set) Unfold(name string, raw []byte) (string, []byte, error) {
	folded := s.Compact().Get(name)
	if folded == nil || folded.Op == "" {
		return name, raw, nil
	}
	arguments, err := exactjson.ParseObject(raw)
	if err != nil {
		return "", nil, err
	}
	table, same := arguments.Get("table").Text, withOp(s.All, folded.Op)
	for _, tool := range same {
		if tool.Table.Name == table {
			return tool.Name, arguments.Without("table").Append(nil), nil
		}
	}
	return "", nil, fault.Field("table", "there is no table %s that you may %s%s", fault.Quote(table), folded.Op, fault.Hint(table, tableNames(same)))
}
