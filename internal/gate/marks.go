package gate

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// A model may obey whatever it reads. So the gate marks a caller's context with the labels of all that it is told, before
// it is told, and judges each write by the marks that are stored at that moment and by the write's own reads.

// maxRemembered bounds the contexts of which a node knows the marks.
const maxRemembered = 10_000

// stored is the marks that this node has lately made durable, so that a read which adds none costs no statement.
// It only saves writes: a call is never judged by it.
type stored struct {
	mu       sync.RWMutex
	contexts map[uuid.UUID]storedMarks
}

type storedMarks struct {
	marks models.Marks
	at    time.Time
}

// lacks reports whether a context must be written to, for some marks or to put off its lapse.
func (s *stored) lacks(of actionlog.Context, marks models.Marks) bool {
	if of.UID == uuid.Nil || len(marks) == 0 && !of.Lapses {
		return false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	known := s.contexts[of.UID]
	return time.Since(known.at) >= actionlog.RenewEvery || !known.marks.Covers(marks)
}

// add is for marks that have committed, by a statement that was not sent before since.
func (s *stored) add(to actionlog.Context, marks models.Marks, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contexts == nil || len(s.contexts) >= maxRemembered {
		s.contexts = map[uuid.UUID]storedMarks{}
	}
	if known := s.contexts[to.UID]; since.Sub(known.at) < actionlog.RenewEvery {
		marks = known.marks.With(marks)
	}
	s.contexts[to.UID] = storedMarks{marks, since}
}

// mark makes some marks of a caller's durable.
func (g *Gate) mark(ctx context.Context, caller Caller, rights *Rights, marks models.Marks) error {
	if !rights.Watched() || !g.stored.lacks(caller.Context, marks) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime)
	defer cancel()
	now := time.Now()
	err := g.log.Mark(ctx, caller.App, caller.Context, marks)
	if err == nil {
		g.stored.add(caller.Context, marks, now)
	}
	return err
}

// Tell returns an action's envelope for its caller, whose context has then read what that holds.
func (g *Gate) Tell(ctx context.Context, caller Caller, rights *Rights, action *models.Action) (actionlog.Envelope, error) {
	if err := g.mark(ctx, caller, rights, rights.MarksOfOutcome(action)); err != nil {
		return actionlog.Envelope{}, &fault.Error{Code: fault.Unavailable, Cause: err, Message: "The action " + action.UID.String() + " is " + string(action.Status) +
			", but the database went away before more could be told. Do not repeat a write; ask for that action again."}
	}
	return g.log.Envelope(action, rights.Access), nil
}

// ownMarks are those of the columns that the call itself has used.
func (c *call) ownMarks() models.Marks { return c.rights.MarksOfColumns(c.action.UID, c.used) }

// heeds reports whether a caller's context can have marks. In an app with no labels, only its maker gives it any.
func heeds(caller Caller, rights *Rights) bool {
	return rights.Misleadable() && caller.Context.UID != uuid.Nil && (rights.Watched() || !caller.Context.Lapses)
}

// askMarks has a write's transaction read its context's marks, along with whatever it sends next.
func (c *call) askMarks(ctx context.Context, tx *database.Tx, into *models.Marks) error {
	if !heeds(c.request.Caller, c.rights) {
		return nil
	}
	var batch pgx.Batch
	actionlog.AskMarks(&batch, c.request.Caller.Context, into)
	return tx.Queue(ctx, &batch)
}

// markWith has a write's own marks commit with it. It returns what to call once they have.
func (c *call) markWith(ctx context.Context, tx *database.Tx) (committed func(), err error) {
	to, marks, now := c.request.Caller.Context, c.ownMarks(), time.Now()
	if !c.rights.Watched() || !c.stored.lacks(to, marks) {
		return func() {}, nil
	}
	var batch pgx.Batch
	actionlog.QueueMarks(&batch, c.rights.App.UID, to, marks)
	return func() { c.stored.add(to, marks, now) }, tx.Queue(ctx, &batch)
}

// marksOf returns those that a caller's context has now.
func (g *Gate) marksOf(ctx context.Context, caller Caller) (models.Marks, error) {
	if caller.Context.UID == uuid.Nil {
		return nil, nil
	}
	return g.log.MarksOf(ctx, caller.Context)
}

// queueInheritance adds to a batch the statement, if one is needed, that gives a context its maker's marks.
func (g *Gate) queueInheritance(ctx context.Context, batch *pgx.Batch, maker Caller, heir actionlog.Context, untrusted bool) error {
	marks, err := g.marksOf(ctx, maker)
	if untrusted {
		marks = marks.With(models.Marks{models.Untrusted.From(models.FromPrompt): uuid.Nil})
	}
	if len(marks) > 0 {
		actionlog.QueueMarks(batch, maker.App, heir, marks)
	}
	return err
}

// Inherit gives a context the marks of a caller who is about to put words into it.
func (g *Gate) Inherit(ctx context.Context, maker Caller, heir actionlog.Context, untrusted bool) error {
	var batch pgx.Batch
	if err := g.queueInheritance(ctx, &batch, maker, heir, untrusted); err != nil || batch.Len() == 0 {
		return err
	}
	return g.db.Pool.SendBatch(ctx, &batch).Close()
}
