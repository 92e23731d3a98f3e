package tables

import (
	"context"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// settlePasses is how often an undo puts back what the tables' own triggers have changed again.
const settlePasses = 3

// reversal undoes an effect on attached tables. Their triggers fire again as it goes, and may or may not take back
// their own part, so it replays nothing: it reads the rows and writes whatever still differs from how they were.
type reversal struct {
	Session
	viewer *policy.Access
	// layers are the tables' changes, those of tables that others refer to first.
	layers [][]tableChanges
	// deleted holds each deleted row as its table stored it.
	deleted map[string]record
	// earliest holds, in that spelling, what is known of each row as it was before the effect.
	earliest map[string]record
}

type tableChanges struct {
	view    *policy.View
	changes []delta.Change
}

func (t tableChanges) only(keep func(delta.Change) bool) tableChanges {
	t.changes = slices.DeleteFunc(slices.Clone(t.changes), func(c delta.Change) bool { return !keep(c) })
	return t
}

func (t tableChanges) uids() []string {
	return lists.Map(t.changes, func(c delta.Change) string { return c.UID.String() })
}

// revertAtOnce takes each row straight to how it was before the first of the writes.
func (s Session) revertAtOnce(ctx context.Context, viewer *policy.Access, writes []delta.Change) error {
	effect := delta.Net(writes)
	r := reversal{s, viewer, layered(viewer, effect), map[string]record{}, map[string]record{}}
	for _, write := range slices.Backward(writes) {
		uid, was := write.UID.String(), storedRecord(write.Before)
		if write.After == nil && r.deleted[uid] == nil {
			r.deleted[uid] = was
		}
		if r.earliest[uid] == nil {
			r.earliest[uid] = record{}
		}
		maps.Copy(r.earliest[uid], was)
	}
	// New rows go first, as they may hold a unique value that an old one needs; but not while an old row points at one.
	if !repointed(effect) {
		if err := r.remove(ctx); err != nil {
			return err
		}
	}
	for _, layer := range r.layers {
		if err := r.restore(ctx, layer); err != nil {
			return err
		}
	}
	for pass := 0; ; pass++ {
		settled, err := r.settle(ctx, pass)
		if err == nil && pass == 0 {
			err = r.remove(ctx)
		}
		if err != nil {
			return err
		}
		if settled && pass > 0 {
			return r.relink(ctx)
		}
	}
}

// repointed reports whether a row that was there before now refers to one that the effect created.
func repointed(effect delta.Effect) bool {
	created := map[string]bool{}
	for _, change := range effect {
		created[change.UID.String()] = change.Op() == catalog.Create
	}
	return slices.ContainsFunc(effect, func(c delta.Change) bool {
		return c.Op() == catalog.Update && slices.ContainsFunc(c.Changed(), func(id catalog.ID) bool { return c.After[id] != nil && created[*c.After[id]] })
	})
}

// layered groups changes by table, and orders the tables by their foreign keys. Those in a cycle share a layer.
func layered(viewer *policy.Access, effect delta.Effect) (layers [][]tableChanges) {
	var left []tableChanges
	for _, change := range effect {
		i := slices.IndexFunc(left, func(t tableChanges) bool { return t.view.Table.ID == change.Table })
		if i < 0 {
			i = len(left)
			left = append(left, tableChanges{view: viewer.View(viewer.App.TableByID(change.Table))})
		}
		left[i].changes = append(left[i].changes, change)
	}
	for len(left) > 0 {
		var ready, waiting []tableChanges
		for _, t := range left {
			if slices.ContainsFunc(left, func(other tableChanges) bool { return refersTo(t.view.Table, other.view.Table) }) {
				waiting = append(waiting, t)
			} else {
				ready = append(ready, t)
			}
		}
		if len(ready) == 0 {
			ready, waiting = waiting, nil
		}
		layers, left = append(layers, ready), waiting
	}
	return layers
}

func refersTo(table, other *catalog.Table) bool {
	return table != other && slices.ContainsFunc(table.Source.Relation.ForeignKeys, func(key catalog.ForeignKey) bool { return key.Target == other.Source.RelationName })
}

func (r reversal) current(ctx context.Context, t tableChanges) (map[string]catalog.Row, error) {
	if len(t.changes) == 0 {
		return nil, nil
	}
	return r.inspect(ctx, t.view, t.view.Table.AllColumns(), t.uids())
}

// remove deletes the rows that the effect created and that are still there.
func (r reversal) remove(ctx context.Context) error {
	var batches []batch
	for _, t := range slices.Concat(r.layers...) {
		present, err := r.current(ctx, t.only(func(c delta.Change) bool { return c.Op() == catalog.Create }))
		if err != nil {
			return err
		}
		if len(present) > 0 {
			batches = append(batches, batch{t.view, slices.Collect(maps.Keys(present))})
		}
	}
	if len(batches) == 0 {
		return nil
	}
	return r.removeTogether(ctx, batches)
}

// restore puts back the deleted rows of a layer whole, with their keys and the columns that Remit does not show.
func (r reversal) restore(ctx context.Context, layer []tableChanges) error {
	st := r.on(layer[0].view)
	var inserts []string
	var images []catalog.Row
	for _, t := range layer {
		t = t.only(func(c delta.Change) bool { return c.Op() == catalog.Delete })
		present, err := r.current(ctx, t) // a trigger of an earlier layer may have made one again
		if err != nil {
			return err
		}
		var records []record
		for _, change := range t.changes {
			if uid := change.UID.String(); present[uid] == nil {
				records, images = append(records, r.deleted[uid]), append(images, change.Before)
			}
		}
		if len(records) == 0 {
			continue
		}
		if slices.ContainsFunc(records, func(r record) bool { return r[stale] != nil }) {
			return fault.New(fault.Conflict, "a column of the deleted rows has since been retyped.")
		}
		if slices.ContainsFunc(records[0].names(), func(name string) bool { return t.view.Table.Source.Relation.Attribute(name) == nil }) {
			return fault.New(fault.Conflict, "a column of the deleted rows has since been dropped or renamed.")
		}
		if err := errUnaccepted(t.view.Table, records[0]); err != nil {
			return err
		}
		inserts = append(inserts, st.insertSQL(t.view.Table, records))
	}
	if len(inserts) == 0 {
		return nil
	}
	if err := r.announce(ctx, images...); err != nil {
		return err
	}
	return st.together(ctx, catalog.Create, inserts)
}

// settle updates the rows that differ from how they were, and reports whether none did. Tables that refer to others
// come first, since their triggers often keep the others' totals.
func (r reversal) settle(ctx context.Context, pass int) (settled bool, err error) {
	settled = true
	for _, t := range slices.Backward(slices.Concat(r.layers...)) {
		present, err := r.current(ctx, t)
		if err != nil {
			return false, err
		}
		var edits []Edit
		for _, change := range t.changes {
			now := present[change.UID.String()]
			if (now == nil) != (change.Before == nil) && (pass > 0 || now == nil) {
				return false, fault.New(fault.Conflict, "a trigger keeps %s from being as they were.", rowsOf(t.view))
			}
			if change.Before == nil {
				continue
			}
			values, needed := wayBack(t.view.Table, change, now, pass)
			if len(values) == 0 {
				continue
			}
			if pass == settlePasses {
				return false, fault.New(fault.Conflict, "a trigger keeps %s from being as they were.", rowsOf(t.view))
			}
			settled = false
			exact := takeExact(t.view.Table, values, r.earliest[change.UID.String()])
			edits = append(edits, Edit{change.UID.String(), values, needed, exact})
		}
		if _, err := r.updateEachAttached(ctx, t.view, edits); err != nil {
			return false, err
		}
	}
	return settled, nil
}

// takeExact moves out of values those that are known as the table stored them, and that a cell does not tell all of.
func takeExact(table *catalog.Table, values catalog.Row, stored record) record {
	exact := record{}
	for _, column := range table.Columns {
		_, set := values[column.ID]
		if name := column.Stored.In[0]; set && inexact(table, column) && stored[name] != nil {
			exact[name] = stored[name]
			delete(values, column.ID)
		}
	}
	return exact
}

// inexact reports whether a column's cells leave something out: an array's bounds and kinds of null, or json's spacing.
func inexact(table *catalog.Table, column *catalog.Column) bool {
	a := table.Source.Relation.Attribute(column.Stored.In[0])
	return column.Type.Is().Document && !column.Generated() && (a.Array || a.Family == "json")
}

// wayBack returns the values to write to a row, and those among them without which it is not undone. What the
// database set unasked gets one try, and only if nothing has changed it since.
func wayBack(table *catalog.Table, change delta.Change, now catalog.Row, pass int) (values, needed catalog.Row) {
	values, needed = catalog.Row{}, catalog.Row{}
	for _, column := range table.Columns {
		was, known := change.Before[column.ID]
		a := table.Source.Relation.Attribute(column.Stored.In[0])
		switch {
		case !known || column.Generated() || catalog.SameCell(was, now[column.ID]):
		case change.After != nil && catalog.SameCell(was, change.After[column.ID]):
		case change.SetByDatabase(column.ID) || change.After == nil && (a.Varies || a.Rewritten):
			if pass == 0 && (change.After == nil && !a.Rewritten || change.After != nil && catalog.SameCell(change.After[column.ID], now[column.ID])) {
				values[column.ID] = was
			}
		default:
			values[column.ID], needed[column.ID] = was, was
		}
	}
	return values, needed
}
