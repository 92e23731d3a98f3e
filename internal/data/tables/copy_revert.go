package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// inBulk is SQL for a transaction that journals whole sets of rows itself. A large file takes as long as it takes, and
// an admin asked for it.
const inBulk = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'; SET CONSTRAINTS ALL DEFERRED; SET LOCAL " +
	journal.ActionSetting + " = ''; SET LOCAL remit.room = ''; " + Quiet

// journaled runs a write of a table t, and journals its rows under an action. before and after are the records that
// hold their images, or empty. It returns how many rows there were.
func journaled(ctx context.Context, db database.Querier, app *catalog.App, table *catalog.Table, action uuid.UUID, write, before, after string) (int, error) {
	image := func(record string) string {
		if record == "" {
			return "NULL::jsonb"
		}
		return imageSQL(app, table, record)
	}
	tag, err := db.Exec(ctx, fmt.Sprintf(`WITH written (uid, before, after) AS (%s RETURNING t.uid, %s, %s)
		INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after) SELECT '%s', %d, uid, before, after FROM written`,
		write, image(before), image(after), action, table.ID))
	return int(tag.RowsAffected()), err
}

// copied is what an import, or the undo of one, did to one table. Each row is in its journal once.
type copied struct {
	Session
	app    *catalog.App
	table  *catalog.Table
	action uuid.UUID
}

// RevertCopy is Revert for an action that may be too large to load. It is for admins: locks hold, but no role is
// consulted. It journals what it writes under the action by.
func (s Session) RevertCopy(ctx context.Context, viewer *policy.Access, action, by uuid.UUID) (count int, err error) {
	if _, err := s.DB.Exec(ctx, inBulk); err != nil {
		return 0, err
	}
	outline, err := s.outline(ctx, viewer.App, action)
	if err != nil {
		return 0, err
	}
	if obstacle := Irreversible(viewer, outline); obstacle != nil {
		return 0, obstacle
	}
	var parts []copied
	var conflicts []string
	for i, change := range outline {
		if i > 0 && change.Table == outline[i-1].Table {
			continue
		}
		part := copied{s, viewer.App, viewer.App.TableByID(change.Table), action}
		found, err := part.conflicts(ctx)
		if err != nil {
			return 0, err
		}
		outside, err := part.referredFromOutside(ctx, viewer.View(part.table))
		if err != nil {
			return 0, err
		}
		parts, conflicts = append(parts, part), slices.Concat(conflicts, found, outside)
	}
	if len(conflicts) > maxConflicts {
		conflicts = append(conflicts[:maxConflicts], "and more")
	}
	if len(conflicts) > 0 {
		return 0, &fault.Error{Code: fault.Conflict, Cause: errChangedSince, Message: cannotUndo + strings.Join(conflicts, "; ") + "."}
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		var n int
		if n, err = parts[i].revert(ctx, by); err == nil && i == len(parts)-1 {
			_, err = s.DB.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
		}
		count, err = count+n, explain(viewer.View(parts[i].table), err)
	}
	if refusal := fault.From(err); err != nil && (refusal.Code == fault.Invalid || refusal.Code == fault.Conflict) {
		return 0, fault.New(fault.Conflict, "%s%s", cannotUndo, refusal.Within("values", "the old row").Message)
	}
	return count, err
}

const cannotUndo = "This cannot be undone, and nothing was changed: "

