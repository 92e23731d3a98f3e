package tables

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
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
		return 0, fault.New(fault.Conflict, "This cannot be undone, and nothing was changed: %s", refusal.Within("values", "the old row").Message)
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

// writeInverse makes one statement of each run of creates or deletes in one table.
func (s Session) writeInverse(ctx context.Context, viewer *policy.Access, inverse []delta.Change) (err error) {
	for len(inverse) > 0 && err == nil {
		first := inverse[0]
		var rows []catalog.Row
		var uids []string
		for _, change := range inverse {
			if change.Table != first.Table || change.Op() != first.Op() || (len(rows) > 0 && first.Op() == catalog.Update) {
				break
			}
			rows, uids = append(rows, change.After), append(uids, change.UID.String())
		}
		inverse = inverse[len(rows):]
		switch view := viewer.View(viewer.App.TableByID(first.Table)); first.Op() {
		case catalog.Create:
			err = s.Insert(ctx, view, rows)
		case catalog.Delete:
			err = s.Remove(ctx, view, uids)
		default:
			err = s.Update(ctx, view, uids, first.After)
		}
	}
	return err
}
