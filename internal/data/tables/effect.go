package tables

import (
	"context"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// CheckEffect is the last word on a write, whatever path it took: each row that it touched must have been open to
// the caller for that operation, before and after, and each column that it updated must be theirs to set.
func (s Session) CheckEffect(ctx context.Context, access *policy.Access, effect delta.Effect) error {
	if len(effect) > delta.MaxRows {
		return delta.ErrTooLarge
	}
	effect = current(access.App, effect)
	within, err := s.within(ctx, access, effect, func(view *policy.View, change delta.Change) policy.Limit { return view.Rows(change.Op()) })
	if err != nil {
		return err
	}
	for i, change := range effect {
		table, op := access.App.TableByID(change.Table), change.Op()
		view := access.View(table)
		rows := rowsOf(view)
		switch {
		case table.Locked(op):
			return errLocked(view, op)
		case !view.May(op), !within[i].before:
			return fault.New(fault.Forbidden, "This would %s %s that you may not %[1]s. Nothing was written.", op, rows)
		case !within[i].after:
			return errLeftOutside(table, op)
		case op == catalog.Update && slices.ContainsFunc(change.Deliberate(), func(id catalog.ID) bool { return !view.Sets(id) }):
			return fault.New(fault.Forbidden, "This would change a column of %s that you may not set. Nothing was written.", table.Name)
		}
	}
	return nil
}

func errLeftOutside(table *catalog.Table, op catalog.Op) error {
	return fault.New(fault.Forbidden, "This would leave a row of %s outside the rows that you may %s. Nothing was written.", table.Name, op)
}

// Readable reports for each change whether the viewer may read its row, both as it was and as it would be.
// Only an admin may read the rows of a table that has since been dropped.
func (s Session) Readable(ctx context.Context, viewer *policy.Access, effect delta.Effect) ([]bool, error) {
	within, err := s.within(ctx, viewer, current(viewer.App, effect), func(view *policy.View, _ delta.Change) policy.Limit { return view.ReadRows() })
	if err != nil {
		return nil, err
	}
	readable := make([]bool, len(effect))
	for i, change := range effect {
		if readable[i] = within[i].before && within[i].after; viewer.App.TableByID(change.Table) == nil {
			readable[i] = viewer.Admin()
		}
	}
	return readable, nil
}
