package actionlog

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/models"
)

const (
	// OpenSQL lists the statuses in which a step's outcome is still to come.
	OpenSQL = "('pending', 'running', 'unknown')"
	// OutcomesSQL selects each action's uid, its status, and as failure and code those of its error.
	OutcomesSQL = "SELECT uid, status, error->>'message' AS failure, error->>'code' AS code FROM remit.actions"
	// ExecutedStepsSQL selects the executed steps of the run $1.
	ExecutedStepsSQL = `SELECT run_uid, step, tool, status, uid, result, note, created_at FROM remit.actions
		WHERE run_uid = $1 AND status = 'executed' AND step NOT LIKE '%.draft'`
)

// OriginSQL selects an action's undoes_uid and run_uid. Its LIMIT keeps the planner from hashing the whole log.
func OriginSQL(action string) string {
	return "SELECT undoes_uid, run_uid FROM remit.actions WHERE uid = " + action + " LIMIT 1"
}

// StepsToRecord returns the actions of a run's steps whose outcome the run has yet to record. They come without their
// arguments and previews.
func StepsToRecord(ctx context.Context, db *database.DB, run uuid.UUID) (actions []*models.Action, err error) {
	err = db.Gorm(ctx).Omit("arguments", "preview").Where("run_uid = ? AND status <> 'refused' AND step NOT LIKE '%.draft'", run).
		Where("NOT EXISTS (SELECT FROM remit.run_steps s WHERE s.run_uid = actions.run_uid AND s.path = actions.step AND s.status NOT IN " + OpenSQL + ")").
		Find(&actions).Error
	return actions, err
}

// OfRun returns those of a run's actions that a person may open, by step. A draft is under its step and ".draft". They
// have only their uids and statuses.
func (l *Log) OfRun(ctx context.Context, viewer *policy.Access, run uuid.UUID) (map[string]models.Action, error) {
	var actions []models.Action
	err := l.narrow(ctx, Query{Viewers: []*policy.Access{viewer}}, l.db.Gorm(ctx).Select("uid", "step", "status")).
		Where("run_uid = ?", run).Order("uid").Find(&actions).Error
	bySteps := map[string]models.Action{}
	for _, action := range actions {
		bySteps[action.Step] = action
	}
	return bySteps, err
}
