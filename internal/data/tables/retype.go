package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/expr"
	"remit/internal/platform/database"
)

const endsUndo = ", which ends undo for the earlier actions that wrote "

// CountUndoable asks the log how many actions that can still be undone changed a table's column, under any of its ids,
// from or to a value other than those that are kept.
type CountUndoable func(ctx context.Context, db database.Querier, app uuid.UUID, table catalog.ID, ids []catalog.ID, kept []string) (int, error)

// endUndo adds to the step of a retype that it ends undo, unless it is lossless. Actions that could be undone until now
// are a loss like any other.
func (m *migration) endUndo(ctx context.Context, table *catalog.Table, was, column *catalog.Column) {
	if m.err != nil || was.Type.Fits(column.Type) {
		return
	}
	step := &m.steps[len(m.steps)-1]
	// An enum that only gives up values keeps its id, and the actions that wrote none of those.
	what, kept := "it", []string{}
	if was.ID == column.ID {
		what, kept = "a value that it no longer has", column.Values
	}
	step.Text += endsUndo + what
	ids := slices.DeleteFunc(m.before.Lineage(was.ID), func(id catalog.ID) bool { return m.before.Carried(id) != was.ID })
	var actions int
	actions, m.err = m.undoable(ctx, m.db, m.after.UID, table.ID, ids, kept)
	if actions > 0 && step.Loss != "" {
		step.Loss += ", and "
	}
	if actions > 0 {
		step.Loss += "the undo of " + catalog.Count(actions, "earlier action")
	}
}

// noteRetypes says which columns of an attached table have another type from now on.
func (m *migration) noteRetypes(table *catalog.Table) {
	for _, column := range table.Columns {
		if was := m.former(table, column); was != nil && was.ID != column.ID {
			m.step("show %s.%s as %s in place of %s%sit", table.Name, column.Name, column.Describe(), was.Describe(), endsUndo)
		}
	}
}

// current returns changes as they would be recorded today: a cell of a column that has since been retyped without loss
// is converted as the table's own were.
func current(app *catalog.App, changes []delta.Change) []delta.Change {
	changes = slices.Clone(changes)
	for i, change := range changes {
		if table := app.TableByID(change.Table); table != nil {
			changes[i].Before, changes[i].After = currentRow(app, table, change.Before), currentRow(app, table, change.After)
		}
	}
	return changes
}

func currentRow(app *catalog.App, table *catalog.Table, old catalog.Row) catalog.Row {
	old = underNamesOfToday(table, old)
	var row catalog.Row
	for id, cell := range old {
		now, value := id, cell
		for was := app.Retired[now]; was.As != ""; was = app.Retired[now] {
			if now = was.Became; value != nil {
				zone, _ := catalog.ParseZone(was.Zone) // it was the app's
				value, _ = (&catalog.Column{ID: now, Type: was.As}).Convert(was.Type, *value, zone)
			}
		}
		// The journals of version 0.1.0 spell a time before Christ so.
		if value != nil && strings.HasSuffix(*value, "ZTBC") && table.ColumnByID(now) != nil && table.ColumnByID(now).Type == catalog.TypeTimestamp {
			value = new(strings.TrimSuffix(*value, "TBC") + " BC")
		}
		if now == id && value == cell {
			continue
		}
		if row == nil {
			row = maps.Clone(old)
		}
		delete(row, id)
		row[now] = value
	}
	if row == nil {
		return old
	}
	return row
}

// currentSQL is current for one cell of an image that stays in the database.
func currentSQL(app *catalog.App, image string, id catalog.ID) string {
	cell, ids := fmt.Sprintf("(%s->>'%d')", image, id), app.Lineage(id)
	if len(ids) == 1 || app.Retired[ids[1]].As == "" {
		return cell
	}
	was, old := app.Retired[ids[1]], currentSQL(app, image, ids[1])
	switch {
	case was.As == catalog.TypeTimestamp:
		zone, _ := catalog.ParseZone(was.Zone) // it was the app's
		old = was.As.TextSQL("(" + old + "::date::timestamp AT TIME ZONE " + literal(expr.ZoneSQL(zone)) + ")")
	case was.As == catalog.TypeJSON:
		old = fmt.Sprintf(`CASE WHEN %s ~ '^(-?(0|[1-9]\d*)(\.\d+)?|true|false|null)$' THEN %[1]s ELSE to_jsonb(%[1]s)::text END`, old)
	case was.Type == catalog.TypeJSON:
		old = fmt.Sprintf("coalesce(%s::jsonb #>> '{}', %[1]s)", old)
	}
	return "coalesce(" + cell + ", " + old + ")"
}
