package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/rules"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/logs"
	"remit/internal/platform/memory"
	"remit/models"
)

// maxAttempts bounds how often one call starts over because the app changed under it.
const maxAttempts = 8

var errKeepsChanging = fault.New(fault.Unavailable, "The app keeps changing. Nothing was written; try again.")

// callTime is the longest that a call or a decision may take, with all its waits for its turn and for the database.
const callTime = time.Minute

// pastHangUp returns a context for work that goes on if its caller hangs up, but not past the call's deadline.
func pastHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, has := ctx.Deadline()
	if !has {
		deadline = time.Now().Add(callTime)
	}
	return context.WithDeadline(context.WithoutCancel(ctx), deadline)
}

// Call runs a tool, or holds it for a person. A refusal is an error, a *fault.Error, and is logged like any other call.
//
// The call is judged under the remembered version of the app, and its log entry commits only if that version is still
// the current one. Otherwise the call starts over, so a change of policy binds the very next call on every node.
func (g *Gate) Call(ctx context.Context, request Request) (actionlog.Envelope, error) {
	return g.CallWithin(ctx, request, callTime)
}

// CallWithin is Call with another deadline than the usual one.
func (g *Gate) CallWithin(ctx context.Context, request Request, limit time.Duration) (actionlog.Envelope, error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	rights, err := g.cachedRights(ctx, request.Caller)
	for attempt, charged := 1, ""; err == nil; attempt++ {
		c := g.newCall(live, request, rights)
		c.charged = charged
		var answer *models.Action
		if answer, err = c.attempt(ctx); err == nil {
			if !c.tool.Kind.Is().ReadOnly && request.Run == nil {
				c.arguments = exactjson.Value{} // the wait gives their memory back
				answer = g.finished(ctx, answer)
			}
			g.count(request.Via, string(answer.Status))
			envelope, err := c.tell(ctx, answer)
			envelope.Remote = c.tool.Remote != nil
			return envelope, g.explain(ctx, err, request.Tool)
		}
		if err = c.refuse(ctx, c.blameDrift(ctx, err)); !errors.Is(err, actionlog.ErrOutdated) {
			break
		}
		if attempt == maxAttempts {
			err = errKeepsChanging
			break
		}
		charged = c.charged
		rights, err = g.Rights(ctx, request.Caller)
	}
	err = g.explain(ctx, err, request.Tool)
	g.count(request.Via, string(fault.From(err).Code))
	return actionlog.Envelope{}, err
}

// tell returns the envelope of the action that answers the call.
func (c *call) tell(ctx context.Context, answer *models.Action) (actionlog.Envelope, error) {
	if answer == c.action && c.tool.Kind.Is().ReadOnly {
		if err := c.mark(ctx, c.request.Caller, c.rights, c.ownMarks()); err != nil {
			return actionlog.Envelope{}, err
		}
		envelope := c.log.Envelope(answer, c.rights.Access)
		if len(c.result) > 0 {
			envelope.Result = c.result
		}
		return envelope, nil
	}
	return c.Tell(ctx, c.request.Caller, c.rights, answer)
}

// finished gives work outside Remit some time to end, and returns the action as it then stands.
func (g *Gate) finished(ctx context.Context, action *models.Action) *models.Action {
	sending := action.Status == models.Running || (action.Status == models.Executed && actionlog.HasMessages(action))
	if !sending || actionlog.Delayed(action) {
		return action
	}
	latest, err := g.log.Settled(ctx, action.UID.String(), g.patience, func(*models.Action) bool { return true })
	if err != nil {
		return action // that it is running is still the last that is known
	}
	return latest
}

// Look is a person's read from a page: it is checked and logged as a call of the named tool, which must only read,
// but read does the reading. read may be called more than once, and what it finds may be shown only once Look returns nil.
func (g *Gate) Look(ctx context.Context, request Request, summary string, read func(context.Context, *toolbox.Call) error) error {
	request.Work = func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
		return toolbox.Outcome{Summary: summary}, read(ctx, call)
	}
	_, err := g.Call(ctx, request)
	return err
}

