// Package playbook runs playbooks: it fires them, by schedule, data change, webhook or button, and takes each run
// through its steps, every one of which is a call through the gate. All its state is rows, so any node can do any of it.
package playbook

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

// topic is signalled whenever there may be an event to claim or a run to work on.
const topic = "playbooks"

// Service runs the playbooks of every app.
type Service struct {
	DB        *database.DB
	Signals   *database.Signals
	Apps      *apps.Store
	Gate      *gate.Gate
	Log       *actionlog.Log
	Secrets   *secrets.Store
	Outbound  *outbound.Service
	Inspector Inspector
	Logger    *slog.Logger

	// stalled holds until when some tables' events wait, and failing the sources whose last fetch failed.
	stalled, failing sync.Map

	eventsTurn, runsTurn turn
}

// Work claims events and runs as they come, until ctx ends or the database fails. Several may work at once.
func (s *Service) Work(ctx context.Context) error {
	return s.Signals.Wait(ctx, topic, time.Hour, func() (bool, error) { return false, s.Drain(ctx) })
}

// Drain works until no event is left, and no run that can go on.
func (s *Service) Drain(ctx context.Context) error {
	ctx = database.Glancing(ctx) // every app shares the workers
	for ctx.Err() == nil {
		claimed, err := s.claimEvents(ctx)
		if err != nil {
			return err
		}
		if worked, err := s.workOnOne(ctx); err != nil || (!worked && !claimed) {
			return err
		}
	}
	return nil
}

// start adds a run, unless one with the same Once exists, and reports whether it did.
func start(ctx context.Context, tx *database.Tx, app *catalog.App, playbook *catalog.Playbook, run *models.Run) (bool, error) {
	kept := *playbook
	kept.Source = ""
	definition, _ := json.Marshal(kept) // plain data cannot fail
	run.UID = models.NewUID()
	run.AppUID = app.UID
	run.Playbook = playbook.Name
	run.Definition = string(definition)
	run.Status, run.Depth = models.Working, run.Depth+1
	if run.Depth > playbook.Guardrails.Recursion() {
		run.Status = models.Broken
		run.Message = fmt.Sprintf("The run did not start: playbooks have set each other off %d times in a row, which is this one's max_recursion.", run.Depth-1)
	}
	created := tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(run)
	if created.Error != nil || created.RowsAffected == 0 {
		return false, created.Error
	}
	if run.Status == models.Broken {
		return true, tellOfFailure(ctx, tx, run)
	}
	_, err := tx.Exec(ctx, "SELECT pg_notify('remit', $1)", topic)
	return true, err
}

// accessOf is what a playbook's agent may do in it, or nil if the agent is gone.
func accessOf(app *catalog.App, playbook *catalog.Playbook) *policy.Access {
	if agent := app.Agent(playbook.Agent); agent != nil {
		return policy.For(app, policy.Caller{Agent: agent, Playbook: playbook})
	}
	return nil
}

// report keeps why a playbook did not fire, for its page. Only the latest is kept, so a stranger cannot fill a table.
func report(ctx context.Context, db database.Querier, app *catalog.App, playbook *catalog.Playbook, problem string) error {
	_, err := db.Exec(ctx, `
		INSERT INTO remit.playbook_states (app_uid, playbook, problem, problem_at) VALUES ($1, $2, $3, now())
		ON CONFLICT (app_uid, playbook) DO UPDATE SET problem = $3, problem_at = now()`, app.UID, playbook.Name, fault.Shorten(problem, 500))
	return err
}
