package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrSharedSessions refuses a pooler that hands one session to several clients, as Remit's own database.
var ErrSharedSessions = errors.New("the database URL leads to a pooler in transaction mode, such as PgBouncer's. Remit's own database needs sessions " +
	"of its own, for LISTEN, locks and settings, so nothing was done. Connect to PostgreSQL directly, or give this database pool_mode = session")

// Connect makes one plain connection to Remit's own database, and changes nothing there.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	conn, _, err := connect(ctx, config.ConnConfig)
	return conn, err
}

func parseConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectWithin)
	return config, nil
}

// connect also reports whether a pooler stands in between, which can only be one that gives each client its own session.
func connect(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, pooled bool, err error) {
	if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, false, fmt.Errorf("connect to the database: %w", err)
	}
	probing, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	if pooled, err = behindPooler(probing, conn.PgConn()); pooled && err == nil {
		err = checkOwnSession(probing, conn.PgConn(), &config.Config)
	}
	if err != nil {
		_ = conn.Close(ctx)
		return nil, false, explainPooler(err)
	}
	return conn, pooled, nil
}

// behindPooler goes by the process id that a connection was given, which a pooler makes up.
func behindPooler(ctx context.Context, conn *pgconn.PgConn) (bool, error) {
	process, err := backend(ctx, conn)
	return process != strconv.Itoa(int(conn.PID())), err
}

// backend asks which process serves a connection. It prepares no statement, so it leaves nothing in a shared session.
func backend(ctx context.Context, conn *pgconn.PgConn) (string, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

// checkOwnSession has two clients ask by turns who serves them. A pooler that reuses its latest session gives both the
// same one, and a pooler that goes round gives one of them two.
func checkOwnSession(ctx context.Context, conn *pgconn.PgConn, config *pgconn.Config) error {
	other, err := pgconn.ConnectConfig(ctx, config.Copy())
	if err != nil {
		return err
	}
	defer other.Close(ctx)
	served := map[string]*pgconn.PgConn{}
	for range 5 {
		for _, client := range []*pgconn.PgConn{conn, conn, other} {
			process, err := backend(ctx, client)
			if err != nil {
				return err
			}
			if cmp.Or(served[process], client) != client {
				return ErrSharedSessions
			}
			served[process] = client
		}
	}
	if len(served) > 2 {
		return ErrSharedSessions
	}
	return nil
}

func explainPooler(err error) error {
	switch {
	case errors.Is(err, ErrSharedSessions):
		return err
	case pgconn.Timeout(err):
		return fmt.Errorf("the database took a connection but does not answer; if it is behind a pooler, raise its pool size: %w", err)
	}
	return fmt.Errorf("connect to the database: %w", err)
}

// setOnConnect gives settings to each new connection through a pooler, which refuses them at the start. It waits for a
// free session no longer than for the connection.
func setOnConnect(config *pgconn.Config, settings ...map[string]string) {
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
		defer cancel()
		if _, err := conn.Exec(ctx, settingSQL(false, settings...)).ReadAll(); err != nil {
			return explainPooler(err)
		}
		return nil
	}
}
