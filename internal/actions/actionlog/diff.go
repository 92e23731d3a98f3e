package actionlog

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/models"
)

// RowChange is one row of an effect, as a viewer may see it.
type RowChange struct {
	// Table has only its name if it has since been dropped.
	Table *catalog.Table
	Op    catalog.Op
	UID   uuid.UUID
	// Label is what people call the row.
	Label string
	// Fields are all the visible columns, changed or not, uid and the timestamps among them.
	Fields []FieldChange
	// Gone means that the row of a held action is no longer there for the viewer.
	Gone bool
}

// FieldChange is one column of a RowChange.
type FieldChange struct {
	Column        *catalog.Column
	Before, After catalog.Cell
	// The labels name the row at which a reference points, if the viewer may read it.
	BeforeLabel, AfterLabel, WasLabel string
	// Changed is never set on the columns that Remit fills itself.
	Changed bool
	// Moved means that the value has changed since a held action was previewed. Before is then today's, and Was the earlier.
	Moved bool
	Was   catalog.Cell
}

// layout is how one viewer is shown the rows of a table that have certain columns. An effect's rows mostly share one.
type layout struct {
	table     *catalog.Table
	sample    catalog.Row
	columns   []*catalog.Column
	labelling catalog.Labelling
}

// fit makes the layout that of a change.
func (l *layout) fit(viewer *policy.Access, change delta.Change) {
	if l.table != nil && l.table.ID == change.Table && maps.EqualFunc(l.sample, change.Row(), func(_, _ catalog.Cell) bool { return true }) {
		return
	}
	columns := visibleColumns(viewer, change)
	*l = layout{tableOf(viewer.App, change.Table), change.Row(), columns, catalog.LabellingBy(columns)}
}

// showChange also reports whether the viewer sees all that the change does. A delete takes every column with it.
func showChange(viewer *policy.Access, change delta.Change) (row RowChange, whole bool) {
	return new(layout).show(viewer, change)
}

// show is showChange for one of many.
func (l *layout) show(viewer *policy.Access, change delta.Change) (row RowChange, whole bool) {
	l.fit(viewer, change)
	columns, changed := l.columns, change.Changed()
	row = RowChange{Table: l.table, Op: change.Op(), UID: change.UID, Label: l.labelling.Of(change.Row()), Fields: make([]FieldChange, 0, len(columns))}
	seen := 0
	for _, column := range columns {
		field := FieldChange{Column: column, Before: change.Before[column.ID], After: change.After[column.ID], Changed: slices.Contains(changed, column.ID)}
		if row.Fields = append(row.Fields, field); field.Changed {
			seen++
		}
	}
	view := viewer.View(row.Table)
	if view != nil {
		changed = slices.DeleteFunc(changed, view.Misses) // nobody is shown those
	}
	return row, seen == len(changed) && (row.Op != catalog.Delete || view == nil || view.MissesAll() && len(view.Columns) == len(row.Table.AllColumns()))
}

// needsWithdrawn reports whether an action writes a table that is withdrawn, or names such a column.
func needsWithdrawn(app *catalog.App, action *models.Action, effect delta.Effect) bool {
	return slices.ContainsFunc(app.Tables, func(t *catalog.Table) bool {
		return t.Withdrawn != "" && slices.ContainsFunc(effect, func(c delta.Change) bool { return c.Table == t.ID }) ||
			slices.ContainsFunc(action.Named, func(id int32) bool { return t.Withdraws(catalog.ID(id)) })
	})
}

// visibleColumns lists the columns of a change that the viewer may see. One that has since been dropped or retyped is
// only for those who saw it then, and from whom nothing of its table is hidden now.
func visibleColumns(viewer *policy.Access, change delta.Change) []*catalog.Column {
	image, table := change.Row(), tableOf(viewer.App, change.Table)
	view := viewer.View(table)
	columns := slices.DeleteFunc(table.AllColumns(), func(c *catalog.Column) bool {
		_, present := image[c.ID]
		return !present || (view != nil && !view.Sees(c.ID))
	})
	if len(columns) < len(image) && (view == nil || view.Whole()) {
		for _, id := range slices.Sorted(maps.Keys(image)) {
			if was, retired := viewer.App.Retired[id]; retired && viewer.Saw(id) {
				columns = append(columns, &catalog.Column{ID: id, Name: was.Name, Type: was.Type})
			}
		}
	}
	return columns
}

// labelReferences names the rows that the changes point at. A row of the effect itself may not exist outside it.
func labelReferences(ctx context.Context, session tables.Session, viewer *policy.Access, changes []RowChange) error {
	labels, wanted := map[string]string{}, map[string]map[string]bool{}
	eachReference := func(visit func(target, uid string, label *string)) {
		for _, change := range changes {
			for i := range change.Fields {
				field := &change.Fields[i]
				if field.Column.Table == "" {
					continue
				}
				labels := [...]*string{&field.BeforeLabel, &field.AfterLabel, &field.WasLabel}
				for i, cell := range [...]catalog.Cell{field.Before, field.After, field.Was} {
					if cell != nil {
						visit(field.Column.Table, *cell, labels[i])
					}
				}
			}
		}
	}
	eachReference(func(target, uid string, _ *string) {
		if wanted[target] == nil {
			wanted[target] = map[string]bool{}
		}
		wanted[target][uid] = true
	})
	for target, uids := range wanted {
		found, err := session.Labels(ctx, viewer.View(viewer.App.Table(target)), slices.Collect(maps.Keys(uids))...)
		if err != nil {
			return err
		}
		maps.Copy(labels, found)
	}
	for _, change := range changes {
		labels[change.UID.String()] = change.Label
	}
	eachReference(func(_, uid string, label *string) { *label = labels[uid] })
	return nil
}
