package actionlog

import (
	"context"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

func stepsLock(app uuid.UUID, playbook string) string { return "playbook" + app.String() + playbook }

// HoldSteps waits for the step that a playbook is taking, and keeps its others waiting until tx ends.
func HoldSteps(ctx context.Context, tx *database.Tx, app uuid.UUID, playbook string) error {
	return tx.Lock(ctx, stepsLock(app, playbook))
}

// CheckOwnerRate refuses a playbook's message if its owner has had as many to decide as rate allows. A changeset is one.
func CheckOwnerRate(ctx context.Context, tx *database.Tx, call *models.Action, rate catalog.Rate) error {
	return checkRate(ctx, tx, call, "rate_limit_per_user", rate, 0, "count(*) FILTER (WHERE owner_uid = ? AND changeset_uid IS NULL)", call.OwnerUID)
}

// CheckRecipientRate refuses a playbook's message if a recipient has had as many as rate allows, counting some that go
// with it. A changeset stands for its messages until they are actions of their own.
func CheckRecipientRate(ctx context.Context, tx *database.Tx, call *models.Action, rate catalog.Rate, recipient string, with int) error {
	return checkRate(ctx, tx, call, "rate_limit_per_recipient", rate, with, `coalesce(sum((SELECT count(*) FROM jsonb_array_elements_text(recipients) one WHERE one = ?))
		FILTER (WHERE kind <> 'changeset' OR status = 'pending'), 0)::bigint`, recipient)
}

// checkRate takes SQL that counts over the playbook's messages. Those that were skipped, recalled or never sent are not
// among them, and a simulation counts only its own.
func checkRate(ctx context.Context, tx *database.Tx, call *models.Action, guardrail string, rate catalog.Rate, more int, count string, value any) error {
	var made int
	err := tx.Gorm(ctx).Model(&models.Action{}).Select(count, value).
		Where("app_uid = ? AND playbook = ? AND recipients IS NOT NULL AND created_at > ?", call.AppUID, call.Playbook, call.CreatedAt.Add(-rate.Period)).
		Where("status IN ('pending', 'running', 'executed', 'unknown') AND via = ?", call.Via).Scan(&made).Error
	if err != nil || made+more < rate.Count {
		return err
	}
	return &fault.Error{Code: fault.RateLimited, RetryAfter: int(rate.Period.Seconds()), Message: "This would pass the playbook's " + guardrail + " of " + rate.String() + "."}
}

// Leaving reports whether an action is work outside the database that has been cleared, and has not ended.
func Leaving(action *models.Action) bool {
	return action.Status == models.Running && action.Kind.Is().Outside
}

// Delayed reports whether an action is such work, and waits out its undo window.
func Delayed(action *models.Action) bool {
	return action.Status == models.Running && action.SendAt != nil && action.SendAt.After(time.Now())
}

// Recallable reports whether an action is such work, and is delayed or held back.
func Recallable(action *models.Action, app *catalog.App) bool {
	return Delayed(action) || HeldBack(action, app)
}

// MayRecall reports whether a person may stop a message that is delayed or held back. Whoever could have skipped it may.
func MayRecall(action *models.Action, viewer *policy.Access) bool {
	return (action.SendAt != nil || HeldBack(action, viewer.App)) && (MayUndo(action, viewer) || MayDecide(action, viewer))
}

// Unsent refuses a locked action whose message has begun to leave.
func Unsent(ctx context.Context, tx *database.Tx, action *models.Action) error {
	var begun bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.sends WHERE action_uid = $1)", action.UID).Scan(&begun); err != nil || !begun {
		return err
	}
	return fault.New(fault.Conflict, "The message is already on its way, and cannot be recalled.")
}
