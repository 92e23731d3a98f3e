package delta

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
)

// Loose reports whether the database set a column of an attached row unasked, as a default or a trigger does with the
// time. Such a value is shown, but makes no approval stale and stops no undo.
func (c Change) Loose(id catalog.ID) bool {
	return slices.ContainsFunc([]catalog.Cell{c.Before[catalog.LooseColumns], c.After[catalog.LooseColumns]}, func(list catalog.Cell) bool {
		return list != nil && slices.Contains(strings.Split(*list, ","), strconv.Itoa(int(id)))
	})
}

// Deliberate is Changed without the loose columns.
func (c Change) Deliberate() []catalog.ID { return slices.DeleteFunc(c.Changed(), c.Loose) }

// firm drops from columns those that are loose in either of two changes to one row.
func firm(a, b Change, columns []catalog.ID) []catalog.ID {
	return slices.DeleteFunc(columns, func(id catalog.ID) bool { return a.Loose(id) || b.Loose(id) })
}

// following returns a row's later image, with what was loose in its earlier one still so.
func following(earlier, later catalog.Row) catalog.Row {
	if earlier[catalog.LooseColumns] == nil || later[catalog.LooseColumns] == nil {
		return later
	}
	var kept []string
	for id := range strings.SplitSeq(*earlier[catalog.LooseColumns], ",") {
		if n, _ := strconv.ParseInt(id, 10, 32); catalog.SameCell(earlier[catalog.ID(n)], later[catalog.ID(n)]) {
			kept = append(kept, id)
		}
	}
	later = maps.Clone(later)
	later[catalog.LooseColumns] = new(strings.Join(append(kept, *later[catalog.LooseColumns]), ","))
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
			if change.Op() == catalog.Create && change.Loose(catalog.UIDColumn) && !there[change.key()] {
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
