package notices

import (
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"

	"github.com/google/uuid"
	"gorm.io/gorm"
)

// Leave gives a person a notification from Remit itself, in tx. link is a local path.
func Leave(ctx context.Context, tx *database.Tx, app *catalog.App, person *models.Person, title, link string) error {
	return tx.Gorm(ctx).Create(models.NotificationFromRemit(app.UID, person.UID, title, "", link)).Error
}

// notifications selects a person's, in the apps that they still belong in.
func (s *Service) notifications(ctx context.Context, person *models.Person, viewers []*policy.Access) *gorm.DB {
	apps := []uuid.UUID{uuid.Nil}
	for _, viewer := range viewers {
		apps = append(apps, viewer.App.UID)
	}
	return s.DB.Gorm(ctx).Model(&models.Notification{}).Where("person_uid = ? AND app_uid IN ?", person.UID, apps)
}

// Unread counts a person's unread notifications.
func (s *Service) Unread(ctx context.Context, person *models.Person, viewers []*policy.Access) (int, error) {
	var count int64
	err := s.notifications(ctx, person, viewers).Where("read_at IS NULL").Count(&count).Error
	return int(count), err
}

// notificationsPage is how many notifications a page has.
const notificationsPage = 50

// Notifications lists a page of a person's, the unread ones first, and returns the cursor of the next if there is one.
func (s *Service) Notifications(ctx context.Context, person *models.Person, viewers []*policy.Access, cursor string) (list []models.Notification, next string, err error) {
	query := s.notifications(ctx, person, viewers)
	if last, unread := strings.CutPrefix(cursor, unreadMark); cursor != "" {
		if uuid.Validate(last) != nil {
			return nil, "", fault.Field("cursor", "is not a cursor of this list")
		}
		query = query.Where("(read_at IS NULL, uid) < (?, ?)", unread, uuid.MustParse(last))
	}
	if err := query.Order("read_at IS NULL DESC, uid DESC").Limit(notificationsPage + 1).Find(&list).Error; err != nil || len(list) <= notificationsPage {
		return list, "", err
	}
	last := list[notificationsPage-1]
	if next = last.UID.String(); last.ReadAt == nil {
		next = unreadMark + next
	}
	return list[:notificationsPage], next, nil
}

// unreadMark starts a cursor that stands among the unread.
const unreadMark = "new."

// MarkRead marks all of a person's notifications up to the newest that they were shown, and none that came after it.
func (s *Service) MarkRead(ctx context.Context, person *models.Person, viewers []*policy.Access, newest uuid.UUID) error {
	return s.notifications(ctx, person, viewers).Where("read_at IS NULL AND uid <= ?", newest).Update("read_at", database.Now()).Error
}
