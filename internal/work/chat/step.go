package chat

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/lib/llm"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// ModelTurn is what the log calls one request to the model. No real tool's name can hold a dot.
const ModelTurn = "model.turn"

// maxCalls is the most calls that one turn may make.
const maxCalls = 50

const raiseLimit = "Ask for less at once, or have an admin raise the output limit under Settings, Model."

// stepJob moves a conversation on by one step. Its JSON is a stored format.
type stepJob struct {
	Conversation uuid.UUID `json:"conversation"`
	Step         int       `json:"step"`
}

func (stepJob) Kind() string { return "chat_step" }

func (stepJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: jobs.Chat} }

func (s *Service) step(ctx context.Context, job stepJob) error {
	thread, err := s.load(ctx, job.Conversation)
	if errors.Is(err, ErrNoConversation) || (err == nil && thread.Step != job.Step) {
		return nil
	} else if err != nil {
		return err
	}
	if err := s.advance(ctx, thread); ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(err, gate.ErrPaused) {
		return actionlog.PutOff()
	} else if err != nil {
		thread.Status = models.Broken
		thread.Failure = actionlog.Failure(database.Explain(err))
		thread.AwaitingUID = nil
	}
	if err := s.save(ctx, thread); !errors.Is(err, errBusy) {
		return err
	}
	// The conversation was stopped meanwhile, perhaps just before this step made its call.
	if thread.AwaitingUID != nil {
		_, err = s.withdraw(ctx, *thread.AwaitingUID)
	}
	return err
}

// advance does the next thing that the thread needs, and changes it to match.
func (s *Service) advance(ctx context.Context, thread *Thread) error {
	caller := thread.caller(nil)
	if thread.PersonUID != nil {
		caller.Person = &models.Person{UID: *thread.PersonUID}
		if err := s.db.Gorm(ctx).Take(caller.Person).Error; err != nil {
			return err
		}
	}
	if thread.AwaitingUID != nil {
		return s.collect(ctx, thread, caller)
	}
	rights, err := s.admit(ctx, caller)
	if err != nil {
		return err
	}
	if call := thread.openCall(); call != nil {
		return s.call(ctx, thread, caller, rights, call)
	}
	if thread.steps() == MaxSteps {
		return fault.New(fault.TooLarge, "The agent reached the limit of %d steps for one message. Tell it to go on, if it should.", MaxSteps)
	}
	return s.askModel(ctx, thread, rights)
}

// collect takes the outcome of the action that was awaited.
func (s *Service) collect(ctx context.Context, thread *Thread, caller gate.Caller) error {
	rights, err := s.gate.Rights(ctx, caller)
	if err != nil {
		return err
	}
	action, err := s.log.Answered(ctx, thread.AwaitingUID.String())
	if err != nil {
		return err
	}
	if !action.Status.Settled() {
		thread.Status = models.Waiting
		return nil
	}
	thread.AwaitingUID = nil
	return s.tell(ctx, thread, caller, rights, action)
}

func (s *Service) call(ctx context.Context, thread *Thread, caller gate.Caller, rights *gate.Rights, call *llm.ToolCall) error {
	envelope, err := s.gate.Call(ctx, gate.Request{
		Caller: caller, Via: models.ViaChat, Tool: call.Name, Arguments: []byte(call.Arguments), Compact: true,
		Conversation: thread.UID.String(), Reasoning: strings.TrimSpace(thread.last().Text), Thought: thread.last().thought(rights.Sight()),
		// If this step is cut off and run again, the call is not.
		IdempotencyKey: thread.callKey(),
	})
	switch {
	case errors.Is(err, gate.ErrPaused):
		return err
	case err != nil:
		thread.answer(actionlog.Refusal(fault.From(err)), rights.Sight())
	case envelope.Status.Settled():
		thread.answer(envelope, rights.Sight())
	default:
		uid, err := uuid.Parse(envelope.ActionUID)
		thread.Status, thread.AwaitingUID = models.Waiting, &uid
		return err
	}
	return nil
}

