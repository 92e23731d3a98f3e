package tables

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// Revert writes the inverse of an action's writes, and returns how many rows that touched. It refuses if a row has
// since changed in a way that the inverse would overwrite, naming only what viewer may see. Whether the caller may
// make these writes is left to CheckEffect.
func (s Session) Revert(ctx context.Context, viewer *policy.Access, action uuid.UUID, writes []delta.Change) (int, error) {
	writes = current(viewer.App, writes)
	effect := delta.Net(writes)
	if len(effect) == 0 {
		return 0, nil
	}
	if obstacle := Irreversible(viewer, effect); obstacle != nil {
		return 0, obstacle
	}
	if err := s.findConflicts(ctx, viewer, action, effect); err != nil {
		return 0, err
	}
	view := viewer.View(viewer.App.TableByID(effect[0].Table))
	err := s.Deferred(ctx, view, func() error {
		attached := func(c delta.Change) bool {
			return viewer.App.TableByID(c.Table) != nil && viewer.App.TableByID(c.Table).Attached()
		}
		if theirs := slices.DeleteFunc(slices.Clone(writes), func(c delta.Change) bool { return !attached(c) }); len(theirs) > 0 {
			if err := s.revertAttached(ctx, viewer, theirs); err != nil {
				return err
			}
		}
		return s.writeInverse(ctx, viewer, slices.DeleteFunc(inverseWrites(writes, effect), attached))
	})
	if refusal := fault.From(err); err != nil && (refusal.Code == fault.Invalid || refusal.Code == fault.Conflict) {
		return 0, fault.New(fault.Conflict, cannotUndo+"%s", refusal.Within("values", "the old row").Message)
	}
	return len(effect), err
}

// inverseWrites takes the writes back one by one, last first, which passes only through states that unique columns
// allowed before. In a row that stays, it leaves alone the columns that ended as they began.
func inverseWrites(writes []delta.Change, effect delta.Effect) []delta.Change {
	net := make(map[uuid.UUID]delta.Change, len(effect))
	for _, change := range effect {
		net[change.UID] = change
	}
	var inverse []delta.Change
	for _, write := range slices.Backward(writes) {
		whole, lasted := net[write.UID]
		if !lasted {
			continue
		}
		back := write.Inverse()
		if write.Op() == catalog.Update {
			back.After = catalog.Row{}
			for _, id := range write.Changed() {
				if whole.Op() != catalog.Update || !catalog.SameCell(whole.Before[id], whole.After[id]) {
					back.After[id] = write.Before[id]
				}
			}
		}
		inverse = append(inverse, back)
	}
	return inverse
}

// writeInverse writes each run of creates, updates or deletes in one table together.
func (s Session) writeInverse(ctx context.Context, viewer *policy.Access, inverse []delta.Change) (err error) {
	for len(inverse) > 0 && err == nil {
		view := viewer.View(viewer.App.TableByID(inverse[0].Table))
		run := inverse[:runLength(view.Table, inverse)]
		inverse = inverse[len(run):]
		switch run[0].Op() {
		case catalog.Create:
			err = s.Insert(ctx, view, lists.Map(run, func(c delta.Change) catalog.Row { return c.After }))
		case catalog.Delete:
			err = s.Remove(ctx, view, lists.Map(run, func(c delta.Change) string { return c.UID.String() }))
		default:
			err = s.UpdateAll(ctx, view, lists.Map(run, func(c delta.Change) Edit { return Edit{UID: c.UID.String(), Values: c.After} }))
		}
	}
	return err
}

// runLength counts the first changes that can be written in any order. An update of a unique column goes alone.
func runLength(table *catalog.Table, changes []delta.Change) int {
	seen := map[uuid.UUID]bool{}
	for i, change := range changes {
		ordered := change.Op() == catalog.Update && slices.ContainsFunc(table.Columns, func(column *catalog.Column) bool {
			_, set := change.After[column.ID]
			return set && column.Unique
		})
		if change.Table != table.ID || change.Op() != changes[0].Op() || seen[change.UID] || ordered {
			return max(i, 1)
		}
		seen[change.UID] = true
	}
	return len(changes)
}
