package playbook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// Loop is the tool of a step that is a for_each.
const Loop = "for_each"

// world is where a walk's calls go: through the gate for real, or into a sandbox.
type world interface {
	session() tables.Session
	// call returns the step as its action leaves it.
	call(context.Context, gate.Request) (models.RunStep, error)
	record(context.Context, models.RunStep) error
}

// walk goes through a run from its first step. What is already taken is only read back, so a run keeps no place of
// its own, and one that waits holds nothing but its rows.
type walk struct {
	world
	inspector Inspector
	run       *models.Run
	playbook  *catalog.Playbook
	rights    *gate.Rights
	taken     map[string]models.RunStep

	// calls counts the steps so far that called a tool, and kept the bytes of all their results.
	calls, kept int
	// stops says why each round, or the run, ended early.
	stops []string
	// faulted means that one of them was not a person's own choice.
	faulted bool
	// obstacle is set if the walk has stopped at one.
	obstacle models.Obstacle
}

// maxKept bounds the results of a run's steps, which are all in memory while it is walked.
const maxKept = 64 << 20

var (
	errMaxSteps = errors.New("max_steps")
	errMaxKept  = fault.New(fault.TooLarge, "The run stopped: the results of its steps have passed the limit of 64 MiB.")
)

// progress walks as far as it can, and says where the run then stands.
func (w *walk) progress(ctx context.Context, s scope) (status models.Progress, message string, err error) {
	if app := w.rights.App; w.inspector.misses(app.AsAccepted(), app, w.playbook) {
		w.obstacle = models.AppChange
		return models.Waiting, awaitSchema, nil
	}
	s = s.reading(ctx, w.session())
	for _, let := range w.playbook.Let {
		v, err := s.expression(let.Text)
		if err != nil {
			w.faulted = true
			return models.Broken, "let." + let.Name + ": " + err.Error(), lasting(err)
		}
		s = s.with(let.Name, v)
	}
	status, err = w.steps(ctx, "", w.playbook.Steps, s)
	switch blocked, _ := errors.AsType[*blockage](err); {
	case blocked != nil:
		w.obstacle = blocked.until
		return models.Waiting, blocked.why, nil //nolint:nilerr // a blockage is where the run stands, and no failure
	case errors.Is(err, errMaxSteps):
		w.faulted = true
		return models.Broken, fmt.Sprintf("The run stopped at its max_steps of %d.", w.playbook.Guardrails.Steps()), nil
	case errors.Is(err, errMaxKept):
		w.faulted = true
		return models.Broken, errMaxKept.Message, nil
	case status == models.Broken:
		message = w.stops[len(w.stops)-1]
	case len(w.stops) > 0:
		message = catalog.Count(len(w.stops), "round") + " ended early. " + w.stops[0]
	}
	return status, message, err
}

// lasting returns an error only if trying again later might help. Any other is the step's own outcome.
func lasting(err error) error {
	if err != nil && database.Explain(err).Code == fault.Unavailable && !errors.Is(err, policy.ErrWithdrawn) {
		return err
	}
	return nil
}

func (w *walk) steps(ctx context.Context, prefix string, steps []*catalog.Step, s scope) (models.Progress, error) {
	for i, step := range steps {
		path := prefix + strconv.Itoa(i+1)
		taken, err := w.take(ctx, path, step, s.reading(ctx, w.session()))
		status := models.Completed
		switch {
		case err != nil:
			return models.Working, err
		case taken.Status == models.Executed && step.ForEach != "":
			status, err = w.rounds(ctx, path, step, s, parsed(taken.Result))
		case passed(taken):
			s = s.withResult(step, i, prefix == "", value{parsed(taken.Result), w.resultShape(step, s)})
		case taken.Status.Settled() && taken.Status != models.Unknown: // on that one, a person has yet to choose
			status = models.Broken
			w.faulted = w.faulted || taken.Status == models.Refused || taken.Status == models.Failed || taken.Status == models.Expired
			w.stops = append(w.stops, fmt.Sprintf("Step %s (%s) is %s. %s", path, taken.Tool, taken.Status, taken.Message))
		default:
			status = models.Waiting
		}
		if err != nil || status != models.Completed {
			return status, err
		}
	}
	return models.Completed, nil
}

// passed reports whether the run goes on after a step. It does not wait out a message's undo window.
func passed(step models.RunStep) bool {
	return step.Status == models.Executed || step.Status == models.NotNeeded || (step.Status == models.Running && step.Result != "")
}

