package tables

import (
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/lists"
)

// An attached table is read through a subquery that gives it the shape of a native one: a uid, and each column under
// its name and type in Remit. PostgreSQL flattens the subquery, so it costs nothing but the uids that a query uses.
// Finding, joining and ordering rows go by the real keys beneath, so that they use the table's own indexes.

// storedName is the name of the table that holds a table's rows.
func storedName(app *catalog.App, table *catalog.Table) string {
	if table.Attached() {
		return quote(table.Source.Schema) + "." + quote(table.Source.Table)
	}
	return quote(app.Schema()) + "." + quote(table.Name)
}

// attachedRelation is that subquery. Besides the keys, it gives any more columns as they are stored.
func attachedRelation(app *catalog.App, table *catalog.Table, more ...*catalog.Attribute) string {
	var selected []string
	for _, column := range table.AllColumns() {
		selected = append(selected, valueSQL(app, table, column, "s")+" AS "+quote(column.Name))
	}
	for _, a := range table.Source.Relation.Attributes {
		if slices.Contains(more, a) || slices.Contains(table.Source.Relation.Key, a.Name) || slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool {
			return c.Type == catalog.TypeReference && slices.Contains(c.Stored.In, a.Name)
		}) {
			selected = append(selected, "s."+quote(a.Name)+" AS "+quote(rawName(a)))
		}
	}
	return "(SELECT " + strings.Join(selected, ", ") + " FROM " + storedName(app, table) + " s WHERE " + unmigratedSQL(table) + ")"
}

// rawName is what the subquery calls a column of a key, as it is stored. No column of Remit's can have such a name.
func rawName(a *catalog.Attribute) string { return ":" + strconv.Itoa(a.Number) }

// raw names stored columns in the subquery called alias, and stored does in a record of the table itself.
func raw(table *catalog.Table, alias string, names []string) []string {
	return lists.Map(names, func(name string) string { return alias + "." + quote(rawName(table.Source.Relation.Attribute(name))) })
}

func stored(record string, names []string) []string {
	return lists.Map(names, func(name string) string { return record + "." + quote(name) })
}

// valueSQL is the SQL for a column's value, given a record of the table as it is stored.
func valueSQL(app *catalog.App, table *catalog.Table, column *catalog.Column, record string) string {
	switch {
	case column.ID == catalog.UIDColumn:
		return uidSQL(app, table, record)
	case !table.Attached():
		return record + "." + quote(column.Name)
	case column.Type == catalog.TypeReference:
		return keyOf(app.Table(column.Table)).uid(stored(record, column.Stored.In))
	}
	a := table.Source.Relation.Attribute(column.Stored.In[0])
	switch value := record + "." + quote(a.Name); {
	case a.Array && a.Family == "timestamp":
		return "to_jsonb(" + value + "::timestamptz[])"
	case a.Array && a.Family == "money":
		return "to_jsonb(" + value + "::numeric[])"
	case a.Array:
		return "to_jsonb(" + value + ")"
	case a.Family == "float4" || a.Family == "float8":
		return value + "::text::numeric" // the shortest digits that stand for it; a direct cast would round them
	case a.Family == "inet":
		return "abbrev(" + value + ")"
	case column.Type.Is().Uncast:
		return value
	default:
		return value + "::" + column.Type.SQL()
	}
}

// uidSQL is the SQL for the uid of a record of the table as it is stored.
func uidSQL(app *catalog.App, table *catalog.Table, record string) string {
	switch {
	case !table.Attached():
		return record + ".uid"
	case table.Source.Keyed():
		return keyOf(table).uid(stored(record, table.Source.Relation.Key))
	}
	values := lists.Map(table.Columns, func(c *catalog.Column) string { return valueSQL(app, table, c, record) })
	return "md5(" + literal(table.Source.Salt) + " || ROW(" + strings.Join(values, ", ") + ")::text)::uuid"
}

// rowsIn is the condition for the named rows of the statement's table.
func (s *statement) rowsIn(uids []string) string {
	table := s.view.Table
	if !table.Attached() || !table.Source.Keyed() {
		return s.among("t.uid", uids)
	}
	return s.locate(keyOf(table), raw(table, "t", table.Source.Relation.Key), uids)
}

// pointingAt is the condition for the rows whose reference is to one of the named rows.
func (s *statement) pointingAt(reference *catalog.Column, uids []string) string {
	if reference.Stored == nil {
		return s.among("t."+quote(reference.Name), uids)
	}
	return s.locate(keyOf(s.view.Target(reference).Table), raw(s.view.Table, "t", reference.Stored.In), uids)
}

// pinned restates a test of the uid or of a reference in a form that an attached table's index can serve.
func (s *statement) pinned(column *catalog.Column, uids []string) string {
	switch {
	case !s.view.Table.Attached():
		return ""
	case column.ID == catalog.UIDColumn:
		return " AND " + s.rowsIn(uids)
	case column.Type == catalog.TypeReference:
		return " AND " + s.pointingAt(column, uids)
	}
	return ""
}

// joinSQL is the condition that the row called to is the one at which a reference of the row called from points.
func joinSQL(app *catalog.App, reference *catalog.Column, from, to string) string {
	target, uid := app.Table(reference.Table), from+"."+quote(reference.Name)
	if !target.Attached() {
		return to + ".uid = " + uid
	}
	keys := raw(target, to, target.Source.Relation.Key)
	if reference.Stored != nil {
		return "(" + strings.Join(keys, ", ") + ") = (" + strings.Join(raw(tableOf(app, reference), from, reference.Stored.In), ", ") + ")"
	}
	if k := keyOf(target); k.lead >= 0 {
		return keys[k.lead] + " = " + k.leadOf(uid) + " AND " + to + ".uid = " + uid
	}
	return to + ".uid = " + uid
}

func tableOf(app *catalog.App, column *catalog.Column) *catalog.Table {
	return app.Tables[slices.IndexFunc(app.Tables, func(t *catalog.Table) bool { return t.ColumnByID(column.ID) != nil })]
}

// forUpdate locks a statement's rows, unless Remit never updates the table and so may lack the privilege.
func (s *statement) forUpdate() string {
	if table := s.view.Table; table.Attached() && (!table.Source.Journaled() || table.Source.Relation.NoUpdate && table.Locked(catalog.Update)) {
		return ""
	}
	return " FOR UPDATE OF t"
}
