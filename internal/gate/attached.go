package gate

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// confined reports whether the call can touch only one of Remit's own tables. A delete may cascade to an attached one.
func (c *call) confined() bool {
	return c.tool.Table != nil && !c.tool.Table.Attached() && c.tool.Op != catalog.Delete
}

// checkDrift starts a call over if an attached table that it may touch has changed in the database.
func (c *call) checkDrift(ctx context.Context) error {
	if c.confined() {
		return nil
	}
	attached := []*catalog.Table{c.tool.Table}
	if c.tool.Table == nil || !c.tool.Kind.Is().ReadOnly {
		attached = c.rights.App.AttachedIn(c.source)
	}
	app, err := c.apps.Notice(ctx, c.rights.App, attached)
	if err == nil && app.Version != c.rights.App.Version {
		return actionlog.ErrOutdated
	}
	return err
}

// addUnrecorded adds to a trial what cascades and triggers did to tables that are not attached, and returns how many rows that was.
func (t *trial) addUnrecorded(ctx context.Context, cascades *tables.Cascades) (rows int, err error) {
	reached, err := cascades.Unrecorded(ctx)
	for _, beyond := range reached {
		if !beyond.Adds && t.outcome.Undoes != nil {
			return 0, fault.New(fault.Conflict, "This cannot be undone, and nothing was changed: a cascade or trigger would change or delete rows of a table that is not attached.")
		}
		t.preview.Facts = append(t.preview.Facts, actionlog.Beyond(beyond))
		rows += beyond.Rows
	}
	return rows, err
}
