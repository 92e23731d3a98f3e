package playbook

import (
	"context"

	"remit/internal/platform/database"
	"remit/models"
)

// tellOfFailure leaves each admin, and whoever started it, a notification of a run that did not do all of its work. An
// admin's that is still unread stands for the playbook's later failures too.
func tellOfFailure(ctx context.Context, tx *database.Tx, run *models.Run) error {
	title := "A run of the playbook " + run.Playbook + " failed"
	if err := tx.Lock(ctx, run.AppUID.String()+title); err != nil {
		return err
	}
	var people []models.Person
	err := tx.Gorm(ctx).Where("NOT disabled").Find(&people, `uid = ? AND NOT admin OR admin AND
		NOT EXISTS (SELECT FROM remit.notifications WHERE person_uid = people.uid AND read_at IS NULL AND app_uid = ? AND title = ?)`, run.PersonUID, run.AppUID, title).Error
	if err != nil || len(people) == 0 {
		return err
	}
	app := models.App{UID: run.AppUID}
	if err := tx.Gorm(ctx).Select("slug").Take(&app).Error; err != nil {
		return err
	}
	var notifications []*models.Notification
	for _, person := range people {
		body := "You started it. Its page says why it stopped." // its message is written with the agent's sight
		if person.Admin {
			body = run.Message + "\nThe playbook's page lists any others that have failed since."
		}
		notifications = append(notifications, models.NotificationFromRemit(run.AppUID, person.UID, title, body, "/apps/"+app.Slug+"/runs/"+run.UID.String()))
	}
	return tx.Gorm(ctx).Create(&notifications).Error
}
