package rewind

import (
	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/models"
)

type rowID struct {
	table catalog.ID
	uid   uuid.UUID
}

// existence says whether a row is there now, and whether it would be after the rewind.
type existence struct{ now, then bool }

// tally follows rows back through the effects that a rewind would undo, newest first.
type tally map[rowID]existence

func (t tally) add(effect delta.Effect) {
	for _, change := range effect {
		id := rowID{change.Table, change.UID}
		row, seen := t[id]
		t[id] = existence{now: row.now || !seen && change.After != nil, then: change.Before != nil}
	}
}

// byTable counts each row once, by what would become of it.
func (t tally) byTable(app *catalog.App) (all []models.RewindTable) {
	counts := map[catalog.ID]models.RewindTable{}
	for id, row := range t {
		count := counts[id.table]
		switch {
		case row.now && row.then:
			count.Changed++
		case row.now:
			count.Deleted++
		case row.then:
			count.Restored++
		default:
			continue
		}
		counts[id.table] = count
	}
	for _, table := range app.Tables {
		if count, reached := counts[table.ID]; reached {
			count.Table = table.Name
			all = append(all, count)
		}
	}
	return all
}
