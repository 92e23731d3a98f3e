package tables

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

const maxConflicts = 10

// Irreversible returns the lock or change of schema that keeps an effect from being undone, or nil.
func Irreversible(viewer *policy.Access, effect delta.Effect) *fault.Error {
	app := viewer.App
	retired := func(id catalog.ID, thing string) string {
		if !viewer.SeesEverything() {
			return "A " + thing
		}
		return "The " + thing + " " + app.Retired[id].Name
	}
	for _, change := range current(app, effect) {
		table := app.TableByID(change.Table)
		if table == nil {
			return fault.New(fault.Conflict, "%s has since been dropped or detached.", retired(change.Table, "table"))
		}
		if op := change.Inverse().Op(); IfWithdrawn(table, op) != nil {
			return IfWithdrawn(table, op)
		} else if table.Locked(op) {
			return fault.New(fault.Forbidden, "Undoing it would %s %s, %s.", op, rowsOf(viewer.View(table)), WhyLocked(table, op))
		}
		for _, reference := range table.Columns {
			text := app.LinkedText(table, reference)
			if _, knew := change.Before[reference.ID]; text != nil && change.Before != nil && !knew && slices.Contains(change.Changed(), text.ID) {
				return fault.New(fault.Conflict, "A column that it wrote has since been linked to a table, and the reference would not follow.")
			}
		}
		for _, id := range change.Changed() {
			if table.Withdraws(id) {
				return policy.Withdrawn("a column that it wrote")
			} else if table.ColumnByID(id) == nil {
				return fault.New(fault.Conflict, "%s has since been dropped or retyped.", retired(id, "column"))
			}
		}
	}
	return nil
}

// rowsOf names a table's rows, unless the caller knows nothing of the table.
func rowsOf(view *policy.View) string {
	if slices.ContainsFunc(catalog.Ops(), view.May) {
		return "rows of " + view.Table.Name
	}
	return "other rows"
}

// conflicts collects what has happened to an effect's rows since.
type conflicts struct {
	Session
	viewer *policy.Access
	// effect holds each change by its row's uid.
	effect map[string]delta.Change
	// later has, by row, the columns that other actions have written since.
	later    map[uuid.UUID][]catalog.ID
	rewrites rewrites
	found    []conflict
}

type conflict struct {
	change delta.Change
	what   string
}

// findConflicts locks an effect's rows, and refuses if any of them stands in the way of its inverse.
func (s Session) findConflicts(ctx context.Context, viewer *policy.Access, action uuid.UUID, effect delta.Effect) error {
	c := &conflicts{Session: s, viewer: viewer, effect: make(map[string]delta.Change, len(effect))}
	byTable := map[catalog.ID][]string{}
	for _, change := range effect {
		uid := change.UID.String()
		c.effect[uid], byTable[change.Table] = change, append(byTable[change.Table], uid)
	}
	for _, id := range slices.Sorted(maps.Keys(byTable)) {
		st := s.on(viewer.View(viewer.App.TableByID(id)))
		if _, err := st.lock(ctx, st.rowsIn(byTable[id])); err != nil {
			return err
		}
	}
	later, err := s.overwritten(ctx, viewer.App, []uuid.UUID{action}, nil)
	if err != nil {
		return err
	}
	c.later = later[action]
	if c.rewrites, err = s.rewrites(ctx, effect); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(byTable)) {
		view, uids := viewer.View(viewer.App.TableByID(id)), byTable[id]
		for _, check := range []func(context.Context, *policy.View, []string) error{c.changed, c.unread, c.referredTo, c.dangling} {
			if err := check(ctx, view, uids); err != nil {
				return err
			}
		}
	}
	return c.refusal(ctx)
}

func (c *conflicts) add(uid, format string, args ...any) {
	c.found = append(c.found, conflict{c.effect[uid], fmt.Sprintf(format, args...)})
}

// changed finds the rows that are no longer as the effect left them, in the columns that the inverse would write.
func (c *conflicts) changed(ctx context.Context, view *policy.View, uids []string) error {
	present, err := c.inspect(ctx, view, view.Table.AllColumns(), uids)
	if err != nil {
		return err
	}
	defaults, err := c.defaults(ctx, view)
	if err != nil {
		return err
	}
	for _, uid := range uids {
		change, now := c.effect[uid], present[uid]
		switch {
		case change.After == nil && now != nil:
			c.add(uid, "is there again")
		case change.After != nil && now == nil:
			c.add(uid, "has since been deleted")
		case now != nil:
			if columns := differing(view, change, now, defaults, c.later[change.UID], c.rewrites); len(columns) > 0 {
				c.add(uid, "has since been changed in %s", strings.Join(columns, ", "))
			}
		}
	}
	return nil
}

// defaults returns those of a table's columns as a row would hold them. PostgreSQL spells JSON its own way.
func (s Session) defaults(ctx context.Context, view *policy.View) (catalog.Row, error) {
	defaults := catalog.Row{}
	for _, column := range view.Table.Columns {
		if defaults[column.ID] = column.Default; column.Default != nil && column.Type.Is().Document {
			st := s.reading(view)
			stored, err := st.column(ctx, "SELECT "+column.Type.TextSQL(st.value(column.Type, column.Default)))
			if err != nil {
				return nil, err
			}
			defaults[column.ID] = &stored[0]
		}
	}
	return defaults, nil
}

