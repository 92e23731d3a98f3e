package database

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const lockSQL = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"

// Lock makes transactions take turns, on every node, over something that is no row. It waits for a name, and holds it
// until tx ends. Nodes of different versions must agree on a name, so it is a stored format.
func (tx *Tx) Lock(ctx context.Context, name string) error {
	_, err := tx.Exec(ctx, lockSQL, name)
	return err
}

// QueueLock is Lock as part of a batch.
func QueueLock(batch *pgx.Batch, name string) { batch.Queue(lockSQL, name) }
