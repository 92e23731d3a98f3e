package playbook

import (
	"context"

	"remit/internal/platform/database"
	"remit/models"
)

// tellAdmins leaves each admin a notification of a run that did not do all of its work. One that is still unread stands
// for the playbook's later failures too.
func tellAdmins(ctx context.Context, tx *database.Tx, run *models.Run) error {
	title := "A run of the playbook " + run.Playbook + " failed"
	if err := tx.Lock(ctx, run.AppUID.String()+title); err != nil {
		return err
	}
	var admins []models.Person
	err := tx.Gorm(ctx).Where("admin AND NOT disabled").
		Find(&admins, "NOT EXISTS (SELECT FROM remit.notifications WHERE person_uid = people.uid AND read_at IS NULL AND app_uid = ? AND title = ?)", run.AppUID, title).Error
	if err != nil || len(admins) == 0 {
		return err
	}
	app := models.App{UID: run.AppUID}
	if err := tx.Gorm(ctx).Select("slug").Take(&app).Error; err != nil {
		return err
	}
	notifications := make([]models.Notification, len(admins))
	for i, admin := range admins {
		notifications[i] = models.Notification{
			UID: models.NewUID(), AppUID: run.AppUID, PersonUID: admin.UID, Agent: "Remit", Title: title,
			Body: run.Message + "\nThe playbook's page lists any others that have failed since.", Link: "/apps/" + app.Slug + "/runs/" + run.UID.String(),
		}
	}
	return tx.Gorm(ctx).Create(&notifications).Error
}
