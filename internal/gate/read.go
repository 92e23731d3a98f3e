package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// slowLimit is the longest that a Slow tool may run.
	slowLimit = 10 * time.Minute
	// slowKept is how long after such a tool ends that repeating its call fetches the answer.
	slowKept = 2 * time.Minute
	// slowLease is how long a running one counts as alive unless its node says so again.
	slowLease = 20 * time.Second
)

// logRead logs how a tool that changes nothing has ended.
func (c *call) logRead(ctx context.Context, outcome toolbox.Outcome, err error) (*models.Action, error) {
	action := c.action
	if !c.logged {
		if flaw := c.describeRead(outcome); err == nil && flaw != nil {
			return nil, flaw
		}
	}
	if c.keepsResult() && outcome.Instead == nil {
		action.Result = string(outcome.Result)
		ctx, cancel := pastHangUp(ctx)
		defer cancel()
		return c.unlessRepeated(ctx, func(tx *database.Tx) (*models.Action, error) {
			if err != nil {
				return nil, err
			}
			return action, actionlog.Insert(ctx, tx, action)
		})
	}
	if err == nil && !c.logged {
		err = c.log.Append(c.readEntry())
	}
	if err != nil {
		return nil, err
	}
	c.result = outcome.Result
	return cmp.Or(outcome.Instead, action), nil
}

// keepsResult reports whether a read's result is logged, so that a repeat can be given the same.
func (c *call) keepsResult() bool { return c.request.IdempotencyKey != "" || c.request.Run != nil }

// describeRead records on the action that a read has run.
func (c *call) describeRead(outcome toolbox.Outcome) error {
	action, verdict := c.action, c.rights.RunOrHold(c.tool.Risk, 0)
	action.Status, action.Reason, action.Summary = models.Executed, verdict.Reason, cmp.Or(outcome.Summary, c.tool.Summary)
	action.Sight, action.InputTokens, action.OutputTokens = c.rights.Sight(), outcome.InputTokens, outcome.OutputTokens
	if action.ExpiresAt != nil { // only a slow read that goes on has a lease
		action.Status = models.Running
	}
	if action.Arguments = c.arguments.String(); len(action.Arguments) > maxLogged {
		action.Arguments = logged(c.request.Arguments)
	}
	if !verdict.Runs {
		return fmt.Errorf("%s only reads, so it cannot be held, but its risk is %s", c.tool.Name, c.tool.Risk)
	}
	return nil
}

// readEntry is that of a read whose result is not kept. The entry of a key's making has its scope.
func (c *call) readEntry() *actionlog.Entry {
	if c.action.Used = nil; c.action.KeyUID != nil && c.action.Status == models.Executed {
		c.action.Scope = nil
	}
	return actionlog.NewEntry(c.action, c.rights.App.Version)
}

type ending struct {
	outcome toolbox.Outcome
	used    *models.Used
	err     error
}

// readSlowly runs a tool that may outlast its caller's patience. It then answers running, and settles the action later.
func (c *call) readSlowly(ctx context.Context) (*models.Action, error) {
	// Rows are about to leave for a model, so the version cannot wait for the log entry to be checked.
	if current, err := c.Rights(ctx, c.request.Caller); err != nil || current.App.Version != c.rights.App.Version {
		return nil, cmp.Or(err, actionlog.ErrOutdated)
	}
	c.action.Fingerprint = digest(c.tool.Name, c.arguments, c.action.Conversation, c.action.Agent, c.action.Person, c.rights.Sight()+ownerOf(c.action))
	if earlier, err := c.log.SlowTwin(ctx, c.action); err != nil {
		return nil, err
	} else if earlier != nil {
		return c.finished(ctx, earlier), nil
	}
	ended, own, entry := make(chan ending, 1), *c, *c.action
	own.action = &entry
	go func() {
		ctx, cancel := context.WithTimeout(ctx, slowLimit)
		defer cancel()
		outcome, err := own.run(ctx, nil)
		ended <- ending{outcome, own.used, err}
	}()
	select {
	case end := <-ended:
		c.used, c.action.Used = end.used, end.used
		return c.logRead(ctx, end.outcome, end.err)
	case <-time.After(c.patience):
	}
	c.action.ExpiresAt = new(time.Now().Add(slowLease))
	answer, err := c.logRead(ctx, toolbox.Outcome{}, nil)
	if answer == c.action {
		go func(action models.Action) { c.settleRead(ctx, &action, c.keepAlive(ctx, &action, ended)) }(*answer)
	}
	return answer, err
}

// keepAlive renews a running read's lease until it ends, so that one whose node has stopped soon fails.
func (g *Gate) keepAlive(ctx context.Context, action *models.Action, ended <-chan ending) ending {
	for {
		select {
		case end := <-ended:
			return end
		case <-time.After(slowLease / 4):
			_ = g.log.Renew(ctx, action.UID, slowLease) // a lease outlasts a few failures, and settleRead reports a lost one
		}
	}
}

func (g *Gate) settleRead(ctx context.Context, action *models.Action, end ending) {
	action.Status, action.Result, action.Summary, action.Used = models.Executed, string(end.outcome.Result), end.outcome.Summary, end.used
	action.InputTokens, action.OutputTokens, action.ExpiresAt = end.outcome.InputTokens, end.outcome.OutputTokens, new(time.Now().Add(slowKept))
	if end.err != nil {
		action.Status, action.Error = models.Failed, actionlog.Failure(fault.From(g.explain(ctx, end.err, action.Tool)))
	}
	if err := g.db.Transact(ctx, func(tx *database.Tx) error { return actionlog.Transition(ctx, tx, action, models.Running) }); err != nil {
		g.logger.ErrorContext(ctx, "the answer to a slow call was lost", "action", action.UID, "error", err)
	}
}
