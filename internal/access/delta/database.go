package delta

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
)

// Attached reports whether the row is of an attached table, whose own defaults and triggers have a part in it.
func (c Change) Attached() bool { return c.Row()[catalog.StoredColumn] != nil }

// SetByDatabase reports whether a column of an attached row is one that a default or a trigger sets, and the call did
// not. Its value is not the caller's doing, which does not mean that an approval may pass over it: see Approval.
func (c Change) SetByDatabase(id catalog.ID) bool {
	return slices.ContainsFunc([]catalog.Cell{c.Before[catalog.SetByDatabaseColumns], c.After[catalog.SetByDatabaseColumns]}, func(list catalog.Cell) bool {
		return list != nil && slices.Contains(strings.Split(*list, ","), strconv.Itoa(int(id)))
	})
}

// Deliberate is Changed without the columns that the database set.
func (c Change) Deliberate() []catalog.ID { return slices.DeleteFunc(c.Changed(), c.SetByDatabase) }

// following returns a row's later image, with what the database set in its earlier one still marked so.
func following(earlier, later catalog.Row) catalog.Row {
	if earlier[catalog.SetByDatabaseColumns] == nil || later[catalog.SetByDatabaseColumns] == nil {
		return later
	}
	var kept []string
	for id := range strings.SplitSeq(*earlier[catalog.SetByDatabaseColumns], ",") {
		if n, _ := strconv.ParseInt(id, 10, 32); catalog.SameCell(earlier[catalog.ID(n)], later[catalog.ID(n)]) {
			kept = append(kept, id)
		}
	}
	later = maps.Clone(later)
	later[catalog.SetByDatabaseColumns] = new(strings.Join(append(kept, *later[catalog.SetByDatabaseColumns]), ","))
	return later
}

// renamed returns other with the uids that e has for the same new rows. The database draws another key each time that
// a trigger adds a row, so such rows are paired by their order.
func (e Effect) renamed(other Effect) Effect {
	unpaired := func(these, those Effect) map[catalog.ID][]uuid.UUID {
		there, left := map[rowKey]bool{}, map[catalog.ID][]uuid.UUID{}
		for _, change := range those {
			there[change.key()] = true
		}
		for _, change := range these {
			if change.Op() == catalog.Create && change.SetByDatabase(catalog.UIDColumn) && !there[change.key()] {
				left[change.Table] = append(left[change.Table], change.UID)
			}
		}
		return left
	}
	shown, names := unpaired(e, other), map[string]uuid.UUID{}
	for table, uids := range unpaired(other, e) {
		for i, uid := range uids[:min(len(uids), len(shown[table]))] {
			names[uid.String()] = shown[table][i]
		}
	}
	if len(names) == 0 {
		return other
	}
	other = slices.Clone(other)
	for i := range other {
		change := &other[i]
		if uid, paired := names[change.UID.String()]; paired {
			change.UID = uid
		}
		change.After = maps.Clone(change.After)
		for id, cell := range change.After {
			if cell != nil && names[*cell] != uuid.Nil {
				change.After[id] = new(names[*cell].String())
			}
		}
	}
	return other
}
