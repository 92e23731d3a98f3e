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

// appending is an entry on its way into the log. A plain read comes with its hashes, and any other with its fields.
type appending struct {
	under                  appVersion
	action                 *models.Action
	reader                 uuid.UUID
	entryHash, payloadHash []byte
	fields                 pgtype.CompositeFields
	outdated               bool
}

// Append logs an action that wrote nothing, and returns once its entry is durable. Entries that arrive during one
// commit share the next, so a thousand calls need few flushes.
func (l *Log) Append(action *models.Action, version int64) error {
	e := &appending{under: appVersion{*action.AppUID, version}, action: action}
	if plain(action) {
		e.entryHash, e.payloadHash = hashOf(entryOf(action, nil)), hashOf(payload{Arguments: action.Arguments, Reasoning: action.Reasoning})
	} else {
		e.fields = fieldsOf(action)
	}
	if err := l.appends.Join(e, l.commit); err != nil || !e.outdated {
		return err
	}
	return ErrOutdated
}

// commit sends a statement or two for each app among the entries, as one batch, which PostgreSQL runs as one transaction.
func (l *Log) commit(ctx context.Context, entries []*appending) error {
	var batch pgx.Batch
	type statement struct {
		under appVersion
		plain bool
	}
	groups, added := map[statement][]*appending{}, l.readers.find(entries, &batch)
	for _, e := range entries {
		key := statement{e.under, e.fields == nil}
		groups[key] = append(groups[key], e)
	}
	for key, group := range groups {
		var query *pgx.QueuedQuery
		if key.plain {
			var reads newReads
			for _, e := range group {
				reads.add(e)
			}
			query = reads.queue(&batch, key.under)
		} else {
			var rows newActions
			for _, e := range group {
				rows = append(rows, e.fields)
			}
			query = batch.Queue(appendSQL, rows, key.under.app, key.under.version)
		}
		query.Exec(func(inserted pgconn.CommandTag) error {
			for _, e := range group {
				e.outdated = inserted.RowsAffected() == 0
			}
			return nil
		})
	}
	err := l.db.Pool.SendBatch(ctx, &batch).Close()
	if err == nil {
		l.readers.remember(added)
	}
	return err
}
