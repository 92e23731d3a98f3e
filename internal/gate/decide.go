package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

const maxNote = 2000

// Decision is a person's word on a held action.
type Decision struct {
	Person *models.Person
	// Via is empty for the browser.
	Via models.Via
	// App, if set, is the app in which the action must be.
	App    uuid.UUID
	Action string
	// Revision is the one that the person read. It binds an approval or an edit, and with Pinned a skip too.
	Revision int
	Pinned   bool
	// Arguments, if set, replace the agent's.
	Arguments []byte
	Note      string
	// At, if set, dates the decision in the past, as a request's does a call.
	At time.Time

	withdraws bool
}

// Skip settles a held action without running it.
func (g *Gate) Skip(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	return g.decide(ctx, decision, nil, func(ctx context.Context, r *review) error {
		if r.Pinned && r.Revision != r.action.Revision {
			return fault.New(fault.Stale, "The call has changed since you were shown it.")
		}
		if !r.viewer.Admin() {
			if err := r.mustCount(ctx, false); err != nil {
				return err
			}
		}
		r.settle(models.Skip)
		r.action.Status = models.Skipped
		return nil
	})
}

// Cancel withdraws one of the caller's own held actions.
func (g *Gate) Cancel(ctx context.Context, caller Caller, uid string) (actionlog.Envelope, error) {
	rights, err := g.Rights(ctx, caller)
	if err != nil {
		return actionlog.Envelope{}, err
	}
	action, err := g.log.Await(ctx, rights.Access, uid, 0)
	if err != nil {
		return actionlog.Envelope{}, err
	}
	var marks models.Marks
	if heeds(caller, rights) {
		if marks, err = g.marksOf(ctx, caller); err != nil {
			return actionlog.Envelope{}, err
		}
	}
	err = g.db.Transact(ctx, func(tx *database.Tx) (err error) {
		if action, err = actionlog.Lock(ctx, tx, action.UID); err != nil {
			return err
		}
		// Which of its messages leave would tell their readers something.
		if policy.BothLabels(marks) && actionlog.Leaving(action) {
			return fault.New(fault.Forbidden, "%s Only a person can now recall this one.", policy.Caution(marks))
		}
		action, err = actionlog.Cancel(ctx, tx, action.UID)
		return err
	})
	if err != nil {
		return actionlog.Envelope{}, err
	}
	return g.Tell(ctx, caller, rights, action)
}

// Withdraw cancels a held action for a person who asked for it.
func (g *Gate) Withdraw(ctx context.Context, decision Decision) (actionlog.Envelope, error) {
	decision.withdraws = true
	return g.decide(ctx, decision, nil, func(_ context.Context, r *review) error {
		r.record(models.Withdraw)
		r.action.Status, r.action.Note = models.Cancelled, r.Note
		return nil
	})
}

// ToolOf returns the tool of a held action as its agent holds it now, with the calls that it wraps, for a form that
// edits its arguments.
func (g *Gate) ToolOf(ctx context.Context, action *models.Action) (tool *toolbox.Tool, steps []toolbox.Step, err error) {
	c, err := g.callOf(ctx, action)
	if err != nil {
		return nil, nil, err
	}
	if c.tool.Steps != nil {
		steps, err = c.parts(c.arguments)
	}
	return c.tool, steps, err
}

// callOf is resume outside a review. Only the arguments of a tool that wraps others are read.
func (g *Gate) callOf(ctx context.Context, action *models.Action) (c *call, err error) {
	err = g.db.Transact(ctx, func(tx *database.Tx) error {
		app, err := g.apps.Use(ctx, tx, *action.AppUID)
		if err == nil {
			c, err = g.resume(ctx, tx, app, action)
		}
		return err
	})
	if err == nil && c.tool.Steps != nil {
		c.arguments, err = check(c.tool, []byte(action.Arguments))
	}
	return c, err
}

