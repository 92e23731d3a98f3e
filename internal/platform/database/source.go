package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"remit/internal/platform/fault"
)

const (
	// SourceConnections is the size of a source's pool, unless its URL sets pool_max_conns.
	SourceConnections = 10
	// acquireWithin is how long anything waits for one of them.
	acquireWithin = 5 * time.Second
	// sourceApplication is how a source's own people know Remit's connections.
	sourceApplication = "remit source"
)

// ErrSourceDown is in the chain of the error for a source to which there is no connection.
var ErrSourceDown = errors.New("source unavailable")

// source is the pool of a database that the organization has connected.
type source struct {
	name, url string
	pool      *pgxpool.Pool
	stopWatch func()
	// probed means that pooled is known. Behind a pooler, no setting or prepared statement outlasts a transaction.
	probed, pooled atomic.Bool
}

// SourceConfig reads a source's URL. Its error does not quote that, which may hold a password.
func SourceConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, refuseURL(err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = SourceConnections
	}
	conn := &config.ConnConfig.Config
	if !hasPassword(url) {
		conn.Password = ""
	}
	conn.ConnectTimeout, conn.DialFunc, conn.MaxProtocolMessageBodyLen = cmp.Or(conn.ConnectTimeout, connectWithin), dialKeepingAlive, maxRow
	setAtStart(conn, spelling, map[string]string{"application_name": sourceApplication})
	config.MaxConnIdleTime = time.Minute
	return config, nil
}

// openSource makes no connection yet.
func openSource(name, url string) (*source, error) {
	config, err := SourceConfig(url)
	if err != nil {
		return nil, err
	}
	s := &source{name: name, url: url}
	watch := newWatch(&config.ConnConfig.Config)
	config.BeforeConnect = s.probe
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) (err error) {
		teachUIDs(conn)
		if !s.pooled.Load() {
			_, err = conn.Exec(ctx, settingSQL(false, conduct, keepAlive))
		}
		return err
	}
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	watching, stop := context.WithCancel(context.Background())
	s.stopWatch = stop
	go watch.run(watching, s.pool.Ping)
	return s, nil
}

// probe finds out, before the first connection, whether a pooler stands in between.
func (s *source) probe(ctx context.Context, config *pgx.ConnConfig) error {
	if !s.probed.Load() {
		conn, err := pgconn.ConnectConfig(ctx, config.Config.Copy())
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		ctx, cancel := context.WithTimeout(ctx, connectWithin)
		defer cancel()
		pooled, err := behindPooler(ctx, conn)
		if err != nil {
			return err
		}
		s.pooled.Store(pooled)
		s.probed.Store(true)
	}
	if s.pooled.Load() {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return nil
}

// settingSQL sets some settings for the session, or for the transaction.
func settingSQL(local bool, settings ...map[string]string) string {
	var calls []string
	for _, group := range settings {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			calls = append(calls, fmt.Sprintf("set_config('%s', '%s', %t)", name, group[name], local))
		}
	}
	return "SELECT " + strings.Join(calls, ", ")
}

func (s *source) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	waiting, cancel := context.WithTimeout(ctx, acquireWithin)
	defer cancel()
	conn, err := s.pool.Acquire(waiting)
	if err != nil && ctx.Err() == nil {
		return nil, sourceDown(s.name, err)
	}
	return conn, err
}

func sourceDown(name string, cause error) error {
	return &fault.Error{Code: fault.Unavailable, RetryAfter: 5, Cause: errors.Join(ErrSourceDown, cause),
		Message: "The source " + name + " does not answer, or is too busy. Nothing was written; try again shortly."}
}

func (s *source) close() {
	defer s.stopWatch() // which may yet have to end a connection in use
	s.pool.Close()
}

// FindURL returns a source's URL. home is where to look for it.
type FindURL func(ctx context.Context, home Querier, source string) (string, error)

// sources are the pools that a node has opened.
type sources struct {
	find FindURL
	open sync.Map // of name to *source
	// closing counts the pools that wait for their last connection.
	closing sync.WaitGroup
}

// FindSourcesWith says how to find a source's URL. It must be called before any source is used.
func (db *DB) FindSourcesWith(find FindURL) { db.sources.find = find }

func (all *sources) get(ctx context.Context, home Querier, name string) (*source, error) {
	if s, known := all.open.Load(name); known {
		return s.(*source), nil
	}
	url, err := all.find(ctx, home, name)
	if err != nil {
		return nil, err
	}
	opened, err := openSource(name, url)
	if err != nil {
		return nil, err
	}
	s, beaten := all.open.LoadOrStore(name, opened)
	if beaten {
		opened.close()
	}
	return s.(*source), nil
}

// RefreshSources closes the pool of each source that has been removed, or has another URL now.
func (db *DB) RefreshSources(ctx context.Context, home Querier) error {
	for name, open := range db.sources.open.Range {
		url, err := db.sources.find(ctx, home, name.(string))
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		if s := open.(*source); url != s.url && db.sources.open.CompareAndDelete(name, s) {
			db.sources.closing.Go(s.close)
		}
	}
	return nil
}

func (all *sources) close() {
	for _, s := range all.open.Range {
		all.closing.Go(s.(*source).close)
	}
	all.closing.Wait()
}
