package secrets

import (
	"context"

	"remit/internal/platform/database"
)

// Forget deletes secrets as part of a change that logs itself.
func Forget(ctx context.Context, tx *database.Tx, names ...string) error {
	_, err := tx.Exec(ctx, "DELETE FROM remit.secrets WHERE name = ANY ($1)", names)
	return err
}
