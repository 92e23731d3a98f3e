package postgres

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// plainPath matches the paths that a connection URL can carry as its host.
var plainPath = regexp.MustCompile(`^[\w/.-]+$`)

// folder is the absolute path of a data folder.
type folder string

func (f folder) cluster() string     { return filepath.Join(string(f), "postgres") }
func (f folder) log() string         { return filepath.Join(string(f), "postgres.log") }
func (f folder) usersLock() string   { return filepath.Join(string(f), "users.lock") }
func (f folder) watcherLock() string { return filepath.Join(string(f), "watcher.lock") }

func (f folder) logTail() string {
	text, _ := os.ReadFile(f.log()) // with no log, there is nothing to show
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n")
}

// lock takes a lock on a folder, or on a file that it makes if need be. Closing the file frees the lock.
func lock(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) && filepath.Ext(path) == ".lock" {
		file, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	}
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// held reports whether taking a lock would have to wait.
func held(path string, how int) bool {
	file, err := lock(path, how|syscall.LOCK_NB)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}
