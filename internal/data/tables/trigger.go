package tables

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/journal"
)

const journalTrigger = "remit_journal"

func journalFunction(app *catalog.App, table *catalog.Table) string {
	return triggerFunction(app, table, "journal")
}

// triggerFunction names the function of one of a table's triggers. In a source the name follows from the relation, so that
// attaching again finds what an attempt has left behind that failed at home.
func triggerFunction(app *catalog.App, table *catalog.Table, kind string) string {
	if table.Database() == "" {
		return quote(app.Schema()) + "." + constraintName(table.ID, kind)
	}
	relation := sha256.Sum256([]byte(table.Source.Salt))
	return journal.LinkSchema + "." + quote(fmt.Sprintf("%s:%x:%s", app.Slug, relation[:6], kind))
}

// imageSQL is the SQL for a record of the table as it is stored, as canonical texts keyed by column id. It
// notes each type, so that a retype makes the triggers' functions anew: their plans would outlive it.
func imageSQL(app *catalog.App, table *catalog.Table, record string) string {
	var ids, values []string
	for _, column := range table.AllColumns() {
		ids = append(ids, strconv.Itoa(int(column.ID)))
		values = append(values, column.Type.TextSQL(valueSQL(app, table, column, record))+" /* "+string(column.Type)+" */")
	}
	return "jsonb_object('{" + strings.Join(ids, ",") + "}'::text[], ARRAY[" + strings.Join(values, ", ") + "])"
}

// journalFunctionSQL defines the function that records a table's rows before and after, keyed by column id.
func journalFunctionSQL(app *catalog.App, table *catalog.Table) string {
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after)
    VALUES (current_setting(%s)::uuid, %d, coalesce(NEW.uid, OLD.uid),
        CASE WHEN TG_OP <> 'INSERT' THEN %s END,
        CASE WHEN TG_OP <> 'DELETE' THEN %s END);
    RETURN NULL;
END $$`, journalFunction(app, table), literal(journal.ActionSetting), table.ID, imageSQL(app, table, "OLD"), imageSQL(app, table, "NEW"))
}

func journalTriggerSQL(app *catalog.App, table *catalog.Table) string {
	return fmt.Sprintf(`CREATE TRIGGER `+journalTrigger+` AFTER INSERT OR UPDATE OR DELETE ON %s
		FOR EACH ROW WHEN (current_setting(%s, true) <> '') EXECUTE FUNCTION %s()`,
		storedName(app, table), literal(journal.ActionSetting), journalFunction(app, table))
}
