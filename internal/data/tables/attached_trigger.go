package tables

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/lists"
)

// givenSetting lists, between commas, the ids of the columns that Remit's current statement sets.
const givenSetting = "remit.given"

// Triggers names those that Remit has put on an attached table.
func Triggers(app *catalog.App, table *catalog.Table) []string {
	switch {
	case !table.Source.Journaled():
		return nil
	case app.Watches(table):
		return []string{journalTrigger, watchTrigger(app)}
	}
	return []string{journalTrigger}
}

// TriggerSQL is all that a change of an app does to its attached tables in one database. It locks a table only to
// put a trigger on it or take one off. before is nil for a new app.
func TriggerSQL(database string, before, after *catalog.App) (statements []string) {
	journaled := func(app *catalog.App, id catalog.ID) *catalog.Table {
		if app != nil && app.TableByID(id) != nil && app.TableByID(id).Attached() && app.TableByID(id).Database() == database && app.TableByID(id).Source.Journaled() {
			return app.TableByID(id)
		}
		return nil
	}
	if before != nil {
		for _, old := range before.Tables {
			if now := journaled(after, old.ID); journaled(before, old.ID) != nil && (now == nil || now.Source.Refit) {
				// This takes the trigger with it, which only the table's owner could drop by name.
				statements = append(statements, "DROP FUNCTION IF EXISTS "+journalFunction(before, old)+" CASCADE;")
			}
		}
	}
	for _, table := range after.Tables {
		if journaled(after, table.ID) == nil {
			continue
		}
		function := attachedFunctionSQL(after, table)
		if old := journaled(before, table.ID); old == nil || table.Source.Refit {
			if old == nil && database != "" {
				statements = append(statements, "DROP FUNCTION IF EXISTS "+journalFunction(after, table)+", "+watchFunction(after, table)+" CASCADE;")
			}
			// The function stays PUBLIC's, or the team could add no partition. No one can name it without rights on its schema.
			statements = append(statements, function, journalTriggerSQL(after, table)+";")
		} else if function != attachedFunctionSQL(before, old) || outdated(old, table) {
			statements = append(statements, function)
		}
	}
	return append(statements, attachedWatchSQL(database, before, after)...)
}

// outdated reports whether a table's triggers were made by an earlier edition of Remit than has now read it.
func outdated(old, table *catalog.Table) bool {
	return old != nil && table != nil && old.Attached() && table.Attached() && old.Source.Relation.Edition != table.Source.Relation.Edition
}

// RunTriggerSQL runs what TriggerSQL returned. While it waits for a table, the team's own application waits behind
// it, so it does not wait long.
func RunTriggerSQL(ctx context.Context, db database.Querier, statements []string) error {
	if len(statements) == 0 {
		return nil
	}
	_, err := db.Exec(ctx, "SET LOCAL lock_timeout = '5s';\n"+strings.Join(statements, "\n")+"\nSET LOCAL lock_timeout = '60s'")
	return explainDDL(err)
}

// attachedFunctionSQL defines the journal's function for an attached table. It runs as Remit's role, since a cascade
// or one of the team's own functions runs as another. An update that changes a key is a delete and a create.
func attachedFunctionSQL(app *catalog.App, table *catalog.Table) string {
	relation := table.Source.Relation
	var restorable []string
	for _, a := range relation.Attributes {
		if !a.Generated {
			restorable = append(restorable, a.Name)
		}
	}
	extras := func(record string, names []string, setByDatabase func(*catalog.Column) string) string {
		marks := lists.Map(table.AllColumns(), func(c *catalog.Column) string { return fmt.Sprintf("CASE WHEN %s THEN %d END", setByDatabase(c), c.ID) })
		marks = slices.DeleteFunc(marks, func(mark string) bool { return strings.HasPrefix(mark, "CASE WHEN false THEN") })
		return fmt.Sprintf(`jsonb_build_object(
            '%d', jsonb_object(ARRAY[%s], ARRAY[%s::text])::text,
            '%d', array_to_string(ARRAY[%s]::integer[], ','), '%d', %s)`,
			catalog.StoredColumn, strings.Join(lists.Map(names, literal), ", "), strings.Join(stored(record, names), "::text, "), catalog.SetByDatabaseColumns, strings.Join(marks, ", "),
			catalog.ShapeColumn, literal(relation.Shape))
	}
	body := fmt.Sprintf(`
DECLARE
    action uuid := current_setting(%s);
    given text := CASE WHEN pg_trigger_depth() = 1 THEN coalesce(current_setting(%s, true), '') ELSE '' END;
    old_uid uuid := %s;
    new_uid uuid := %s;
    old_image jsonb;
BEGIN
    IF current_setting(%s, true) IS DISTINCT FROM '%s' THEN
        RETURN NULL;
    END IF;
    IF old_uid IS NOT NULL THEN
        old_image := %s;
    END IF;
    IF old_uid IS NOT NULL AND old_uid IS DISTINCT FROM new_uid THEN
        INSERT INTO %[13]s.journal (action_uid, table_id, row_uid, before) VALUES (action, %[8]d, old_uid, old_image || %s);
        old_image := NULL;
    END IF;%[12]s
    IF new_uid IS NOT NULL THEN
        INSERT INTO %[13]s.journal (action_uid, table_id, row_uid, before, after) VALUES (action, %[8]d, new_uid, old_image,
            %[10]s || %s);
    END IF;
    RETURN NULL;
END `, literal(journal.ActionSetting), literal(givenSetting), uidSQL(app, table, "OLD"), uidSQL(app, table, "NEW"),
		literal(journal.AppSetting), app.UID, imageSQL(app, table, "OLD"), table.ID,
		extras("OLD", restorable, func(c *catalog.Column) string {
			if c.Builtin() {
				return "false"
			}
			a := relation.Attribute(c.Stored.In[0])
			return strconv.FormatBool(a.Rewritten && (a.Counter || c.Type == catalog.TypeTimestamp))
		}),
		imageSQL(app, table, "NEW"), extras("NEW", slices.Concat(relation.Key, unshownLinks(table)), func(c *catalog.Column) string { return setByDatabaseSQL(table, c) }), exactSQL(table), ownSchema(table.Database()))
	return "CREATE OR REPLACE FUNCTION " + journalFunction(app, table) + "() RETURNS trigger LANGUAGE plpgsql\n" +
		"SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS " + dollarQuoted(body) + ";"
}

