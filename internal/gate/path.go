package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// Every write takes the same path, whoever asks and why:
//
//	prepare   find the tool among the caller's, and check its arguments
//	queue     wait for a turn, if the tool takes turns
//	try       run it under a savepoint, read from the journal what it did, check that, and judge it
//	conclude  keep it, hold it or take it back, as the call's mode has it
//
// The last two are one pass, inside a transaction that commits when the pass returns. A new call comes here from
// Gate.Call in call.go, and a held one from Gate.Approve in approve.go. Small writes that will
// most likely run first try a short cut, in together_writes.go.

// mode says why a call is made, and so what becomes of its trial.
type mode int

const (
	// live is kept or held, as it is judged.
	live mode = iota
	// approving is a held call that is run again. Its review compares the trial with the card.
	approving
	// drafting is held, however it is judged.
	drafting
	// simulating is kept, however it is judged, in a transaction that will be rolled back.
	simulating
	// rehearsing is taken back.
	rehearsing
)

// call is one attempt at a request.
type call struct {
	*Gate
	place
	mode      mode
	request   Request
	rights    *Rights
	action    *models.Action
	tool      *toolbox.Tool
	arguments exactjson.Value
	// approvedAt and shown are set when approving: the time of that, and the new rows of the card.
	approvedAt time.Time
	shown      *tables.Shown
	// share is set while a get travels with others, and logged once its entry has gone with it.
	share  func(*tables.Wanted) error
	logged bool
	// result is that of a read whose action does not keep it.
	result []byte
	// used is what its latest run has read, if that is noted.
	used *models.Used
	// charged is the agent's rate limit against which the request has been counted, if any.
	charged string
}

func (g *Gate) newCall(m mode, request Request, rights *Rights) *call {
	return &call{Gate: g, mode: m, request: request, rights: rights, action: NewAction(request, rights)}
}

// prepare finds the tool, unless the call was given one, and checks its arguments.
func (c *call) prepare() (err error) {
	arguments := c.request.Arguments
	if c.tool == nil {
		if c.tool, arguments, err = c.request.find(c.rights); err != nil {
			return err
		}
	}
	c.action.Tool, c.action.Kind, c.action.Risk = c.tool.Name, c.tool.Kind, c.tool.Risk
	if err := c.request.checkLabels(); err != nil {
		return err
	}
	if c.arguments, err = check(c.tool, arguments); err == nil {
		c.source = c.guessSource()
	}
	return err
}

// queue waits for the tool's own turn, as scripts do for a process. It must come before the transaction, so that a call which waits holds no connection.
// A changeset runs one step at a time, so one turn serves for all of them. A draft or a simulated call is made inside
// a transaction, and so takes none.
func (c *call) queue(ctx context.Context) (leave func(), err error) {
	steps, _ := c.parts(c.arguments) // running it reports the error
	for _, step := range steps {
		if step.Tool.Queue != nil {
			return step.Tool.Queue(ctx, c.rights.App, c.source)
		}
	}
	return func() {}, nil
}

// pass tries the call in tx, and concludes it. It returns the trial, and the action that answers the call.
func (c *call) pass(ctx context.Context, tx *database.Tx) (t trial, answer *models.Action, err error) {
	if t, err = c.try(ctx, tx); err != nil {
		return t, nil, err
	}
	answer, err = c.conclude(ctx, tx, t)
	return t, answer, err
}

func (c *call) conclude(ctx context.Context, tx *database.Tx, t trial) (*models.Action, error) {
	keeps := t.verdict.Runs
	switch c.mode {
	case approving:
		return c.action, nil // the trial stays open, for review.conclude to keep or drop
	case rehearsing:
		return c.action, c.drop(ctx, tx, t)
	case drafting:
		keeps, t.verdict.Reason = false, "It is a draft, and a draft always waits for its owner."
		if t.verdict.Marks.Has(models.Untrusted) {
			t.verdict.Reason += " " + policy.Caution(t.verdict.Marks)
		}
	case simulating:
		keeps = true
	case live:
		if keeps && c.writesInSource(tx) {
			if may, err := actionlog.MayRepeat(ctx, tx, c.action); err != nil {
				return nil, err
			} else if may {
				keeps, t.verdict.Reason = false, "Its run was restored from a backup, so the original may have written this to the source already."
			}
		}
	}
	if c.action.Reason = t.verdict.Reason; !keeps {
		return c.hold(ctx, tx, t)
	}
	if err := c.keep(ctx, tx, t); err != nil {
		return nil, err
	}
	return c.action, actionlog.Insert(ctx, tx, c.action)
}

// keep records on the action that a trial stands, and lets a changeset's messages go with it.
func (c *call) keep(ctx context.Context, tx *database.Tx, t trial) error {
	action := c.action
	action.Status, action.Result, action.Sight = models.Executed, string(t.outcome.Result), c.rights.Sight()
	if c.tool.Kind.Is().Outside {
		action.Status = models.Running
	}
	if c.writesInSource(tx) && c.mode != simulating {
		action.Status = models.Running // until the source has committed: see source.go
		tx.Data().Keep()
	}
	if graduation := t.verdict.Graduation; graduation != nil {
		action.Graduation = graduation.String()
	}
	if t.verdict.Delay > 0 {
		action.SendAt = new(action.CreatedAt.Add(t.verdict.Delay))
	}
	if err := actionlog.Release(ctx, tx, action, t.outcome.Messages); err != nil {
		return err
	}
	return c.describe(t)
}

// drop takes a trial back, and records on the action what it would have done.
func (c *call) drop(ctx context.Context, tx *database.Tx, t trial) error {
	known, err := c.knownRows(ctx, tx, t)
	if err != nil {
		return err
	}
	if err := takeBack(ctx, tx); err != nil {
		return err
	}
	c.action.KnownRows = &known
	return c.describe(t)
}

// hold takes a trial back, and logs its action as waiting. If the same call has just been held, it returns that one.
func (c *call) hold(ctx context.Context, tx *database.Tx, t trial) (*models.Action, error) {
	if c.rights.toolOf(c.action) != c.tool {
		return nil, fmt.Errorf("%s could not be found again, so it cannot be held", c.tool.Name)
	}
	if err := toolbox.CheckCount(c.arguments.Count()); err != nil {
		return nil, err
	}
	action := c.action
	action.Status, action.Marks, action.ExpiresAt = models.Pending, t.verdict.Marks, new(action.CreatedAt.Add(c.rights.App.HoldFor()))
	action.Reasoning = cmp.Or(action.Reasoning, actionlog.AsReasoning(c.request.Thought))
	if question := t.outcome.Question; question != nil && policy.BothLabels(action.Marks) {
		action.Kind = models.KindHeldQuestion
	} else if question != nil {
		c.ask(question, action.CreatedAt)
	}
	err := c.drop(ctx, tx, t)
	if err == nil {
		action.Ruling, err = t.rules.Ruling(ctx, tx, c.rights.App, action, t.preview, nil)
	}
	if err != nil {
		return nil, err
	}
	if action.Ruling != nil {
		actionlog.Reword(action) // a draft's reason names no rule yet
	}
	if twin, err := actionlog.ReserveInbox(ctx, tx, action); twin != nil || err != nil {
		return twin, err
	}
	return action, actionlog.Insert(ctx, tx, action)
}

// ask makes the action a question to a person, from some time on.
func (c *call) ask(question *toolbox.Question, from time.Time) {
	c.action.Kind, c.action.OwnerUID = models.KindQuestion, &question.Owner
	c.action.ExpiresAt = new(from.Add(cmp.Or(question.Timeout, c.rights.App.HoldFor())))
}
