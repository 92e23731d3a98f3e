// Package chat runs an agent's own loop: model, tool call through the gate, model. Each step is a job and each outcome
// is stored, so a conversation that waits for an approval, or is cut off by a restart, goes on where it was.
package chat

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/lib/llm"
	"remit/internal/org/provider"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

const (
	// MaxSteps is how often the model is asked for one message.
	MaxSteps   = 20
	maxMessage = 32_000
	maxTurns   = 1000
)

// ErrNoConversation answers for a conversation that does not exist, or that is someone else's.
var ErrNoConversation = fault.New(fault.NotFound, "There is no such conversation.")

// Service holds the conversations of every app.
type Service struct {
	db      *database.DB
	signals *database.Signals
	gate    *gate.Gate
	log     *actionlog.Log
	models  *provider.Models
	queue   *jobs.Queue
}

// New returns the service, and has queue run its steps.
func New(db *database.DB, signals *database.Signals, g *gate.Gate, log *actionlog.Log, source *provider.Models, queue *jobs.Queue) *Service {
	s := &Service{db: db, signals: signals, gate: g, log: log, models: source, queue: queue}
	jobs.Handle(queue, s.step)
	return s
}

// admit returns what the agent may do for the caller now, or refuses if they may not talk.
func (s *Service) admit(ctx context.Context, caller gate.Caller) (*gate.Rights, error) {
	rights, err := s.gate.Rights(ctx, caller)
	switch {
	case err != nil:
		return nil, err
	case caller.Person != nil && !s.gate.Viewer(rights.App, caller.Person).Allows(policy.ChatWith(rights.Agent.Name)):
		return nil, fault.New(fault.Forbidden, "You may not chat with this agent.")
	case rights.App.Paused(rights.Agent):
		return nil, gate.ErrPaused
	}
	return rights, nil
}

// Send adds a message to a conversation, or to a new one if uid is empty, and starts the loop.
func (s *Service) Send(ctx context.Context, caller gate.Caller, uid, text string) (*Thread, error) {
	return s.SendUnder(ctx, caller, uid, text, gate.Terms{})
}

// SendUnder is Send for a program, which may give a new conversation a scope, and say that a message is untrusted.
func (s *Service) SendUnder(ctx context.Context, caller gate.Caller, uid, text string, terms gate.Terms) (*Thread, error) {
	text = strings.TrimSpace(text)
	if err := fault.CheckText("message", text, maxMessage); err != nil {
		return nil, err
	}
	rights, err := s.admit(ctx, caller)
	if err != nil {
		return nil, err
	}
	scope, err := rights.Narrow(terms)
	if err != nil {
		return nil, err
	}
	thread := &Thread{Conversation: &models.Conversation{UID: models.NewUID(), AppUID: caller.App, AgentUID: caller.Agent, Title: fault.Shorten(text, 80)}}
	if caller.Person != nil {
		thread.PersonUID = &caller.Person.UID
	}
	if thread.KeyUID, thread.Scope = actionlog.KeyOf(rights.Access), scope; uid != "" {
		if thread, err = s.Get(ctx, caller, uid); err != nil {
			return nil, err
		}
		if terms.Scope.Given() && !maps.Equal(scope, thread.Scope) {
			return nil, fault.New(fault.Forbidden, "a conversation keeps the scope that it began with").At("scope")
		}
	}
	if _, err := s.models.Client(ctx); err != nil {
		return nil, err
	}
	switch {
	case thread.Busy():
		return nil, errBusy
	case len(thread.Turns) >= maxTurns:
		return nil, fault.New(fault.TooLarge, "The conversation has reached the limit of 1,000 turns. Start a new one.")
	}
	if err := s.gate.Inherit(ctx, caller, thread.context(), terms.Untrusted); err != nil {
		return nil, err
	}
	thread.answerOpenCalls("Not run: the conversation moved on.")
	thread.Turns = append(thread.Turns, Turn{Message: llm.Message{Role: llm.User, Text: text}})
	thread.Status, thread.Failure = models.Working, nil
	return thread, s.save(ctx, thread)
}

var errBusy = fault.New(fault.Conflict, "The agent is still working on the last message, or waits for a decision.")

// Get returns one of the caller's own conversations. For a person, the caller's agent may be left out.
func (s *Service) Get(ctx context.Context, caller gate.Caller, uid string) (*Thread, error) {
	thread, err := s.Peek(ctx, caller, uid)
	if err != nil {
		return nil, err
	}
	return s.withTurns(ctx, thread)
}

