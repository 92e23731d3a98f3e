package tables

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/models"
)

// errChangedSince is in the chain of Revert's refusal of rows that have changed since. It has then written nothing.
var errChangedSince = errors.New("rows have changed since")

// PartialUndo takes actions back, newest first, as far as that overwrites nothing that others have done since. What it
// keeps for one action it keeps for all older ones, even where the value happens to be one that they wrote.
type PartialUndo struct {
	kept map[uuid.UUID][]string
	// rows are as they would stand by now, and nil where there would be none. pointers are the references to new rows.
	rows     map[string]catalog.Row
	pointers map[string][]pointer
	// defaults are those of the columns of all the rows.
	defaults catalog.Row
	// later has, by action and row, the columns that others have written since.
	later    map[uuid.UUID]map[uuid.UUID][]catalog.ID
	rewrites rewrites
	// Planned are the actions that a preview takes for undone, so that their writes are nobody else's.
	Planned []uuid.UUID
}

// pointer is a cell that refers to a row, or did when it was read.
type pointer struct {
	table  *catalog.Table
	row    string
	column catalog.ID
}

// NewPartialUndo starts one, or goes on with one that has already kept some cells.
func NewPartialUndo(kept []models.Kept) *PartialUndo {
	v := &PartialUndo{kept: map[uuid.UUID][]string{}, rows: map[string]catalog.Row{}, pointers: map[string][]pointer{}, defaults: catalog.Row{}}
	v.Keep(kept)
	return v
}

// Keep notes what was kept of one action, for the older ones.
func (v *PartialUndo) Keep(kept []models.Kept) {
	for _, k := range kept {
		if len(k.Columns) > 0 {
			v.kept[k.Row] = append(v.kept[k.Row], k.Columns...)
		}
	}
}

// Revert writes the inverse of what may be taken back of an action, and returns how many rows that touched. Once that
// is committed, the caller must Keep the rest. The effect must not be Irreversible.
func (v *PartialUndo) Revert(ctx context.Context, s Session, access *policy.Access, action uuid.UUID, writes []delta.Change) (int, []models.Kept, error) {
	writes = current(access.App, writes)
	if !slices.ContainsFunc(writes, func(c delta.Change) bool { return v.kept[c.UID] != nil }) {
		if count, err := s.Revert(ctx, access, action, writes); !errors.Is(err, errChangedSince) {
			return count, nil, err
		}
	} else if err := s.findConflicts(ctx, access, action, delta.Net(writes)); err != nil && !errors.Is(err, errChangedSince) {
		return 0, nil, err
	}
	// Either way, the rows are locked by now.
	clear(v.rows)
	clear(v.pointers)
	if err := v.Survey(ctx, s, access, []uuid.UUID{action}, writes); err != nil {
		return 0, nil, err
	}
	rest, kept := v.Sift(access, action, writes)
	count, err := s.Revert(ctx, access, action, rest)
	return count, kept, err
}

