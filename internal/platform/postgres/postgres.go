// Package postgres runs a private PostgreSQL in a folder, on a unix socket, for as long as any process uses it.
//
// Three file locks, which the kernel frees even after kill -9, say who is alive. Each user shares users.lock. One
// watcher holds watcher.lock: it keeps the server running, and stops it when it can have users.lock to itself. The
// server's processes inherit a lock on the cluster's folder.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/pace"
)

const (
	superuser  = "remit"
	socketName = ".s.PGSQL.5432"
	// maxSocketPath is what every Unix allows.
	maxSocketPath = 100
	pollEvery     = 10 * time.Millisecond
	guardEvery    = time.Second
	// patience leaves time for recovery after a crash.
	patience = 10 * time.Minute
)

// Server is one process's hold on the database in a folder.
type Server struct {
	folder
	use *os.File
	// host is where the socket is, and shortcut a temporary folder that shortens the way there, if one is needed.
	host, shortcut string
	stopGuard      context.CancelFunc
	guarding       sync.WaitGroup
}

// IsNew reports whether Start would make a database in dir.
func IsNew(dir string) bool {
	_, err := os.Stat(folder(dir).cluster())
	return errors.Is(err, os.ErrNotExist)
}

// Start joins the server in dir, first making the database and starting the server if need be. The program's main
// function must begin with WatchIfAsked.
func Start(ctx context.Context, dir string) (_ *Server, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	s := &Server{folder: folder(dir), stopGuard: func() {}}
	if s.use, err = lock(s.usersLock(), syscall.LOCK_SH); err != nil {
		return nil, fmt.Errorf("use the data folder: %w", err)
	}
	if err = s.findSocket(); err == nil {
		err = s.await(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	ctx, s.stopGuard = context.WithCancel(context.WithoutCancel(ctx))
	s.guarding.Go(func() { s.guard(ctx) })
	return s, nil
}

// guard replaces a watcher that was killed or gave up, since without one nothing would restart or stop the server.
func (s *Server) guard(ctx context.Context) {
	for pace.Sleep(ctx, guardEvery) == nil {
		// A database that was taken away must not come back empty.
		if !IsNew(string(s.folder)) {
			_ = s.ensureWatcher(ctx, nil) // it is tried again, and meanwhile queries say that the database is away
		}
	}
}

func (s *Server) findSocket() (err error) {
	if s.host = s.cluster(); len(filepath.Join(s.host, socketName)) <= maxSocketPath && plainPath.MatchString(s.host) {
		return nil
	}
	if s.shortcut, err = os.MkdirTemp("/tmp", "remit"); err != nil {
		return err
	}
	s.host = filepath.Join(s.shortcut, "db")
	return os.Symlink(s.cluster(), s.host)
}

// await returns once the server answers and has a watcher.
func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	gaveUp := make(chan struct{}, 1)
	for {
		if err := s.ensureWatcher(ctx, gaveUp); err != nil {
			return err
		}
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-time.After(pollEvery):
		case <-gaveUp:
			return fmt.Errorf("PostgreSQL did not start. %s ends:\n%s", s.log(), s.logTail())
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// URL is the address of one of the server's databases. Remit's is "postgres".
func (s *Server) URL(database string) string {
	return "postgres://" + superuser + "@/" + database + "?" + url.Values{"host": {s.host}, "port": {"5432"}, "sslmode": {"disable"}}.Encode()
}

// Close lets go of the server. If no other process uses it, Close returns once it has stopped.
func (s *Server) Close() {
	s.stopGuard()
	s.guarding.Wait()
	s.use.Close()
	if s.shortcut != "" {
		os.RemoveAll(s.shortcut)
	}
	usedByOthers := func() bool { return held(s.usersLock(), syscall.LOCK_EX) && !held(s.usersLock(), syscall.LOCK_SH) }
	for start := time.Now(); held(s.watcherLock(), syscall.LOCK_SH) && !usedByOthers() && time.Since(start) < time.Minute; {
		time.Sleep(pollEvery)
	}
}
