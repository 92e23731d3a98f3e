package tables

import (
	"remit/internal/access/catalog"
	"remit/internal/access/delta"
)

// Shown is the new rows of an earlier preview, whose keys the database has set aside for good.
type Shown struct {
	created map[catalog.ID][]delta.Change
}

// ShownIn returns the new rows of an effect, so that running its call again gives them the same uids.
func ShownIn(effect delta.Effect) *Shown {
	shown := &Shown{map[catalog.ID][]delta.Change{}}
	for _, change := range effect {
		if change.Op() == catalog.Create && change.After[catalog.StoredColumn] != nil {
			shown.created[change.Table] = append(shown.created[change.Table], change)
		}
	}
	return shown
}

// lend gives a new record the key that was drawn for it before.
func (s *Shown) lend(table *catalog.Table, r record) {
	if s == nil || len(s.created[table.ID]) == 0 {
		return
	}
	earlier := storedRecord(s.created[table.ID][0].After)
	s.created[table.ID] = s.created[table.ID][1:]
	for _, part := range keyOf(table).parts {
		if part.Drawn && r[part.Name] == nil && earlier[part.Name] != nil {
			r[part.Name] = earlier[part.Name]
		}
	}
}
