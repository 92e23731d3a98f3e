package gate

import (
	"cmp"
	"context"
	"errors"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Approve runs a held call again, and commits it only if it does what the person saw. Its envelope tells the rest:
// still pending, if its rules ask for more approvals; the same, with a stale error and a higher revision, if the effect
// is another now; failed if the call can no
// longer run. An error, such as an invalid edit, leaves the action as it was.
func (g *Gate) Approve(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, g.queueAgain, func(ctx context.Context, r *review) error { return r.rerun(ctx, true) })
}

// Revise replaces a held call's arguments and previews it again. It runs nothing.
func (g *Gate) Revise(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, g.queueAgain, func(ctx context.Context, r *review) error { return r.rerun(ctx, false) })
}

// queueAgain has a held call wait for its turn, as it did when it was made.
func (g *Gate) queueAgain(ctx context.Context, found *models.Action) (leave func(), err error) {
	if found.Kind != models.KindScript && found.Kind != models.KindChangeset {
		return func() {}, nil
	}
	action, err := g.log.Answered(ctx, found.UID.String())
	if err != nil {
		return nil, err
	}
	if c, err := g.callOf(ctx, action); err == nil { // the review reports any error
		return c.queue(ctx)
	}
	return func() {}, nil
}

// retrial is a held call that is run again for a decision.
type retrial struct {
	*call
	// card is what the person was shown, and edit is nil unless they have changed the arguments.
	card actionlog.Preview
	edit *edit
	// approve is false if they only edit.
	approve bool
}

// rerun runs the held call again, with the person's edit if there is one.
func (r *review) rerun(ctx context.Context, approve bool) (err error) {
	if r.action.Kind.Is().Answered {
		return fault.New(fault.Conflict, "This is a question. Answer it, or skip it.")
	}
	if r.Revision != r.action.Revision {
		r.refusal = fault.New(fault.Stale, "The action is now at revision %d. Read it again before you decide.", r.action.Revision)
		return nil
	}
	// An admin who does not count may still have it run again, so that it reaches its rows' owners of today.
	plain := approve && r.Arguments == nil
	if err := r.mustCount(ctx, plain); err != nil && (!plain || !r.viewer.Admin() || !fault.Is(err, fault.Forbidden)) {
		return err
	}
	again := &retrial{approve: approve}
	if again.card, err = actionlog.PreviewOf(ctx, r.tx, r.action); err != nil {
		return err
	}
	if err := r.mustSee(ctx, again.card); err != nil {
		return err
	}
	if again.call, err = r.resume(ctx, r.tx, r.app, r.action); err != nil {
		return r.fail(again.call, err)
	}
	again.approvedAt = cmp.Or(r.At, again.approvedAt)
	if again.edit, err = r.loadEdit(again.call); err == nil && again.edit != nil {
		err = again.edit.apply(ctx, r, again.call, again.card, approve)
	}
	if err != nil {
		return r.cannotRun(again, err)
	}
	t, err := again.passAgain(ctx, r.tx, again.card, func(t trial) bool { return r.agrees(again, t) })
	if err != nil {
		if lost := takeBack(ctx, r.tx); lost != nil {
			return lost
		}
		if again.edit != nil && again.edit.probes(again.call) && !database.Explain(err).Transient() {
			return errPartHidden
		}
		return r.cannotRun(again, err)
	}
	return r.conclude(ctx, again, t)
}

// agrees reports whether the person has approved just what a trial does: what they saw, or else typed.
func (r *review) agrees(again *retrial, t trial) bool {
	return again.approve && (again.card.Same(t.preview, r.action, r.viewer) || (again.edit != nil && again.edit.admits(r, again.call, again.card, t)))
}

