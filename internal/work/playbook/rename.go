package playbook

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/rename"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/models"
)

// FollowRename rewrites an app's unfinished runs: the playbook that each has kept, its cause, and what its steps gave.
// Their locks keep any node from taking one up until the new names are in force.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	var runs []struct {
		UID    uuid.UUID
		Leased bool
	}
	err := tx.Gorm(ctx).Raw(`SELECT uid, coalesce(leased_until > now(), false) AS leased FROM remit.runs
		WHERE app_uid = ? AND status IN ('running', 'waiting') ORDER BY uid FOR UPDATE`, app).Scan(&runs).Error
	for _, run := range runs {
		if run.Leased {
			return apps.ErrAtWork // its node holds the old names in memory
		}
	}
	for i := 0; i < len(runs) && err == nil; i++ {
		err = renameRun(ctx, tx, runs[i].UID, renames)
	}
	return err
}

func renameRun(ctx context.Context, tx *database.Tx, uid uuid.UUID, renames *rename.Map) error {
	run, playbook := models.Run{UID: uid}, &catalog.Playbook{}
	if err := tx.Gorm(ctx).Take(&run).Error; err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(run.Definition), playbook); err != nil {
		return err
	}
	kept := renames.Playbook(playbook)
	definition, _ := json.Marshal(playbook) // plain data cannot fail
	run.Definition, run.Cause = string(definition), kept.Cause(run.Cause)
	if err := tx.Gorm(ctx).Select("definition", "cause").Updates(&run).Error; err != nil {
		return err
	}
	// The log keeps the old names, so a result that the run has yet to read from it is fetched now.
	_, err := tx.Exec(ctx, `
		INSERT INTO remit.run_steps (run_uid, path, tool, status, action_uid, result, message, created_at)
		`+actionlog.ExecutedStepsSQL+`
		ON CONFLICT (run_uid, path) DO UPDATE SET status = excluded.status, result = excluded.result, message = excluded.message
		WHERE run_steps.status IN `+actionlog.OpenSQL, uid)
	if err != nil {
		return err
	}
	var steps []models.RunStep
	err = tx.Gorm(ctx).Find(&steps, "run_uid = ? AND result <> ''", uid).Error
	for _, step := range steps {
		if result := kept.Result(step); result != step.Result && err == nil {
			err = tx.Gorm(ctx).Model(&step).Update("result", result).Error
		}
	}
	return err
}
