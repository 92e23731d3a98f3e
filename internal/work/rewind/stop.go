package rewind

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm/clause"

	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

// prepare brings all that the agent set in motion to a halt, and stores the steps. Stopping one thing can reveal another,
// such as the write that a run made a moment before, so it goes round until nothing is found moving.
func (s *Service) prepare(ctx context.Context, r *models.Rewind) error {
	for {
		if err := s.takeEvents(ctx, r); err != nil {
			return err
		}
		var stopped int64
		if err := s.db.Transact(ctx, func(tx *database.Tx) (err error) { stopped, err = stopRuns(ctx, tx, r); return err }); err != nil {
			return err
		}
		steps, err := actionlog.PlanRewind(ctx, s.db.Pool, r)
		if err != nil {
			return err
		}
		open := withFate(steps, models.Withdrawn)
		for _, step := range open {
			if err := s.db.Transact(ctx, func(tx *database.Tx) error { return withdraw(ctx, tx, step) }); err != nil {
				return err
			}
		}
		if stopped > 0 || len(open) > 0 {
			continue
		}
		return s.db.Transact(ctx, func(tx *database.Tx) error {
			planned, err := tx.Exec(ctx, "UPDATE remit.rewinds SET planned = true WHERE uid = $1 AND NOT planned", r.UID)
			if err != nil || planned.RowsAffected() == 0 {
				return err
			}
			return store(ctx, tx, steps...)
		})
	}
}

// takeEvents brings home the app's events that are still in sources, for stopRuns to drop. Those of a source that does not
// answer are dropped when they come.
func (s *Service) takeEvents(ctx context.Context, r *models.Rewind) error {
	app, err := s.apps.Get(ctx, r.AppUID.String())
	if err != nil {
		return err
	}
	for _, source := range app.WatchedSources() {
		if err := journal.TakeEvents(database.Glancing(ctx), s.db.Pool, source); err != nil && database.Silent(err) == "" && database.State(err) == "" {
			return err
		}
	}
	return nil
}

func store(ctx context.Context, tx *database.Tx, steps ...*models.RewindStep) error {
	for batch := range slices.Chunk(steps, 1000) {
		if err := tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(batch).Error; err != nil {
			return err
		}
	}
	return nil
}

// stopRuns drops the events of the writes within reach, ends the runs that they set off or are part of, and returns how
// many of either there were.
func stopRuns(ctx context.Context, tx *database.Tx, r *models.Rewind) (int64, error) {
	// While no playbook of the app can take a step, none can add to the reach.
	rows, _ := tx.Query(ctx, `
		SELECT jsonb_path_query(definition, '$.playbooks[*].name') #>> '{}' FROM remit.apps WHERE uid = $1 ORDER BY 1`, r.AppUID) // CollectRows reports the error
	playbooks, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, playbook := range playbooks {
		if err == nil {
			err = actionlog.HoldSteps(ctx, tx, r.AppUID, playbook)
		}
	}
	if err != nil {
		return 0, err
	}
	events, err := tx.Exec(ctx, actionlog.ReachSQL+" DELETE FROM remit.events WHERE action_uid IN (SELECT uid FROM reach)", r.AppUID, r.AgentUID, r.Since)
	if err != nil {
		return 0, err
	}
	runs, err := tx.Exec(ctx, actionlog.ReachSQL+`
		UPDATE remit.runs SET status = 'failed', message = $4, updated_at = now() WHERE app_uid = $1 AND status IN ('running', 'waiting')
			AND (action_uid IN (SELECT uid FROM reach) OR uid IN (`+actionlog.RunsInReachSQL+`))`,
		r.AppUID, r.AgentUID, r.Since, "The run was stopped by a rewind of "+r.Agent+".")
	return events.RowsAffected() + runs.RowsAffected(), err
}

// withdraw cancels a held action or an unsent message, unless it has moved on since it was planned.
func withdraw(ctx context.Context, tx *database.Tx, step *models.RewindStep) error {
	action, err := actionlog.Lock(ctx, tx, step.ActionUID)
	if err != nil {
		return err
	}
	from := action.Status
	switch {
	case actionlog.Begun(action):
		return nil
	case from == models.Running:
		// Whoever sets this mark first decides: a job that finds it sends nothing.
		if first, err := actionlog.MarkSent(ctx, tx, action.UID); err != nil || !first {
			return err
		}
	case from != models.Pending && !actionlog.Undelivered(action):
		return nil
	}
	action.Status = models.Cancelled
	if err := actionlog.Transition(ctx, tx, action, from); err != nil {
		return err
	}
	return store(ctx, tx, step)
}
