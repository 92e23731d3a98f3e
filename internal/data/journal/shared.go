package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
)

// maxSharedBytes is the most that the actions of one transaction may write between them, by Bytes.
const maxSharedBytes = 2 << 20

// Shared is the journal of a transaction in which several actions write, one after the other.
type Shared struct {
	tx      *database.Tx
	app     uuid.UUID
	actions []uuid.UUID
}

// Share starts one.
func Share(tx *database.Tx, app uuid.UUID) *Shared { return &Shared{tx: tx, app: app} }

var openSharedSQL = openSQL(maxSharedBytes)

// Open has the statements that follow recorded under an action.
func (s *Shared) Open(ctx context.Context, action uuid.UUID) error {
	return s.set(ctx, action.String(), action)
}

// Bypass has the triggers pass over the statement that follows, which must itself journal the writes of some actions.
func (s *Shared) Bypass(ctx context.Context, actions []uuid.UUID) error {
	return s.set(ctx, "", actions...)
}

func (s *Shared) set(ctx context.Context, setting string, actions ...uuid.UUID) error {
	var batch pgx.Batch
	if len(s.actions) == 0 {
		batch.Queue(openSharedSQL, setting, s.app.String())
	} else {
		batch.Queue("SELECT set_config('"+ActionSetting+"', $1, true)", setting)
	}
	s.actions = append(s.actions, actions...)
	return s.tx.Queue(ctx, &batch)
}

// Close sends what is queued, and returns each action's writes. Any later write fails, since no action could be named for it.
func (s *Shared) Close(ctx context.Context) (writes map[uuid.UUID][]delta.Change, err error) {
	var batch pgx.Batch
	batch.Queue("SELECT set_config('" + ActionSetting + "', 'the journal has been read', true)")
	batch.Queue(writesOfSQL, s.actions).Query(func(rows pgx.Rows) (err error) {
		writes, err = collectByAction(rows)
		return err
	})
	err = s.tx.Send(ctx, &batch)
	return writes, err
}
