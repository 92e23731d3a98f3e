package actionlog

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/models"
)

// ErrOutdated means that the app has changed since the version under which a call was judged. Nothing was logged;
// the call must be judged again.
var ErrOutdated = errors.New("the app's policy has changed")

// Insert logs an action in the transaction of its writes, which must keep the app from changing.
func Insert(ctx context.Context, tx *database.Tx, action *models.Action) error {
	var batch pgx.Batch
	batch.Queue(insertSQL, newActions{fieldsOf(action)})
	return tx.Queue(ctx, &batch)
}

// Audit logs an admin's change, in the transaction of the change itself.
func Audit(ctx context.Context, tx *database.Tx, actor audit.Actor, change audit.Entry) error {
	return tx.Gorm(ctx).Create(audit.Action(actor, change)).Error
}

// appendSQL adds entries only if their app is still at the given version. Checking the version here, in a statement
// that runs anyway, is what lets a read go without a query of its own for it.
const appendSQL = insertSQL + " WHERE EXISTS (SELECT FROM remit.apps WHERE uid = $2 AND version = $3)"

// appVersion is the policy under which a call was judged.
type appVersion struct {
	app     uuid.UUID
	version int64
}

type appending struct {
	under    appVersion
	fields   pgtype.CompositeFields
	outdated bool
}

// Append logs an action that wrote nothing, and returns once its entry is durable. Entries that arrive during one
// commit share the next, so a thousand calls need few flushes.
func (l *Log) Append(action *models.Action, version int64) error {
	e := &appending{under: appVersion{*action.AppUID, version}, fields: fieldsOf(action)}
	if err := l.appends.Join(e, l.commit); err != nil || !e.outdated {
		return err
	}
	return ErrOutdated
}

// commit sends a statement for each app among the entries, as one batch, which PostgreSQL runs as one transaction.
func (l *Log) commit(ctx context.Context, entries []*appending) error {
	rows := map[appVersion]newActions{}
	for _, e := range entries {
		rows[e.under] = append(rows[e.under], e.fields)
	}
	var batch pgx.Batch
	for under, rows := range rows {
		batch.Queue(appendSQL, rows, under.app, under.version).Exec(func(inserted pgconn.CommandTag) error {
			for _, e := range entries {
				e.outdated = e.outdated || (e.under == under && inserted.RowsAffected() == 0)
			}
			return nil
		})
	}
	return l.db.Pool.SendBatch(ctx, &batch).Close()
}
