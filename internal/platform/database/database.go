// Package database opens Remit's PostgreSQL, migrates it and runs transactions on it. GORM serves Remit's own models;
// users' tables and the hot paths use the pgx connections beneath it.
package database

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// defaultConnections applies unless the URL sets pool_max_conns.
const defaultConnections = 20

// maxRow is the most bytes of one row that are ever received. Calls are refused well short of it.
const maxRow = 96 << 20

// Querier runs SQL on the pool or inside a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// DB is one pool of connections, seen through pgx, database/sql and GORM.
type DB struct {
	Pool *pgxpool.Pool
	SQL  *sql.DB
	gorm *gorm.DB

	stopWatch func()
}

// Open connects to url and brings Remit's schema up to date.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	endWhenSilent(&config.ConnConfig.Config)
	if err := migrate(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	// Values travel as text, so their spelling must not depend on how the server is set up.
	for name, value := range map[string]string{
		"application_name": "remit", "client_encoding": "UTF8", "TimeZone": "UTC", "DateStyle": "ISO", "IntervalStyle": "postgres",
		"standard_conforming_strings": "on", "default_transaction_isolation": "read committed",
		"statement_timeout": "15s", "lock_timeout": "5s", "jit": "off", "extra_float_digits": "1",
	} {
		// PostgreSQL ignores the case of these names, and PGTZ or the URL may have set one under another spelling.
		maps.DeleteFunc(config.ConnConfig.RuntimeParams, func(given, _ string) bool { return strings.EqualFold(given, name) })
		config.ConnConfig.RuntimeParams[name] = value
	}
	config.AfterConnect, config.ConnConfig.MaxProtocolMessageBodyLen = teachTypes, maxRow
	watch := newWatch(&config.ConnConfig.Config)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	watching, stop := context.WithCancel(context.Background())
	go watch.run(watching, pool.Ping)
	db := &DB{Pool: pool, SQL: stdlib.OpenDBFromPool(pool), stopWatch: stop}
	db.gorm, err = gorm.Open(postgres.New(postgres.Config{Conn: db.SQL}), &gorm.Config{
		Logger:                 logger.Discard,
		SkipDefaultTransaction: true,
		NowFunc:                Now,
	})
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return db, nil
}

// Gorm starts a query on Remit's own models, outside any transaction.
func (db *DB) Gorm(ctx context.Context) *gorm.DB { return db.gorm.WithContext(ctx) }

// Close waits for connections in use, then closes them all.
func (db *DB) Close() {
	defer db.stopWatch() // which may yet have to end a connection in use
	_ = db.SQL.Close()   // it holds no connection of its own
	db.Pool.Close()
}

// Now is the current time as PostgreSQL would store it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
