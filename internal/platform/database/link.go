package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// endWithin is how long a source has to answer a COMMIT or a ROLLBACK.
const endWithin = 10 * time.Second

// ErrInDoubt marks a failure of a source's commit, after home has committed.
var ErrInDoubt = errors.New("the source's commit failed")

// link ties a transaction at home to those that it has begun in sources.
type link struct {
	// A source's transaction has its name, its home, and the means to give its connection back.
	source  string
	home    *Tx
	pooled  bool
	release func()
	kept    bool

	// One at home has those that it visits, of which data is where its call's rows are.
	visits map[string]*Tx
	data   *Tx
}

// Source names the source that tx is in. It is empty at home.
func (tx *Tx) Source() string { return tx.source }

// Home returns the transaction in Remit's own database.
func (tx *Tx) Home() *Tx { return cmp.Or(tx.home, tx) }

// Data returns the transaction that holds the call's rows: a source's, or else tx itself.
func (tx *Tx) Data() *Tx { return cmp.Or(tx.data, tx) }

// Linked reports whether that is a source's.
func (tx *Tx) Linked() bool { return tx.Data() != tx }

// Both lists tx and, if that is another, its Data.
func (tx *Tx) Both() []*Tx { return slices.Compact([]*Tx{tx, tx.Data()}) }

// At implements Querier.
func (tx *Tx) At(source string) Querier {
	switch home := tx.Home(); {
	case source == "":
		return home
	case home.visits[source] != nil:
		return home.visits[source]
	default:
		return sourcePool{tx.db, home, source}
	}
}

// Visit returns a transaction in a source, which ends with tx, and is rolled back unless it has been committed. With
// no name, it returns tx.
func (tx *Tx) Visit(ctx context.Context, source string) (*Tx, error) {
	if source == "" {
		return tx, nil
	} else if tx.visits[source] != nil {
		return tx.visits[source], nil
	}
	there, err := sourcePool{tx.db, tx, source}.begin(ctx)
	if err == nil {
		tx.join(there)
	}
	return there, err
}

// WorkIn visits a source, and makes it tx's Data.
func (tx *Tx) WorkIn(ctx context.Context, source string) (err error) {
	tx.data, err = tx.Visit(ctx, source)
	return err
}

func (tx *Tx) join(there *Tx) {
	if tx.visits == nil {
		tx.visits = map[string]*Tx{}
	}
	tx.visits[there.source], there.home = there, tx
}

func (tx *Tx) endVisits() {
	for _, there := range tx.visits {
		if !there.kept {
			there.end()
		}
	}
}

// Keep asks Across to commit a source's transaction.
func (tx *Tx) Keep() { tx.kept = true }

// Kept reports whether it has been asked to.
func (tx *Tx) Kept() bool { return tx.kept }

// Across is Transact with a source as the transaction's Data. No transaction spans both: home commits first, and then the
// source does, if fn has kept its transaction. If that fails, the error is ErrInDoubt.
func (db *DB) Across(ctx context.Context, source string, fn func(*Tx) error) error {
	pool := sourcePool{db, db.Pool, source}
	there, err := pool.begin(ctx) // first, so that the wait for a source holds no connection at home
	if err != nil {
		return err
	}
	defer func() { there.end() }()
	err = db.Transact(ctx, func(tx *Tx) (err error) {
		if there.home != nil { // fn runs again
			there.end()
			again, err := sourcePool{db, tx, source}.begin(ctx)
			if err != nil {
				return err
			}
			there = again
		}
		tx.join(there)
		tx.data = there
		return fn(tx)
	})
	if err != nil || !there.kept {
		return err
	}
	if err := there.Commit(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return nil
}

// inSource is set in each of a source's transactions. One that a lost node leaves open must not keep its locks, and one
// that Remit has called committed must stay so.
const inSource = `SELECT set_config('idle_in_transaction_session_timeout', '30s', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END`

var inPooler = settingSQL(true, conduct)

// begin takes a connection. BEGIN waits to travel with the first statement.
func (p sourcePool) begin(ctx context.Context) (*Tx, error) {
	if ctx.Value(glancing{}) != nil {
		if err := p.glance(ctx); err != nil {
			return nil, err
		}
	}
	s, err := p.db.sources.get(ctx, p.home, p.name)
	if err != nil {
		return nil, err
	}
	conn, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	tx := &Tx{db: p.db, conn: conn.Conn(), link: link{source: p.name, pooled: s.pooled.Load(), release: conn.Release}}
	tx.queued.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	if tx.queued.Queue(inSource); tx.pooled {
		tx.queued.Queue(inPooler)
	}
	if ctx.Value(glancing{}) != nil {
		tx.queued.Queue(lockBriefly)
	}
	return tx, nil
}

// Commit commits a source's transaction, even if ctx has ended.
func (tx *Tx) Commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endWithin)
	defer cancel()
	done, err := tx.Exec(ctx, "COMMIT")
	if err == nil && done.String() != "COMMIT" {
		return pgx.ErrTxCommitRollback
	}
	return cmp.Or(tx.failed, err)
}

// end rolls back what a source's transaction has not committed, and gives its connection back.
func (tx *Tx) end() {
	if tx.release == nil {
		return
	}
	if conn := tx.conn.PgConn(); conn.TxStatus() != 'I' && !conn.IsClosed() {
		ctx, cancel := context.WithTimeout(context.Background(), endWithin)
		_, _ = tx.conn.Exec(ctx, "ROLLBACK") // the pool drops a connection that is still in a transaction
		cancel()
	}
	tx.release()
	tx.release = nil
}
