package tables

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// record is values for an attached table, by the names of its own columns. Each is a string in PostgreSQL's spelling,
// a JSON array for an array, or null.
type record map[string]json.RawMessage

func (r record) names() []string { return slices.Sorted(maps.Keys(r)) }

func textValue(cell catalog.Cell) json.RawMessage { return catalog.TypeText.AppendJSON(nil, cell) }

// recordSet is a FROM item called x that holds records, and the SQL for each of their columns. PostgreSQL reads the
// values as it would literals: one that is too long is refused, where a cast would cut it.
func (s *statement) recordSet(table *catalog.Table, names []string, records []record) (from string, values []string) {
	definitions, values := recordColumns(table, names)
	if len(names) == 0 {
		return "jsonb_array_elements(" + s.json(records) + ") x", nil
	}
	return "jsonb_to_recordset(" + s.json(records) + ") x (" + strings.Join(definitions, ", ") + ")", values
}

// json binds records, in a list or a map.
func (s *statement) json(records any) string {
	encoded, _ := json.Marshal(records) // each value is JSON already
	return s.bind(string(encoded)) + "::text::jsonb"
}

// recordColumns defines the columns of a record called x, and gives the SQL for their values.
func recordColumns(table *catalog.Table, names []string) (definitions, values []string) {
	for _, name := range names {
		a := table.Source.Relation.Attribute(name)
		read, value := a.Type, "x."+quote(name)
		if a.ShownAs().Is().Document && !a.Array {
			read, value = "text", value+"::"+a.Type
		}
		if a.Family == "money" && !a.Array {
			// Money's own input follows the locale, in which a point may group thousands. Only a stored row is spelled so.
			read, value = "text", "(CASE WHEN "+value+` ~ '^-?\d+(\.\d+)?$' THEN `+value+"::numeric::money ELSE "+value+"::money END)::"+a.Type
		}
		definitions, values = append(definitions, quote(name)+" "+read), append(values, value)
	}
	return definitions, values
}

// records turns rows into records, looking up the key behind each reference.
func (s Session) records(ctx context.Context, view *policy.View, rows []catalog.Row) ([]record, error) {
	records := lists.Map(rows, func(catalog.Row) record { return record{} })
	for _, column := range view.Table.Columns {
		given := slices.DeleteFunc(lists.Map(rows, func(row catalog.Row) catalog.Cell { return row[column.ID] }), func(cell catalog.Cell) bool { return cell == nil })
		keys, err := s.keysBehind(ctx, view, column, given)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			if cell, set := row[column.ID]; set {
				if err := records[i].set(view.Table, column, cell, keys); err != nil {
					return nil, about(view, column, fault.From(err))
				}
			}
		}
		if len(given) > 0 && column.Type != catalog.TypeReference {
			if err := s.checkValues(ctx, view, column, records); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// keysBehind returns, by uid, the keys of the rows at which a reference is to point.
func (s Session) keysBehind(ctx context.Context, view *policy.View, column *catalog.Column, uids []catalog.Cell) (map[string][]catalog.Cell, error) {
	if column.Type != catalog.TypeReference || len(uids) == 0 {
		return nil, nil
	}
	target, keys := view.Target(column), map[string][]catalog.Cell{}
	st, parts := s.on(target), raw(target.Table, "t", target.Table.Source.Relation.Key)
	sql := "SELECT t.uid, " + strings.Join(parts, ", ") + st.from() + " WHERE " + st.rowsIn(lists.Map(uids, func(uid catalog.Cell) string { return *uid }))
	return keys, st.each(ctx, sql, func(cells []catalog.Cell) bool {
		keys[*cells[0]] = cells[1:]
		return true
	})
}

func (r record) set(table *catalog.Table, column *catalog.Column, cell catalog.Cell, keys map[string][]catalog.Cell) error {
	for i, name := range column.Stored.In {
		value := textValue(cell)
		switch {
		case cell == nil && len(column.Stored.In) > 1 && (table.Source.Relation.Attribute(name).NotNull || r[name] != nil):
			continue // one empty part empties a reference, and the others may serve another
		case cell == nil:
		case column.Stored.Items != "":
			if list, _ := exactjson.Parse([]byte(*cell)); list.Kind != exactjson.Array { // a cell of JSON has been parsed before
				return fault.New(fault.Invalid, "must be a list")
			}
			value = json.RawMessage(*cell)
		case column.Type == catalog.TypeReference && keys[*cell] == nil:
			return fault.New(fault.Invalid, noTarget)
		case column.Type == catalog.TypeReference:
			value = textValue(keys[*cell][i])
		}
		if earlier := string(r[name]); earlier != "" && earlier != "null" && earlier != string(value) {
			return errKeysDisagree
		}
		r[name] = value
	}
	return nil
}

var errKeysDisagree = fault.New(fault.Invalid, "does not go with this row: the two must have a part of their keys in common")

// checkValues tries a column's values against its type alone, since the error of a whole write would not say which
// column was at fault.
func (s Session) checkValues(ctx context.Context, view *policy.View, column *catalog.Column, records []record) error {
	a := view.Table.Source.Relation.Attribute(column.Stored.In[0])
	if slices.Contains([]string{"text", "bigint", "numeric", "boolean", "date", "jsonb", "timestamp with time zone", "timestamp without time zone"}, a.Type) {
		return nil
	}
	var own []record
	for _, r := range records {
		if value, given := r[a.Name]; given {
			own = append(own, record{a.Name: value})
		}
	}
	st := s.on(view)
	from, values := st.recordSet(view.Table, []string{a.Name}, own)
	_, err := st.column(ctx, "SELECT count("+values[0]+") FROM "+from)
	return rejected(explainValue(view, column, a, err), err)
}

// storedRecord returns what an image has of its row as the table stores it.
func storedRecord(image catalog.Row) (r record) {
	if cell := image[catalog.StoredColumn]; cell != nil {
		_ = json.Unmarshal([]byte(*cell), &r) // the trigger wrote it
	}
	return r
}
