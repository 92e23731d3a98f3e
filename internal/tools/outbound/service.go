package outbound

import (
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// Service sends messages.
type Service struct {
	db      *database.DB
	apps    *apps.Store
	secrets *secrets.Store
	queue   *jobs.Queue
	fixed   Providers
	mailer  mailer
}

// New returns the service, and has queue send its messages. fixed overrides what admins set.
func New(db *database.DB, store *apps.Store, vault *secrets.Store, queue *jobs.Queue, fixed Providers) (*Service, error) {
	if err := fixed.Check(); err != nil {
		return nil, fmt.Errorf("the providers' variables: %w", err)
	}
	s := &Service{db: db, apps: store, secrets: vault, queue: queue, fixed: fixed}
	jobs.Handle(queue, s.deliver)
	return s, nil
}

// Prepare is all that an outbound tool does inside its call: it checks the message, and enqueues a job that goes with
// the savepoint unless the gate keeps the call.
func (s *Service) Prepare(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
	message, err := Read(call.Access.App, call.Action, call.Arguments)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	if err := CheckRecipients(ctx, call.Session, call.Access, message.Recipients()); err != nil {
		return toolbox.Outcome{}, err
	}
	if r, ok := message.(*request); ok {
		if _, _, err := r.filled(ctx, s.secrets, call.State); err != nil {
			return toolbox.Outcome{}, err
		}
	}
	outcome := toolbox.Outcome{Recipients: message.Recipients(), Facts: message.Facts()}
	if m, ok := message.(*email); ok {
		if outcome.OtherSender, err = s.otherSender(ctx, call, m); err != nil {
			return outcome, err
		} else if outcome.OtherSender {
			outcome.Facts = slices.Insert(outcome.Facts, 1, actionlog.Fact{Label: actionlog.SenderFact, Text: "This is not the organization's own sender."})
		}
	}
	return outcome, s.queue.Enqueue(ctx, call.State, sendJob{Action: call.Action.UID})
}

// otherSender reports whether an email is from neither the configured sender nor one that an admin wrote in a playbook.
// Another name on the configured address is another sender.
func (s *Service) otherSender(ctx context.Context, call *toolbox.Call, m *email) (bool, error) {
	admins := slices.ContainsFunc(toolbox.Bound(call.Action, call.Arguments), func(b models.Binding) bool { return slices.Equal(b.Path, []string{"from"}) })
	if len(m.from) == 0 || admins {
		return false, nil
	}
	providers, err := s.Providers(ctx, call.State)
	own, _ := mail.ParseAddress(providers.MailFrom) // with none set, every sender is another
	return own == nil || !strings.EqualFold(own.Address, m.from[0].Address) || (m.from[0].Name != "" && m.from[0].Name != own.Name), err
}

// Send sends Remit's own words, such as a test or a notice, at once and only once. They hold no app's data, so no
// app's rules apply. If they may have arrived, its error is ErrInDoubt.
func (s *Service) Send(ctx context.Context, tool, to, subject, text string) error {
	providers, err := s.Providers(ctx, s.db.Pool)
	if err != nil {
		return err
	}
	return s.sendBy(ctx, providers, tool, to, subject, text)
}

func (s *Service) sendBy(ctx context.Context, providers Providers, tool, to, subject, text string) error {
	arguments := exactjson.Value{}
	for name, value := range map[string]string{"to": to, "channel": to, "subject": subject, "body": text, "text": text} {
		arguments = arguments.With(name, exactjson.Text(value))
	}
	message, err := Read(nil, &models.Action{Tool: tool}, arguments)
	if err != nil {
		return err
	}
	switch end := message.send(ctx, s, providers); {
	case end.failure != nil:
		return end.failure
	case end.result.Get("delivered").Text != "true":
		return fault.New(fault.NotConfigured, "No provider is set for this.")
	}
	return nil
}
