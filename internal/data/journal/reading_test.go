package journal_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

func TestAWriteAfterTheJournalWasReadIsStillInTheEffect(t *testing.T) {
	db, ctx := pgtest.Open(t), t.Context()
	const write = `INSERT INTO remit.journal (action_uid, table_id, row_uid, after) VALUES ($1, 1, gen_random_uuid(), '{}')`
	for name, c := range map[string]struct {
		later func(*database.Tx, uuid.UUID) error
		rows  int
	}{
		"nothing": {func(*database.Tx, uuid.UUID) error { return nil }, 1},
		"a statement": {func(tx *database.Tx, action uuid.UUID) error {
			_, err := tx.Exec(ctx, write, action)
			return err
		}, 2},
		"a queued one": {func(tx *database.Tx, action uuid.UUID) error {
			var batch pgx.Batch
			batch.Queue(write, action)
			return tx.Queue(ctx, &batch)
		}, 2},
	} {
		err := db.Pipeline(ctx, func(tx *database.Tx) error {
			reading := journal.Reading{Action: uuid.New()}
			var batch pgx.Batch
			batch.Queue(write, reading.Action)
			reading.Ask(ctx, tx, &batch)
			if err := tx.Send(ctx, &batch); err != nil {
				return err
			}
			if err := c.later(tx, reading.Action); err != nil {
				return err
			}
			turn := tx.Turn()
			effect, err := reading.Effect(ctx, tx)
			if askedAgain := tx.Turn() != turn; len(effect) != c.rows || askedAgain != (c.rows > 1) {
				t.Errorf("after %s: %d rows, and asked again is %t", name, len(effect), askedAgain)
			}
			return err
		})
		if err != nil {
			t.Error(name, err)
		}
	}
}
