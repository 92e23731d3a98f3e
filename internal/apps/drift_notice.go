package apps

import (
	"context"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// tellOfDrift notifies the admins of each table that has come to differ in a new way.
func tellOfDrift(ctx context.Context, tx *database.Tx, before, app *catalog.App) error {
	for _, table := range app.Tables {
		old := before.TableByID(table.ID)
		if !table.Drifted() || !slices.ContainsFunc(table.Source.Drift, func(line string) bool { return !slices.Contains(old.Source.Drift, line) }) {
			continue
		}
		var admins []models.Person
		if err := tx.Gorm(ctx).Find(&admins, "admin AND NOT disabled").Error; err != nil {
			return err
		}
		title, link := "The schema of "+table.Name+" has changed", "/apps/"+app.Slug+"/tables/"+table.Name+"/design"
		body := fault.Shorten(catalog.Capital(strings.Join(table.Source.Drift, "; ")), 1000) + ". Until you accept that, " + table.Consequence() + "."
		for _, admin := range admins {
			if err := tx.Gorm(ctx).Create(models.NotificationFromRemit(app.UID, admin.UID, title, body, link)).Error; err != nil {
				return err
			}
		}
	}
	return nil
}
