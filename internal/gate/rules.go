package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/rules"
	"remit/internal/data/journal"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// matchRules returns the rules that hold a trial, or the refusal of one.
func (c *call) matchRules(ctx context.Context, tx *database.Tx, t trial) (rules.Matched, error) {
	if len(c.rights.App.Rules) == 0 {
		return nil, nil
	}
	check := rules.NewCheck(c.rights.Access, c.action)
	if err := check.Add(ctx, tx, c.deed(t)); err != nil {
		return nil, err
	}
	if t.outcome.Unloaded > 0 {
		if err := check.AddJournal(ctx, tx); err != nil {
			return nil, err
		}
	}
	matched, err := check.Conclude(ctx, tx)
	if err != nil {
		return nil, err
	}
	// That a rule has stopped the call tells its caller of what the rule reads.
	for _, finding := range matched {
		for _, field := range finding.Reads {
			c.used.Column(int32(field.Column.ID))
		}
	}
	if err := matched.Refusal(); err != nil {
		return nil, err
	} else if len(matched) > 0 && t.outcome.Unloaded > 0 {
		return nil, fault.New(fault.Forbidden, "%s But it is too large for anyone to be shown, so nothing was changed.", policy.HeldBy(matched.Names()))
	}
	return matched, nil
}

// loadForRules reads the effect of an undo that need not load it, if rules may have to show it to someone and it fits.
func (c *call) loadForRules(ctx context.Context, tx *database.Tx, outcome *toolbox.Outcome) (delta.Effect, error) {
	if len(c.rights.App.Rules) == 0 || outcome.Unloaded > delta.MaxRows {
		return nil, nil
	}
	effect, err := journal.Read(ctx, tx, c.action.UID)
	if errors.Is(err, journal.ErrTooLargeToLoad) {
		return nil, nil
	}
	outcome.Unloaded = 0
	return effect, err
}

// rebind matches an app's held calls against its rules again, so that each reaches those who must now decide it. It
// goes by their previews; approving one matches it on its real effect.
func (g *Gate) rebind(ctx context.Context, tx *database.Tx, app *catalog.App) error {
	held, err := actionlog.LockWaiting(ctx, tx, app.UID)
	if err != nil || len(held) == 0 {
		return err
	}
	authority, deedOf := policy.Authority(app), g.deedsIn(app)
	for _, uid := range held {
		// One whose source does not answer keeps its ruling, until an approval matches it.
		if err := rebindOne(database.Glancing(ctx), tx, authority, deedOf, uid); err != nil && database.Silent(err) == "" {
			return fmt.Errorf("match the held action %s: %w", uid, err)
		}
	}
	return nil
}

func rebindOne(ctx context.Context, tx *database.Tx, authority *policy.Access, deedOf rules.DeedOf, uid uuid.UUID) error {
	ctx, release := memory.Claim(ctx)
	defer release()
	action, err := actionlog.Lock(ctx, tx, uid)
	if err != nil {
		return err
	}
	preview, err := actionlog.PreviewOf(ctx, tx, action)
	if err != nil {
		return err
	}
	deed, check := deedOf(action), rules.NewCheck(authority, action)
	deed.Effect = preview.Effect
	if err := check.Add(ctx, tx, deed); err != nil {
		return err
	}
	matched, err := check.Peek(ctx, tx)
	if err != nil {
		return err
	}
	if action.Status == models.Running {
		return stopUnruled(ctx, tx, action, matched)
	}
	ruling, err := matched.Holding().Ruling(ctx, tx, authority.App, action, preview, nil)
	if err != nil || (ruling == nil && action.Ruling == nil) {
		return err
	}
	return actionlog.Rerule(ctx, tx, action, ruling)
}

// stopUnruled fails work that has yet to leave, if a rule matches it under which it was not approved.
func stopUnruled(ctx context.Context, tx *database.Tx, action *models.Action, matched rules.Matched) error {
	refusal := matched.Overtaking(action)
	if refusal == nil {
		return nil
	}
	if err := actionlog.Unsent(ctx, tx, action); fault.Is(err, fault.Conflict) {
		return nil // it began to leave while this waited for its lock
	} else if err != nil {
		return err
	}
	action.Status, action.Error = models.Failed, actionlog.Failure(refusal)
	return actionlog.Transition(ctx, tx, action, models.Running)
}

// deedsIn returns what gives an app's logged calls as rules on tools see them. The app need not be stored yet.
func (g *Gate) deedsIn(app *catalog.App) rules.DeedOf {
	tools, access := g.toolbox.Everything(app)
	return func(action *models.Action) policy.Deed {
		arguments, _ := exactjson.Parse([]byte(action.Arguments)) // they were checked
		step := toolbox.Step{Tool: tools.Find(action.Tool, action.Kind), Arguments: arguments}
		if step.Tool == nil {
			step.Tool = &toolbox.Tool{Name: action.Tool, Input: toolbox.Object()}
		}
		var steps []toolbox.Step
		if step.Tool.Steps != nil {
			steps, _ = step.Tool.Steps(access, tools, arguments) // steps that no longer work cannot run
		}
		return deedOf(action, step, steps, action.Recipients)
	}
}

// Backtest tries a valid rule on an app's last 30 days. The app need not be stored yet.
func (g *Gate) Backtest(ctx context.Context, app *catalog.App, rule *catalog.Rule) (past rules.Backtest, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	err = g.db.Transact(ctx, func(tx *database.Tx) (err error) {
		past, err = rules.Try(ctx, tx, app, rule, g.deedsIn(app))
		return err
	})
	return past, err
}
