package tables

import (
	"context"
	"fmt"
	"slices"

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
// The function runs as Remit, and spells values as Remit does, whoever the writer is and however they are set up. It
// stays PUBLIC's, or a team could add no partition, and it passes over a row that it cannot read, so that a change
// to an attached table's columns never stops the team's own writes.
func watchSQL(app *catalog.App, table *catalog.Table) string {
	if table == nil || !app.Watches(table) || table.Attached() && !table.Source.Journaled() {
		return ""
	}
	wake := "\n    PERFORM pg_notify('remit', 'playbooks');"
	if table.Database() != "" {
		wake = "" // nothing listens in a source
	}
	body := fmt.Sprintf(`
DECLARE
    old_image jsonb;
    new_image jsonb;
BEGIN
    BEGIN
        old_image := CASE WHEN TG_OP <> 'INSERT' THEN %s END;
        new_image := CASE WHEN TG_OP <> 'DELETE' THEN %s END;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception THEN
        RETURN NULL;
    END;
    INSERT INTO %s.events (app_uid, table_id, action_uid, before, after)
    VALUES (%s, %d, nullif(current_setting(%s, true), '')::uuid, old_image, new_image);%s
    RETURN NULL;
END `, imageSQL(app, table, "OLD"), imageSQL(app, table, "NEW"), ownSchema(table.Database()), literal(app.UID.String()), table.ID, literal(journal.ActionSetting), wake)
	return fmt.Sprintf(`CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET extra_float_digits = 1 AS %s;
CREATE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE ON %s
FOR EACH ROW WHEN (current_setting('remit.quiet', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION %[1]s()`,
		watchFunction(app, table), dollarQuoted(body), quote(watchTrigger(app)), storedName(app, table))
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

// attachedWatchSQL does for attached tables what a migration does for Remit's own. The trigger of a table in taken is
// made anew, since the team may have dropped it with the table.
func attachedWatchSQL(database string, before, after *catalog.App, taken []*catalog.Table) (statements []string) {
	if before == nil {
		before = &catalog.App{Slug: after.Slug}
	}
	kept := func(id catalog.ID) bool {
		now := after.TableByID(id)
		return !slices.Contains(taken, now) && !outdated(before.TableByID(id), now) && watchSQL(before, before.TableByID(id)) == watchSQL(after, now)
	}
	for _, table := range before.AttachedIn(database) {
		if watchSQL(before, table) != "" && !kept(table.ID) {
			statements = append(statements, "DROP FUNCTION IF EXISTS "+watchFunction(before, table)+" CASCADE;")
		}
	}
	for _, table := range after.AttachedIn(database) {
		if watch := watchSQL(after, table); watch != "" && !kept(table.ID) {
			if database != "" && watchSQL(before, before.TableByID(table.ID)) == "" {
				statements = append(statements, "DROP FUNCTION IF EXISTS "+watchFunction(after, table)+" CASCADE;")
			}
			statements = append(statements, watch+";")
		}
	}
	return statements
}
