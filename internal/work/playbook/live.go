package playbook

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/internal/platform/pace"
	"remit/models"
)

// lease is how long a run stays a node's own without a sign of life. It only saves work: should two nodes walk one run,
// each step is still one action.
const lease = 10 * time.Second

// workOnOne takes one run as far as it goes, and reports whether there was one.
func (s *Service) workOnOne(ctx context.Context) (bool, error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	var runs []*models.Run
	next := nextInTurn("uid", "remit.runs WHERE status = 'running' AND coalesce(leased_until < now(), true)", "?", "uid")
	err := s.DB.Gorm(ctx).Raw("UPDATE remit.runs SET leased_until = now() + ? WHERE uid = "+next+" RETURNING "+runHeader, lease, s.runsTurn.last()).Scan(&runs).Error
	if err != nil || len(runs) == 0 {
		return false, err
	}
	run := runs[0]
	s.runsTurn.give(run.AppUID)
	stop := s.keepLease(ctx, run.UID)
	w := &walk{inspector: s.Inspector, run: run}
	status, why, err := s.advance(ctx, w)
	stop()
	switch {
	case ctx.Err() != nil:
		status, why = models.Working, ""
	case database.Silent(err) != "" && w.rights != nil:
		source := database.Silent(err)
		status, why, w.obstacle = models.Waiting, "It waits until the source "+source+" answers.", models.Obstacle(awaitSource+source)
	case lasting(err) != nil:
		return true, err // the lease runs out, and the run is taken up again
	case err != nil:
		s.Logger.Error("run failed", "run", run.UID, "error", err)
		status, why, w.faulted = models.Broken, database.Explain(err).Message, true
	}
	run.Status, run.Message, run.Obstacle = status, strings.TrimSpace(why), w.obstacle
	if w.obstacle != "" {
		run.AppVersion, run.AgentUID = w.rights.App.Version, &w.rights.Agent.UID
	}
	return true, s.leave(context.WithoutCancel(ctx), run, w.faulted)
}

// leave stores where a run stands and, if it has ended with work left undone, tells the admins.
func (s *Service) leave(ctx context.Context, run *models.Run, faulted bool) error {
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		// An action that has changed meanwhile must not be waited for.
		left, err := tx.Exec(ctx, `
			UPDATE remit.runs SET status = CASE WHEN $2 = 'waiting' AND wakes <> $4 THEN 'running' ELSE $2 END, message = $3, leased_until = NULL,
				obstacle = $5, app_version = $6, agent_uid = $7, updated_at = now()
			WHERE uid = $1 AND status = 'running'`, run.UID, string(run.Status), run.Message, run.Wakes, string(run.Obstacle), run.AppVersion, run.AgentUID)
		if ended := run.Status == models.Broken || run.Status == models.Completed; err != nil || !ended || !faulted || left.RowsAffected() == 0 {
			return err
		}
		return tellOfFailure(ctx, tx, run)
	})
}

func (s *Service) keepLease(ctx context.Context, run uuid.UUID) (stop func()) {
	return pace.Every(lease/3, func() {
		_, _ = s.DB.Pool.Exec(ctx, "UPDATE remit.runs SET leased_until = now() + $2 WHERE uid = $1", run, lease) // a lost lease harms nothing
	})
}

func (s *Service) advance(ctx context.Context, w *walk) (_ models.Progress, _ string, err error) {
	// Otherwise one run would end every node that took it up.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the run panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	run := w.run
	if err := s.load(ctx, run); err != nil {
		return "", "", err
	}
	if err := json.Unmarshal([]byte(run.Definition), &w.playbook); err != nil {
		return "", "", err
	}
	app, err := s.Apps.Get(ctx, run.AppUID.String())
	if err != nil {
		return "", "", err
	}
	// An agent that has been renamed is named anew in the playbook as it now stands.
	current := app.Playbook(run.Playbook)
	if current == nil || app.Agent(current.Agent) == nil {
		w.faulted = true
		return models.Broken, "The playbook, or its agent, no longer exists.", nil
	}
	if w.rights, err = s.Gate.Rights(ctx, gate.Caller{App: app.UID, Agent: app.Agent(current.Agent).UID, Playbook: run.Playbook}); err != nil {
		return "", "", err
	}
	org, err := s.Outbound.Providers(ctx, s.DB.Pool)
	if err != nil {
		return "", "", err
	}
	real := live{s, w.rights}
	if w.taken, err = real.recall(ctx, run); err != nil {
		return "", "", err
	}
	w.world = real
	return w.progress(ctx, rootScope(w.rights.Access, w.playbook, run, org))
}

