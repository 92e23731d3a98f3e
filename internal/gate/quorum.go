package gate

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// mustCount refuses a person who has no say under an action's rules or, if they are about to approve it as it is, has had it.
func (r *review) mustCount(ctx context.Context, approving bool) error {
	if r.action.Ruling == nil {
		return nil
	}
	panel, err := actionlog.PanelOf(ctx, r.tx, r.app, r.action)
	if err != nil {
		return err
	}
	return r.countsOn(panel, approving)
}

// countsOn is mustCount on a panel that is at hand.
func (r *review) countsOn(panel policy.Panel, approving bool) error {
	if why := actionlog.Barred(panel, r.Person); why != "" {
		return fault.New(fault.Forbidden, "%s", why)
	}
	// A change of the rules can leave nobody awaited. The call still runs only on someone's word.
	if given := panel.Gave(r.Person); approving && given != nil && len(panel.Tally().Awaited) > 0 {
		return fault.New(fault.Conflict, "%s", actionlog.AlreadyApproved(given, r.Person))
	}
	return nil
}

// othersAgree reports whether a trial is still what each earlier approver was shown. They may see more of its rows.
func (r *review) othersAgree(ctx context.Context, again *retrial, t trial) (bool, error) {
	if r.action.Ruling == nil || again.edit != nil {
		return true, nil
	}
	panel, err := actionlog.PanelOf(ctx, r.tx, r.app, r.action)
	return err == nil && !slices.ContainsFunc(panel.Tally().Approvals, func(approval models.Approval) bool {
		return !again.card.Same(t.preview, r.action, r.Viewer(r.app, panel.People[approval.By]))
	}), err
}

// rule gives the action the ruling on a trial. Unless the trial is the one that was approved so far, those approvals are void.
func (r *review) rule(ctx context.Context, t trial, sameAsApproved bool) (err error) {
	if r.action.Ruling != nil && !sameAsApproved {
		r.action.Ruling.Approvals = nil
	}
	ruled := r.action.Ruling != nil
	if r.action.Ruling, err = t.rules.Ruling(ctx, r.tx, r.app, r.action, t.preview, r.decisions); ruled || r.action.Ruling != nil {
		actionlog.Reword(r.action)
	}
	return err
}

// vote adds the person's approval under the action's ruling, and reports whether that is the last one needed.
func (r *review) vote(ctx context.Context) (last bool, err error) {
	ruling := r.action.Ruling
	if ruling == nil {
		if !actionlog.MayDecide(r.action, r.viewer) {
			return false, fault.New(fault.Forbidden, "No rule holds this call any more, so it now waits for those who decide the app's other calls.")
		}
		return true, nil
	}
	panel, err := actionlog.PanelOf(ctx, r.tx, r.app, r.action, r.Person.UID)
	if err != nil {
		return false, err
	}
	if err := r.countsOn(panel, true); err != nil {
		return false, err
	}
	ruling.Approvals = panel.With(r.Person)
	tally := panel.Tally()
	ruling.Approvals, ruling.Missing = tally.Approvals, tally.Missing()
	return len(tally.Awaited) == 0 && ruling.Approved(r.Person.UID), nil
}

// touched lists what an edit has changed: the arguments, and the columns that the call now leaves otherwise. Of a row
// that only one of the two reaches, that is every column.
func (e *edit) touched(shown, now delta.Effect) *models.Touched {
	touched := &models.Touched{}
	type row struct {
		table catalog.ID
		uid   uuid.UUID
	}
	columns := map[int32]bool{}
	compare := func(these, those delta.Effect) {
		others := map[row]delta.Change{}
		for _, change := range those {
			others[row{change.Table, change.UID}] = change
		}
		for _, change := range these {
			other, found := others[row{change.Table, change.UID}]
			for _, id := range change.Changed() {
				columns[int32(id)] = columns[int32(id)] || !catalog.SameCell(change.After[id], other.After[id])
			}
			for id := range change.Row() {
				columns[int32(id)] = columns[int32(id)] || !found || other.Op() != change.Op()
			}
		}
	}
	compare(shown, now)
	compare(now, shown)
	for id, differs := range columns {
		if differs {
			touched.Columns = append(touched.Columns, id)
		}
	}
	slices.Sort(touched.Columns)
	touched.Arguments = slices.Compact(slices.Sorted(slices.Values(append(newArguments(e.now, e.was), newArguments(e.was, e.now)...))))
	return touched
}

// newArguments names the arguments of some steps that are not as in the step at the same place among others.
func newArguments(steps, others []toolbox.Step) (names []string) {
	for i, step := range steps {
		for _, argument := range step.Arguments.Items {
			if len(steps) != len(others) || others[i].Tool != step.Tool || others[i].Arguments.Get(argument.Key).Sorted() != argument.Sorted() {
				names = append(names, fault.Shorten(argument.Key, maxLabel))
			}
		}
	}
	return names
}
