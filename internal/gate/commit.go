package gate

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/models"
)

// Commit is for an admin's import, which is no call but must commit as one does: see source.go. work writes under an
// app's policy, and returns the action that it has logged.
func (g *Gate) Commit(ctx context.Context, source string, app *catalog.App, work func(*database.Tx) (*models.Action, error)) error {
	return g.transact(ctx, source, func(tx *database.Tx) (passed, error) {
		action, err := work(tx)
		return passed{app: app, action: action}, err
	})
}
