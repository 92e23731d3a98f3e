package database

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/gorm"

	"remit/internal/platform/memory"
)

const deadlockAttempts = 4

// ErrCommit marks a failure of COMMIT itself, after which the transaction may or may not have taken effect.
var ErrCommit = errors.New("commit")

// Tx is one transaction, seen through pgx, database/sql and GORM. It is for one goroutine.
type Tx struct {
	// SQL is nil in a pipelined transaction, and in a source's.
	SQL *sql.Tx
	// RowsBarred, if set, is the error of any further statement on a user's table.
	RowsBarred error
	link

	db    *DB
	conn  *pgx.Conn
	pool  gorm.ConnPool
	begun time.Time
	// queued are the statements of a pipelined transaction that have not been sent yet. Whoever queued one is not there
	// to hear that it failed, so failed keeps the transaction from committing.
	queued pgx.Batch
	failed error
}

// Transact runs fn in a transaction, and commits if it returns nil. After a deadlock, or a wait for memory, it runs fn
// again, so fn must do nothing outside the database that cannot be repeated. fn must not take a second
// connection from the pool.
func (db *DB) Transact(ctx context.Context, fn func(*Tx) error) error {
	return db.attempt(ctx, func(conn *sql.Conn, tx *Tx) (err error) {
		if tx.SQL, err = conn.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
			return err
		}
		defer tx.SQL.Rollback() //nolint:errcheck // nothing is left to roll back after a lost connection
		tx.pool = tx.SQL
		if err := fn(tx); err != nil {
			return err
		}
		// database/sql can send nothing along with its COMMIT, so it is left an empty transaction to roll back.
		return tx.commit(ctx, "COMMIT AND CHAIN")
	})
}

// attempt gives run a connection, and another after each deadlock.
func (db *DB) attempt(ctx context.Context, run func(*sql.Conn, *Tx) error) (err error) {
	once := func() error {
		conn, err := db.SQL.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		// The driver's connection may be kept beyond Raw only while database/sql has no reason to touch it on its own.
		// It would if the transaction's context ended, so that context never does.
		tx := &Tx{db: db, pool: conn, begun: time.Now()}
		if err := conn.Raw(func(driver any) error { tx.conn = driver.(*stdlib.Conn).Conn(); return nil }); err != nil {
			return err
		}
		// Beginning and ending a transaction take no context, so its deadline is kept by closing the connection.
		if deadline, has := ctx.Deadline(); has {
			socket := tx.conn.PgConn().Conn()
			defer time.AfterFunc(time.Until(deadline)+giveUpAfter, func() { _ = socket.Close() }).Stop()
		}
		defer tx.endVisits()
		return run(conn, tx)
	}
	for range deadlockAttempts {
		if err = memory.WhileBlocking(ctx, once); State(err) != DeadlockDetected {
			break
		}
	}
	return err
}

// Gorm starts a query on Remit's own models inside the transaction.
func (tx *Tx) Gorm(ctx context.Context) *gorm.DB {
	session := tx.db.gorm.Session(&gorm.Session{Context: ctx, NewDB: true})
	session.Statement.ConnPool, session.Error = tx.pool, tx.Flush(ctx)
	return session
}

// Exec implements Querier.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if err := tx.Flush(ctx); err != nil {
		return pgconn.CommandTag{}, err
	}
	return tx.conn.Exec(ctx, sql, args...)
}

// Query implements Querier.
func (tx *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := tx.Flush(ctx); err != nil {
		return noRows{err: err}, err
	}
	return tx.conn.Query(ctx, sql, args...)
}

// QueryRow implements Querier.
func (tx *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if err := tx.Flush(ctx); err != nil {
		return noRows{err: err}
	}
	return tx.conn.QueryRow(ctx, sql, args...)
}

// Conn returns the connection itself, for a COPY in a transaction that is not pipelined.
func (tx *Tx) Conn() *pgx.Conn { return tx.conn }

// noRows is the result of a query that was never sent.
type noRows struct {
	pgx.Rows
	err error
}

func (noRows) Close()              {}
func (noRows) Next() bool          { return false }
func (r noRows) Err() error        { return r.err }
func (r noRows) Scan(...any) error { return r.err }