// review is a decision under way: the action is locked, still held, and the person's to decide.
type review struct {
	*Gate
	Decision
	tx     *database.Tx
	app    *catalog.App
	viewer *policy.Access
	action *models.Action
	// refusal is set when the decision did not take effect, as when the card must be read again. It is the answer, but the
	// action is saved all the same.
	refusal *fault.Error
	// decisions are what the person has done, to be saved with the action.
	decisions []*models.Decision
}

// decide runs fn on a review, and commits the action as fn leaves it, with any trial that fn has kept. queue, if set, first waits for the action's turn.
func (g *Gate) decide(ctx context.Context, decision Decision, queue func(context.Context, *models.Action) (func(), error), fn func(context.Context, *review) error) (actionlog.Envelope, error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	ctx, cancel := pastHangUp(ctx)
	defer cancel()
	if decision.Note != fault.Shorten(decision.Note, maxNote) {
		return actionlog.Envelope{}, fault.Field("note", "must be text of at most %d characters", maxNote)
	}
	found, err := g.log.Header(ctx, decision.Action)
	if err != nil {
		return actionlog.Envelope{}, g.explain(ctx, err, "")
	}
	if found.AppUID == nil || (decision.App != uuid.Nil && decision.App != *found.AppUID) {
		return actionlog.Envelope{}, actionlog.ErrNoAction
	}

	rights, err := g.Rights(ctx, Caller{App: *found.AppUID}) // a drifted table must withdraw its tools first
	if err != nil {
		return actionlog.Envelope{}, g.explain(ctx, err, found.Tool)
	}
	var where place
	if queue != nil { // so the call is to run again
		if found.Status == models.Pending {
			where.source = sourceOf(rights.App, found.Tool, found.Kind)
		}
		leave, err := queue(ctx, found)
		if err != nil {
			return actionlog.Envelope{}, g.explain(ctx, err, found.Tool)
		}
		defer leave()
	}
	var r *review
	for range maxAttempts {
		err = where.wherever(func() error {
			if where.source != "" {
				if _, err := g.apps.Notice(ctx, rights.App, rights.App.AttachedIn(where.source)); err != nil {
					return err
				}
			}
			return g.transact(ctx, where.source, func(tx *database.Tx) (passed, error) {
				r = &review{Gate: g, Decision: decision, tx: tx}
				return r.conduct(ctx, found, fn)
			})
		})
		if !errors.Is(err, actionlog.ErrOutdated) {
			break
		}
		err = errKeepsChanging
	}
	if err != nil {
		return actionlog.Envelope{}, g.explain(ctx, err, found.Tool)
	}
	envelope := g.log.Envelope(g.finished(ctx, r.action), r.viewer)
	if r.refusal == nil && r.action.Status == models.Running && envelope.Status == models.Pending {
		r.refusal = fault.New(fault.Unavailable, "The source %s was lost before the write could commit. Nothing was written, and the call waits again.", where.source)
	}
	if r.refusal != nil {
		envelope.Error, envelope.Message = r.refusal, ""
	}
	return envelope, nil
}

// conduct opens the review in tx, runs fn on it, and saves the action.
func (r *review) conduct(ctx context.Context, found *models.Action, fn func(context.Context, *review) error) (p passed, err error) {
	if err := r.open(ctx, found); err != nil {
		return p, err
	}
	if p.app, p.action = r.app, r.action; r.tx.Linked() {
		held, err := json.Marshal(r.action)
		if err != nil {
			return p, err
		}
		p.held = new(string(held))
	}
	if err := fn(ctx, r); err != nil {
		return p, err
	}
	if err := r.logEdit(ctx); err != nil {
		return p, err
	}
	if err := actionlog.Record(ctx, r.tx, r.decisions); err != nil {
		return p, err
	}
	p.decisions = len(r.decisions)
	const from = models.Pending
	return p, actionlog.Transition(ctx, r.tx, r.action, from)
}

