package gate

import (
	"cmp"
	"context"

	"remit/internal/actionlog"
	"remit/internal/audit"
	"remit/internal/database"
	"remit/internal/policy"
	"remit/models"
)

// Rehearsal is what a call would do.
type Rehearsal struct {
	// Result is JSON. It is empty for work outside Remit, which a rehearsal never starts.
	Result  []byte
	Verdict policy.Verdict
	Card    *actionlog.Card
}

// Rehearse runs a request for an admin and takes it back. The log keeps only that the admin tried it.
func (g *Gate) Rehearse(ctx context.Context, admin *models.Person, request Request) (*Rehearsal, error) {
	holding, err := g.Holding(ctx, request.Caller)
	if err != nil {
		return nil, err
	}
	c := &call{Gate: g, request: request, holding: holding, action: NewAction(request, holding)}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	entry := audit.Entry{App: &holding.App.UID, Act: "dry_run", Summary: "try " + c.tool.Name + " as a dry run"}
	err = g.db.Transact(ctx, func(tx *database.Tx) error { return audit.Record(ctx, tx, audit.Actor{Person: admin}, entry) })
	if err != nil {
		return nil, err
	}
	if c.tool.Kind.Is().ReadOnly {
		outcome, err := c.run(ctx, nil)
		return &Rehearsal{Result: outcome.Result, Verdict: holding.RunOrHold(c.tool.Risk, 0)}, err
	}
	var rehearsal *Rehearsal
	_, err = c.once(ctx, func(tx *database.Tx) (*models.Action, error) {
		t, err := c.runTrial(ctx, tx)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(takeBack(ctx, tx), c.describe(t)); err != nil {
			return nil, err
		}
		rehearsal = &Rehearsal{Result: t.outcome.Result, Verdict: t.verdict}
		rehearsal.Verdict.Reason = t.preview.Explain(t.verdict.Reason, c.holding.Authority())
		rehearsal.Card, err = actionlog.CardOf(ctx, tx, c.action, t.preview, g.Viewer(holding.App, admin))
		return c.action, err
	})
	return rehearsal, err
}
