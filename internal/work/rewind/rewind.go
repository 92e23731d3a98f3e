// Package rewind takes back all that an agent did since some time, with what its writes set off in playbooks. Each
// write is undone by a call through the gate, and all progress is rows, so any node can go on after a crash.
package rewind

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

// Service rewinds the agents of every app.
type Service struct {
	db      *database.DB
	signals *database.Signals
	apps    *apps.Store
	gate    *gate.Gate
	queue   *jobs.Queue
}

// New returns the service, and has queue carry out its rewinds.
func New(db *database.DB, signals *database.Signals, store *apps.Store, g *gate.Gate, queue *jobs.Queue) *Service {
	s := &Service{db: db, signals: signals, apps: store, gate: g, queue: queue}
	jobs.Handle(queue, s.work)
	g.VoidWith(unrecord)
	return s
}

var (
	errNotAdmin = fault.New(fault.Forbidden, "Only an admin can rewind an agent.")
	errNoRewind = fault.New(fault.NotFound, "There is no such rewind.")
)

// draft checks a request, and returns the rewind that it asks for.
func draft(viewer *policy.Access, name string, since time.Time) (*models.Rewind, error) {
	agent := viewer.App.Agent(name)
	switch {
	case !viewer.Admin():
		return nil, errNotAdmin
	case agent == nil:
		return nil, fault.New(fault.NotFound, "There is no such agent.")
	case since.After(time.Now()):
		return nil, fault.Field("since", "must not be in the future")
	}
	return &models.Rewind{AppUID: viewer.App.UID, AgentUID: agent.UID, Agent: agent.Name, PersonUID: viewer.Person.UID, Since: since.UTC()}, nil
}

// Start pauses an agent, which waits for its calls under way, and begins to rewind it. The agent stays paused.
func (s *Service) Start(ctx context.Context, viewer *policy.Access, via models.Via, agent string, since time.Time) (uuid.UUID, error) {
	r, err := draft(viewer, agent, since)
	if err != nil {
		return uuid.Nil, err
	}
	r.UID, r.Via, r.Status = models.NewUID(), via, models.Working
	actor := audit.Actor{Person: viewer.Person}
	begin := func(tx *database.Tx, _ *catalog.App) error {
		if err := tx.Gorm(ctx).Create(r).Error; database.State(err) == database.UniqueViolation {
			return fault.New(fault.Conflict, "%s is already being rewound. Wait for that to end.", r.Agent)
		} else if err != nil {
			return err
		}
		entry := audit.Entry{App: &r.AppUID, Act: "agent.rewind", Summary: "rewind " + r.Agent + " to " + r.Since.Format(time.RFC3339), Details: []string{r.UID.String()}}
		if err := actionlog.Audit(ctx, tx, actor, entry); err != nil {
			return err
		}
		return s.queue.Enqueue(ctx, tx, job{r.UID})
	}
	_, err = s.apps.Change(ctx, actor, r.AppUID, apps.Options{Then: begin}, func(app *catalog.App) error {
		if agent := app.AgentByUID(r.AgentUID); agent != nil {
			agent.Paused = true
		}
		return nil
	})
	return r.UID, err
}

// Get reports on a rewind once it has ended, or as it stands when patience runs out.
func (s *Service) Get(ctx context.Context, viewer *policy.Access, uid string, patience time.Duration) (*models.RewindReport, error) {
	if !viewer.Admin() {
		return nil, errNotAdmin
	}
	parsed, err := uuid.Parse(uid)
	if err != nil {
		return nil, errNoRewind
	}
	var r models.Rewind
	err = s.signals.Wait(ctx, parsed.String(), patience, func() (bool, error) {
		err := s.db.Gorm(ctx).Take(&r, "uid = ? AND app_uid = ?", parsed, viewer.App.UID).Error
		return r.Status != models.Working, err
	})
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, errNoRewind
	} else if err != nil {
		return nil, err
	}
	steps, err := s.steps(ctx, r.UID)
	if err != nil {
		return nil, err
	}
	return s.report(ctx, &r, steps)
}

func (s *Service) steps(ctx context.Context, rewind uuid.UUID) (steps []*models.RewindStep, err error) {
	err = s.db.Gorm(ctx).Order("position, action_uid").Find(&steps, "rewind_uid = ?", rewind).Error
	return steps, err
}

// Of lists an agent's latest rewinds.
func (s *Service) Of(ctx context.Context, agent *catalog.Agent) (rewinds []*models.Rewind, err error) {
	err = s.db.Gorm(ctx).Order("uid DESC").Limit(10).Find(&rewinds, "agent_uid = ?", agent.UID).Error
	return rewinds, err
}
