package actionlog

import (
	"context"

	"github.com/google/uuid"

	"remit/models"
)

// HeldFor lists the uids of all the held actions that are a person's to decide, among those of a query.
func (l *Log) HeldFor(ctx context.Context, q Query) (uids []uuid.UUID, err error) {
	q.ToDecide = true
	err = l.narrow(ctx, q, l.db.Gorm(ctx).Model(&models.Action{})).Pluck("uid", &uids).Error
	return uids, err
}

// StampSQL is a text that changes whenever an action is revised, approved, ruled anew or moved to another status. It starts
// with the status.
func StampSQL(uid string) string {
	return `coalesce((SELECT concat_ws(' ', a.status, a.revision, md5(a.ruling::text)) FROM remit.actions a WHERE a.uid = ` + uid + `), 'gone')`
}