// Survey reads what Sift needs to know for the writes of some actions. It takes no lock, and reads no row twice.
func (v *PartialUndo) Survey(ctx context.Context, s Session, access *policy.Access, actions []uuid.UUID, writes []delta.Change) (err error) {
	app := access.App
	if v.later, err = s.overwritten(ctx, app, actions, v.Planned); err != nil {
		return err
	}
	if v.rewrites, err = s.rewrites(ctx, writes); err != nil {
		return err
	}
	wanted := map[*catalog.Table][]string{}
	created := map[*catalog.Table][]string{}
	want := func(table *catalog.Table, uid string) {
		if _, known := v.rows[uid]; !known {
			v.rows[uid], wanted[table] = nil, append(wanted[table], uid)
		}
	}
	for _, write := range writes {
		table := app.TableByID(write.Table)
		if table == nil {
			continue
		}
		want(table, write.UID.String())
		if write.Op() == catalog.Create {
			created[table] = append(created[table], write.UID.String())
		}
		for _, column := range table.Columns {
			if target := write.Before[column.ID]; column.Type == catalog.TypeReference && target != nil {
				want(app.Table(column.Table), *target)
			}
		}
	}
	for table, uids := range wanted {
		found, err := s.inspect(ctx, access.View(table), table.AllColumns(), uids)
		if err != nil {
			return err
		}
		defaults, err := s.defaults(ctx, access.View(table))
		if err != nil {
			return err
		}
		maps.Copy(v.rows, found)
		maps.Copy(v.defaults, defaults)
	}
	for table, uids := range created {
		for _, reference := range app.ReferencesTo(table) {
			st, column := s.reading(access.View(reference.Table)), "t."+quote(reference.Column.Name)
			err := st.each(ctx, "SELECT t.uid, "+column+st.from()+" WHERE "+st.pointingAt(reference.Column, uids), func(cells []catalog.Cell) bool {
				v.pointers[*cells[1]] = append(v.pointers[*cells[1]], pointer{reference.Table, *cells[0], reference.Column.ID})
				return true
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Sift parts an action's surveyed writes into those that can be taken back and what must be kept, and from then on
// takes the first for undone. It writes nothing, so sifting one action after another previews them all.
func (v *PartialUndo) Sift(access *policy.Access, action uuid.UUID, writes []delta.Change) (rest []delta.Change, kept []models.Kept) {
	writes = current(access.App, writes)
	effect, back := delta.Net(writes), map[string]delta.Change{}
	keep := func(change delta.Change, columns []string, reason string) {
		table := access.App.TableByID(change.Table)
		row := v.rows[change.UID.String()]
		if row == nil {
			row = change.Row()
		}
		kept = append(kept, models.Kept{Table: table.Name, Row: change.UID, Label: catalog.Label(table.AllColumns(), row), Columns: columns, Reason: reason})
	}
	for _, change := range effect {
		view := access.View(access.App.TableByID(change.Table))
		now := v.rows[change.UID.String()]
		switch op := change.Op(); {
		case op == catalog.Delete && now != nil:
			keep(change, nil, "It is there again.")
		case op == catalog.Update && now == nil:
			keep(change, nil, "It has since been deleted.")
		case op == catalog.Delete:
			back[change.UID.String()] = change
		case now != nil:
			columns := v.theirs(view, change, now, v.later[action][change.UID])
			if len(columns) > 0 {
				keep(change, columns, "It has since been changed in "+strings.Join(columns, ", ")+map[catalog.Op]string{catalog.Create: ", so it is not deleted.", catalog.Update: "."}[op])
			}
			if change = leaving(view.Table, change, columns); len(columns) == 0 || (op == catalog.Update && len(change.Deliberate()) > 0) {
				back[change.UID.String()] = change
			}
		}
	}
	// A row that stays can hold another in place, and one that does not return can keep another away.
	for settled := false; !settled; {
		settled = true
		for _, original := range effect {
			uid := original.UID.String()
			if change, going := back[uid]; going {
				if reason := v.entangled(access.App, change, back); reason != "" {
					keep(change, nil, reason)
					delete(back, uid)
					settled = false
				}
			}
		}
	}

	for _, write := range writes {
		if change, going := back[write.UID.String()]; going && change.Op() == catalog.Update {
			rest = append(rest, only(write, change.Changed(), change.Before))
		} else if going {
			rest = append(rest, write)
		}
	}
	for uid, change := range back {
		v.rows[uid] = v.restored(change)
		for _, column := range access.App.TableByID(change.Table).Columns {
			if target := v.rows[uid][column.ID]; column.Type == catalog.TypeReference && target != nil {
				v.pointers[*target] = append(v.pointers[*target], pointer{access.App.TableByID(change.Table), uid, column.ID})
			}
		}
	}
	return rest, kept
}

// theirs lists the columns that the inverse of a change would overwrite, and that are no longer the change's own.
func (v *PartialUndo) theirs(view *policy.View, change delta.Change, now catalog.Row, later []catalog.ID) []string {
	columns, changed := differing(view, change, now, v.defaults, later, v.rewrites), change.Changed()
	for _, name := range v.kept[change.UID] {
		if column := view.Table.Column(name); column != nil && !slices.Contains(columns, name) && (change.Op() == catalog.Create || slices.Contains(changed, column.ID)) {
			columns = append(columns, name)
		}
	}
	return columns
}

// leaving returns an update as if it had left some columns alone.
func leaving(table *catalog.Table, change delta.Change, names []string) delta.Change {
	if change.Op() != catalog.Update {
		return change
	}
	return only(change, slices.DeleteFunc(change.Changed(), func(id catalog.ID) bool { return slices.Contains(names, table.ColumnByID(id).Name) }), change.Before)
}

// only returns an update as if it had changed no other columns than some. The rest hold, before and after, what they do
// in was, so that several writes to one row still add up to no change in them.
func only(write delta.Change, columns []catalog.ID, was catalog.Row) delta.Change {
	if write.Op() != catalog.Update {
		return write
	}
	write.Before, write.After = maps.Clone(write.Before), maps.Clone(write.After)
	for id, cell := range was {
		if id >= catalog.FirstID && !slices.Contains(columns, id) {
			write.Before[id], write.After[id] = cell, cell
		}
	}
	return write
}

// restored is a change's row as its inverse would leave it.
func (v *PartialUndo) restored(change delta.Change) catalog.Row {
	if change.Op() != catalog.Update {
		return change.Before
	}
	row := maps.Clone(v.rows[change.UID.String()])
	for _, id := range change.Changed() {
		row[id] = change.Before[id]
	}
	return row
}

// entangled says why references forbid taking a change back along with the others in back, or is empty.
func (v *PartialUndo) entangled(app *catalog.App, change delta.Change, back map[string]delta.Change) string {
	then := func(uid string) (row catalog.Row, known bool) {
		if other, going := back[uid]; going {
			return v.restored(other), true
		}
		row, known = v.rows[uid]
		return row, known
	}
	if uid := change.UID.String(); change.Op() == catalog.Create {
		for _, p := range v.pointers[uid] {
			if row, known := then(p.row); !known || catalog.SameCell(row[p.column], &uid) {
				return "It is referred to by rows of " + p.table.Name + " that stay, so it is not deleted."
			}
		}
		return ""
	}
	for _, id := range change.Changed() {
		if column, target := app.TableByID(change.Table).ColumnByID(id), change.Before[id]; column.Type == catalog.TypeReference && target != nil {
			if row, _ := then(*target); row == nil {
				return "It referred in " + column.Name + " to a row that has since been deleted."
			}
		}
	}
	return ""
}