func (s *Service) askModel(ctx context.Context, thread *Thread, rights *gate.Rights) error {
	client, err := s.models.Client(ctx)
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, jobs.Timeout-10*time.Second)
	defer cancel()
	go s.cancelOnChange(asking, thread.UID, thread.Step, cancel)
	newDay := thread.newDay(time.Now(), rights.App.Location())
	request := prompt(thread, rights, newDay)
	hear, stop := s.share(asking, thread)
	request.Hear = hear
	reply, err := client.Complete(asking, request)
	stop()
	if err == nil {
		err = checkReply(reply)
	}
	if !errors.Is(err, context.Canceled) || reply.Usage != (llm.Usage{}) {
		if err := s.logTurn(ctx, thread, rights, reply.Usage, err); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if len(reply.Calls) == 0 {
		thread.Status = models.Completed
		if reply.Truncated {
			reply.Text += "\n\n(The answer was cut off at the model's limit.)"
		}
	}
	thread.Turns = append(thread.Turns, Turn{Message: reply.Message, NewDay: newDay, Sight: rights.Sight()})
	return nil
}

// cancelOnChange calls cancel once a conversation has left a step, as when it is stopped on any node.
func (s *Service) cancelOnChange(ctx context.Context, uid uuid.UUID, step int, cancel func()) {
	watching, stop := context.WithCancel(context.Background()) // the step's own context holds its claim on memory
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	_ = s.signals.Wait(watching, uid.String(), jobs.Timeout, func() (left bool, _ error) {
		// If the database is away, the next look will tell.
		_ = s.db.Pool.QueryRow(context.WithoutCancel(watching), "SELECT NOT EXISTS (SELECT FROM remit.conversations WHERE uid = $1 AND step = $2)", uid, step).Scan(&left)
		if left {
			cancel()
		}
		return left, nil
	})
}

// checkReply refuses a reply that cannot be acted on.
func checkReply(reply llm.Reply) error {
	switch {
	case len(reply.Calls) > maxCalls:
		return fault.New(fault.Upstream, "The model asked for more than the limit of %d calls at once, so none was made.", maxCalls)
	case len(reply.Calls) > 0 && reply.Truncated:
		return fault.New(fault.Upstream, "The model's reply was cut off at its limit of tokens, so none of its calls was made. "+raiseLimit)
	case strings.TrimSpace(reply.Text) == "" && reply.Truncated:
		return fault.New(fault.Upstream, "The model reached its limit of tokens before it said anything. "+raiseLimit)
	case strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0:
		return fault.New(fault.Upstream, "The model answered with nothing. Send another message to try again.")
	}
	return nil
}

// logTurn records the tokens of a turn, and why it failed. They are spent even if the app has changed meanwhile, and the turn still
// stands, since each of its calls is checked when it is made.
func (s *Service) logTurn(ctx context.Context, thread *Thread, rights *gate.Rights, usage llm.Usage, failure error) error {
	entry := gate.NewAction(gate.Request{Via: models.ViaChat, Tool: ModelTurn, Conversation: thread.UID.String()}, rights)
	entry.Kind, entry.Status = models.KindModelTurn, models.Executed
	entry.Risk = models.Low
	entry.Arguments = "{}"
	entry.Summary = "ask the model"
	entry.Reason = "A step of a conversation."
	entry.InputTokens, entry.OutputTokens = usage.Input, usage.Output
	if failure != nil {
		entry.Status, entry.Error = models.Failed, actionlog.Failure(fault.From(failure))
	}
	for {
		err := s.log.Append(actionlog.NewEntry(entry, rights.App.Version))
		if !errors.Is(err, actionlog.ErrOutdated) {
			return err
		}
		if rights, err = s.gate.Rights(ctx, gate.Caller{App: thread.AppUID}); err != nil {
			return err
		}
	}
}
