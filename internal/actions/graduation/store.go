package graduation

import (
	"context"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Store reads how people have decided, and lifts suspensions.
type Store struct{ DB *database.DB }

// History returns how people have decided in an app, and its suspensions by the graduation that each is for.
func (s Store) History(ctx context.Context, app *catalog.App) (*History, map[string]models.Suspension, error) {
	var stored []models.Suspension
	if err := s.DB.Gorm(ctx).Find(&stored, "app_uid = ?", app.UID).Error; err != nil {
		return nil, nil, err
	}
	suspensions := map[string]models.Suspension{}
	for _, suspension := range stored {
		suspensions[suspension.Graduation] = suspension
	}
	history, err := Read(s.DB.Gorm(ctx), app)
	return history, suspensions, err
}

// Resume lifts a suspension. Nothing else does.
func (s Store) Resume(ctx context.Context, actor audit.Actor, app *catalog.App, name string) error {
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		lifted := tx.Gorm(ctx).Delete(&models.Suspension{}, "app_uid = ? AND graduation = ?", app.UID, fault.Shorten(name, 10_000))
		if lifted.RowsAffected == 0 {
			return lifted.Error
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &app.UID, Act: "graduation.resume", Summary: "resume the graduation of " + name})
	})
}
