// Package advisory makes transactions take turns, on every node, over something that is no row.
package advisory

import (
	"context"

	"remit/internal/database"
)

// Lock waits for a name, and holds it until tx ends. Nodes of different versions must agree on a name, so it is a
// stored format.
func Lock(ctx context.Context, tx *database.Tx, name string) error {
	_, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name)
	return err
}
