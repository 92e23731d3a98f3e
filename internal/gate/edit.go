package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// edit is a person's change to a held call's arguments.
type edit struct {
	before, after exactjson.Value
	// was and now are the calls that each stands for.
	was, now []toolbox.Step
	// moved means that the call, had it been left alone, would no longer do what was shown.
	moved bool
	// computesLimited means that it computes in a table of which its editor reads only some rows.
	computesLimited bool
}

// loadEdit gives the call its stored arguments, and returns the person's edit if theirs differ. An edit runs with the
// agent's rights, so it must not be a way to ask about what the editor cannot see.
func (r *review) loadEdit(c *call) (_ *edit, err error) {
	c.arguments, err = check(c.tool, []byte(r.action.Arguments))
	if r.Arguments == nil {
		return nil, err
	}
	e, sound := &edit{before: c.arguments}, err == nil
	if err := toolbox.CheckCount(max(e.before.Count(), exactjson.CountIn(r.Arguments))); err != nil {
		return e, err
	}
	if e.after, err = check(c.tool, r.Arguments); err != nil {
		return e, err
	}
	if sound && e.after.Sorted() == e.before.Sorted() {
		return nil, nil
	}
	e.moved = !sound
	e.was, _ = c.parts(e.before) // beside steps that no longer work, every step is new
	if e.now, err = c.parts(e.after); err != nil {
		return e, err
	}
	if !r.viewer.SeesColumns(&models.Action{Named: c.named(e.now)}) {
		return e, errPartHidden
	}
	if e.computesLimited, err = r.checkComputes(e.now); err != nil {
		return e, err
	}
	return e, r.checkFilters(e.was, e.now)
}

// apply gives the call the edited arguments. If it is to run at once and computes what it writes, it is first run as it
// was: only then is it known that whatever differs from the card follows from the edit.
func (e *edit) apply(ctx context.Context, r *review, c *call, shown actionlog.Preview, approve bool) error {
	computes := c.tool.Steps != nil || (c.tool.Kind.Is().WritesRows && e.now[0].Table(r.app) == nil)
	if (approve && computes || e.computesLimited) && !e.moved && !e.onlyDrops() {
		same := func(t trial) bool { return shown.Same(t.preview, r.action, r.viewer) }
		t, err := c.passAgain(ctx, r.tx, shown, same)
		if err != nil && database.Explain(err).Transient() {
			return err
		}
		e.moved = err != nil || !same(t)
		if err := takeBack(ctx, r.tx); err != nil {
			return err
		}
	}
	r.action.OriginalArguments = cmp.Or(r.action.OriginalArguments, r.action.Arguments)
	c.arguments, r.action.Arguments = e.after, e.after.String()
	return nil
}

// onlyDrops reports whether the edit leaves out steps of a changeset, and changes none.
func (e *edit) onlyDrops() bool {
	return len(e.now) < len(e.was) && !slices.ContainsFunc(e.now, func(step toolbox.Step) bool { return !slices.ContainsFunc(e.was, step.Same) })
}

// chooser spells the arguments by which a table's write chooses its rows.
func chooser(arguments exactjson.Value) string {
	return arguments.Without("values").Without("set").Without("compute").Sorted()
}

// admits reports whether the edited call, run as t, does nothing that its editor has neither seen nor typed.
func (e *edit) admits(r *review, c *call, shown actionlog.Preview, t trial) bool {
	// Rows that were chosen as before must all still be there.
	if c.tool.Steps == nil && e.now[0].Table(r.app) != nil && chooser(e.before) == chooser(e.after) && len(t.preview.Effect) != len(shown.Effect) {
		return false
	}
	typed := e.typed(r.viewer, c.steps(t), toolbox.Bound(r.action, e.after))
	return !e.moved && shown.Admits(t.preview, r.action, r.viewer, func(change delta.Change, id catalog.ID) bool {
		column := r.app.TableByID(change.Table).ColumnByID(id)
		return column != nil && typed.has(change, column)
	})
}

var errFilterHidden = fault.New(fault.Forbidden, "A filter would also search rows that are hidden from you. Name the rows by uid instead.").At("filter")

// parts are the calls that some arguments stand for: the steps that the tool wraps, or else its own.
func (c *call) parts(arguments exactjson.Value) ([]toolbox.Step, error) {
	if c.tool.Steps == nil {
		return []toolbox.Step{{Tool: c.tool, Arguments: arguments}}, nil
	}
	return c.tool.Steps(c.rights.Access, c.rights.Tools(), arguments)
}

// checkFilters checks each filter of an edit that the call did not have, in its own arguments or in a step's.
func (r *review) checkFilters(was, now []toolbox.Step) (err error) {
	for _, step := range now {
		source := step.Arguments.Get("filter")
		known := func(old toolbox.Step) bool {
			return old.Table(r.app) == step.Table(r.app) && old.Arguments.Get("filter").Text == source.Text
		}
		if err == nil && !slices.ContainsFunc(was, known) {
			err = r.checkFilter(step.Table(r.app), source)
		}
	}
	return err
}

// checkFilter refuses a new filter from an editor who does not read every row that it searches: whether it matched
// would tell them about the others.
func (r *review) checkFilter(table *catalog.Table, source exactjson.Value) error {
	if table == nil || source.Text == "" {
		return nil
	}
	view := r.viewer.View(table)
	if !view.ReadRows().All() {
		return errFilterHidden
	}
	filter, err := view.Filter(source.Text)
	if err != nil {
		return toolbox.Blame("filter", err)
	}
	if view.LimitsFollowed(filter.Named()...) {
		return errFilterHidden
	}
	return nil
}

// forEditor takes from the refusal of an edit whatever names a column that only the agent sees, as a hint can.
func (r *review) forEditor(err error) error {
	refusal := fault.From(err)
	if refusal.Code == fault.Conflict && len(refusal.Fields) == 0 && !r.viewer.SeesEverything() {
		return fault.New(fault.Conflict, actionlog.Clash)
	}
	if refusal.Transient() || !r.viewer.Mentions(refusal.Message) {
		return err
	}
	var problems fault.Problems
	for _, path := range slices.Sorted(maps.Keys(refusal.Fields)) {
		switch text := refusal.Fields[path]; {
		case r.viewer.Mentions(path):
			return errPartHidden
		case r.viewer.Mentions(text):
			problems.Add(path, "is not accepted here")
		default:
			problems.Add(path, "%s", text)
		}
	}
	return cmp.Or(problems.Err(), error(errPartHidden))
}
