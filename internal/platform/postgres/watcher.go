package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// watcherName is the name under which the program runs itself as a watcher.
const watcherName = "remit-postgres-watcher"

// maxFailures is how many times in a row the server may die at once before the watcher gives up.
const maxFailures = 3

// ensureWatcher starts a watcher unless there is one, first making the cluster if need be. It signals gaveUp if that
// watcher ends.
func (f folder) ensureWatcher(ctx context.Context, gaveUp chan<- struct{}) error {
	post, err := lock(f.watcherLock(), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	} else if err != nil {
		return err
	}
	defer post.Close()
	bin, err := f.prepare(ctx)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(f.log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// In a session of its own, the watcher is out of reach of Ctrl-C. It inherits the lock, and none of our settings.
	watcher := &exec.Cmd{
		Path: self, Args: []string{watcherName, string(f), bin}, Env: []string{}, Dir: string(f), Stdout: log, Stderr: log,
		ExtraFiles: []*os.File{post}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := watcher.Start(); err != nil {
		return fmt.Errorf("start the database's watcher: %w", err)
	}
	go func() {
		_ = watcher.Wait() // its log says why
		select {
		case gaveUp <- struct{}{}:
		default:
		}
	}()
	return nil
}

// WatchIfAsked does a watcher's work and exits, if this process was started as one. Otherwise it returns at once.
func WatchIfAsked() {
	if len(os.Args) != 3 || os.Args[0] != watcherName {
		return
	}
	const inheritedLock = 3
	syscall.CloseOnExec(inheritedLock)
	if err := folder(os.Args[1]).watch(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (f folder) watch(bin string) error {
	ended := make(chan error, 2)
	unused := make(chan *os.File)
	go func() {
		if alone, err := lock(f.usersLock(), syscall.LOCK_EX); err != nil {
			ended <- err
		} else {
			unused <- alone
		}
	}()
	for failures := 0; failures < maxFailures; failures++ {
		started := time.Now()
		go func() { ended <- f.serve(bin) }()
		select {
		case alone := <-unused:
			defer alone.Close()
			f.stop(ended)
			return nil
		case err := <-ended:
			fmt.Fprintln(os.Stderr, "the server ended:", err)
		}
		if time.Since(started) > time.Second {
			failures = -1
		}
	}
	return errors.New("giving up")
}

// serve returns when the server has ended. If one runs already, as it does after its watcher was killed, that is the one.
func (f folder) serve(bin string) error {
	adopted := held(f.cluster(), syscall.LOCK_EX)
	cluster, err := lock(f.cluster(), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if adopted {
		return nil
	}
	// No process of ours is left, so these are stale, whatever has their process id now. But someone may have started
	// a server by hand, and that must keep its files.
	if f.accepting() {
		return errors.New("a server that Remit did not start is using the folder")
	}
	os.Remove(filepath.Join(f.cluster(), "postmaster.pid"))
	os.Remove(filepath.Join(f.cluster(), socketName+".lock"))
	server, err := command(context.Background(), cluster, filepath.Join(bin, "postgres"))
	if err != nil {
		return err
	}
	server.Stdout, server.Stderr = os.Stderr, os.Stderr
	return server.Run()
}

// stop asks for a fast shutdown until the server has ended. It may be so new that it has no process id on file yet.
func (f folder) stop(ended <-chan error) {
	for asked := false; ; {
		var pid int
		text, _ := os.ReadFile(filepath.Join(f.cluster(), "postmaster.pid")) // looked for again in a moment
		if _, err := fmt.Sscan(string(text), &pid); err == nil && pid > 1 && !asked && f.accepting() {
			asked = syscall.Kill(pid, syscall.SIGINT) == nil
		}
		select {
		case <-ended:
			return
		case <-time.After(pollEvery):
		}
		if _, err := os.Stat(f.cluster()); err != nil {
			return // the folder was deleted, and the server will notice that by itself
		}
	}
}

// accepting reports whether the server listens, and so whether postmaster.pid is its own and not a dead one's.
// The path is relative to the watcher's working folder, which keeps it short.
func (f folder) accepting() bool {
	conn, err := net.Dial("unix", filepath.Join(filepath.Base(f.cluster()), socketName))
	if err == nil {
		conn.Close()
	}
	return err == nil
}
