package tables

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// convertBatch is how many values a retype holds in memory at once.
const convertBatch = 5000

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
		m.convert(ctx, name, was, column)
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

// convert respells a column, which is text for the moment, as its new type, emptying what does not fit.
func (m *migration) convert(ctx context.Context, table string, was, column *catalog.Column) {
	name, location := quote(column.Name), m.after.Location()
	lost, example := 0, ""
	for after, more := uuid.Nil.String(), true; more && m.err == nil; {
		var uids []string
		var cells []catalog.Cell
		var text string
		rows, _ := m.db.Query(ctx, "SELECT t.uid::text, "+name+" FROM "+table+" t WHERE t.uid > $1::text::uuid AND "+name+
			" IS NOT NULL ORDER BY t.uid LIMIT $2", after, convertBatch) // ForEachRow reports the error
		read, err := pgx.ForEachRow(rows, []any{&after, &text}, func() error {
			cell, whole := column.Convert(was.Type, text, location)
			if !whole {
				lost++
				if lost == 1 {
					example = ", such as " + fault.Quote(text)
				}
			}
			if !catalog.SameCell(cell, &text) {
				uids, cells = append(uids, after), append(cells, cell)
			}
			return nil
		})
		m.err, more = err, read.RowsAffected() == convertBatch
		if err == nil && len(uids) > 0 {
			_, m.err = m.db.Exec(ctx, "UPDATE "+table+" t SET "+name+" = v.cell FROM unnest($1::text[]::uuid[], $2::text[]) v (uid, cell) WHERE t.uid = v.uid", uids, cells)
		}
	}
	if column.Type == catalog.TypeReference {
		dangling := name + "::uuid NOT IN (" + m.targets(column) + ")"
		lost += m.count(ctx, table, name+" IS NOT NULL AND "+dangling)
		m.exec(ctx, "UPDATE %s SET %s = NULL WHERE %s", table, name, dangling)
	}
	m.lose(lost, "value", " that the new type cannot hold exactly"+example)
}

// targets selects the uids at which a reference may point. A table that is new in this migration has none.
func (m *migration) targets(reference *catalog.Column) string {
	target := m.after.Table(reference.Table)
	if m.before.TableByID(target.ID) == nil {
		return "SELECT NULL::uuid WHERE FALSE"
	}
	return "SELECT target.uid FROM " + relation(m.after, target) + " target"
}