// explain makes an error fit to show, and keeps the cause of one that is not the caller's fault.
func (g *Gate) explain(ctx context.Context, err error, tool string) error {
	if err == nil {
		return nil
	}
	return logs.Failure(ctx, g.logger, "call failed", database.Explain(err), slog.String("tool", fault.Shorten(tool, maxLabel)))
}

// attempt makes the call under one version of the policy. It returns the action that answers it, which is logged by then.
func (c *call) attempt(ctx context.Context) (*models.Action, error) {
	if err := memory.Take(ctx, exactjson.Footprint(c.request.Arguments)); err != nil {
		return nil, err
	}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	if err := c.charge(ctx); err != nil {
		return nil, err
	}
	var answer *models.Action
	fresh := *c.action
	err := c.wherever(func() (err error) {
		*c.action = fresh
		answer, err = c.attemptHere(ctx)
		return err
	})
	if c.source != "" && !c.tool.Kind.Is().ReadOnly && err != nil && database.Explain(err).Code == fault.Unavailable && !errors.Is(err, database.ErrCommit) {
		*c.action = fresh
		return c.repeatedAtHome(ctx, err)
	}
	return answer, err
}

// attemptHere makes a prepared call in its place.
func (c *call) attemptHere(ctx context.Context) (*models.Action, error) {
	if err := c.checkDrift(ctx); err != nil {
		return nil, err
	}
	if c.tool.Kind == models.KindSlowRead {
		return c.readSlowly(context.WithoutCancel(ctx))
	}
	if c.tool.Kind == models.KindWait {
		return c.readOrWrite(ctx) // it holds nothing while it waits
	}
	var answer *models.Action
	fresh := *c.action
	err := memory.WhileBlocking(ctx, func() (err error) {
		*c.action = fresh // it may be run again
		answer, err = c.readOrWrite(ctx)
		return err
	})
	return answer, err
}

// readOrWrite does a prepared call once it has a connection, and logs it.
func (c *call) readOrWrite(ctx context.Context) (*models.Action, error) {
	if c.tool.Kind.Is().ReadOnly {
		outcome, err := c.read(ctx)
		return c.logRead(ctx, outcome, err)
	}
	if c.tool.ExtendApp != nil {
		if err := c.tool.ExtendApp(ctx, c.rights.App); err != nil {
			return nil, err
		}
	}
	c.identify()
	if err := c.writeTogether(); !errors.Is(err, errApart) {
		return c.action, err
	}
	leave, err := c.queue(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return withConnection(ctx, c, func() (*models.Action, error) { return c.write(ctx) })
}

func (c *call) read(ctx context.Context) (toolbox.Outcome, error) {
	if c.sharesGet() {
		if outcome, err := c.getTogether(ctx); !errors.Is(err, tables.ErrAlone) {
			return outcome, err
		}
	}
	if c.tool.Queue != nil {
		leave, err := c.tool.Queue(ctx, c.rights.App, c.source)
		if err != nil {
			return toolbox.Outcome{}, err
		}
		defer leave()
	}
	return withConnection(ctx, c, func() (toolbox.Outcome, error) { return c.run(ctx, nil) })
}

// write takes a call that changes something along the path in path.go, in a transaction of its own.
func (c *call) write(ctx context.Context) (*models.Action, error) {
	// A caller that hangs up must not leave the outcome of its write to chance.
	ctx, cancel := pastHangUp(ctx)
	defer cancel()
	fresh := *c.action
	var marked func()
	answer, err := c.unlessRepeated(ctx, func(tx *database.Tx) (*models.Action, error) {
		*c.action = fresh // the transaction may be run again
		_, answer, err := c.pass(ctx, tx)
		if err == nil {
			marked, err = c.markWith(ctx, tx)
		}
		return answer, err
	})
	if err == nil && answer == c.action {
		marked()
	}
	return answer, err
}

// identify gives a write what tells it from others.
func (c *call) identify() {
	c.action.Arguments = c.arguments.String()
	c.action.Fingerprint = digest(c.tool.Name, c.arguments, c.action.Conversation, c.action.Person, stepOf(c.action)+ownerOf(c.action))
}

// run runs the tool: inside tx, or on the pool if that is nil.
func (c *call) run(ctx context.Context, tx *database.Tx) (outcome toolbox.Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v\n%s", c.tool.Name, cause, debug.Stack())
		}
	}()
	if c.request.Work != nil {
		return c.request.Work(ctx, c.toolCall(tx))
	}
	return c.tool.Run(ctx, c.toolCall(tx))
}