// outline stands in for an action's effect where no value matters. It has one change for each table and operation,
// in order of table, which changes each retired column that any of those rows changed.
func (s Session) outline(ctx context.Context, app *catalog.App, action uuid.UUID) (delta.Effect, error) {
	retired := []int32{}
	for id := range app.Retired {
		retired = append(retired, int32(id))
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT table_id, before IS NOT NULL, after IS NOT NULL, coalesce(array_agg(id) FILTER (WHERE id IS NOT NULL), '{}')
		FROM (SELECT DISTINCT table_id, CASE WHEN before IS NOT NULL THEN 1 END AS before, CASE WHEN after IS NOT NULL THEN 1 END AS after, id
			FROM remit.journal j LEFT JOIN unnest($2::integer[]) id ON j.before->>id::text IS DISTINCT FROM j.after->>id::text
			WHERE action_uid = $1) kinds
		GROUP BY 1, 2, 3 ORDER BY 1`, action, retired) // CollectRows reports the error
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (change delta.Change, err error) {
		var before, after bool
		var changed []int32
		err = row.Scan(&change.Table, &before, &after, &changed)
		image := func(there bool, value string) catalog.Row {
			if !there {
				return nil
			}
			cells := catalog.Row{}
			for _, id := range changed {
				cells[app.Carried(catalog.ID(id))] = &value
			}
			return cells
		}
		change.Before, change.After = image(before, "before"), image(after, "after")
		return change, err
	})
}

// entries is a query's source for the journal's entries of a table.
func (c copied) entries(table *catalog.Table) string {
	return fmt.Sprintf("(SELECT * FROM remit.journal WHERE action_uid = '%s' AND table_id = %d)", c.action, table.ID)
}

// imaged is the SQL for a column's text in an image, such as j.before.
func (c copied) imaged(image string, column *catalog.Column) string {
	return currentSQL(c.app, image, column.ID)
}

// whole is imaged, with the default for a column that was added since.
func (c copied) whole(image string, column *catalog.Column) string {
	if column.Default == nil {
		return c.imaged(image, column)
	}
	return fmt.Sprintf("(CASE WHEN %s ?| %s THEN %s ELSE %s END)", image, c.keys(column), c.imaged(image, column),
		column.Type.TextSQL(literal(*column.Default)+"::"+column.Type.SQL()))
}

// keys is the SQL for the keys under which images have held a column.
func (c copied) keys(column *catalog.Column) string {
	return "'{" + strings.Join(lists.Map(c.app.Lineage(column.ID), func(id catalog.ID) string { return fmt.Sprint(id) }), ",") + "}'::text[]"
}

// wrote is the condition that an entry changed a column.
func (c copied) wrote(entry string, column *catalog.Column) string {
	return c.imaged(entry+".before", column) + " IS DISTINCT FROM " + c.imaged(entry+".after", column)
}

// conflicts locks the rows, and words the first few that stand in the way of the inverse.
func (c copied) conflicts(ctx context.Context) (lines []string, err error) {
	target, entries := relation(c.app, c.table), c.entries(c.table)+" j"
	_, err = c.DB.Exec(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s t JOIN %s ON j.row_uid = t.uid ORDER BY t.uid FOR UPDATE OF t) locked", target, entries))
	if err != nil {
		return nil, err
	}
	changed := []string{"NULL::text"}
	for _, column := range c.table.Columns {
		differs := column.Type.TextSQL("t."+quote(column.Name)) + " IS DISTINCT FROM " + c.whole("j.after", column)
		if c.app.LinkedText(c.table, column) != nil {
			differs = "j.after ?| " + c.keys(column) + " AND " + differs // a link's own filling is no change
		}
		changed = append(changed, fmt.Sprintf("CASE WHEN (j.before IS NULL OR %s) AND (%s OR later.ids && %s) THEN %s END",
			c.wrote("j", column), differs, c.keys(column), literal(column.Name)))
	}
	// Each check is what to say of an entry j, or null, and where to look.
	checks := [][2]string{{`CASE WHEN j.after IS NULL THEN CASE WHEN t.uid IS NOT NULL THEN 'is there again' END
		WHEN t.uid IS NULL THEN 'has since been deleted'
		ELSE 'has since been changed in ' || nullif(array_to_string(ARRAY[` + strings.Join(changed, ", ") + `], ', '), '') END`,
		fmt.Sprintf("LEFT JOIN %s t ON t.uid = j.row_uid, LATERAL (SELECT array_agg(id) AS ids FROM (%s) since) later", target, c.laterSQL(c.app, "j", "true"))}}
	for _, reference := range c.app.ReferencesTo(c.table) {
		checks = append(checks, [2]string{literal("is now referred to by rows of " + reference.Table.Name), fmt.Sprintf(
			`WHERE j.before IS NULL AND EXISTS (SELECT FROM %s r WHERE r.%s = j.row_uid AND NOT EXISTS (SELECT FROM %s k WHERE k.row_uid = r.uid AND %s))`,
			relation(c.app, reference.Table), quote(reference.Column.Name), c.entries(reference.Table), c.wrote("k", reference.Column))})
	}
	for _, column := range c.table.Columns {
		if column.Type != catalog.TypeReference {
			continue
		}
		if text := c.app.LinkedText(c.table, column); text != nil {
			checks = append(checks, [2]string{literal("has since been linked in " + column.Name + ", which would not follow"),
				"WHERE j.before IS NOT NULL AND NOT j.before ?| " + c.keys(column) + " AND " + c.wrote("j", text)})
		}
		to, was := c.app.Table(column.Table), c.imaged("j.before", column)+"::uuid"
		from, err := targets(ctx, c.DB, c.app, column, catalog.UID(), "SELECT "+was+" FROM "+entries+" WHERE "+c.wrote("j", column))
		if err != nil {
			return nil, err
		}
		checks = append(checks, [2]string{literal("referred in " + column.Name + " to a row that has since been deleted"), fmt.Sprintf(
			`WHERE %s IS NOT NULL AND %s AND NOT EXISTS (SELECT FROM %s r WHERE r.uid = %[1]s) AND NOT EXISTS (SELECT FROM %[4]s k WHERE k.row_uid = %[1]s AND k.after IS NULL)`,
			was, c.wrote("j", column), from, c.entries(to))})
	}
	name := "j.row_uid::text"
	if naming := catalog.LabellingBy(c.table.Columns).Naming; len(naming) > 0 {
		parts := lists.Map(naming, func(column *catalog.Column) string { return c.imaged("coalesce(j.after, j.before)", column) })
		name = "coalesce(nullif(left(concat_ws(' ', " + strings.Join(parts, ", ") + "), 80), ''), " + name + ")"
	}
	for _, check := range checks {
		// Sorting keeps PostgreSQL from a plan that counts on finding a conflict soon.
		rows, _ := c.DB.Query(ctx, fmt.Sprintf("SELECT line FROM (SELECT j.position + 0 AS place, %s || %s || ' ' || %s AS line FROM %s %s) found WHERE line IS NOT NULL ORDER BY place LIMIT %d",
			literal(c.table.Noun()+" "), name, check[0], entries, check[1], maxConflicts+1), pgx.QueryExecModeExec) // AppendRows reports the error
		if lines, err = pgx.AppendRows(lines, rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// revert removes rows first and brings rows back last, so that no unique value is held twice on the way.
func (c copied) revert(ctx context.Context, by uuid.UUID) (count int, err error) {
	target, entries := relation(c.app, c.table), c.entries(c.table)+" j"
	var names, values []string
	assignments := "updated_at = " + literal(c.stamp())
	for _, column := range c.table.AllColumns() {
		name, was := quote(column.Name), c.whole("j.before", column)+"::"+column.Type.SQL()
		names, values = append(names, name), append(values, was)
		if !column.Builtin() {
			assignments += fmt.Sprintf(", %s = CASE WHEN %s THEN %s ELSE t.%[1]s END", name, c.wrote("j", column), was)
		}
	}
	for _, step := range []struct{ write, before, after string }{
		{fmt.Sprintf("DELETE FROM %s t USING %s WHERE t.uid = j.row_uid AND j.before IS NULL", target, entries), "t", ""},
		{fmt.Sprintf("UPDATE %s t SET %s FROM %s JOIN %[1]s o ON o.uid = j.row_uid WHERE t.uid = j.row_uid AND j.before IS NOT NULL", target, assignments, entries), "o", "t"},
		{fmt.Sprintf("INSERT INTO %s AS t (%s) SELECT %s FROM %s WHERE j.after IS NULL", target, strings.Join(names, ", "), strings.Join(values, ", "), entries), "", "t"},
	} {
		n, err := journaled(ctx, c.DB, c.app, c.table, by, step.write, step.before, step.after)
		if err != nil {
			return 0, err
		}
		count += n
	}
	return count, nil
}
