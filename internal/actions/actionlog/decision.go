package actionlog

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/models"
)

// Record stores decisions on an action that tx has locked, and that was held until now. They are sealed with it.
func Record(ctx context.Context, tx *database.Tx, decisions []*models.Decision) error {
	if len(decisions) == 0 {
		return nil
	}
	return tx.Gorm(ctx).Create(decisions).Error
}

// DecisionsOf returns the decisions on some actions, oldest first.
func DecisionsOf(ctx context.Context, db database.Querier, actions ...uuid.UUID) ([]*models.Decision, error) {
	rows, _ := db.Query(ctx, "SELECT * FROM remit.decisions WHERE action_uid = ANY($1) ORDER BY position", actions) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByName[models.Decision])
}
