package database

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Pipeline is Transact in fewer round trips, which cost more than small statements do: BEGIN, COMMIT and whatever is
// given to Queue wait to travel with the next batch. fn cannot enqueue a job.
func (db *DB) Pipeline(ctx context.Context, fn func(*Tx) error) error {
	return db.attempt(ctx, func(_ *sql.Conn, tx *Tx) error {
		defer func() {
			if tx.conn.PgConn().TxStatus() != 'I' {
				_, _ = tx.conn.Exec(context.WithoutCancel(ctx), "ROLLBACK") // the pool drops a connection that is still in a transaction
			}
		}()
		tx.queued.Queue("BEGIN")
		if err := fn(tx); err != nil {
			return err
		}
		return tx.commit(ctx, "COMMIT")
	})
}

// commit ends the transaction by a statement that begins with COMMIT. Once that is sent, it waits for the answer.
func (tx *Tx) commit(ctx context.Context, statement string) error {
	if deadline, has := ctx.Deadline(); has && time.Now().After(deadline) {
		return context.DeadlineExceeded
	} else if tx.failed != nil {
		return tx.failed
	}
	reached := false
	// Each side measures by its own clock, so they need not agree on the time.
	tx.queued.Queue("SELECT remit.in_time($1)", time.Since(tx.begun)+commitWithin)
	tx.queued.Queue(statement).Fn = func(results pgx.BatchResults) error {
		reached = true
		done, err := results.Exec()
		if err == nil && done.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return err
	}
	// Only PostgreSQL's refusal of an earlier statement says for sure that nothing was committed.
	err := tx.Flush(context.WithoutCancel(ctx))
	if err != nil && (reached || State(err) == "") {
		return fmt.Errorf("%w: %w", ErrCommit, err)
	}
	return err
}

// Queue has a batch run before any later statement: at once or, in a pipelined transaction, when one is next sent.
// There, COMMIT may travel with it, so only an error of PostgreSQL's, and none of a callback's, can stop the commit.
func (tx *Tx) Queue(ctx context.Context, batch *pgx.Batch) error {
	if tx.SQL != nil {
		return tx.Send(ctx, batch)
	}
	tx.queued.QueuedQueries = append(tx.queued.QueuedQueries, batch.QueuedQueries...)
	return nil
}

// Flush sends what is queued.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.queued.Len() == 0 {
		return nil
	}
	return tx.Send(ctx, &pgx.Batch{})
}

// Send runs a batch, in one round trip with what is queued. Its results go to its statements' callbacks.
func (tx *Tx) Send(ctx context.Context, batch *pgx.Batch) error {
	whole := pgx.Batch{QueuedQueries: append(tx.queued.QueuedQueries, batch.QueuedQueries...)}
	err := tx.conn.SendBatch(ctx, &whole).Close()
	if tx.queued.Len() > 0 && err != nil {
		tx.failed = err
	}
	tx.queued = pgx.Batch{}
	return err
}
