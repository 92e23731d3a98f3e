package database

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Aside runs a batch in a transaction of its own or, if on is one, under a savepoint that it rolls back. Whatever the
// batch sets locally ends with it.
func Aside(ctx context.Context, on Querier, batch *pgconn.Batch) (results []*pgconn.Result, err error) {
	switch on := on.(type) {
	case *Pool:
		err = on.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
			results, err = readAll(conn.Conn().PgConn().ExecBatch(ctx, batch))
			return err
		})
		return results, err
	case sourcePool:
		tx, err := on.begin(ctx)
		if err != nil {
			return nil, err
		}
		defer tx.end()
		if err := tx.Flush(ctx); err != nil {
			return nil, err
		}
		return readAll(tx.conn.PgConn().ExecBatch(ctx, batch))
	}
	tx := on.(*Tx)
	if _, err := tx.Exec(ctx, "SAVEPOINT aside"); err != nil {
		return nil, err
	}
	results, err = readAll(tx.conn.PgConn().ExecBatch(ctx, batch))
	_, undone := tx.Exec(ctx, "ROLLBACK TO aside; RELEASE aside")
	return results, cmp.Or(err, undone)
}

// readAll is the reader's own ReadAll, but for describing the columns of a result with no rows.
func readAll(reader *pgconn.MultiResultReader) (results []*pgconn.Result, err error) {
	for reader.NextResult() {
		columns := slices.Clone(reader.ResultReader().FieldDescriptions())
		result := reader.ResultReader().Read()
		result.FieldDescriptions, results = columns, append(results, result)
	}
	return results, reader.Close()
}
