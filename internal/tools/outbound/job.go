package outbound

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// maxAttempts is how often a message that surely has not left is tried. The pauses between grow from a second to a minute.
const maxAttempts = 5

// sendJob sends an action's message, as the log has it. Its JSON is a stored format.
type sendJob struct {
	Action    uuid.UUID `json:"action"`
	Attempts  int       `json:"attempts,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (sendJob) Kind() string { return "send" }

func refused(err error) delivery {
	failure := database.Explain(err)
	if failure.Transient() {
		return delivery{status: models.Running, failure: failure}
	}
	return delivery{status: models.Failed, failure: failure}
}

// deliver makes one attempt. Its mark as sent is committed first, and taken away only if nothing surely left.
func (s *Service) deliver(working context.Context, job sendJob) error {
	ctx := context.WithoutCancel(working) // a message that has begun to leave is seen through
	var message Message
	var providers Providers
	var wait time.Duration
	err := s.db.Transact(ctx, func(tx *database.Tx) (err error) {
		message = nil
		action, err := actionlog.Lock(ctx, tx, job.Action)
		if err != nil || action.Status != models.Running {
			return err
		}
		if wait = max(time.Until(job.NotBefore), time.Until(*cmp.Or(action.SendAt, &action.CreatedAt))); wait > 0 {
			return nil
		}
		if _, err := actionlog.Unpaused(ctx, tx, action); err != nil {
			return err
		}
		first, err := actionlog.MarkSent(ctx, tx, job.Action)
		if err != nil {
			return err
		}
		if !first {
			return s.settle(ctx, tx, action, job, inDoubt("Remit was interrupted while it was sending."))
		}
		cleared, err := s.clear(ctx, tx, action)
		if err == nil {
			providers, err = s.Providers(ctx, tx)
		}
		if err != nil {
			return s.settle(ctx, tx, action, job, refused(err))
		}
		message = cleared
		return nil
	})
	if err == nil && wait > 0 {
		return jobs.Later(wait)
	} else if err != nil || message == nil {
		return err
	}
	end := message.send(ctx, s, providers)
	return actionlog.Conclude(working, s.db, job.Action, end.status, func(ctx context.Context, tx *database.Tx, action *models.Action) error {
		return s.settle(ctx, tx, action, job, end)
	})
}

// clear checks again, at the moment of sending, that the message may leave.
func (s *Service) clear(ctx context.Context, tx *database.Tx, action *models.Action) (Message, error) {
	if err := actionlog.ChangesetStands(ctx, tx, action); err != nil {
		return nil, err
	}
	app, err := s.apps.Current(ctx, tx, *action.AppUID)
	if err != nil {
		return nil, err
	}
	agent := app.AgentByUID(*action.AgentUID)
	access := policy.For(app, policy.Caller{Agent: agent, Playbook: app.Playbook(action.Playbook)})
	if agent == nil || !access.Allows(policy.UseTool(action.Tool)) {
		return nil, fault.New(fault.Forbidden, "The agent has been removed, or no longer holds %s. Nothing was sent.", action.Tool)
	}
	arguments, err := exactjson.ParseObject([]byte(action.Arguments))
	if err != nil {
		return nil, err
	}
	message, err := Read(app, action, arguments)
	if err != nil {
		return nil, err
	}
	return message, CheckRecipients(ctx, tables.Session{DB: tx, Now: database.Now()}, access, message.Recipients())
}

func (s *Service) settle(ctx context.Context, tx *database.Tx, action *models.Action, job sendJob, end delivery) error {
	job.Attempts++
	if end.status == models.Running && job.Attempts == maxAttempts {
		end = failed("%s Remit tried %d times, and nothing was sent.", end.failure.Message, maxAttempts)
	}
	action.Status, action.Result, action.Error = end.status, "", nil
	if end.result.Given() {
		action.Result = end.result.String()
	}
	if end.status == models.Running {
		action.Result = outcome(false).With("message", exactjson.Text(end.failure.Message+" It will be tried again.")).String()
		job.NotBefore = time.Now().Add(max(end.pause, time.Second<<(2*(job.Attempts-1))))
		if err := s.again(ctx, tx, job); err != nil {
			return err
		}
	} else if end.failure != nil {
		action.Error = actionlog.Failure(end.failure)
	}
	return actionlog.Transition(ctx, tx, action, models.Running)
}

func (s *Service) again(ctx context.Context, tx *database.Tx, job sendJob) error {
	if err := actionlog.UnmarkSent(ctx, tx, job.Action); err != nil {
		return err
	}
	return s.queue.Enqueue(ctx, tx, job)
}
