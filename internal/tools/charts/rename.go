package charts

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/rename"
	"remit/internal/platform/database"
	"remit/models"
)

// FollowRename rewrites the queries of an app's charts.
func FollowRename(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error {
	var stored []models.Chart
	err := tx.Gorm(ctx).Select("uid", "table_id", "query").Find(&stored, "app_uid = ?", app).Error
	for _, chart := range stored {
		if query := renames.Query(catalog.ID(chart.TableID), chart.Query); query != chart.Query && err == nil {
			err = tx.Gorm(ctx).Model(&chart).Update("query", query).Error
		}
	}
	return err
}