// Peek is Get without the turns.
func (s *Service) Peek(ctx context.Context, caller gate.Caller, uid string) (*Thread, error) {
	parsed, err := uuid.Parse(uid)
	if err != nil {
		return nil, ErrNoConversation
	}
	thread, err := s.find(ctx, parsed)
	if err != nil {
		return nil, err
	}
	own := thread.PersonUID == nil && caller.Person == nil && thread.AgentUID == caller.Agent
	if thread.PersonUID != nil && caller.Person != nil {
		own = *thread.PersonUID == caller.Person.UID && (caller.Agent == uuid.Nil || thread.AgentUID == caller.Agent)
	}
	if !own || thread.AppUID != caller.App || thread.key() != caller.Key {
		return nil, ErrNoConversation
	}
	return thread, nil
}

// Await is Get once done accepts the conversation, or as it stands when patience runs out.
func (s *Service) Await(ctx context.Context, caller gate.Caller, uid string, patience time.Duration, done func(*Thread) bool) (thread *Thread, err error) {
	err = s.signals.Wait(ctx, strings.ToLower(uid), patience, func() (bool, error) {
		// A decision that was made a moment ago must not be reported as still awaited.
		if err := s.Resume(ctx); err != nil {
			return false, err
		}
		thread, err = s.Get(ctx, caller, uid)
		return err == nil && done(thread), err
	})
	return thread, err
}

// List returns a person's latest conversations in an app.
func (s *Service) List(ctx context.Context, viewer *policy.Access, limit int) (list []*models.Conversation, err error) {
	err = s.db.Gorm(ctx).Order("updated_at DESC").Limit(limit).Find(&list, "person_uid = ? AND app_uid = ? AND key_uid IS NULL", viewer.Person.UID, viewer.App.UID).Error
	return list, err
}

// Stop ends the loop, and cancels the call for which it waits.
func (s *Service) Stop(ctx context.Context, caller gate.Caller, uid string) error {
	for {
		// A step that ends at this moment changes the thread, which must then be read again.
		if err := s.stop(ctx, caller, uid); !errors.Is(err, errBusy) {
			return err
		}
	}
}

func (s *Service) stop(ctx context.Context, caller gate.Caller, uid string) error {
	thread, err := s.Get(ctx, caller, uid)
	if err != nil || !thread.Busy() {
		return err
	}
	caller = thread.caller(caller.Person)
	if err := s.stopOpenCall(ctx, caller, thread); err != nil {
		return err
	}
	thread.answerOpenCalls("Not run: the person stopped the conversation.")
	thread.Status, thread.AwaitingUID = models.Completed, nil
	return s.save(ctx, thread)
}

// stopOpenCall gives the open call, if it has been made, its true outcome: cancelled, under way, or already ended.
func (s *Service) stopOpenCall(ctx context.Context, caller gate.Caller, thread *Thread) error {
	if thread.openCall() == nil {
		return nil
	}
	rights, err := s.gate.Rights(ctx, caller)
	if err != nil {
		return err
	}
	uid, err := s.log.Keyed(ctx, *cmp.Or(thread.KeyUID, thread.PersonUID, &thread.AgentUID), thread.callKey())
	if uid = cmp.Or(thread.AwaitingUID, uid); err != nil || uid == nil {
		return err
	}
	action, err := s.withdraw(ctx, *uid)
	if err != nil {
		return err
	}
	return s.tell(ctx, thread, caller, rights, action)
}

// withdraw cancels an action unless it is past that, and returns it as it then stands.
func (s *Service) withdraw(ctx context.Context, uid uuid.UUID) (*models.Action, error) {
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		_, err := actionlog.Cancel(ctx, tx, uid)
		return err
	})
	if err != nil && !fault.Is(err, fault.Conflict) {
		return nil, err
	}
	return s.log.Get(ctx, uid.String())
}

// Resume restarts the loops whose awaited actions are settled.
func (s *Service) Resume(ctx context.Context) error {
	var ready []uuid.UUID
	err := s.db.Gorm(ctx).Model(&models.Conversation{}).Where("status = 'waiting' AND NOT "+actionlog.UnsettledSQL("awaiting_uid")).Pluck("uid", &ready).Error
	if err != nil {
		return err
	}
	for _, uid := range ready {
		thread, err := s.load(ctx, uid)
		if err == nil && thread.Status == models.Waiting {
			thread.Status = models.Working
			err = s.save(ctx, thread)
		}
		if err != nil && !fault.Is(err, fault.Conflict) && !fault.Is(err, fault.NotFound) {
			return err
		}
	}
	return nil
}
