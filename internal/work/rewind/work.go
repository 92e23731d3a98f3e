package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/internal/tools/undo"
	"remit/models"
)

// shift is how long a job works before it hands over to the next, well within jobs.Timeout.
const shift = time.Minute

// job carries out a rewind. Its JSON is a stored format.
type job struct {
	Rewind uuid.UUID `json:"rewind"`
}

func (job) Kind() string { return "rewind" }

func (s *Service) work(ctx context.Context, j job) error {
	var r models.Rewind
	if err := s.db.Gorm(ctx).Limit(1).Find(&r, "uid = ?", j.Rewind).Error; err != nil || r.Status != models.Working {
		return err
	}
	err := s.advance(ctx, &r, time.Now().Add(shift))
	switch {
	case errors.Is(err, errNotAdmin):
		return s.end(ctx, &r, models.Broken, "The person who began it is no longer an admin. Begin it again to take back the rest.")
	case errors.Is(err, errHandOver), ctx.Err() != nil, err != nil && database.Explain(err).Code == fault.Unavailable:
		return jobs.Later(time.Second)
	case err != nil:
		return errors.Join(err, s.end(ctx, &r, models.Broken, "It met an error, which the server's log has. Begin it again to take back the rest."))
	}
	return s.end(ctx, &r, models.Completed, "")
}

var errHandOver = errors.New("another job goes on from here")

func (s *Service) end(ctx context.Context, r *models.Rewind, status models.Progress, message string) error {
	_, err := s.db.Pool.Exec(ctx, `
		WITH ended AS (UPDATE remit.rewinds SET status = $2, message = $3, updated_at = now() WHERE uid = $1 AND status = 'running' RETURNING uid)
		SELECT pg_notify('remit', uid::text) FROM ended`, r.UID, string(status), message)
	return err
}

func (s *Service) advance(ctx context.Context, r *models.Rewind, until time.Time) error {
	if !r.Planned {
		if err := s.prepare(ctx, r); err != nil {
			return err
		}
	}
	steps, err := s.steps(ctx, r.UID)
	if err != nil {
		return err
	}
	person := &models.Person{UID: r.PersonUID}
	if err := s.db.Gorm(ctx).Take(person).Error; err != nil {
		return err
	}
	request := gate.Request{Caller: gate.Caller{App: r.AppUID, Person: person}, Via: r.Via, Tool: undo.Name, By: gate.ByAct, Conversation: "rewind " + r.UID.String()}
	partial := tables.NewPartialUndo(nil)
	for _, step := range steps {
		if step.Fate == models.ToUndo {
			if ctx.Err() != nil || time.Now().After(until) {
				return errHandOver
			}
			if err := s.undo(ctx, request, partial, step); err != nil {
				return err
			}
		}
		partial.Keep(step.Kept)
	}
	return nil
}

// undo takes back what it can of one action. A refusal that would stand is the step's fate, and no failure of the rewind.
func (s *Service) undo(ctx context.Context, request gate.Request, partial *tables.PartialUndo, step *models.RewindStep) error {
	u := &undoing{partial: partial, step: step}
	request.Arguments = exactjson.Value{}.With("action_uid", exactjson.Text(step.ActionUID.String())).Append(nil)
	request.Work = u.run
	envelope, err := s.gate.Call(ctx, request)
	if envelope.Status == models.Pending {
		err = fault.New(fault.Forbidden, "%s Its undo waits for approval, as %s.", policy.HeldBy(envelope.Rules), envelope.ActionUID)
	} else if err == nil {
		return nil
	}
	switch refusal := database.Explain(err); {
	case refusal.Transient() && !errors.Is(err, policy.ErrWithdrawn), errors.Is(err, errNotAdmin), errors.Is(err, errHandOver):
		return err
	case errors.Is(err, errUndoneAlready):
		settle(step, 0, nil)
	case !errors.Is(err, errNothingLeft):
		settle(step, 0, []models.Kept{{Reason: refusal.Message}})
	}
	return record(ctx, s.db.Pool, step)
}