// load gives a run's header the rest, once there is memory for that and for the results of the steps that it has taken.
func (s *Service) load(ctx context.Context, run *models.Run) error {
	var bytes int64
	err := s.DB.Pool.QueryRow(ctx, `
		SELECT pg_column_size(cause || '{}') + (SELECT coalesce(sum(octet_length(result)), 0) FROM remit.run_steps WHERE run_uid = $1)
		FROM remit.runs WHERE uid = $1`, run.UID).Scan(&bytes)
	if err == nil {
		err = memory.Take(ctx, journal.Footprint*bytes)
	}
	if err != nil {
		return err
	}
	return s.DB.Pool.QueryRow(ctx, "SELECT definition, cause FROM remit.runs WHERE uid = $1", run.UID).Scan(&run.Definition, &run.Cause)
}

// live is the world of a real run.
type live struct {
	*Service
	rights *gate.Rights
}

func (l live) session() tables.Session { return tables.Session{DB: l.DB.Pool, Now: database.Now()} }

func (l live) record(ctx context.Context, step models.RunStep) error {
	return l.DB.Gorm(ctx).Clauses(clause.OnConflict{
		Columns: []clause.Column{{Name: "run_uid"}, {Name: "path"}}, DoUpdates: clause.AssignmentColumns([]string{"status", "result", "message"}),
		Where: clause.Where{Exprs: []clause.Expression{clause.Expr{SQL: "run_steps.status IN " + actionlog.OpenSQL}}},
	}).Create(&step).Error
}

func (l live) call(ctx context.Context, request gate.Request) (models.RunStep, error) {
	if err := ctx.Err(); err != nil {
		return models.RunStep{}, err
	}
	envelope, err := l.Gate.Call(ctx, request)
	if err != nil {
		return models.RunStep{}, err
	}
	action, err := l.Log.Answered(ctx, envelope.ActionUID)
	if err != nil || action.Status == models.Refused { // the latter if its source has just been found not to have committed it
		return models.RunStep{}, fault.New(fault.Unavailable, "The step's action cannot be read.")
	}
	return l.stepOf(action), nil
}

func (l live) stepOf(action *models.Action) models.RunStep {
	envelope := l.Log.Envelope(action, l.rights.Access)
	step := models.RunStep{
		RunUID: *action.RunUID, Path: action.Step, Tool: action.Tool, Status: action.Status, ActionUID: &action.UID,
		Result: string(envelope.Result), Message: action.Note, CreatedAt: action.CreatedAt,
	}
	if action.Error != nil {
		step.Message = action.Error.Message
	}
	if why := leftOut(action); why != "" {
		step.Status, step.Result, step.Message = models.Failed, "", "The call was made, but a step gets all of its result or none. "+why
	}
	if action.Status == models.Running && action.SendAt != nil && action.Kind.Is().Outbound {
		step.Result = `{"delivered":false}`
	}
	return step
}

// leftOut says why another service's answer to a call that ran is not in its result, or nothing.
func leftOut(action *models.Action) string {
	if action.Status != models.Executed || !action.Kind.Is().Outside {
		return ""
	}
	result := parsed(action.Result)
	if result.Get("isError").Text == "true" {
		return result.At("content", "0", "text").Text
	}
	return result.Get(secrets.LeftOut).Text
}

// recall returns the steps that a run has taken. The log has the last word: it knows of a call that was made a moment
// before a crash, and of what has been decided since.
func (l live) recall(ctx context.Context, run *models.Run) (map[string]models.RunStep, error) {
	// A write that its source did not commit is taken again.
	_, err := l.DB.Pool.Exec(ctx, `DELETE FROM remit.run_steps s WHERE run_uid = $1 AND status = 'running'
		AND (SELECT status FROM (`+actionlog.OutcomesSQL+`) a WHERE a.uid = s.action_uid) = 'refused'`, run.UID)
	if err != nil {
		return nil, err
	}
	var steps []models.RunStep
	if err := l.DB.Gorm(ctx).Find(&steps, "run_uid = ?", run.UID).Error; err != nil {
		return nil, err
	}
	taken := make(map[string]models.RunStep, len(steps))
	for _, step := range steps {
		taken[step.Path] = step
	}
	actions, err := actionlog.StepsToRecord(ctx, l.DB, run.UID)
	for _, action := range actions {
		if known, found := taken[action.Step]; err == nil && (!found || (!passed(known) && known.Status != action.Status)) {
			taken[action.Step] = l.stepOf(action)
			err = l.record(ctx, taken[action.Step])
		}
	}
	return taken, err
}
