package database

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/fault"
)

// A PostgreSQL that is frozen keeps its connections open, and its own time-outs stand still. So a watch asks it every
// second whether it is there. Once it has said nothing at all for pingWithin and connectWithin, nothing more is sent to
// it, and each connection is closed when its last statement is past saving.
const (
	pingWithin    = 3 * time.Second
	connectWithin = 5 * time.Second
	// commitWithin is how soon a commit must reach PostgreSQL to count. No connection is given up sooner after it was
	// written to, so a write whose caller was told that it failed cannot commit later.
	commitWithin = 15 * time.Second
	giveUpAfter  = commitWithin + time.Second
)

var errFrozen = &fault.Error{Code: fault.Unavailable, RetryAfter: 5, Message: "The database does not answer. Nothing was written; try again shortly."}

type watch struct {
	// direct makes connections that are not watched.
	direct *pgconn.Config
	// sockets is a set of *socket.
	sockets sync.Map
	// heard is set by every answer, and cleared by each look.
	heard, frozen atomic.Bool
	disk          disk
}

// newWatch watches the connections that config makes from now on.
func newWatch(config *pgconn.Config) *watch {
	w := &watch{direct: config.Copy(), disk: disk{host: config.Host}}
	config.DialFunc = w.dial
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		w.disk.note(err)
		return w.direct.OnPgError(conn, err)
	}
	return w
}

func (w *watch) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if w.frozen.Load() {
		return nil, errFrozen
	} else if w.disk.stopped.Load() {
		return nil, errDiskFull
	}
	conn, err := w.direct.DialFunc(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, watch: w}
	w.sockets.Store(s, nil)
	return s, nil
}

func (w *watch) run(ctx context.Context, ping func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			w.look(ctx, ping)
		}
	}
}

func (w *watch) look(ctx context.Context, ping func(context.Context) error) {
	w.heard.Store(false)
	late, err := within(ctx, pingWithin, ping)
	if err != nil {
		// The pool may only be busy, so a connection of the watch's own has the last word.
		late, err = within(ctx, connectWithin, func(ctx context.Context) error {
			conn, err := pgconn.ConnectConfig(ctx, w.direct)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		})
	}
	w.disk.blame(err)
	frozen := late && !w.heard.Load()
	if was := w.frozen.Swap(frozen); was || !frozen {
		return
	}
	for key := range w.sockets.Range {
		s := key.(*socket)
		wrote := s.wrote.Load()
		time.AfterFunc(time.Duration(wrote)+giveUpAfter-time.Since(started), func() {
			if w.frozen.Load() && s.wrote.Load() == wrote {
				_ = s.Close() // whoever waits on it is told
			}
		})
	}
}

// within runs try, and reports whether it failed for want of time.
func within(ctx context.Context, limit time.Duration, try func(context.Context) error) (late bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = try(ctx)
	return pgconn.Timeout(err) || (err != nil && ctx.Err() != nil), err
}

var started = time.Now()

type socket struct {
	net.Conn
	watch *watch
	// wrote is when it was last written to, as the time since started.
	wrote atomic.Int64
}

func (s *socket) Read(data []byte) (int, error) {
	n, err := s.Conn.Read(data)
	if n > 0 && !s.watch.heard.Load() {
		s.watch.heard.Store(true)
	}
	return n, err
}

func (s *socket) Write(data []byte) (int, error) {
	if s.watch.frozen.Load() {
		return 0, errFrozen
	}
	s.wrote.Store(int64(time.Since(started)))
	return s.Conn.Write(data)
}

func (s *socket) Close() error {
	s.watch.sockets.Delete(s)
	return s.Conn.Close()
}