// conclude deals with the open trial. One that the person has not approved becomes the card's next revision.
func (r *review) conclude(ctx context.Context, again *retrial, t trial) error {
	// A row can have become hidden from the person by a column that the call does not change.
	hidden := r.mustSee(ctx, t.preview)
	if hidden != nil && (again.edit != nil || !errors.Is(hidden, errPartHidden)) {
		return hidden
	}
	if e := again.edit; e != nil {
		edited := r.record(models.Edit)
		edited.Changes, edited.Touched = actionlog.Differences(e.before, e.after), e.touched(again.card.Effect, t.preview.Effect)
	}
	if again.edit != nil || !r.agrees(again, t) {
		actionlog.Rejudge(r.action, t.verdict)
	}
	othersAgree, err := r.othersAgree(ctx, again, t)
	if err != nil {
		return err
	}
	switch {
	case again.tool.Withheld():
		r.refusal = errWithheld
	case hidden == nil && othersAgree && r.agrees(again, t):
		return r.approved(ctx, again, t)
	case again.approve:
		r.refusal = fault.New(fault.Stale, "The effect is no longer the one that was shown, so nothing was written. Read the new one, and decide again.")
	}
	if err := r.rule(ctx, t, false); err != nil {
		return err
	}
	r.action.Revision++
	return again.drop(ctx, r.tx, t)
}

// approved keeps a trial that the person has approved, if nobody else must. Otherwise the action goes on waiting.
func (r *review) approved(ctx context.Context, again *retrial, t trial) error {
	edited, ruled := again.edit != nil, r.action.Ruling != nil || len(t.rules) > 0
	if err := r.rule(ctx, t, !edited); err != nil {
		return err
	}
	if edited && ruled {
		r.action.Revision++
	}
	last, err := r.vote(ctx)
	switch {
	case last && t.outcome.Question != nil:
		again.ask(t.outcome.Question, r.record(models.Approve).CreatedAt)
		r.action.Reason = "It is a question, and " + r.Person.Email + " has approved that it be asked."
		r.action.Revision++
		return again.drop(ctx, r.tx, t)
	case last:
		r.settle(models.Approve)
		return again.keep(ctx, r.tx, t)
	case err == nil:
		r.record(models.Approve).Note = r.Note
	case fault.From(err).Transient():
		return err
	case !edited: // an edit stands, though its editor's approval does not count
		r.refusal = fault.From(err)
	}
	if edited {
		return again.drop(ctx, r.tx, t)
	}
	return takeBack(ctx, r.tx) // the card stays as the approvers have seen it
}

// cannotRun fails the action, unless an edit is at fault: a bad edit leaves it as it was.
func (r *review) cannotRun(again *retrial, cause error) error {
	if again.edit != nil {
		return r.forEditor(cause)
	}
	return r.fail(again.call, cause)
}

// mustSee refuses a person from whom part of a preview is hidden and, if they edit, part of the call.
func (r *review) mustSee(ctx context.Context, preview actionlog.Preview) error {
	card, err := actionlog.CardOf(ctx, r.tx, r.action, preview, r.viewer)
	if err == nil && card.Withdrawn {
		return errWithdrawn
	} else if err == nil && (card.PartHidden || (r.Arguments != nil && card.CallHidden)) {
		return errPartHidden
	}
	return err
}

var errWithheld = fault.New(fault.Stale, "The tool's server has changed it, so it was not called. Once an admin has accepted the difference, decide again.")

var errPartHidden = fault.New(fault.Forbidden, "Part of this change is hidden from you, so you may skip it but not approve or edit it.")

// fail settles an action that can no longer run. What may pass, such as a pause, leaves it waiting.
func (r *review) fail(c *call, cause error) error {
	if c != nil {
		cause = c.blameWithdrawal(Request{Tool: r.action.Tool, Arguments: []byte(r.action.Arguments)}, cause)
	}
	failure := database.Explain(cause)
	if failure.Transient() || errors.Is(cause, ErrPaused) {
		return cause
	}
	if failure.Code != fault.Forbidden {
		// The request was sound. It is the world that has moved on.
		failure = &fault.Error{Code: fault.Conflict, Message: "The call can no longer run: " + failure.Message, Fields: failure.Fields}
	}
	r.settle(models.Approve)
	r.action.Status, r.action.Error = models.Failed, actionlog.Rejection(r.action.Kind, failure, cause)
	return nil
}
