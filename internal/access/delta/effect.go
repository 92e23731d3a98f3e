// Package delta is what an action does to rows, as plain data: each row before and after, and how two such effects compare.
package delta

import (
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// MaxRows is the most rows that one effect may hold.
const MaxRows = 10_000

// ErrTooLarge refuses an effect past MaxRows.
var ErrTooLarge = fault.New(fault.TooLarge, "The call would touch more than the limit of 10,000 rows. Nothing was written; split it up.")

// Change is what an action did to one row, all told. Before is nil for a new row and After for a deleted one.
type Change struct {
	Table  catalog.ID  `json:"table"`
	UID    uuid.UUID   `json:"uid"`
	Before catalog.Row `json:"before,omitempty"`
	After  catalog.Row `json:"after,omitempty"`
}

// Op is create, update or delete.
func (c Change) Op() catalog.Op {
	switch {
	case c.Before == nil:
		return catalog.Create
	case c.After == nil:
		return catalog.Delete
	}
	return catalog.Update
}

// Row is the row as the change left it or, for a delete, as it last was.
func (c Change) Row() catalog.Row {
	if c.After == nil {
		return c.Before
	}
	return c.After
}

// Changed lists, in order of id, the columns whose values differ; of a new or deleted row, those that have a value.
// The columns that Remit fills itself are never among them.
func (c Change) Changed() []catalog.ID {
	var changed []catalog.ID
	for id := range c.Row() {
		if id >= catalog.FirstID && !catalog.SameCell(c.Before[id], c.After[id]) {
			changed = append(changed, id)
		}
	}
	slices.Sort(changed)
	return changed
}

// Inverse is the change that takes this one back.
func (c Change) Inverse() Change {
	c.Before, c.After = c.After, c.Before
	return c
}

// Effect is all that an action did to rows, one Change for each, in the order in which they were first written.
type Effect []Change

type rowKey struct {
	table catalog.ID
	uid   uuid.UUID
}

func (c Change) key() rowKey { return rowKey{c.Table, c.UID} }

// Net folds several writes to one row into one change, and drops a row that was created and deleted again.
func Net(writes []Change) Effect {
	effect := make(Effect, 0, len(writes))
	position := make(map[rowKey]int, len(writes))
	for _, write := range writes {
		if i, seen := position[write.key()]; seen {
			effect[i].After = following(effect[i].After, write.After)
			continue
		}
		position[write.key()] = len(effect)
		effect = append(effect, write)
	}
	return slices.DeleteFunc(effect, func(c Change) bool { return c.Before == nil && c.After == nil })
}