func (w *walk) resultShape(step *catalog.Step, s scope) *shape {
	s.fetch = nil
	if checked, _ := s.prepare(w.playbook, w.rights.Tools(), step); checked != nil {
		return checked.result()
	}
	return nil
}

// rounds do not wait for each other, and one that ends early does not end the run.
func (w *walk) rounds(ctx context.Context, path string, loop *catalog.Step, s scope, list exactjson.Value) (models.Progress, error) {
	checking, status := s, models.Completed
	checking.fetch = nil
	_, item, _ := checking.list(loop.ForEach) // without its shape, an item is plain JSON
	for i, json := range list.Items {
		round := value{json, item}
		reached, err := w.steps(ctx, path+"."+strconv.Itoa(i+1)+".", loop.Steps, s.with(loop.As, round).ledBy(round))
		if err != nil {
			return reached, err
		}
		if reached == models.Waiting {
			status = reached
		}
	}
	return status, nil
}

// take returns a step as it was taken before, or takes it now.
func (w *walk) take(ctx context.Context, path string, step *catalog.Step, s scope) (models.RunStep, error) {
	taken, found := w.taken[path]
	if !found {
		if w.calls == w.playbook.Guardrails.Steps() {
			return taken, errMaxSteps
		} else if w.kept > maxKept {
			return taken, errMaxKept
		}
		var err error
		taken, err = w.attempt(ctx, path, step, s)
		if blocked := w.blockageOf(step, err); blocked != nil {
			return taken, blocked
		} else if lasting(err) != nil {
			return taken, err
		} else if err != nil {
			taken = models.RunStep{Status: models.Refused, Message: message(err)}
		}
		taken.RunUID = w.run.UID
		taken.Path = path
		taken.Tool = cmp.Or(step.Tool, Loop)
		taken.CreatedAt = time.Now()
		if err := w.record(ctx, taken); err != nil {
			return taken, err
		}
		if err := memory.Take(ctx, 3*int64(len(taken.Result))); err != nil {
			return taken, err
		}
	}
	w.kept += len(taken.Result)
	if step.Tool != "" && taken.Status != models.NotNeeded {
		w.calls++
	}
	return taken, nil
}

func message(err error) string {
	if database.State(err) != "" {
		err = database.Explain(err) // the database's own words can quote rows
	}
	return fault.Shorten(err.Error(), 1000)
}

func (w *walk) attempt(ctx context.Context, path string, step *catalog.Step, s scope) (models.RunStep, error) {
	// Conditions and lists wait too, so that they are judged on the rows as they are when the run goes on.
	if w.rights.App.Paused(w.rights.Agent) {
		return models.RunStep{}, gate.ErrPaused
	}
	if needed, err := s.holds(step.If); err != nil || !needed {
		return models.RunStep{Status: models.NotNeeded}, err
	}
	if step.ForEach != "" {
		list, _, err := s.list(step.ForEach)
		if most, calls := w.playbook.Guardrails.Steps(), len(list.Items)*sureCalls(step); len(list.Items) > most || w.calls+calls > most {
			err = fault.New(fault.TooLarge, "The list has %d items, which would take the run past the playbook's max_steps of %d. No round was begun.", len(list.Items), most)
		}
		return models.RunStep{Status: models.Executed, Result: list.String()}, err
	}
	prepared, err := s.prepare(w.playbook, w.rights.Tools(), step)
	if err != nil {
		return models.RunStep{}, err
	}
	return w.call(ctx, gate.Request{
		Caller: callerOf(w.rights), Via: models.ViaPlaybook, Tool: step.Tool, Arguments: prepared.arguments.Append(nil),
		Run: &w.run.UID, Step: path, Bindings: prepared.bindings, Named: slices.Compact(slices.Sorted(slices.Values(*prepared.quoted))), Reasoning: w.run.Cause.Text,
	})
}

// sureCalls counts the calls that each round of a loop makes, whatever its conditions come to.
func sureCalls(loop *catalog.Step) (n int) {
	for _, step := range loop.Steps {
		if step.Tool != "" && step.If == "" {
			n++
		}
	}
	return n
}

func callerOf(rights *gate.Rights) gate.Caller {
	return gate.Caller{App: rights.App.UID, Agent: rights.Agent.UID, Playbook: rights.Playbook.Name}
}
