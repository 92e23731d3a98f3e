package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

var errWithdrawn = policy.Withdrawn("a table or column that this call needs")

// blameDrift returns what a failed attempt comes to. If a migration has overtaken it, or has been taken back, it starts over.
func (c *call) blameDrift(ctx context.Context, cause error) error {
	cause = c.blameWithdrawal(c.request, cause)
	for _, source := range catalog.Databases(c.suspects(cause)) {
		app := c.rights.App
		if now, err := c.apps.Notice(ctx, app, app.AttachedIn(source)); err == nil && now.Version != app.Version {
			return actionlog.ErrOutdated
		}
	}
	return cause
}

// suspects lists the attached tables of which a change could explain a failure.
func (c *call) suspects(cause error) []*catalog.Table {
	attached, state := c.rights.App.AttachedTables(), database.State(cause)
	misfit := errors.Is(cause, tables.ErrMigrated) || strings.HasPrefix(state, "42") || strings.HasPrefix(state, "22")
	// Arguments are checked before the table is looked at, and may hold a value that an enum has just gained.
	own := c.tool != nil && c.tool.Table != nil && c.tool.Table.Attached()
	unchecked := own && fault.Is(cause, fault.Invalid) && c.request.progress(c.rights).stage == toolFound
	switch {
	case errors.Is(cause, database.ErrCommit):
	case errors.Is(cause, policy.ErrWithdrawn):
		return slices.DeleteFunc(attached, func(t *catalog.Table) bool { return !t.Drifted() })
	case unchecked, misfit && own:
		return []*catalog.Table{c.tool.Table}
	case misfit:
		return attached
	}
	return nil
}

// blameWithdrawal rewords the refusal of a request that would get further if nothing were withdrawn. So it tells a
// caller only of what they could use before.
func (c *call) blameWithdrawal(request Request, refusal error) error {
	if code := fault.From(refusal).Code; code != fault.Invalid && code != fault.NotFound && code != fault.Forbidden || c.rights.AsAccepted() == nil {
		return refusal
	}
	if was, now := request.progress(c.rights.accepted()), request.progress(c.rights); was.stage > now.stage || was.stage == now.stage && was.problems < now.problems {
		return errWithdrawn
	}
	return refusal
}

// progress is how far a request gets before it is run, and how many of its arguments are at fault there.
type progress struct {
	stage    stage
	problems int
}

type stage int

const (
	noTool stage = iota
	toolFound
	argumentsFit
	stepsFound
)

func (r Request) progress(rights *Rights) progress {
	tool, raw, err := r.find(rights)
	if err != nil {
		return progress{stage: noTool}
	}
	c := &call{rights: rights, tool: tool}
	if c.arguments, err = check(tool, raw); err != nil {
		return progress{toolFound, len(fault.From(err).Fields)}
	}
	steps, err := c.parts(c.arguments)
	if err != nil {
		return progress{stage: argumentsFit}
	}
	p := progress{stage: stepsFound}
	for _, step := range steps {
		if _, err := step.Tool.Input.Check(step.Arguments); err != nil {
			p.problems += len(fault.From(err).Fields)
		}
		if table := step.Table(rights.App); table != nil && !slices.ContainsFunc(catalog.Ops(), rights.View(table).May) {
			p.problems++
		}
	}
	return p
}
