package actionlog

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/models"
)

// ReachSQL names as reach the actions of the agent $2 in the app $1 that ran since $3 or are still open, and those
// of the runs that their writes set off, however many playbooks away, with their changesets' messages.
// A write that has been undone may still have set one off.
const ReachSQL = `
	WITH RECURSIVE reach (uid) AS (
		SELECT uid FROM remit.actions
		WHERE app_uid = $1 AND agent_uid = $2 AND status <> 'refused' AND (coalesce(decided_at, created_at) >= $3 OR status IN ('pending', 'running'))
		UNION
		SELECT next.uid FROM reach, LATERAL (
			SELECT a.uid FROM remit.runs r JOIN remit.actions a ON a.run_uid = r.uid AND a.status <> 'refused' WHERE r.action_uid = reach.uid
			UNION ALL SELECT uid FROM remit.actions WHERE changeset_uid = reach.uid) next)`

// RunsInReachSQL follows ReachSQL, and selects the runs that made those actions.
const RunsInReachSQL = "SELECT run_uid FROM reach JOIN remit.actions USING (uid)"

// PlanRewind lists what a rewind has to deal with. Writes come last first by the journal, which knows in what order they met
// a row; an approved one is older than its write. An undo and what it undid cancel out, if both are within reach.
func PlanRewind(ctx context.Context, db database.Querier, r *models.Rewind) ([]*models.RewindStep, error) {
	rows, _ := db.Query(ctx, ReachSQL+`, fated AS (
		SELECT a.uid, CASE
			WHEN status = 'pending' THEN 'cancelled'
			WHEN `+begunSQL("a.uid")+` THEN CASE WHEN row_count > 0 THEN 'to_undo' END
			WHEN s.action_uid IS NULL AND status = 'running' THEN CASE WHEN kind <> 'slow_read' THEN 'cancelled' END
			WHEN `+undeliveredSQL+` THEN 'cancelled'
			WHEN status = 'executed' AND (row_count > 0 OR kind = 'share') THEN
				CASE WHEN undoes_uid IS NULL OR undoes_uid NOT IN (SELECT uid FROM reach) THEN 'to_undo' END
			WHEN status = 'executed' AND kind = 'notification' OR status = 'unknown' THEN 'gone'
			WHEN s.action_uid IS NOT NULL AND (status IN ('running', 'executed', 'unknown') OR status = 'failed' AND recipients IS NULL) THEN 'gone'
		END AS fate FROM reach JOIN remit.actions a USING (uid) LEFT JOIN remit.sends s ON s.action_uid = a.uid)
		SELECT uid, fate FROM fated WHERE fate IS NOT NULL
		ORDER BY (SELECT max(position) FROM remit.journal j WHERE j.action_uid = uid) DESC NULLS FIRST, uid DESC`,
		r.AppUID, r.AgentUID, r.Since) // CollectRows reports the error
	position := 0
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*models.RewindStep, error) {
		position++
		step := &models.RewindStep{RewindUID: r.UID, Position: position}
		return step, row.Scan(&step.ActionUID, &step.Fate)
	})
}

// RewindHeaders reads what a rewind's report says of some actions, without what can be large.
func RewindHeaders(ctx context.Context, db *database.DB, uids []uuid.UUID) (map[uuid.UUID]*models.Action, error) {
	var actions []*models.Action
	err := db.Gorm(ctx).Select("uid, agent, person, playbook, tool, summary, recipients, status, created_at, pruned_at, CASE WHEN status = 'executed' THEN preview END AS preview").
		Find(&actions, "uid = ANY(?)", database.UIDs(uids)).Error
	byUID := make(map[uuid.UUID]*models.Action, len(actions))
	for _, action := range actions {
		byUID[action.UID] = action
	}
	return byUID, err
}
