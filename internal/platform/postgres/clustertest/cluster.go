// Package clustertest gives a test servers of its own on loopback: a PostgreSQL that it may stop, restart and freeze, a
// streaming standby of it and, with the build tag pgbouncer, PgBouncer. All ask for passwords, and end with the test.
package clustertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/postgres"
)

// The superuser of every cluster.
const (
	Superuser = "postgres"
	Password  = "cluster-pw-5f1c9e"
)

// Cluster is a running PostgreSQL. Its address stays the same across restarts.
type Cluster struct {
	server
	bin     string
	primary *Cluster // of a standby
	frozen  []int
}

// New makes a cluster and starts it, which takes about a second.
func New(t testing.TB) *Cluster {
	t.Helper()
	c := newCluster(t)
	c.run(c.program("initdb"), "--pgdata", c.data(), "--username", Superuser, "--pwfile", c.write("password", Password),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync")
	c.Start()
	return c
}

func newCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{server: newServer(t)}
	var err error
	c.bin, err = postgres.Binaries(t.Context(), "")
	c.must(err)
	t.Cleanup(c.Crash)
	return c
}

func (c *Cluster) data() string               { return filepath.Join(c.dir, "data") }
func (c *Cluster) program(name string) string { return filepath.Join(c.bin, name) }

// Start starts a cluster that was stopped, and returns once it answers.
func (c *Cluster) Start() {
	c.t.Helper()
	c.start(c.program("postgres"), "-D", c.data(), "-h", "127.0.0.1", "-p", strconv.Itoa(c.port), "-k", "",
		"-c", "fsync=off", "-c", "shared_buffers=32MB", "-c", "max_connections=200")
}

// Stop shuts the cluster down cleanly, ending its sessions.
func (c *Cluster) Stop() {
	c.Thaw()
	c.end(syscall.SIGINT)
}

// Crash ends the cluster at once, so that its next start is a recovery.
func (c *Cluster) Crash() {
	c.Thaw()
	c.end(syscall.SIGQUIT)
}

// Restart is Stop, then Start.
func (c *Cluster) Restart() {
	c.t.Helper()
	c.Stop()
	c.Start()
}

// Freeze suspends the cluster's processes until Thaw. Connections stay open, new ones are taken, and none is answered.
func (c *Cluster) Freeze() {
	c.t.Helper()
	c.freeze(c.process.Pid)
	// Each child leads a process group of its own, so no one signal reaches them all.
	children, err := exec.Command("pgrep", "-P", strconv.Itoa(c.process.Pid)).Output()
	c.must(err)
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		c.must(err)
		c.freeze(pid)
	}
}

func (c *Cluster) freeze(pid int) {
	if syscall.Kill(pid, syscall.SIGSTOP) == nil {
		c.frozen = append(c.frozen, pid)
	}
}

// Thaw lets a frozen cluster go on.
func (c *Cluster) Thaw() {
	for _, pid := range c.frozen {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been ending
	}
	c.frozen = nil
}

// NewDatabase makes an empty database and returns its name.
func (c *Cluster) NewDatabase() string {
	c.t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	c.Exec("postgres", "CREATE DATABASE "+name)
	return name
}

// Standby starts a streaming standby of the cluster as it is now.
func (c *Cluster) Standby() *Cluster {
	c.t.Helper()
	standby := newCluster(c.t)
	standby.primary = c
	standby.run(c.program("pg_basebackup"), "--dbname", c.URL("postgres"), "--pgdata", standby.data(),
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync", "--no-manifest")
	standby.Start()
	return standby
}

// CatchUp returns once a standby shows all that its primary has committed.
func (c *Cluster) CatchUp() {
	c.t.Helper()
	written := c.primary.Value("postgres", "SELECT pg_current_wal_flush_lsn()")
	c.await(func(context.Context) error {
		if c.Value("postgres", fmt.Sprintf("SELECT pg_last_wal_replay_lsn() >= '%s'", written)) != "t" {
			return fmt.Errorf("the standby has not reached %s", written)
		}
		return nil
	})
}

// Exec runs a script as the superuser.
func (c *Cluster) Exec(database, script string) {
	c.t.Helper()
	c.with(database, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, script)
		return err
	})
}

// Value runs a query as the superuser, and returns its one value as PostgreSQL spells it.
func (c *Cluster) Value(database, query string) string {
	c.t.Helper()
	var value []byte
	c.with(database, func(ctx context.Context, conn *pgx.Conn) error {
		result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		} else if len(result.Rows) != 1 {
			return fmt.Errorf("%d rows from %s", len(result.Rows), query)
		}
		value = result.Rows[0][0]
		return nil
	})
	return string(value)
}

func (c *Cluster) with(database string, use func(context.Context, *pgx.Conn) error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.URL(database))
	c.must(err)
	defer conn.Close(ctx)
	c.must(use(ctx, conn))
}
