package gate

import (
	"context"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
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
	return g.RehearseUnsaved(ctx, admin, request, nil)
}

// RehearseUnsaved is Rehearse for a tool that no toolbox has yet: an endpoint as its form has it.
func (g *Gate) RehearseUnsaved(ctx context.Context, admin *models.Person, request Request, unsaved *toolbox.Tool) (*Rehearsal, error) {
	rights, err := g.Rights(ctx, request.Caller)
	if err != nil {
		return nil, err
	}
	c := g.newCall(rehearsing, request, rights)
	c.tool = unsaved
	if err := c.prepare(); err != nil {
		return nil, err
	}
	entry := audit.Entry{App: &rights.App.UID, Act: "dry_run", Summary: "try " + c.tool.Name + " as a dry run"}
	err = g.db.Transact(ctx, func(tx *database.Tx) error { return actionlog.Audit(ctx, tx, audit.Actor{Person: admin}, entry) })
	if err != nil {
		return nil, err
	}
	if c.tool.Kind.Is().ReadOnly {
		outcome, err := c.run(ctx, nil)
		return &Rehearsal{Result: outcome.Result, Verdict: rights.RunOrHold(c.tool.Risk, 0)}, err
	}
	leave, err := c.queue(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	var rehearsal *Rehearsal
	rehearse := func(tx *database.Tx) (*models.Action, error) {
		t, _, err := c.pass(ctx, tx)
		if err != nil {
			return nil, err
		}
		rehearsal = &Rehearsal{Result: t.outcome.Result, Verdict: t.verdict}
		rehearsal.Verdict.Reason = t.preview.Explain(t.verdict.Reason, c.rights.Authority())
		rehearsal.Card, err = actionlog.CardOf(ctx, tx, c.action, t.preview, g.Viewer(rights.App, admin))
		return c.action, err
	}
	err = c.wherever(func() error { _, err := c.unlessRepeated(ctx, rehearse); return err })
	return rehearsal, err
}