// differing names the columns of a change that are no longer its own: they hold something else, or a later action wrote them.
func differing(view *policy.View, change delta.Change, now, defaults catalog.Row, later []catalog.ID, rewritten rewrites) (names []string) {
	for _, column := range view.Table.Columns {
		left, existed := change.After[column.ID]
		switch {
		case change.Op() == catalog.Update && (catalog.SameCell(change.Before[column.ID], left) || change.SetByDatabase(column.ID)):
		case change.Op() == catalog.Create && !existed && column.Made():
		case change.Op() == catalog.Create && !existed && !slices.Contains(later, column.ID) && view.Access.App.LinkedText(view.Table, column) != nil:
		case change.Op() == catalog.Create && !slices.Contains(later, column.ID) && rewritten.explain(view.Table, change, column, now[column.ID]):
		case !slices.Contains(later, column.ID) && (catalog.SameCell(now[column.ID], left) || !existed && catalog.SameCell(now[column.ID], defaults[column.ID])):
		case view.Sees(column.ID):
			names = append(names, column.Name)
		default:
			names = append(names, "another column")
		}
	}
	return slices.Compact(names)
}

func (c *conflicts) created(uids []string) []string {
	return slices.DeleteFunc(slices.Clone(uids), func(uid string) bool { return c.effect[uid].Op() != catalog.Create })
}

// unread refuses to remove a created row that has since got a value in a column which Remit does not read.
func (c *conflicts) unread(ctx context.Context, view *policy.View, uids []string) error {
	if err := c.refuseFilled(ctx, view, uids, unaccepted(view.Table), "an admin has yet to accept"); err != nil || c.Redoing {
		return err
	}
	return c.refuseFilled(ctx, view, uids, unshown(view.Table), "Remit does not show")
}

func (c *conflicts) refuseFilled(ctx context.Context, view *policy.View, uids []string, columns []*catalog.Attribute, which string) error {
	created, filled := c.created(uids), filledSQL(columns)
	if len(created) == 0 || filled == "" {
		return nil
	}
	st := c.on(view)
	found, err := st.column(ctx, "SELECT 1 FROM "+storedName(c.viewer.App, view.Table)+" t WHERE "+st.storedRowsIn(view.Table, created)+" AND ("+filled+") LIMIT 1")
	if err == nil && len(found) > 0 {
		return fault.New(fault.Conflict, cannotUndo+"a row that it created has values in a column that %s.", which)
	}
	return err
}

// referredTo finds the created rows to which something will still refer once the effect is undone.
func (c *conflicts) referredTo(ctx context.Context, view *policy.View, uids []string) error {
	created := c.created(uids)
	if len(created) == 0 {
		return nil
	}
	for _, reference := range c.viewer.App.ReferencesTo(view.Table) {
		from, column := c.viewer.View(reference.Table), "t."+quote(reference.Column.Name)
		st, reported := c.reading(from), map[string]bool{}
		sql := "SELECT t.uid, " + column + ", " + st.limit(from.ReadRows(), "t") + st.from() + " WHERE " + st.pointingAt(reference.Column, created)
		err := st.each(ctx, sql, func(cells []catalog.Cell) bool {
			own, target := c.effect[*cells[0]], *cells[1]
			if slices.Contains(own.Changed(), reference.Column.ID) || reported[target] {
				return true
			}
			by := "other rows"
			if catalog.SameCell(cells[2], new("t")) && from.Sees(reference.Column.ID) {
				by = "rows of " + reference.Table.Name
			}
			reported[target] = true
			c.add(target, "is now referred to by %s", by)
			return len(c.found) <= maxConflicts
		})
		if err != nil {
			return err
		}
	}
	return c.referredByKeys(ctx, view, created)
}

// dangling finds the references that the inverse would restore, to rows that are gone.
func (c *conflicts) dangling(ctx context.Context, view *policy.View, uids []string) error {
	for _, column := range view.Table.Columns {
		if column.Type != catalog.TypeReference {
			continue
		}
		restored := map[string]string{}
		for _, uid := range uids {
			change := c.effect[uid]
			if was := change.Before[column.ID]; was != nil && !catalog.SameCell(was, change.After[column.ID]) && c.effect[*was].Before == nil {
				restored[*was] = uid
			}
		}
		if len(restored) == 0 {
			continue
		}
		targets := slices.Sorted(maps.Keys(restored))
		present, err := c.rows(ctx, view.Target(column), policy.AllRows(), []*catalog.Column{catalog.UID()}, targets)
		if err != nil {
			return err
		}
		for _, target := range targets {
			if present[target] == nil && view.Sees(column.ID) {
				c.add(restored[target], "referred in %s to a row that has since been deleted", column.Name)
			} else if present[target] == nil {
				c.add(restored[target], "referred to a row that has since been deleted")
			}
		}
	}
	return nil
}

func (c *conflicts) refusal(ctx context.Context) error {
	if len(c.found) == 0 {
		return nil
	}
	named := make(delta.Effect, min(len(c.found), maxConflicts))
	for i := range named {
		named[i] = c.found[i].change
	}
	readable, err := c.Readable(ctx, c.viewer, named)
	if err != nil {
		return err
	}
	lines := make([]string, len(named))
	for i, change := range named {
		lines[i] = "a row has changed since"
		if view := c.viewer.View(c.viewer.App.TableByID(change.Table)); readable[i] {
			c.use(catalog.LabellingBy(view.Open).Columns()...)
			lines[i] = view.Table.Noun() + " " + cmp.Or(catalog.Label(view.Open, change.Row()), change.UID.String()) + " " + c.found[i].what
		}
	}
	if len(c.found) > maxConflicts {
		lines = append(lines, "and more")
	}
	message := cannotUndo + strings.Join(slices.Compact(lines), "; ") + "."
	return &fault.Error{Code: fault.Conflict, Message: message, Cause: errChangedSince}
}
