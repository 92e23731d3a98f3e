package clustertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/postgres"
)

const patience = time.Minute

// server is a program that speaks PostgreSQL's protocol on a port, with a folder of its own.
type server struct {
	t       testing.TB
	dir     string
	port    int
	process *os.Process // nil while it is stopped
	ended   chan struct{}
}

func newServer(t testing.TB) server {
	t.Helper()
	s := server{t: t}
	// Only its owner may pass through the folder above t.TempDir, and root's servers run as another user.
	var err error
	s.dir, err = os.MkdirTemp("", "remit-cluster")
	s.must(err)
	t.Cleanup(func() { os.RemoveAll(s.dir) })
	s.must(postgres.GiveAway(s.dir))
	s.await(func(context.Context) error {
		// These are below the ports that the kernel hands out, so no connection takes it while the server is stopped.
		s.port = 20000 + rand.IntN(12000)
		free, err := net.Listen("tcp", s.Address())
		if err != nil {
			return err
		}
		return free.Close()
	})
	return s
}

// Address is the server's host and port.
func (s *server) Address() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

// URL is the address of a database, for the superuser.
func (s *server) URL(database string) string { return s.URLFor(Superuser, Password, database) }

// URLFor is the address of a database, for a role that the test made. It has a query, so settings follow an "&".
func (s *server) URLFor(role, password, database string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(role, password), Host: s.Address(), Path: database, RawQuery: "sslmode=disable"}).String()
}

// Log is all that the server has logged.
func (s *server) Log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log")) // there is none before the first start
	return string(text)
}

func (s *server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) write(name, text string) (path string) {
	s.t.Helper()
	path = filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// command runs as the folder's owner.
func (s *server) command(program string, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}, endWithParent()
	if os.Geteuid() == 0 {
		info, err := os.Stat(s.dir)
		s.must(err)
		owner := info.Sys().(*syscall.Stat_t)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
	}
	return cmd
}

func (s *server) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// start returns once the superuser can sign in.
func (s *server) start(program string, args ...string) {
	s.t.Helper()
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	s.must(err)
	defer log.Close()
	cmd, ended := s.command(program, args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	s.must(cmd.Start())
	s.process, s.ended = cmd.Process, ended
	go func() {
		_ = cmd.Wait() // its log says why
		close(ended)
	}()
	s.await(func(ctx context.Context) error {
		select {
		case <-ended:
			s.t.Fatalf("%s ended:\n%s", program, s.Log())
		default:
		}
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

// end signals the server, if it runs, and returns once it has ended.
func (s *server) end(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(signal) // it may have ended by itself
	select {
	case <-s.ended:
	case <-time.After(patience):
		s.t.Error(errors.Join(errors.New("the server did not stop"), s.process.Kill()))
	}
	s.process = nil
}

func (s *server) await(try func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		select {
		case <-ctx.Done():
			s.t.Fatalf("%v\n%s", err, s.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}
