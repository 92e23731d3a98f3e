package actionlog

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Ending is how work outside the database settles its action.
type Ending struct {
	Status  models.Status
	Result  string
	Failure *fault.Error
}

// notDelivered starts the result of a message that no provider took.
const notDelivered = `{"delivered":false`

// Undelivered reports whether an action is a message that was cleared to leave, and stays in the Outbox for want of a provider.
func Undelivered(action *models.Action) bool {
	return action.Status == models.Executed && action.Recipients != nil && strings.HasPrefix(action.Result, notDelivered)
}

const undeliveredSQL = "status = 'executed' AND recipients IS NOT NULL AND starts_with(result, '" + notDelivered + "')"

// MarkSent notes that an action's work is about to leave, and reports whether it is the first to say so. The mark must
// be committed before anything is sent.
func MarkSent(ctx context.Context, db database.Querier, action uuid.UUID) (first bool, err error) {
	marked, err := db.Exec(ctx, "INSERT INTO remit.sends (action_uid) VALUES ($1) ON CONFLICT DO NOTHING", action)
	return marked.RowsAffected() == 1, err
}

// UnmarkSent takes that mark away, so that the work may leave again.
func UnmarkSent(ctx context.Context, db database.Querier, action uuid.UUID) error {
	_, err := db.Exec(ctx, "DELETE FROM remit.sends WHERE action_uid = $1", action)
	return err
}

// SendOnce settles a running action by send, or as interrupted if an earlier attempt may already have sent it. What has
// begun is seen through, even if ctx ends. An action that has been cancelled is left alone.
func SendOnce(ctx context.Context, db *database.DB, uid uuid.UUID, interrupted Ending, send func(context.Context) Ending) error {
	var running, first bool
	err := db.Transact(context.WithoutCancel(ctx), func(tx *database.Tx) error {
		action, err := Lock(ctx, tx, uid)
		if running = err == nil && action.Status == models.Running; !running {
			return err
		}
		if _, err := Unpaused(ctx, tx, action); err != nil {
			return err
		}
		first, err = MarkSent(ctx, tx, uid)
		return err
	})
	if err != nil || !running {
		return err
	}
	end := interrupted
	if first {
		end = send(context.WithoutCancel(ctx))
	}
	return Conclude(ctx, db, uid, end.Status, func(ctx context.Context, tx *database.Tx, action *models.Action) error {
		if action.Status, action.Result = end.Status, end.Result; end.Failure != nil {
			action.Error = Failure(end.Failure)
		}
		return Transition(ctx, tx, action, models.Running)
	})
}

// Conclude has settle record how work outside the database ended, if its action is still running.
//
// Only this node knows that the work was executed, so it then waits for an absent database, until ctx ends. No other
// ending is safe to record twice: a second attempt may be under way by then.
func Conclude(ctx context.Context, db *database.DB, uid uuid.UUID, ending models.Status, settle func(context.Context, *database.Tx, *models.Action) error) error {
	stopping, ctx := ctx.Done(), context.WithoutCancel(ctx)
	for {
		err := db.Transact(ctx, func(tx *database.Tx) error {
			action, err := Lock(ctx, tx, uid)
			if err != nil || action.Status != models.Running {
				return err
			}
			return settle(ctx, tx, action)
		})
		if err == nil || ending != models.Executed || database.Explain(err).Code != fault.Unavailable {
			return err
		}
		select {
		case <-stopping:
			return err
		case <-time.After(250 * time.Millisecond):
		}
	}
}
