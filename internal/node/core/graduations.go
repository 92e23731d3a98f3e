package core

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/actions/graduation"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Graduations returns how people have decided in an app, and its suspensions by the graduation that each is for.
func (c *Core) Graduations(ctx context.Context, app *catalog.App) (*graduation.History, map[string]models.Suspension, error) {
	var stored []models.Suspension
	if err := c.DB.Gorm(ctx).Find(&stored, "app_uid = ?", app.UID).Error; err != nil {
		return nil, nil, err
	}
	suspensions := map[string]models.Suspension{}
	for _, suspension := range stored {
		suspensions[suspension.Graduation] = suspension
	}
	history, err := graduation.Read(c.DB.Gorm(ctx), app)
	return history, suspensions, err
}

// ResumeGraduation lifts a suspension. Nothing else does.
func (c *Core) ResumeGraduation(ctx context.Context, actor audit.Actor, app *catalog.App, name string) error {
	return c.DB.Transact(ctx, func(tx *database.Tx) error {
		lifted := tx.Gorm(ctx).Delete(&models.Suspension{}, "app_uid = ? AND graduation = ?", app.UID, fault.Shorten(name, 10_000))
		if lifted.RowsAffected == 0 {
			return lifted.Error
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &app.UID, Act: "graduation.resume", Summary: "resume the graduation of " + name})
	})
}
