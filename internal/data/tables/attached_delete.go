package tables

import (
	"context"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// cascadeAttached deletes a row and those that refer to it. What a foreign key has a rule for is left to that rule.
func (d deletion) cascadeAttached(ctx context.Context, first batch) error {
	own, all := []batch{first}, []batch{first}
	for i := 0; i < len(all); i++ {
		for _, reference := range d.access.App.ReferencesTo(all[i].view.Table) {
			rule := ruleOf(reference.Column)
			if rule != catalog.NoRule && rule != catalog.RuleCascade {
				continue
			}
			reached, err := d.reach(ctx, reference, all[i].uids)
			switch {
			case err != nil:
				return err
			case len(reached.uids) == 0:
				continue
			case reference.Table.Locked(catalog.Delete):
				return errLocked(reached.view, catalog.Delete)
			case rule == catalog.NoRule:
				own = append(own, reached)
			}
			all = append(all, reached)
		}
	}
	return d.removeAll(ctx, own, all)
}

func ruleOf(reference *catalog.Column) catalog.DeleteRule {
	if reference.Stored == nil {
		return catalog.NoRule
	}
	return reference.Stored.OnDelete
}

// removeAll deletes some batches, and refuses unless all the doomed ones are then gone.
func (s Session) removeAll(ctx context.Context, own, doomed []batch) error {
	if first := own[0]; !first.view.Table.Attached() {
		return s.Remove(ctx, first.view, first.uids)
	}
	if err := s.removeTogether(ctx, own); err != nil {
		return err
	}
	for _, b := range doomed {
		st := s.on(b.view)
		if left, err := st.column(ctx, "SELECT 1"+st.from()+" WHERE "+st.rowsIn(b.uids)+" LIMIT 1"); err != nil {
			return err
		} else if len(left) > 0 {
			return ErrKept(b.view, "deleted")
		}
	}
	return nil
}

// ErrKept refuses a write that the database passed over without an error.
func ErrKept(view *policy.View, done string) error {
	return fault.New(fault.Conflict, "A trigger or policy of the database kept %s from being %s. Nothing was written.", rowsOf(view), done)
}

// removeTogether deletes the rows of several tables, which may refer to one another.
func (s Session) removeTogether(ctx context.Context, batches []batch) error {
	st := s.on(batches[0].view)
	return st.together(ctx, catalog.Delete, lists.Map(batches, func(b batch) string {
		return "DELETE FROM " + storedName(b.view.Access.App, b.view.Table) + " t WHERE " + st.storedRowsIn(b.view.Table, b.uids)
	}))
}

func errLocked(view *policy.View, op catalog.Op) *fault.Error {
	if refusal := IfWithdrawn(view.Table, op); refusal != nil {
		return refusal
	}
	return fault.New(fault.Forbidden, "This would %s %s, %s. Nothing was written.", op, rowsOf(view), WhyLocked(view.Table, op))
}

// IfWithdrawn returns the refusal of an operation that only a change of schema bars, or nil.
func IfWithdrawn(table *catalog.Table, op catalog.Op) *fault.Error {
	if table.Withdrawn == "" || slices.Contains(table.Locks, op) {
		return nil
	}
	return policy.Withdrawn("a table that this needs")
}

// WhyLocked ends a sentence about an operation that Table.Locked bars.
func WhyLocked(table *catalog.Table, op catalog.Op) string {
	if reason := table.Bars(op); reason != "" {
		return "but " + reason
	}
	return "which a lock forbids"
}
