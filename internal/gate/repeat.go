package gate

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/models"
)

// work is done in a transaction, and returns the action that answers the call.
type work func(*database.Tx) (*models.Action, error)

var errRepeat = errors.New("the call repeats an earlier one")

// unlessRepeated does work in a transaction during which the app cannot change, unless the call repeats an earlier one.
//
// Few calls are repeats, so a table's own tool does not wait to hear: its first statement travels with the question.
// If it turns out to be a repeat, all is rolled back and the earlier action is looked up at leisure.
func (c *call) unlessRepeated(ctx context.Context, do work) (answer *models.Action, err error) {
	if c.confined() && !c.tool.Kind.Is().ReadOnly {
		err = c.db.Pipeline(ctx, func(tx *database.Tx) error {
			repeat, err := c.open(ctx, tx)
			if err != nil {
				return err
			}
			if answer, err = do(tx); err != nil {
				err = cmp.Or(tx.Flush(ctx), err) // it may have failed before it sent anything
			}
			if repeat.Exists() {
				return errRepeat
			}
			if err != nil {
				return err
			}
			return repeat.Bind(ctx, tx, answer)
		})
		if !errors.Is(err, errRepeat) {
			return answer, err
		}
	}
	source := c.source
	if c.tool.Kind.Is().ReadOnly {
		source = "" // it has read already
	}
	err = c.transact(ctx, source, func(tx *database.Tx) (passed, error) {
		repeat, err := c.open(ctx, tx)
		if err != nil {
			return passed{}, err
		}
		if answer, err = repeat.Found(ctx, tx); answer == nil && err == nil {
			answer, err = do(tx)
		}
		if err != nil {
			return passed{}, err
		}
		return passed{app: c.rights.App, action: answer}, repeat.Bind(ctx, tx, answer)
	})
	return answer, err
}

// repeatedAtHome answers a call whose source has failed it with the earlier action that it repeats, if there is one.
func (c *call) repeatedAtHome(ctx context.Context, failure error) (*models.Action, error) {
	c.source = ""
	c.identify()
	return c.unlessRepeated(ctx, func(*database.Tx) (*models.Action, error) { return nil, failure })
}

// open pins the app and asks for any earlier call like it, as one batch.
func (c *call) open(ctx context.Context, tx *database.Tx) (*actionlog.RepeatCheck, error) {
	var batch pgx.Batch
	apps.Pin(&batch, tx, c.rights.App, actionlog.ErrOutdated)
	repeat := c.repeatCheck()
	actionlog.AskRepeats(&batch, repeat)
	return repeat, tx.Queue(ctx, &batch)
}

func (c *call) repeatCheck() *actionlog.RepeatCheck {
	repeat := &actionlog.RepeatCheck{Call: c.action, Key: c.request.IdempotencyKey}
	if repeat.Key != "" {
		repeat.Digest = digest(c.tool.Name, c.arguments, c.rights.App.UID.String(), c.request.Caller.Agent.String()+ownerOf(c.action)) // a person's keys span apps and agents
	}
	return repeat
}
