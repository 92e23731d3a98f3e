package chat

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/models"
)

// caller is who the thread's calls are made as.
func (t *Thread) caller(person *models.Person) gate.Caller {
	return gate.Caller{App: t.AppUID, Agent: t.AgentUID, Person: person, Key: t.key(), Scope: t.Scope, Context: t.context()}
}

func (t *Thread) key() uuid.UUID { return *cmp.Or(t.KeyUID, &uuid.Nil) }

// context keeps the thread's marks. A scoped key's thread shares the key's, since a model may hold that and read the replies.
func (t *Thread) context() actionlog.Context { return actionlog.Context{UID: cmp.Or(t.key(), t.UID)} }

// tell gives the open call the outcome of its action.
func (s *Service) tell(ctx context.Context, thread *Thread, caller gate.Caller, rights *gate.Rights, action *models.Action) error {
	envelope, err := s.gate.Tell(ctx, caller, rights, action)
	if err == nil {
		thread.answer(envelope, rights.Sight())
	}
	return err
}