var (
	errUndoneAlready = fault.New(fault.Conflict, "The action has been undone already.")
	errNothingLeft   = fault.New(fault.Conflict, "This cannot be undone, and nothing was changed: others have since changed all that it wrote.")
	errUndoWaits     = fault.New(fault.Conflict, "The undo of a later write to its rows waits for approval. Once that is decided, rewind again.")
	errStepTaken     = &fault.Error{Code: fault.Conflict, Message: "Another node has taken this step of the rewind.", Cause: errHandOver}
)

// undoing is the work of one step.
type undoing struct {
	partial *tables.PartialUndo
	step    *models.RewindStep
}

func (u *undoing) run(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	if !call.Access.Admin() {
		return outcome, errNotAdmin
	}
	// An undo fires no playbook, so thousands of them need not wake any.
	settings := tables.Quiet
	if !call.State.Linked() {
		// Steps that a crash of the database loses are lost with their fates, and are taken again. The end waits for them all.
		settings += "; SET LOCAL synchronous_commit = off"
	}
	if _, err := call.Data.Exec(ctx, settings); err != nil {
		return outcome, err
	}
	target, err := actionlog.Lock(ctx, call.State, u.step.ActionUID)
	if err != nil {
		return outcome, err
	}
	if actionlog.Begun(target) {
		return outcome, fault.New(fault.Unavailable, "Its source has yet to say whether it committed.")
	} else if target.Status != models.Executed {
		return outcome, errUndoneAlready
	}
	if len(call.Access.App.Rules) > 0 {
		if waits, err := actionlog.UndoWaits(ctx, call.State, target); err != nil || waits {
			return outcome, cmp.Or(err, error(errUndoWaits))
		}
	}
	writes, err := journal.ToUndo(ctx, call.State, target.UID)
	if err != nil {
		return outcome, err
	}
	if obstacle := actionlog.UndoObstacle(call.Access, target, delta.Net(writes)); obstacle != nil {
		return outcome, obstacle
	}
	restored, kept, err := u.partial.Revert(ctx, call.Session, call.Access, target.UID, writes)
	if err != nil {
		return outcome, err
	}
	settle(u.step, restored, kept)
	if u.step.Fate == models.Left {
		return outcome, errNothingLeft
	}
	if err := record(ctx, call.State, u.step); err != nil {
		return outcome, err
	}
	outcome = toolbox.Outcome{Undoes: &target.UID, Summary: "undo a call of " + target.Tool, Result: fmt.Appendf(nil, `{"count":%d,"kept":%d}`, restored, len(kept))}
	if len(kept) > 0 {
		outcome.Facts = []actionlog.Fact{{Label: actionlog.UndoneInPart, Text: "What others have since changed was kept. The rewind's report lists it."}}
	}
	return outcome, actionlog.MarkUndone(ctx, call.State, target, call.Action.UID)
}

func record(ctx context.Context, db database.Querier, step *models.RewindStep) error {
	recorded, err := db.Exec(ctx, `
		UPDATE remit.rewind_steps SET fate = $3, restored = $4, kept = $5 WHERE rewind_uid = $1 AND action_uid = $2 AND fate = 'to_undo'`,
		step.RewindUID, step.ActionUID, string(step.Fate), step.Restored, step.Kept)
	if err == nil && recorded.RowsAffected() == 0 {
		return errStepTaken
	}
	return err
}

// unrecord corrects the report of the latest rewind that took an undo for done, which its source has not committed.
func unrecord(ctx context.Context, tx *database.Tx, attempt *models.Attempt) error {
	if attempt.UndoesUID == nil {
		return nil
	}
	kept := []models.Kept{{Reason: "The source " + attempt.Source + " was lost before the undo could commit. Rewind again."}}
	_, err := tx.Exec(ctx, `
		UPDATE remit.rewind_steps SET fate = 'left', restored = 0, kept = $2 WHERE action_uid = $1 AND fate = 'undone'
			AND rewind_uid = (SELECT rewind_uid FROM remit.rewind_steps WHERE action_uid = $1 ORDER BY rewind_uid DESC LIMIT 1)`, attempt.UndoesUID, kept)
	return err
}
