package notices

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/rename"
	"remit/internal/platform/database"
	"remit/models"
)

// FollowRename keeps the links of an app's notifications leading to their rows.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	var notes []models.Notification
	err := tx.Gorm(ctx).Select("uid", "link").Find(&notes, "app_uid = ? AND link LIKE '/apps/%/tables/%'", app).Error
	for _, note := range notes {
		if link := renames.Link(note.Link); link != note.Link && err == nil {
			err = tx.Gorm(ctx).Model(&note).Update("link", link).Error
		}
	}
	return err
}
