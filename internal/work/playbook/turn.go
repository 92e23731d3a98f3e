package playbook

import (
	"sync/atomic"

	"github.com/google/uuid"
)

// turn is the app that a node served last from a queue. Apps take turns, so that one with thousands of changes or runs
// to work through keeps no other waiting.
type turn struct{ app atomic.Value }

func (t *turn) last() uuid.UUID {
	app, _ := t.app.Load().(uuid.UUID) // at first, the nil uuid
	return app
}

func (t *turn) give(app uuid.UUID) { t.app.Store(app) }

// nextInTurn is the SQL for a column of one row of a queue, which is a table and a WHERE. It locks the first free row,
// by order, of the first app after last that has any.
func nextInTurn(column, queue, last, order string) string {
	first := func(among string) string {
		return "(SELECT " + column + " FROM " + queue + among + " ORDER BY app_uid, " + order + " LIMIT 1 FOR UPDATE SKIP LOCKED)"
	}
	return "coalesce(" + first(" AND app_uid > "+last) + ", " + first("") + ")"
}
