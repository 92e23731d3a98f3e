package database_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

func TestAPipelineCommitsAllOrNothing(t *testing.T) {
	db := pgtest.Open(t)
	exec(t, db, "CREATE TABLE kept (n integer CHECK (n > 0))")
	errRefused := errors.New("refused")
	queue := func(ctx context.Context, tx *database.Tx, sql string) error {
		var batch pgx.Batch
		batch.Queue(sql)
		return tx.Queue(ctx, &batch)
	}
	for _, c := range []struct {
		name         string
		then         func(context.Context, *database.Tx) error
		kept         int
		failed, open bool
	}{
		{name: "GORM sees what was queued", kept: 2, then: func(ctx context.Context, tx *database.Tx) error {
			return tx.Gorm(ctx).Exec("INSERT INTO kept SELECT n FROM kept").Error
		}},
		{name: "a refusal after the write was sent", failed: true, then: func(ctx context.Context, tx *database.Tx) error {
			return errors.Join(tx.Flush(ctx), errRefused)
		}},
		{name: "a statement fails beside the commit", failed: true, then: func(ctx context.Context, tx *database.Tx) error {
			return queue(ctx, tx, "INSERT INTO kept VALUES (-1)")
		}},
		{name: "the failure of a queued check is ignored", failed: true, then: func(ctx context.Context, tx *database.Tx) error {
			var batch pgx.Batch
			batch.Queue("SELECT 1").QueryRow(func(pgx.Row) error { return errRefused })
			_, _ = tx.Queue(ctx, &batch), tx.Flush(ctx)
			return nil
		}},
		{name: "the connection is lost in the commit", failed: true, open: true, then: func(ctx context.Context, tx *database.Tx) error {
			return errors.Join(tx.Flush(ctx), tx.Conn().PgConn().Conn().Close())
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx := t.Context()
			exec(t, db, "DELETE FROM kept")
			err := db.Pipeline(ctx, func(tx *database.Tx) error {
				return errors.Join(queue(ctx, tx, "INSERT INTO kept VALUES (1)"), c.then(ctx, tx))
			})
			if (err != nil) != c.failed || errors.Is(err, database.ErrCommit) != c.open {
				t.Errorf("ended with %v", err)
			}
			var kept int
			if err := db.Pool.QueryRow(ctx, "SELECT count(*) FROM kept").Scan(&kept); err != nil || kept != c.kept {
				t.Errorf("kept %d rows, want %d: %v", kept, c.kept, err)
			}
		})
	}
}
