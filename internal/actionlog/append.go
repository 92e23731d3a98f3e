package actionlog

import (
	"context"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/database"
	"remit/models"
)

// ErrOutdated means that the app has changed since the version under which a call was judged. Nothing was logged;
// the call must be judged again.
var ErrOutdated = errors.New("the app's policy has changed")

// Insert logs an action in the transaction of its writes.
func Insert(ctx context.Context, tx *database.Tx, action *models.Action, version int64) error {
	row, err := rowOf(action)
	if err != nil {
		return err
	}
	inserted, err := tx.Exec(ctx, insertSQL, insertArguments(appVersion{*action.AppUID, version}, row)...)
	if err == nil && inserted.RowsAffected() == 0 {
		return ErrOutdated
	}
	return err
}

// group is the entries that wait for the next commit.
type group struct {
	mu         sync.Mutex
	waiting    []entry
	committing bool
}

type entry struct {
	under appVersion
	row   []byte
	done  chan error
}

// Append logs an action that wrote nothing, and returns once its entry is durable. Entries that arrive during one
// commit share the next, so a lone call waits for no one and a thousand calls need few flushes.
func (l *Log) Append(action *models.Action, version int64) error {
	row, err := rowOf(action)
	if err != nil {
		return err
	}
	e := entry{appVersion{*action.AppUID, version}, row, make(chan error, 1)}
	l.group.mu.Lock()
	l.group.waiting = append(l.group.waiting, e)
	if !l.group.committing {
		l.group.committing = true
		go l.commitGroups()
	}
	l.group.mu.Unlock()
	return <-e.done
}

func (l *Log) commitGroups() {
	for {
		l.group.mu.Lock()
		entries := l.group.waiting
		l.group.waiting, l.group.committing = nil, len(entries) > 0
		l.group.mu.Unlock()
		if len(entries) == 0 {
			return
		}
		l.commit(entries)
	}
}

// commit sends a statement for each app among the entries, as one batch, which PostgreSQL runs as one transaction.
func (l *Log) commit(entries []entry) {
	rows, outdated := map[appVersion][][]byte{}, map[appVersion]bool{}
	for _, e := range entries {
		rows[e.under] = append(rows[e.under], e.row)
	}
	var batch pgx.Batch
	for under, rows := range rows {
		batch.Queue(insertSQL, insertArguments(under, rows...)...).Exec(func(inserted pgconn.CommandTag) error {
			outdated[under] = inserted.RowsAffected() == 0
			return nil
		})
	}
	err := l.db.Pool.SendBatch(context.Background(), &batch).Close()
	for _, e := range entries {
		if err == nil && outdated[e.under] {
			e.done <- ErrOutdated
		} else {
			e.done <- err
		}
	}
}