// exactSQL adds to the old image of an update the stored spelling of each inexact column and unshown link that it changed.
func exactSQL(table *catalog.Table) string {
	names := unshownLinks(table)
	for _, column := range table.Columns {
		if inexact(table, column) {
			names = append(names, column.Stored.In[0])
		}
	}
	if len(names) == 0 {
		return ""
	}
	changed := lists.Map(names, func(name string) string {
		return fmt.Sprintf("jsonb_build_object(%s, nullif(OLD.%s::text, NEW.%[2]s::text))", literal(name), quote(name))
	})
	return fmt.Sprintf(`
    IF old_image IS NOT NULL THEN
        old_image := old_image || jsonb_build_object('%d', jsonb_strip_nulls(%s)::text);
    END IF;`, catalog.StoredColumn, strings.Join(changed, " || "))
}

// dollarQuoted quotes a function's body, whatever the names in it hold.
func dollarQuoted(body string) string {
	tag := "$remit$"
	for strings.Contains(body, tag[:len(tag)-1]) {
		tag = tag[:len(tag)-1] + "_$"
	}
	return tag + body + tag
}

// setByDatabaseSQL is the condition that the database set a column of NEW unasked.
func setByDatabaseSQL(table *catalog.Table, column *catalog.Column) string {
	const created = "old_image IS NULL"
	if column.Builtin() {
		return created
	}
	a := table.Source.Relation.Attribute(column.Stored.In[0])
	if column.Generated() {
		return "true"
	}
	var signs []string
	switch {
	case a.Rewritten:
		signs = append(signs, "true")
	case column.Volatile && column.Type != catalog.TypeReference:
		signs = append(signs, created, fmt.Sprintf("NEW.%s::text IS DISTINCT FROM OLD.%[1]s::text", quote(a.Name)))
	case a.Varies:
		signs = append(signs, created)
	case column.Type.Is().Long:
		// A trigger's own new row, such as a line of an audit trail, may quote the time or have a uuid made for it.
		varies := "NEW." + quote(a.Name) + `::text COLLATE "C" ~ ('\d:(' || to_char(now(), 'MI|') || to_char(clock_timestamp(), 'MI') || ')')`
		if a.Family == "uuid" {
			varies = "true"
		}
		signs = append(signs, created+" AND pg_trigger_depth() > 1 AND "+varies)
	}
	if column.Type == catalog.TypeTimestamp {
		// A second each way allows for a column that rounds.
		present := "NEW." + quote(a.Name) + " BETWEEN now() - interval '1s' AND clock_timestamp() + interval '1s'"
		if a.Rewritten {
			return fmt.Sprintf("strpos(given, ',%d,') = 0 OR %s", column.ID, present)
		}
		signs = append(signs, present+" AND NEW."+quote(a.Name)+" IS DISTINCT FROM OLD."+quote(a.Name))
	}
	if len(signs) == 0 {
		return "false"
	}
	return fmt.Sprintf("strpos(given, ',%d,') = 0 AND (%s)", column.ID, strings.Join(signs, " OR "))
}
