package journal_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestASharedJournalKeepsActionsApartAndTakesNothingOnceRead(t *testing.T) {
	db, ctx := pgtest.Open(t), t.Context()
	const write = `INSERT INTO remit.journal (action_uid, table_id, row_uid, after)
		SELECT current_setting('remit.action')::uuid, 1, gen_random_uuid(), '{}' FROM generate_series(1, $1)`
	actions := []uuid.UUID{uuid.New(), uuid.New(), uuid.New()}
	err := db.Pipeline(ctx, func(tx *database.Tx) error {
		shared := journal.Share(tx, uuid.New())
		for rows, action := range actions {
			var batch pgx.Batch
			batch.Queue(write, rows)
			expect.NoError(t, shared.Open(ctx, action))
			expect.NoError(t, tx.Queue(ctx, &batch))
		}
		writes, err := shared.Close(ctx)
		expect.NoError(t, err)
		for rows, action := range actions {
			expect.Same(t, len(writes[action]), rows)
		}
		_, err = tx.Exec(ctx, write, 1)
		return err
	})
	expect.Same(t, database.State(err), "22P02")
}
