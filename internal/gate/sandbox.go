package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Sandbox makes calls that see each other's writes, as if each were approved. All of it is rolled back.
type Sandbox struct {
	gate   *Gate
	Tx     *database.Tx
	Rights *Rights
}

var errSandbox = errors.New("the sandbox is over")

// Sandbox gives play a sandbox for an agent that runs a playbook, saved or not. Rows that it writes stay locked until
// it returns, so it must be brief.
func (g *Gate) Sandbox(ctx context.Context, caller Caller, playbook *catalog.Playbook, play func(*Sandbox) error) error {
	rights, err := g.Rights(ctx, caller)
	if err != nil {
		return err
	}
	// These rights are not remembered, since their app is no stored version.
	supposed := *rights.App
	supposed.Playbooks = slices.DeleteFunc(slices.Clone(supposed.Playbooks), func(p *catalog.Playbook) bool { return p.Name == playbook.Name })
	supposed.Playbooks = append(supposed.Playbooks, playbook)
	rights = g.rightsOf(policy.For(&supposed, policy.Caller{Agent: rights.Agent, Playbook: playbook}))
	err = g.db.Transact(ctx, func(tx *database.Tx) error {
		if app, err := g.apps.Use(ctx, tx, caller.App); err != nil || app.Version != rights.App.Version {
			return cmp.Or(err, error(fault.New(fault.Unavailable, "The app has just changed. Try again.")))
		}
		return cmp.Or(play(&Sandbox{g, tx, rights}), errSandbox)
	})
	if errors.Is(err, errSandbox) {
		return nil
	}
	return err
}

// Call runs a request as of some time, and returns its action as if it had run, and whether it really would have.
func (s *Sandbox) Call(ctx context.Context, request Request, now time.Time) (action *models.Action, runs bool, err error) {
	request.Via = models.ViaSimulation
	c := s.gate.newCall(simulating, request, s.Rights)
	if err := c.prepare(); err != nil {
		return nil, false, err
	}
	if c.tool.Kind == models.KindSlowRead {
		return nil, false, fault.New(fault.Conflict, "A simulation asks no model, so it cannot go on from here.")
	}
	c.action.CreatedAt, c.action.Arguments = now, c.arguments.String()
	var t trial
	err = c.wherever(func() (err error) {
		if err := s.Tx.WorkIn(ctx, c.source); err != nil {
			return err
		}
		if err := execInBoth(ctx, s.Tx, "SAVEPOINT sandbox"); err != nil {
			return err
		}
		if t, _, err = c.pass(ctx, s.Tx); err != nil {
			return cmp.Or(execInBoth(ctx, s.Tx, "ROLLBACK TO SAVEPOINT sandbox"), err)
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return c.action, t.verdict.Runs, nil
}
