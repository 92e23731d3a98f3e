package actionlog

import (
	"cmp"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/models"
)

// restsOn reports whether a person's approval of an action rests on a value that it finds in its rows. Each that their
// card shows counts. One that is volatile, or that the database makes, counts only if the call names it.
func restsOn(action *models.Action, viewer *policy.Access) func(table, column catalog.ID) bool {
	return func(tableID, id catalog.ID) bool {
		table := tableOf(viewer.App, tableID)
		column := table.ColumnByID(id)
		if column == nil {
			return true
		}
		return viewer.View(table).Sees(id) && (!column.Volatile && !column.Generated() || slices.Contains(action.Named, int32(id)))
	}
}

// approval says how an action that is run again must agree with p.
func (p Preview) approval(now Preview, action *models.Action, viewer *policy.Access) delta.Approval {
	volatile := func(tableID, id catalog.ID) bool {
		column := tableOf(viewer.App, tableID).ColumnByID(id)
		return column != nil && column.Volatile && !slices.Contains(action.Named, int32(id))
	}
	return delta.Approval{
		Shown: p.Effect, ShownAt: cmp.Or(p.At, action.CreatedAt), Now: now.At, RestsOn: restsOn(action, viewer), Volatile: volatile, Varied: now.Varied,
	}
}

// Same reports whether an action that is run again does just what the viewer was shown.
func (p Preview) Same(now Preview, action *models.Action, viewer *policy.Access) bool {
	sameFact := func(a, b Fact) bool { return a.Label == b.Label && a.Text == b.Text }
	return p.Basis == now.Basis && slices.EqualFunc(p.Facts, now.Facts, sameFact) && p.approval(now, action, viewer).Same(now.Effect)
}

// Admits reports whether an edited action does nothing that its editor has neither been shown nor typed. A fact may
// differ only if it follows from their arguments alone.
func (p Preview) Admits(edited Preview, action *models.Action, editor *policy.Access, typed func(delta.Change, catalog.ID) bool) bool {
	unseen := func(fact Fact) bool {
		return (len(fact.From) > 0 || fact.Lasting || fact.Label == NotShown) && !slices.ContainsFunc(p.Facts, func(shown Fact) bool { return shown.Text == fact.Text })
	}
	approval := p.approval(edited, action, editor)
	approval.Typed = typed
	return p.Basis == edited.Basis && !slices.ContainsFunc(edited.Facts, unseen) && approval.Admits(edited.Effect)
}

// markToday gives the rows of a held action's card the values that they have now, and notes which those are.
func (c *Card) markToday(today map[string]catalog.Row, shown delta.Effect, counts func(table, column catalog.ID) bool) {
	for i := range c.Changes {
		change := &c.Changes[i]
		row, known := today[change.UID.String()]
		if change.Gone = known && row == nil; row == nil {
			c.Outdated = c.Outdated || change.Gone
			continue
		}
		for j := range change.Fields {
			field := &change.Fields[j]
			now, visible := row[field.Column.ID]
			if !visible || catalog.SameCell(now, field.Before) {
				continue
			}
			written := field.Changed && change.Op == catalog.Update
			field.Was, field.Before, field.Moved = field.Before, now, !field.Column.Builtin()
			if change.Op == catalog.Update && !written {
				field.After = now
			}
			field.Changed = field.Changed || (field.Moved && change.Op == catalog.Delete)
			c.Outdated = c.Outdated || (field.Moved && !shown[i].Stamps(field.Column.ID) && (written || counts(change.Table.ID, field.Column.ID)))
		}
	}
}
