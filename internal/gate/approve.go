package gate

import (
	"context"
	"errors"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Approve runs a held call again, and commits it only if it does what the person saw. Its envelope tells the rest:
// still pending, with a stale error and a higher revision, if the effect is another now; failed if the call can no
// longer run. An error, such as an invalid edit, leaves the action as it was.
func (g *Gate) Approve(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	return g.rerun(ctx, decision, true)
}

// Revise replaces a held call's arguments and previews it again. It runs nothing.
func (g *Gate) Revise(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	return g.rerun(ctx, decision, false)
}

func (g *Gate) rerun(ctx context.Context, decision Decision, approve bool) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, g.queueAgain, func(ctx context.Context, r *review) error { return r.rerun(ctx, approve) })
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

func (r *review) rerun(ctx context.Context, approve bool) error {
	if r.action.Kind.Is().Answered {
		return fault.New(fault.Conflict, "This is a question. Answer it, or skip it.")
	}
	if r.Revision != r.action.Revision {
		r.stale = fault.New(fault.Stale, "The action is now at revision %d. Read it again before you decide.", r.action.Revision)
		return nil
	}
	shown, err := actionlog.PreviewOf(ctx, r.tx, r.action)
	if err != nil {
		return err
	}
	if err := r.mustSee(ctx, shown); err != nil {
		return err
	}
	c, err := r.resume(ctx, r.tx, r.app, r.action)
	if err != nil {
		return r.fail(err)
	}
	e, err := r.loadEdit(c)
	refuse := r.fail
	if e != nil {
		refuse = r.forEditor // a bad edit leaves the action as it was
	}
	if err == nil && e != nil {
		err = e.apply(ctx, r, c, shown, approve)
	}
	if err != nil {
		return refuse(err)
	}
	agrees := func(t trial) bool {
		return approve && (shown.Same(t.preview, r.action, r.viewer) || (e != nil && e.admits(r, c, shown, t)))
	}
	t, err := c.passAgain(ctx, r.tx, shown, agrees)
	if err != nil {
		if lost := takeBack(ctx, r.tx); lost != nil {
			return lost
		}
		return refuse(err)
	}
	// A row can have left the person's sight by a column that the call does not change.
	hidden := r.mustSee(ctx, t.preview)
	if hidden != nil && (e != nil || !errors.Is(hidden, errPartHidden)) {
		return hidden
	}
	if c.tool.Withheld() {
		approve, r.stale = false, errWithheld
	}
	if e != nil {
		r.note(models.Edit).Changes = actionlog.Differences(e.before, e.after)
	}
	if hidden == nil && agrees(t) {
		r.settle(models.Approve, models.Executed)
		return c.keep(t)
	}
	if approve {
		r.stale = fault.New(fault.Stale, "The effect is no longer the one that was shown, so nothing was written. Read the new one, and decide again.")
	}
	r.action.Revision++
	return c.drop(ctx, r.tx, t)
}

// mustSee refuses a person from whom part of a preview is hidden and, if they edit, part of the call.
func (r *review) mustSee(ctx context.Context, preview actionlog.Preview) error {
	card, err := actionlog.CardOf(ctx, r.tx, r.action, preview, r.viewer)
	if err == nil && (!card.MayApprove() || (r.Arguments != nil && !card.MayEdit())) {
		return errPartHidden
	}
	return err
}

var errWithheld = fault.New(fault.Stale, "The tool's server has changed it, so it was not called. Once an admin has accepted the difference, decide again.")

var errPartHidden = fault.New(fault.Forbidden, "Part of this change is hidden from you, so you may skip it but not approve or edit it.")

// fail settles an action that can no longer run. What may pass, such as a pause, leaves it waiting.
func (r *review) fail(cause error) error {
	failure := database.Explain(cause)
	if failure.Transient() || errors.Is(cause, ErrPaused) {
		return cause
	}
	if failure.Code != fault.Forbidden {
		// The request was sound. It is the world that has moved on.
		failure = &fault.Error{Code: fault.Conflict, Message: "The call can no longer run: " + failure.Message, Fields: failure.Fields}
	}
	r.settle(models.Approve, models.Failed)
	r.action.Error = actionlog.Failure(failure)
	return nil
}
