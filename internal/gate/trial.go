package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/rules"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/gate/budget"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// trial is a call that has run under a savepoint, and may yet be taken back.
type trial struct {
	began   time.Time
	outcome toolbox.Outcome
	preview actionlog.Preview
	verdict policy.Verdict
	// rules are those that hold it.
	rules rules.Matched
	// marks are those that its context had when it began.
	marks models.Marks
	// unrecorded counts the rows that it reached and that the journal does not record.
	unrecorded int
}

// try runs the tool under a savepoint, and assesses what the journal says it did.
func (c *call) try(ctx context.Context, tx *database.Tx) (t trial, err error) {
	t.began = time.Now()
	// The journal records what follows under the call's action, up to its limit.
	for _, tx := range tx.Both() {
		var opening pgx.Batch
		opening.Queue(journal.OpenSQL, c.action.UID.String(), c.rights.App.UID.String())
		opening.Queue("SAVEPOINT trial")
		if err := tx.Queue(ctx, &opening); err != nil {
			return t, err
		}
	}
	if err := c.askMarks(ctx, tx, &t.marks); err != nil {
		return t, err
	}
	var cascades *tables.Cascades
	if !c.confined() {
		if cascades, err = c.session(tx).Cascades(ctx, c.rights.Access); err != nil {
			return t, err
		}
	}
	if t.outcome, err = c.run(ctx, tx); err != nil {
		return t, err
	}
	if err := cascades.Settle(ctx); err != nil {
		return t, err
	}
	if err := c.fetchWrites(ctx, tx); err != nil {
		return t, err
	}
	var effect delta.Effect
	switch {
	case t.outcome.Unloaded == 0:
		effect, err = journal.SoFar(ctx, tx, c.action.UID)
	case c.rights.Agent != nil || !c.rights.Admin():
		err = fmt.Errorf("%s wrote rows unread for someone who is no admin", c.tool.Name)
	default:
		effect, err = c.loadForRules(ctx, tx, &t.outcome)
	}
	if err != nil {
		return t, err
	}
	err = c.assess(ctx, tx, &t, effect, cascades)
	return t, err
}

// assess checks the effect of a trial that has its outcome, and judges it.
func (c *call) assess(ctx context.Context, tx *database.Tx, t *trial, effect delta.Effect, cascades *tables.Cascades) (err error) {
	authority := c.tool.Authority(c.rights.Access)
	if t.outcome.OwnAuthority {
		authority = c.rights.Authority()
	}
	if err := c.session(tx).CheckEffect(ctx, authority, effect); err != nil {
		return err
	}
	t.preview = actionlog.Preview{Effect: effect, Facts: t.outcome.Facts, Basis: t.outcome.Basis, At: t.began}
	if t.unrecorded, err = t.addUnrecorded(ctx, cascades); err != nil {
		return err
	}
	if err := c.checkLimits(*t); err != nil {
		return err
	}
	// Release 0.1.0 did not record Named. Once such a call has been edited, what it first named stays unknown.
	if c.action.Named != nil || c.action.OriginalArguments == "" {
		c.action.Named = c.named(c.steps(*t), c.action.Named...)
	}
	if agent := c.rights.Agent; agent != nil {
		if t.preview.Overruns, err = budget.Overruns(ctx, tx, c.rights.App, agent, c.action, effect, t.unrecorded); err != nil {
			return err
		}
		for _, overrun := range t.preview.Overruns {
			for _, id := range slices.Concat(slices.Collect(maps.Values(overrun.From))...) {
				c.used.Column(int32(id)) // as with a rule
			}
		}
	}
	if t.rules, err = c.matchRules(ctx, tx, *t); err != nil {
		return err
	}
	if heeds(c.request.Caller, c.rights) {
		if err := tx.Flush(ctx); err != nil { // as a rule its marks have long come
			return err
		}
	}
	t.verdict, err = c.judge(ctx, tx, *t)
	return err
}

// steps are the calls that a trial has made: those that its tool wraps, or else its own.
func (c *call) steps(t trial) []toolbox.Step {
	if c.tool.Steps != nil {
		return t.outcome.Steps
	}
	return []toolbox.Step{{Tool: c.tool, Arguments: c.arguments, Effect: t.preview.Effect}}
}

// named adds to known the ids of what some of the call's steps name. It is never nil.
func (c *call) named(steps []toolbox.Step, known ...int32) []int32 {
	ids := append([]int32{}, known...)
	for _, step := range steps {
		for _, id := range step.Named(c.rights.Access, c.action.Bindings) {
			if id >= catalog.FirstID && !slices.Contains(ids, int32(id)) {
				ids = append(ids, int32(id))
			}
		}
	}
	return ids
}

// takeBack undoes a trial, and releases the rows that it locked.
func takeBack(ctx context.Context, tx *database.Tx) error {
	return execInBoth(ctx, tx, "ROLLBACK TO SAVEPOINT trial")
}

func execInBoth(ctx context.Context, tx *database.Tx, sql string) error {
	for _, tx := range tx.Both() {
		if _, err := tx.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// writesInSource reports whether the call is one that writes rows, in a source where Remit may.
func (c *call) writesInSource(tx *database.Tx) bool {
	return tx.Linked() && actionlog.OnRows(c.tool.Kind) && c.rights.App.Writes(tx.Data().Source())
}

// fetchWrites brings the journal up to date with what the call has written in a source.
func (c *call) fetchWrites(ctx context.Context, tx *database.Tx) error {
	if !c.writesInSource(tx) {
		return nil
	}
	return journal.Fetch(ctx, tx.Data(), c.action.UID)
}

// describe records on the action what a trial found.
func (c *call) describe(t trial) error {
	action := c.action
	action.Risk, action.UndoesUID = t.verdict.Risk, t.outcome.Undoes
	action.Summary = fault.Shorten(cmp.Or(t.outcome.Summary, actionlog.WithMessages(actionlog.Summarize(c.rights.App, t.preview.Effect), t.preview.Facts)), maxLabel)
	err := actionlog.SetPreview(action, t.preview)
	action.RowCount += t.outcome.Unloaded
	return err
}
