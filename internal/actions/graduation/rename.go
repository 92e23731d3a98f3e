package graduation

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/access/rename"
	"remit/internal/platform/database"
	"remit/models"
)

// FollowRename keeps a graduation suspended when its tool is renamed, and notes the new name for NameNow.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	was, became := renames.Tools()
	if len(was) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, "INSERT INTO remit.tool_renames SELECT $1, $2, * FROM unnest($3::text[], $4::text[])", app, database.Now(), was, became)
	if err != nil {
		return err
	}
	var suspensions []models.Suspension
	err = tx.Gorm(ctx).Clauses(clause.Returning{}).Delete(&suspensions, "app_uid = ? AND split_part(graduation, ' ', 1) IN ?", app, was).Error
	if err != nil || len(suspensions) == 0 {
		return err
	}
	for i, suspension := range suspensions {
		tool := toolOf(suspension.Graduation)
		suspensions[i].Graduation = renames.Tool(tool) + suspension.Graduation[len(tool):]
	}
	return tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&suspensions).Error
}

// NameNow returns what the graduation that had a name at some time is called today.
func NameNow(ctx context.Context, tx *database.Tx, app uuid.UUID, name string, then time.Time) (string, error) {
	was := toolOf(name)
	var tool string
	err := tx.QueryRow(ctx, `
		WITH RECURSIVE names (tool, since) AS (
			SELECT $2::text, $3::timestamptz
			UNION ALL
			SELECT next.* FROM names, LATERAL (
				SELECT became, created_at FROM remit.tool_renames WHERE app_uid = $1 AND was = tool AND created_at > since ORDER BY created_at LIMIT 1) next)
		SELECT tool FROM names ORDER BY since DESC LIMIT 1`, app, was, then).Scan(&tool)
	return tool + name[len(was):], err
}

// toolOf reads the tool from a graduation's name, which starts with it.
func toolOf(name string) string {
	tool, _, _ := strings.Cut(name, " ")
	return tool
}
