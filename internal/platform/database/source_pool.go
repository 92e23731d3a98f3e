package database

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// sourcePool runs each statement by itself in a source.
type sourcePool struct {
	db   *DB
	home Querier
	name string
}

func (p sourcePool) At(source string) Querier { return p.home.At(source) }

func (p sourcePool) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	rows, err := p.Query(ctx, sql, args...)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	rows.Close()
	return rows.CommandTag(), rows.Err()
}

func (p sourcePool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	rows, _ := p.Query(ctx, sql, args...) // Scan reports the error
	return firstRow{rows}
}

func (p sourcePool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	tx, err := p.begin(ctx)
	if err != nil {
		return noRows{err: err}, err
	}
	if !tx.pooled {
		tx.queued = pgx.Batch{} // its connection has the settings already, so it needs no transaction
	}
	rows, err := tx.Query(ctx, sql, args...)
	if err != nil {
		tx.end()
		err = orSilence(ctx, p.name, err)
		return noRows{err: err}, err
	}
	return &lentRows{Rows: rows, ctx: ctx, source: p.name, tx: tx}, nil
}

// lentRows gives its connection back once it has been read.
type lentRows struct {
	pgx.Rows
	ctx    context.Context
	source string
	tx     *Tx
	// failed is the commit's error.
	failed error
}

func (r *lentRows) Next() bool {
	if r.tx != nil && r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *lentRows) Close() {
	if r.tx == nil {
		return
	}
	if r.Rows.Close(); r.tx.pooled && r.Rows.Err() == nil {
		r.failed = r.tx.Commit(r.ctx)
	}
	r.tx.end()
	r.tx = nil
}

func (r *lentRows) Err() error {
	if err := r.Rows.Err(); err != nil {
		return orSilence(r.ctx, r.source, err)
	}
	return r.failed
}

type firstRow struct{ rows pgx.Rows }

func (r firstRow) Scan(into ...any) error {
	_, err := pgx.CollectOneRow(r.rows, func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(into...) })
	return err
}
