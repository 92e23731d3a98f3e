package gate

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// native reports whether the call's tool can touch no attached table.
func (c *call) native() bool {
	return c.tool.Table != nil && !c.tool.Table.Attached() && c.tool.Op != catalog.Delete
}

// notice starts a call over if an attached table that it may touch has changed in the database.
func (c *call) notice(ctx context.Context) error {
	if c.native() {
		return nil
	}
	attached := []*catalog.Table{c.tool.Table}
	if c.tool.Table == nil || !c.tool.Kind.Is().ReadOnly {
		attached = c.holding.App.AttachedTables()
	}
	app, err := c.apps.Notice(ctx, c.holding.App, attached)
	if err == nil && app.Version != c.holding.App.Version {
		return actionlog.ErrOutdated
	}
	return err
}

// cross adds to a trial what cascades and triggers did to tables that are not attached, and returns how many rows that was.
func (t *trial) cross(ctx context.Context, border *tables.Border) (rows int, err error) {
	crossings, err := border.Crossings(ctx)
	if len(crossings) > 0 && t.outcome.Undoes != nil {
		return 0, fault.New(fault.Conflict, "This cannot be undone, and nothing was changed: a cascade or trigger would change or delete rows of a table that is not attached.")
	}
	for _, crossing := range crossings {
		t.preview.Facts = append(t.preview.Facts, actionlog.Fact{Label: "Not shown", Text: crossing.Text, Lasting: true})
		rows += crossing.Rows
	}
	return rows, err
}
