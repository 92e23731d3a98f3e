package playbook

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

const (
	simulated = 30 * 24 * time.Hour
	// A simulation holds the rows that it writes, so it ends before anyone's wait for them would.
	maxSimulation = 3 * time.Second
	maxFirings    = 100
)

// Simulation is what a playbook would have done.
type Simulation struct {
	Runs []*SimulatedRun
	// Firings is how often it would have fired. Runs are fewer if time ran out.
	Firings int
}

// SimulatedRun is one firing.
type SimulatedRun struct {
	*models.Run
	Steps []SimulatedStep
}

// SimulatedStep is a step with the card of what it would do, if that is more than reading.
type SimulatedStep struct {
	models.RunStep
	Card *actionlog.Card
	// Waits means that it would be held. Its card then says why, naming any rule.
	Waits bool
}

// Simulate replays the last 30 days against the rows as they are now, and changes nothing. It takes every call to be
// approved, and every question to get its first option. The playbook need not be saved.
func (s *Service) Simulate(ctx context.Context, admin *policy.Access, playbook *catalog.Playbook) (*Simulation, error) {
	agent := admin.App.Agent(playbook.Agent)
	if agent == nil {
		return nil, fault.New(fault.Conflict, "The playbook's agent no longer exists.")
	}
	org, err := s.Outbound.Providers(ctx, s.DB.Pool)
	if err != nil {
		return nil, err
	}
	var simulation *Simulation
	err = s.Gate.Sandbox(ctx, gate.Caller{App: admin.App.UID, Agent: agent.UID}, playbook, func(box *gate.Sandbox) error {
		firings, err := pastFirings(ctx, box)
		simulation = &Simulation{Firings: len(firings)}
		deadline := time.Now().Add(maxSimulation)
		for _, run := range firings[max(0, len(firings)-maxFirings):] {
			if err != nil || time.Now().After(deadline) {
				break
			}
			run.UID = models.NewUID()
			world := &pretend{box: box, admin: admin, run: &SimulatedRun{Run: run}}
			w := &walk{world: world, inspector: s.Inspector, run: run, playbook: playbook, rights: box.Rights}
			run.Status, run.Message, err = w.progress(ctx, rootScope(box.Rights.Access, playbook, run, org))
			simulation.Runs = append(simulation.Runs, world.run)
		}
		return err
	})
	return simulation, err
}

// pastFirings lists, oldest first, the runs that the last 30 days would have started.
func pastFirings(ctx context.Context, box *gate.Sandbox) (runs []*models.Run, err error) {
	access, since := box.Rights.Access, time.Now().Add(-simulated)
	switch trigger := access.Playbook.Trigger; trigger.Type {
	case catalog.Schedule:
		times, err := scheduleOf(access.App, trigger)
		if err != nil {
			return nil, err
		}
		for at := times.next(since); !at.IsZero() && at.Before(time.Now()); at = times.next(at) {
			runs = append(runs, &models.Run{Cause: times.cause(at), CreatedAt: at})
		}
		return runs, nil
	case catalog.DataChange:
		return pastChanges(ctx, box, since)
	case catalog.Webhook, catalog.UserTriggered: // only their runs tell when they fired
	}
	err = box.Tx.Gorm(ctx).Order("uid").Limit(maxFirings).Find(&runs, "app_uid = ? AND playbook = ? AND created_at > ?", access.App.UID, access.Playbook.Name, since).Error
	if len(runs) > 0 || err != nil || access.Playbook.Trigger.Type == catalog.Webhook {
		return runs, err
	}
	// A button that nobody has pressed yet is tried on the first row.
	run := &models.Run{Cause: models.Cause{Text: "As if someone pressed its button."}, CreatedAt: time.Now()}
	if view := triggerView(access); view != nil {
		session := tables.Session{DB: box.Tx, Now: run.CreatedAt}
		err = session.List(ctx, view, tables.Query{Fields: tables.FieldsOf(view.Columns...), Limit: 1}, func(record tables.Record) bool {
			run.Cause.Record = cellsJSON(view, record.Cells).String()
			return false
		})
	}
	return []*models.Run{run}, err
}

// pastChanges goes by the journal, which has the writes that were made through Remit.
func pastChanges(ctx context.Context, box *gate.Sandbox, since time.Time) (runs []*models.Run, err error) {
	access := box.Rights.Access
	if triggerView(access) == nil {
		return nil, fault.New(fault.Conflict, "The playbook's agent may not read its table.")
	}
	type write struct {
		delta.Change
		at time.Time
	}
	rows, _ := actionlog.LatestWrites(ctx, box.Tx, access.App.UID, triggerView(access).Table.ID, since) // CollectRows reports the error
	var bytes int64
	writes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (w write, err error) {
		size := int64(len(row.RawValues()[1]) + len(row.RawValues()[2]))
		if bytes += size; bytes > journal.MaxBytes {
			return w, fault.New(fault.TooLarge, "The table's changes of the last 30 days pass the limit of 32 MiB that can be simulated.")
		} else if err := memory.Take(ctx, journal.Footprint*size); err != nil {
			return w, err
		}
		err = row.Scan(&w.Table, &w.Before, &w.After, &w.at)
		return w, err
	})
	if err != nil {
		return nil, err
	}
	for _, w := range slices.Backward(writes) {
		cause, err := causeOf(ctx, tables.Session{DB: box.Tx, Now: w.at}, access, w.Change)
		if err != nil {
			return nil, err
		}
		if cause != nil {
			runs = append(runs, &models.Run{Cause: *cause, CreatedAt: w.at})
		}
	}
	return runs, nil
}

// pretend is the world of a simulated run.
type pretend struct {
	box   *gate.Sandbox
	admin *policy.Access
	run   *SimulatedRun
	last  SimulatedStep
}

func (p *pretend) session() tables.Session {
	return tables.Session{DB: p.box.Tx, Now: p.run.CreatedAt.UTC()}
}

func (p *pretend) record(_ context.Context, step models.RunStep) error {
	p.last.RunStep = step
	p.run.Steps, p.last = append(p.run.Steps, p.last), SimulatedStep{}
	return nil
}

func (p *pretend) call(ctx context.Context, request gate.Request) (models.RunStep, error) {
	action, runs, err := p.box.Call(ctx, request, p.run.CreatedAt.UTC())
	if err != nil {
		return models.RunStep{}, err
	}
	step := models.RunStep{Status: models.Executed, Result: cmp.Or(action.Result, "{}")}
	switch action.Tool {
	case catalog.AskHuman:
		step.Result = exactjson.Value{}.With("answer", parsed(action.Arguments).At("options", "0")).String()
	case catalog.DraftForApproval:
		if action, err = actionlog.Lock(ctx, p.box.Tx, uuid.MustParse(parsed(action.Result).Get("draft_uid").Text)); err != nil {
			return step, err
		}
		runs = false
	}
	preview, err := actionlog.PreviewOf(ctx, p.box.Tx, action)
	if err == nil {
		p.last.Waits = !runs
		p.last.Card, err = actionlog.CardOf(ctx, p.box.Tx, action, preview, p.admin)
	}
	return step, err
}

// Notable lists the steps that would write, ask or send something.
func (r *SimulatedRun) Notable() []SimulatedStep {
	return slices.DeleteFunc(slices.Clone(r.Steps), func(step SimulatedStep) bool {
		return step.Card == nil || (len(step.Card.Changes)+len(step.Card.Facts) == 0 && step.Tool != catalog.NotifyUser)
	})
}