// toolCall is what the tool runs with. It starts the note of what the call reads afresh.
func (c *call) toolCall(tx *database.Tx) *toolbox.Call {
	session := c.session(tx)
	if c.rights.Noted() {
		session.Used = &models.Used{}
	}
	if c.tool.Answers != "" {
		session.Used.Answer(c.tool.Answers)
	}
	c.used, c.action.Used = session.Used, session.Used
	var data *database.Tx
	if tx != nil {
		data = tx.Data()
	}
	return &toolbox.Call{
		Written: func(ctx context.Context, known int) ([]delta.Change, error) {
			if err := c.fetchWrites(ctx, tx); err != nil {
				return nil, err
			}
			return journal.WritesAfter(ctx, tx, c.action.UID, known)
		},
		Resumed: c.mode == approving, Hold: func(ctx context.Context, draft toolbox.Draft) (uuid.UUID, error) { return c.draft(ctx, tx, draft) },
		Session: session, Data: data, State: tx, Access: c.rights.Access, Tools: c.rights.Tools(),
		Action: c.action, Arguments: c.arguments, MaxBytes: maxBytes(c.action.Via), Compact: c.request.Compact,
	}
}

func (c *call) session(tx *database.Tx) tables.Session {
	if tx == nil {
		return tables.Session{DB: c.db.Pool, Share: c.share, Now: c.action.CreatedAt}
	}
	return tables.Session{DB: tx.Data(), Now: c.action.CreatedAt, Stamp: c.approvedAt, Shown: c.shown, StandsSQL: actionlog.StandsSQL}
}

// refuse logs why an attempt failed, and returns what the caller must be told.
func (c *call) refuse(ctx context.Context, cause error) error {
	// After a failed commit the entry may exist, and may say that the call ran.
	if errors.Is(cause, actionlog.ErrOutdated) || errors.Is(cause, database.ErrCommit) {
		return cause
	}
	refusal := database.Explain(cause)
	action := NewAction(c.request, c.rights)
	action.Status, action.Risk, action.Error = models.Refused, c.action.Risk, actionlog.Rejection(c.action.Kind, refusal, cause)
	action.Kind, action.InputTokens, action.OutputTokens = c.action.Kind, c.action.InputTokens, c.action.OutputTokens
	action.Arguments, action.Reason = logged(c.request.Arguments), whyRefused(refusal)
	if err := c.log.Append(actionlog.NewEntry(action, c.rights.App.Version)); err != nil {
		return err
	}
	// Even a refusal can tell of the columns that a call has used.
	if err := c.mark(ctx, c.request.Caller, c.rights, c.rights.MarksOfColumns(action.UID, c.used)); err != nil {
		return err
	}
	return refusal
}

func whyRefused(refusal *fault.Error) string {
	if rule, ok := errors.AsType[rules.Refusal](refusal); ok {
		return rule.Error()
	}
	if tables, ok := errors.AsType[spanning](refusal); ok {
		return tables.Error()
	}
	switch {
	case errors.Is(refusal, ErrNoTool):
		return "The caller holds no tool of that name: it is not granted, is locked, or does not exist."
	case errors.Is(refusal, ErrPaused):
		return "The agent is paused."
	case errors.Is(refusal, policy.ErrWithdrawn):
		return "It needs what a change of the database's schema has withdrawn."
	case refusal.Code == fault.Forbidden:
		return "The call goes beyond the caller's grants."
	case refusal.Transient():
		return "The call could not be carried out at the time."
	}
	return "The call cannot be carried out as it was made."
}
