// Package database opens Remit's PostgreSQL, migrates it and runs transactions on it. GORM serves Remit's own models;
// users' tables and the hot paths use the pgx connections beneath it.
package database

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// These apply unless the URL sets pool_max_conns. Behind a pooler, all of a process's connections must fit PgBouncer's
// default of 20, since one more would wait.
const (
	defaultConnections = 20
	pooledConnections  = 15
)

// maxRow is the most bytes of one row that are ever received. Calls are refused well short of it.
const maxRow = 96 << 20

// Querier runs SQL on a pool or inside a transaction, at home or in a source.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	// At returns the Querier for a source, or with no name for home. It is a transaction if this one is linked to one there.
	At(source string) Querier
}

// Pool is the connections to Remit's own database.
type Pool struct {
	*pgxpool.Pool
	db *DB
}

// At implements Querier.
func (p *Pool) At(source string) Querier {
	if source == "" {
		return p
	}
	return sourcePool{p.db, p, source}
}

// spelling are the settings on which the spelling of values depends. Those travel as text, so it must not depend on how
// a server is set up. A pooler passes these on.
var spelling = map[string]string{"client_encoding": "UTF8", "TimeZone": "UTC", "DateStyle": "ISO", "standard_conforming_strings": "on"}

// conduct are the other settings of every connection.
var conduct = map[string]string{
	"IntervalStyle": "postgres", "extra_float_digits": "1", "default_transaction_isolation": "read committed",
	"statement_timeout": "15s", "lock_timeout": "5s", "jit": "off",
}

func setAtStart(config *pgconn.Config, settings ...map[string]string) {
	for _, group := range settings {
		for name, value := range group {
			// PostgreSQL ignores the case of these names, and PGTZ or the URL may have set one under another spelling.
			maps.DeleteFunc(config.RuntimeParams, func(given, _ string) bool { return strings.EqualFold(given, name) })
			config.RuntimeParams[name] = value
		}
	}
}

// DB is one pool of connections, seen through pgx, database/sql and GORM.
type DB struct {
	Pool *Pool
	SQL  *sql.DB
	gorm *gorm.DB

	stopWatch func()
	sources   sources
	// silences holds, by a source's name, until when a glance takes it for silent.
	silences sync.Map
}

// Open connects to url and brings Remit's schema up to date.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := configure(ctx, url)
	if err != nil {
		return nil, err
	}
	config.AfterConnect, config.ConnConfig.MaxProtocolMessageBodyLen = teachTypes, maxRow
	watch := newWatch(&config.ConnConfig.Config)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	watching, stop := context.WithCancel(context.Background())
	go watch.run(watching, pool.Ping)
	db := &DB{SQL: stdlib.OpenDBFromPool(pool), stopWatch: stop}
	db.Pool = &Pool{pool, db}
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

// configure migrates the database, and returns how to connect to it from then on.
func configure(ctx context.Context, url string) (*pgxpool.Config, error) {
	config, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	conn := &config.ConnConfig.Config
	conn.DialFunc = dialKeepingAlive
	probe, pooled, err := connect(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	_ = probe.Close(ctx) // it has done nothing
	size, set := int32(defaultConnections), setAtStart
	if pooled {
		size, set = pooledConnections, setOnConnect
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = size
	}
	set(conn, keepAlive)
	if err := migrate(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	setAtStart(conn, spelling, map[string]string{"application_name": "remit"})
	set(conn, keepAlive, conduct)
	return config, nil
}

// Gorm starts a query on Remit's own models, outside any transaction.
func (db *DB) Gorm(ctx context.Context) *gorm.DB { return db.gorm.WithContext(ctx) }

// Close waits for connections in use, then closes them all.
func (db *DB) Close() {
	defer db.stopWatch() // which may yet have to end a connection in use
	_ = db.SQL.Close()   // it holds no connection of its own
	db.Pool.Close()
	db.sources.close()
}

// Now is the current time as PostgreSQL would store it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