func (r *review) open(ctx context.Context, found *models.Action) (err error) {
	if r.app, err = r.apps.Use(ctx, r.tx, *found.AppUID); err != nil {
		return err
	}
	if r.action, err = actionlog.Lock(ctx, r.tx, found.UID); err != nil {
		return err
	}
	r.viewer = r.Viewer(r.app, r.Person)
	switch {
	case !actionlog.MaySee(r.action, r.viewer):
		return actionlog.ErrNoAction
	case r.withdraws:
		if r.action.Status == models.Pending && !actionlog.MayWithdraw(r.action, r.viewer) {
			return fault.New(fault.Forbidden, "Only someone who asked for a call can withdraw it.")
		}
	case !r.viewer.Admin() && r.action.Ruling.Requested(r.Person.UID):
		return fault.New(fault.Forbidden, "%s You may withdraw it.", actionlog.BarredRequester)
	case !actionlog.MayDecide(r.action, r.viewer):
		return fault.New(fault.Forbidden, "This action is not yours to decide.")
	}
	return actionlog.StillHeld(r.action)
}

// logEdit gives an edit an entry of its own, which is sealed while the call still waits.
func (r *review) logEdit(ctx context.Context) error {
	if !slices.ContainsFunc(r.decisions, func(d *models.Decision) bool { return d.Verb == models.Edit }) {
		return nil
	}
	return actionlog.Audit(ctx, r.tx, audit.Actor{Person: r.Person, Via: r.Via}, audit.Entry{
		App: &r.app.UID, Act: "action.edit", Summary: "edit a held call of " + r.action.Tool,
		Details: []string{fmt.Sprintf("action %s, revision %d", r.action.UID, r.Revision)},
	})
}

// record adds to what the person has done.
func (r *review) record(verb models.Verb) *models.Decision {
	d := &models.Decision{ActionUID: r.action.UID, PersonUID: r.Person.UID, Person: r.Person.Email, Verb: verb, Revision: r.action.Revision, CreatedAt: cmp.Or(r.At, database.Now())}
	r.decisions = append(r.decisions, d)
	return d
}

// settle records the decision that ends the action's wait.
func (r *review) settle(verb models.Verb) {
	a, d := r.action, r.record(verb)
	a.DecidedByUID, a.DecidedBy, a.DecidedAt, a.Note = &d.PersonUID, d.Person, &d.CreatedAt, r.Note
}

// resume makes a held action a call again, under its caller's rights as they are now.
func (g *Gate) resume(ctx context.Context, tx *database.Tx, app *catalog.App, action *models.Action) (*call, error) {
	caller := policy.Caller{Scope: action.Scope}
	if action.KeyUID != nil {
		caller.Key = *action.KeyUID // which may have ended by now
	}
	if action.AgentUID != nil {
		if caller.Agent = app.AgentByUID(*action.AgentUID); caller.Agent == nil {
			return nil, fault.New(fault.Forbidden, "The agent that made this call no longer exists.")
		}
	}
	if action.PersonUID != nil {
		caller.Person = &models.Person{UID: *action.PersonUID}
		if err := tx.Gorm(ctx).Take(caller.Person).Error; err != nil {
			return nil, err
		}
	}
	var err error
	if caller.Playbook, err = playbookOf(app, action.Playbook); err != nil {
		return nil, err
	}
	rights := g.derive(app, caller)
	if caller.Agent == nil {
		c := &call{Gate: g, mode: approving, rights: rights, action: action, tool: rights.toolOf(action), approvedAt: database.Now()}
		if c.tool == nil || !rights.Member() {
			err = fault.New(fault.Forbidden, "%s may no longer make this call.", action.Person)
		}
		return c, err
	}
	tool, _, err := Request{Tool: action.Tool}.find(rights)
	if withheld := rights.Tools().Withheld(action.Tool); withheld != nil && errors.Is(err, ErrNoTool) {
		tool, err = withheld, nil
	} else if errors.Is(err, ErrNoTool) {
		err = fault.New(fault.Forbidden, "The agent no longer holds the tool %s: it was revoked, locked, renamed or removed.", action.Tool)
	}
	return &call{Gate: g, mode: approving, rights: rights, action: action, tool: tool, approvedAt: database.Now()}, err
}
