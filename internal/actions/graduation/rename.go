package graduation

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/access/rename"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/models"
)

// FollowRename keeps a graduation suspended when its tool is renamed, and notes the new name in the log.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	was, became := renames.Tools()
	if len(was) == 0 {
		return nil
	}
	err := actionlog.NoteRenames(ctx, tx, app, was, became)
	if err != nil {
		return err
	}
	var suspensions []models.Suspension
	err = tx.Gorm(ctx).Clauses(clause.Returning{}).Delete(&suspensions, "app_uid = ? AND split_part(graduation, ' ', 1) IN ?", app, was).Error
	if err != nil || len(suspensions) == 0 {
		return err
	}
	for i, suspension := range suspensions {
		tool, _, _ := strings.Cut(suspension.Graduation, " ")
		suspensions[i].Graduation = renames.Tool(tool) + suspension.Graduation[len(tool):]
	}
	return tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&suspensions).Error
}
