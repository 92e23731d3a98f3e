package actionlog

import (
	"context"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/jobs"
	"remit/models"
)

// A held action's clock stands still while its agent is paused. The time that it has left then counts from never in
// place of now, so nothing that looks at its expiry has to know of pauses.
var never = time.Date(5000, time.January, 1, 0, 0, 0, 0, time.UTC)

// ClockStopped reports whether a held action's wait does not count towards its expiry now.
func ClockStopped(action *models.Action) bool {
	return action.ExpiresAt != nil && action.ExpiresAt.After(never)
}

// SetClocks stops the clocks of the held actions of an app's paused agents, and starts those of all others. tx must
// hold the app's policy lock exclusively.
func SetClocks(ctx context.Context, tx *database.Tx, app *catalog.App) error {
	var paused []uuid.UUID
	for _, agent := range app.Agents {
		if app.Paused(agent) {
			paused = append(paused, agent.UID)
		}
	}
	now := time.Now().Truncate(time.Second)
	_, err := tx.Exec(ctx, `
		UPDATE remit.actions SET expires_at = expires_at + make_interval(secs => CASE WHEN expires_at > $3 THEN -$5::bigint ELSE $5 END)
		WHERE app_uid = $1 AND status = 'pending' AND expires_at > $4 AND (expires_at > $3) <> coalesce(agent_uid = ANY($2), false)`,
		app.UID, paused, never, now, never.Unix()-now.Unix())
	return err
}

// HeldBack reports whether an action is work outside the database that waits for its agent to be resumed.
func HeldBack(action *models.Action, app *catalog.App) bool {
	return Leaving(action) && action.AgentUID != nil && app != nil && app.Paused(app.AgentByUID(*action.AgentUID))
}

// PutOff is what the job of such an action returns, to look again soon.
func PutOff() error { return jobs.Later(2 * time.Second) }
