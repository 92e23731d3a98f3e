package tables

import (
	"context"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// alterColumn adds a column, or changes its type, default and whether it is required.
func (m *migration) alterColumn(ctx context.Context, table *catalog.Table, column *catalog.Column) {
	name, label := relation(m.after, table), table.Name+"."+column.Name
	alter := func(clause string) {
		m.exec(ctx, "ALTER TABLE %s ALTER COLUMN %s %s", name, quote(column.Name), clause)
	}

	was := m.former(table, column)
	switch {
	case was == nil:
		m.step("add column %s (%s)", label, column.Type)
		m.exec(ctx, "ALTER TABLE %s ADD COLUMN %s %s%s", name, quote(column.Name), column.Type.SQL(), defaultClause(column))
		was = &catalog.Column{Default: column.Default}
	case was.ID != column.ID, was.Type != column.Type, slices.ContainsFunc(was.Values, func(v string) bool { return !slices.Contains(column.Values, v) }):
		m.step("change %s from %s to %s", label, was.Describe(), column.Describe())
		alter("DROP DEFAULT")
		alter("DROP NOT NULL")
		alter("TYPE text USING " + was.Type.TextSQL(quote(column.Name)))
		m.convert(ctx, table, was, column)
		m.endUndo(ctx, table, was, column)
		alter("TYPE " + column.Type.SQL() + " USING " + quote(column.Name) + "::" + column.Type.SQL())
		if column.Default != nil {
			alter("SET" + defaultClause(column))
		}
		was = &catalog.Column{Default: column.Default}
	case column.Default == nil && was.Default != nil:
		m.step("remove the default of %s", label)
		alter("DROP DEFAULT")
	case !catalog.SameCell(was.Default, column.Default):
		m.step("set the default of %s to %s", label, fault.Quote(*column.Default))
		alter("SET" + defaultClause(column))
	}

	switch {
	case was.Required && !column.Required:
		m.step("make %s optional", label)
		alter("DROP NOT NULL")
	case !was.Required && column.Required:
		m.step("make %s required", label)
		if empty := m.count(ctx, name, quote(column.Name)+" IS NULL"); empty > 0 && column.Default == nil {
			m.err = fault.Field(ColumnPath(table, column)+".required",
				"%s would have no value; fill them first, or give the column a default", catalog.Count(empty, "row"))
		} else if empty > 0 {
			m.step("fill %s of %s with the default", catalog.Count(empty, "empty value"), label)
			m.exec(ctx, "UPDATE %s SET %s = DEFAULT WHERE %[2]s IS NULL", name, quote(column.Name))
		}
		alter("SET NOT NULL")
	}
}

// ColumnPath is where a column stands in the app file, as errors name it.
func ColumnPath(table *catalog.Table, column *catalog.Column) string {
	return "tables." + table.Name + ".columns." + column.Name
}
