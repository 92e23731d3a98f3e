package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// settings keep the server private: no TCP, a socket that only the folder's owner can reach, and no rows in the log.
const settings = `
listen_addresses = ''
unix_socket_directories = '.'
unix_socket_permissions = 0700
port = 5432
max_connections = 200
timezone = 'UTC'
log_min_messages = log
log_checkpoints = off
`

// prepare makes the cluster if there is none, and returns the folder of binaries that can run it.
func (f folder) prepare(ctx context.Context) (bin string, err error) {
	version, err := os.ReadFile(filepath.Join(f.cluster(), "PG_VERSION"))
	if err == nil {
		return Binaries(ctx, strings.TrimSpace(string(version)))
	} else if !errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("read the database's version: %w", err)
	}
	if bin, err = Binaries(ctx, ""); err != nil {
		return "", err
	}
	// The cluster gets its name only when it is whole, so a crash here leaves nothing that looks like data.
	draft := f.cluster() + ".new"
	if err := errors.Join(os.RemoveAll(draft), initialize(ctx, bin, draft)); err != nil {
		return "", fmt.Errorf("make the database in %s: %w", f, err)
	}
	return bin, os.Rename(draft, f.cluster())
}

func initialize(ctx context.Context, bin, path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	if err := GiveAway(path); err != nil {
		return err
	}
	cluster, err := os.Open(path)
	if err != nil {
		return err
	}
	defer cluster.Close()
	initdb, err := command(ctx, cluster, filepath.Join(bin, "initdb"), "--username", superuser, "--auth", "trust", "--encoding", "UTF8", "--locale", locale(), "--lc-messages", "C")
	if err != nil {
		return err
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	configuration, err := os.OpenFile(filepath.Join(path, "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = configuration.WriteString(settings)
	return errors.Join(err, configuration.Sync(), configuration.Close())
}

func locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

// GiveAway hands root's folder to an account with no privileges, since PostgreSQL does not run as root.
func GiveAway(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return errors.New("PostgreSQL does not run as root, and there is no user postgres or nobody to run it as")
		}
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	return os.Chown(path, uid, gid)
}

// command runs one of PostgreSQL's programs on an open cluster, as the cluster's owner. The program inherits the
// folder, with any lock on it.
func command(ctx context.Context, cluster *os.File, program string, args ...string) (*exec.Cmd, error) {
	info, err := cluster.Stat()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{cluster}
	// With no locale here, macOS starts a thread to look one up, and the server then refuses to run.
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=" + locale(), "PGDATA=" + cluster.Name()}
	if owner := info.Sys().(*syscall.Stat_t); os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
		if runtime.GOOS == "linux" {
			// The owner may not be allowed through the folders above, such as root's home. This way it need not be.
			cmd.Env = append(cmd.Env, "PGDATA=/proc/self/fd/3")
		}
	}
	return cmd, nil
}
