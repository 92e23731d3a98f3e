package actionlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"remit/internal/access/delta"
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

// Written is an action that has run at once, with what the journal has of it.
type Written struct {
	Action *models.Action
	Writes []delta.Change
}

// InsertHashed is Insert for several such actions. It hashes them now, so that sealing need not read them back.
func InsertHashed(ctx context.Context, tx *database.Tx, all []Written) error {
	if len(all) == 0 {
		return nil
	}
	var rows newActions
	var uids []uuid.UUID
	var entries, payloads, outcomes []byte
	for _, w := range all {
		// PostgreSQL spells a preview its own way, and that spelling is what is sealed.
		if w.Action.Status != models.Executed || w.Action.Preview != nil {
			return fmt.Errorf("the action %s cannot be hashed before it is stored", w.Action.UID)
		}
		r := record{Action: *w.Action, writes: w.Writes}
		rows, uids = append(rows, fieldsOf(w.Action)), append(uids, r.UID)
		entries, payloads, outcomes = append(entries, hashOf(r.entry())...), append(payloads, hashOf(r.payload())...), append(outcomes, hashOf(r.outcome())...)
	}
	// While remit.hashed is on, no trigger queues new actions for their seals.
	var batch pgx.Batch
	batch.Queue("INSERT INTO remit.unsealed (hashed, entries, payloads, outcomes) VALUES ($1, $2, $3, $4) RETURNING set_config('remit.hashed', 'on', true)",
		uids, entries, payloads, outcomes)
	batch.Queue(insertSQL, rows)
	batch.Queue("SELECT set_config('remit.hashed', '', true)")
	return tx.Queue(ctx, &batch)
}

// Audit logs an admin's change, in the transaction of the change itself.
func Audit(ctx context.Context, tx *database.Tx, actor audit.Actor, change audit.Entry) error {
	return tx.Gorm(ctx).Create(audit.Action(actor, change)).Error
}

// appendSQL adds entries only if their app is still at the given version. Checking the version here, in a statement
// that runs anyway, is what lets a read go without a query of its own for it.
const appendSQL = insertSQL + " WHERE EXISTS (SELECT FROM remit.apps WHERE uid = $2 AND version = $3) AND " + notForgone

const (
	// ForgoSQL is an expression after which the entries that AppendAfter sends in the same batch are not logged.
	ForgoSQL   = "set_config('remit.forgone', 'on', true)"
	notForgone = "current_setting('remit.forgone', true) IS DISTINCT FROM 'on'"
)

// appVersion is the policy under which a call was judged.
type appVersion struct {
	app     uuid.UUID
	version int64
}

// Entry is an action that wrote nothing, on its way into the log. A plain read comes with its hashes, and any other with its fields.
type Entry struct {
	under                  appVersion
	action                 *models.Action
	reader                 uuid.UUID
	entryHash, payloadHash []byte
	fields                 pgtype.CompositeFields
	logged                 bool
}

// NewEntry returns that of an action that was judged under a version of its app.
func NewEntry(action *models.Action, version int64) *Entry {
	e := &Entry{under: appVersion{*action.AppUID, version}, action: action}
	if plain(action) {
		e.entryHash, e.payloadHash = hashOf(entryOf(action, nil)), hashOf(payload{Arguments: action.Arguments, Reasoning: action.Reasoning})
	} else {
		e.fields = fieldsOf(action)
	}
	return e
}

// Logged reports whether AppendAfter, having succeeded, has logged the entry.
func (e *Entry) Logged() bool { return e.logged }

// Append logs an entry, and returns once it is durable. Entries that arrive during one commit share the next, so a
// thousand calls need few flushes.
func (l *Log) Append(e *Entry) error {
	err := l.appends.Join(e, func(ctx context.Context, entries []*Entry) error {
		return l.AppendAfter(ctx, &pgx.Batch{}, entries)
	})
	if err == nil && !e.logged {
		return ErrOutdated
	}
	return err
}

// AppendAfter sends a batch with a statement or two added for each app among the entries. PostgreSQL runs it as one transaction.
func (l *Log) AppendAfter(ctx context.Context, batch *pgx.Batch, entries []*Entry) error {
	slices.SortFunc(entries, func(a, b *Entry) int { return compareUIDs(a.action.UID, b.action.UID) }) // it keeps the indexes' pages full
	type statement struct {
		under appVersion
		plain bool
	}
	groups, added := map[statement][]*Entry{}, l.readers.find(entries, batch)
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
			query = reads.queue(batch, key.under)
		} else {
			var rows newActions
			for _, e := range group {
				rows = append(rows, e.fields)
			}
			query = batch.Queue(appendSQL, rows, key.under.app, key.under.version)
		}
		query.Exec(func(inserted pgconn.CommandTag) error {
			for _, e := range group {
				e.logged = inserted.RowsAffected() > 0
			}
			return nil
		})
	}
	err := l.db.Pool.SendBatch(ctx, batch).Close()
	if err == nil {
		l.readers.remember(added)
	}
	return err
}
