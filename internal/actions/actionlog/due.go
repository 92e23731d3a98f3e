package actionlog

import (
	"context"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// Due is for a job that is about to do an action's work outside the database. It puts the job off while the undo window
// lasts or its agent is paused, and fails the action if the agent has lost the grant that grant names.
func Due(ctx context.Context, db *database.DB, uid uuid.UUID, grant func(*catalog.App, *models.Action) string) (due bool, err error) {
	err = db.Transact(ctx, func(tx *database.Tx) error {
		action, err := Lock(ctx, tx, uid)
		if due = err == nil && action.Status == models.Running; !due || action.AgentUID == nil {
			return err
		}
		if Delayed(action) {
			return jobs.Later(time.Until(*action.SendAt))
		}
		app, err := Unpaused(ctx, tx, action)
		if err != nil {
			return err
		}
		agent := app.AgentByUID(*action.AgentUID)
		if agent != nil && policy.For(app, policy.Caller{Agent: agent}).Allows(grant(app, action)) {
			return nil
		}
		if err := Unsent(ctx, tx, action); fault.Is(err, fault.Conflict) {
			return nil // an earlier attempt may have sent it, which SendOnce will say
		} else if err != nil {
			return err
		}
		due, action.Status = false, models.Failed
		action.Error = Failure(fault.New(fault.Forbidden, "The agent has been removed, or no longer holds %s. Nothing was sent.", action.Tool))
		return Transition(ctx, tx, action, models.Running)
	})
	return due && err == nil, err
}

// Unpaused reads an action's app as it stands, or puts its job off if the action is held back, or is a message whose
// changeset a source has yet to commit.
func Unpaused(ctx context.Context, tx *database.Tx, action *models.Action) (*catalog.App, error) {
	if action.ChangesetUID != nil {
		var begun bool
		if err := tx.QueryRow(ctx, "SELECT "+begunSQL("$1"), action.ChangesetUID).Scan(&begun); err != nil {
			return nil, err
		} else if begun {
			return nil, PutOff()
		}
	}
	app, err := appOf(ctx, tx, action)
	if err == nil && HeldBack(action, app) {
		return nil, PutOff()
	}
	return app, err
}

// appOf reads an action's app as it stands. One that has been deleted is empty.
func appOf(ctx context.Context, tx *database.Tx, action *models.Action) (*catalog.App, error) {
	stored := models.App{Definition: "{}"}
	if err := tx.Gorm(ctx).Limit(1).Find(&stored, "uid = ?", action.AppUID).Error; err != nil {
		return nil, err
	}
	return catalog.Decode(stored)
}
