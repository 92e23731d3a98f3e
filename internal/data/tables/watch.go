package tables

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/data/journal"
)

// Quiet is SQL after which the transaction's writes fire no playbook, as an import's and a change of schema's must not.
const Quiet = "SET LOCAL remit.quiet = 'on'"

func watchTrigger(app *catalog.App) string { return "remit_watch_" + app.Slug }

func watchFunction(app *catalog.App, table *catalog.Table) string {
	return triggerFunction(app, table, "watch")
}

// watchSQL defines the trigger that queues every writer's changes to a table. It is empty unless a playbook watches it.
func watchSQL(app *catalog.App, table *catalog.Table) string {
	function := watchFunctionSQL(app, table)
	if function == "" {
		return ""
	}
	return fmt.Sprintf(`%s;
CREATE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE ON %s
FOR EACH ROW WHEN (current_setting('remit.quiet', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION %s()`,
		function, quote(watchTrigger(app)), storedName(app, table), watchFunction(app, table))
}

// watchFunctionSQL defines that trigger's function. It runs as Remit, and spells values as Remit does, whoever the writer
// is and however they are set up. It stays PUBLIC's, or a team could add no partition, and it passes over what it cannot
// read, so that it never stops the team's own writes.
func watchFunctionSQL(app *catalog.App, table *catalog.Table) string {
	if table == nil || !app.Watches(table) || table.Attached() && !table.Source.Journaled() {
		return ""
	}
	// A transaction that has notified cannot be prepared. The queue is then found by polling.
	wake := "\n    PERFORM pg_notify('remit', 'playbooks') WHERE current_setting('max_prepared_transactions') = '0';"
	images := fmt.Sprintf(`
    BEGIN
        old_image := CASE WHEN TG_OP <> 'INSERT' THEN %s END;
        new_image := CASE WHEN TG_OP <> 'DELETE' THEN %s END;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception THEN
        RETURN NULL;
    END;`, imageSQL(app, table, "OLD"), imageSQL(app, table, "NEW"))
	if table.Attached() {
		images = watchedImagesSQL(app, table)
	}
	if table.Database() != "" {
		wake = "" // nothing listens in a source
		// A sequence counts them, since reading the table could fail a serializable writer. The INSERT stays outside the
		// block, which would otherwise cost the writer a subtransaction for each row.
		images += fmt.Sprintf(`
    BEGIN
        IF NOT has_table_privilege('remit_link.events', 'INSERT') OR nextval('remit_link.waiting') > %d THEN RETURN NULL; END IF;
    EXCEPTION WHEN OTHERS THEN RETURN NULL;
    END;`, journal.MaxWaiting)
	}
	body := fmt.Sprintf(`
DECLARE
    old_image jsonb;
    new_image jsonb;
BEGIN%s
    INSERT INTO %s.events (app_uid, table_id, action_uid, before, after)
    VALUES (%s, %d, nullif(current_setting(%s, true), '')::uuid, old_image, new_image);%s
    RETURN NULL;
END `, images, ownSchema(table.Database()), literal(app.UID.String()), table.ID, literal(journal.ActionSetting), wake)
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET extra_float_digits = 1 AS %s`,
		watchFunction(app, table), dollarQuoted(body))
}

func (m *migration) dropOutdatedWatches(ctx context.Context) {
	for _, table := range m.before.Tables {
		if was := watchSQL(m.before, table); !table.Attached() && was != "" && was != watchSQL(m.after, m.after.TableByID(table.ID)) {
			m.exec(ctx, "DROP FUNCTION IF EXISTS %s CASCADE", watchFunction(m.before, table))
		}
	}
}

func (m *migration) addWatches(ctx context.Context) {
	for _, table := range m.after.Tables {
		if now := watchSQL(m.after, table); !table.Attached() && now != "" && now != watchSQL(m.before, m.before.TableByID(table.ID)) {
			m.exec(ctx, "%s", now)
		}
	}
}

// attachedWatchSQL does for attached tables what a migration does for Remit's own. A trigger that is there stays, and
// only its function is replaced, which takes no lock on the table.
func attachedWatchSQL(database string, before, after *catalog.App) (statements []string) {
	if before == nil {
		before = &catalog.App{Slug: after.Slug}
	}
	for _, old := range before.AttachedIn(database) {
		if now := after.TableByID(old.ID); watchFunctionSQL(before, old) != "" && (watchFunctionSQL(after, now) == "" || now.Source.Refit) {
			statements = append(statements, "DROP FUNCTION IF EXISTS "+watchFunction(before, old)+" CASCADE;")
		}
	}
	for _, table := range after.AttachedIn(database) {
		old := before.TableByID(table.ID)
		switch was, now := watchFunctionSQL(before, old), watchFunctionSQL(after, table); {
		case now == "":
		case was == "" && database != "":
			statements = append(statements, "DROP FUNCTION IF EXISTS "+watchFunction(after, table)+" CASCADE;", watchSQL(after, table)+";")
		case was == "" || table.Source.Refit:
			statements = append(statements, watchSQL(after, table)+";")
		case was != now || outdated(old, table):
			statements = append(statements, now+";")
		}
	}
	return statements
}
