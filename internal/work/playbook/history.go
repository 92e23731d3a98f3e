package playbook

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// States returns, by name, what is known of an app's playbooks between runs.
func (s *Service) States(ctx context.Context, app *catalog.App) (map[string]models.PlaybookState, error) {
	var stored []models.PlaybookState
	err := s.DB.Gorm(ctx).Find(&stored, "app_uid = ?", app.UID).Error
	states := map[string]models.PlaybookState{}
	for _, state := range stored {
		states[state.Playbook] = state
	}
	return states, err
}

// runHeader selects a run without its definition, and without the rows that set it off, which can be large.
var runHeader = database.Columns[models.Run](map[string]string{"definition": "''", "cause": "cause - '{record,old,body}'::text[]"})

// Runs lists a playbook's runs, newest first, after a cursor that is the uid of one.
func (s *Service) Runs(ctx context.Context, app *catalog.App, playbook, cursor string, limit int) (runs []*models.Run, err error) {
	last, err := uuid.Parse(cursor)
	if err != nil {
		last = uuid.Max
	}
	err = s.DB.Gorm(ctx).Select(runHeader).Order("uid DESC").Limit(limit).Find(&runs, "app_uid = ? AND playbook = ? AND uid < ?", app.UID, playbook, last).Error
	return runs, err
}

var errNoRun = fault.New(fault.NotFound, "There is no such run.")

// Run returns a run with its steps as their actions now stand. An admin sees any; a member sees those that they
// started, in outline unless they see all that its agent could.
func (s *Service) Run(ctx context.Context, viewer *policy.Access, uid string) (*models.Run, []models.RunStep, error) {
	var run models.Run
	parsed, err := uuid.Parse(uid)
	if err == nil {
		err = s.DB.Gorm(ctx).Select(runHeader).Limit(1).Find(&run, "uid = ? AND app_uid = ?", parsed, viewer.App.UID).Error
	} else {
		err = errNoRun
	}
	if err != nil {
		return nil, nil, err
	}
	if run.UID == uuid.Nil || (!viewer.Admin() && (run.PersonUID == nil || *run.PersonUID != viewer.Person.UID)) {
		return nil, nil, errNoRun
	}
	var steps []models.RunStep
	whole, message := viewer.SeesEverythingSince(run.CreatedAt), "a.code"
	if whole {
		message = "a.failure, nullif(s.message, '')"
	}
	err = s.DB.Gorm(ctx).Raw(`
		SELECT s.path, s.tool, coalesce(a.status, s.status) AS status, s.action_uid, s.created_at,
			coalesce(`+message+`, '') AS message, CASE WHEN s.tool IN (?, ?) THEN s.result ELSE '' END AS result
		FROM remit.run_steps s LEFT JOIN (`+actionlog.OutcomesSQL+`) a ON a.uid = s.action_uid
		WHERE s.run_uid = ? ORDER BY string_to_array(s.path, '.')::int[]`, catalog.DraftForApproval, catalog.AskHuman, run.UID).Scan(&steps).Error
	if !whole {
		outline(&run, steps)
	}
	return &run, steps, err
}
