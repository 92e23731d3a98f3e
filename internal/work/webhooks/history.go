package webhooks

import (
	"context"
	"math"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	keptFor  = 30 * 24 * time.Hour
	pageSize = 50
)

// Health is how a webhook's deliveries stand.
type Health struct {
	Waiting, Failed int
	// Problem says why its requests cannot be signed, if they cannot.
	Problem string
}

// Health looks at one webhook.
func (s *Service) Health(ctx context.Context, app *catalog.App, hook *catalog.Hook) (health Health, err error) {
	if _, err := s.signer(ctx, hook); fault.Is(err, fault.NotConfigured) {
		health.Problem = fault.From(err).Message
	} else if err != nil {
		return health, err
	}
	err = s.DB.Pool.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE state = 'waiting'), count(*) FILTER (WHERE state = 'failed') FROM remit.deliveries
		WHERE app_uid = $1 AND webhook = $2 AND (state = 'waiting' OR state = 'failed')`, app.UID, hook.Name).Scan(&health.Waiting, &health.Failed)
	return health, err
}

// List returns a page of an app's deliveries, newest first, and the cursor of the next page if there is one.
func (s *Service) List(ctx context.Context, app *catalog.App, cursor string) (list []models.Delivery, next string, err error) {
	before := int64(math.MaxInt64)
	if cursor != "" {
		if before, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return nil, "", fault.Field("cursor", "is not a cursor of this list")
		}
	}
	err = s.DB.Gorm(ctx).Order("position DESC").Limit(pageSize+1).Find(&list, "app_uid = ? AND position < ?", app.UID, before).Error
	if len(list) > pageSize {
		list, next = list[:pageSize], strconv.FormatInt(list[pageSize-1].Position, 10)
	}
	return list, next, err
}

// Retry makes a webhook's waiting and failed deliveries due now, and returns how many there are.
func (s *Service) Retry(ctx context.Context, actor audit.Actor, app *catalog.App, hook *catalog.Hook) (count int, err error) {
	err = s.DB.Transact(ctx, func(tx *database.Tx) error {
		// They are sent in the order of their events.
		due, err := tx.Exec(ctx, `UPDATE remit.deliveries SET state = 'waiting', next_at = created_at
			WHERE app_uid = $1 AND webhook = $2 AND (state = 'waiting' OR state = 'failed')`, app.UID, hook.Name)
		if count = int(due.RowsAffected()); err != nil || count == 0 {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &app.UID, Act: "webhook.retry", Summary: "try " + catalog.Count(count, "event") + " again for the webhook " + hook.Name})
	})
	return count, err
}

// Sweep forgets old deliveries, and those of apps that have been deleted.
func (s *Service) Sweep(ctx context.Context) error {
	_, err := s.DB.Pool.Exec(ctx, "DELETE FROM remit.deliveries WHERE created_at < $1 OR app_uid NOT IN (SELECT uid FROM remit.apps)", time.Now().Add(-keptFor))
	return err
}
