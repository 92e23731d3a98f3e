package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/postgres"
)

// rig is a PostgreSQL with its default settings, and all that has been started on it.
type rig struct {
	options
	folder   string
	postgres *postgres.Server
	closers  []func()
}

func newRig(ctx context.Context, chosen options) (_ *rig, err error) {
	r := &rig{options: chosen}
	if r.folder, err = os.MkdirTemp("", "remit-benchmark"); err != nil {
		return nil, err
	}
	r.closers = append(r.closers, func() { os.RemoveAll(r.folder) })
	if r.postgres, err = postgres.Start(ctx, r.folder); err != nil {
		r.close()
		return nil, err
	}
	r.closers = append(r.closers, r.postgres.Close)
	return r, nil
}

func (r *rig) close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}

func (r *rig) connect(ctx context.Context, database string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(ctx, r.postgres.URL(database))
	if err == nil {
		r.closers = append(r.closers, func() { conn.Close(context.Background()) })
	}
	return conn, err
}

// execute runs each statement in a transaction of its own, and leaves no connection open.
func (r *rig) execute(ctx context.Context, database string, statements ...string) error {
	conn, err := pgx.Connect(ctx, r.postgres.URL(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%w, in: %s", err, statement)
		}
	}
	return nil
}

// file writes text into the rig's folder, and returns its path.
func (r *rig) file(name, text string) (string, error) {
	path := filepath.Join(r.folder, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// remit is a command of Remit's on one of the rig's databases.
func (r *rig) remit(ctx context.Context, database string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, r.Remit, args...)
	command.Env = []string{"REMIT_DATA=" + r.folder, "REMIT_DATABASE_URL=" + r.postgres.URL(database), "REMIT_SECRET_KEY=" + strings.Repeat("benchmark", 4)}
	return command
}

// output runs a command to its end, and returns what it printed.
func output(command *exec.Cmd) (string, error) {
	var complaint strings.Builder
	command.Stderr = &complaint
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, &complaint)
	}
	return strings.TrimSpace(string(printed)), nil
}

// install makes a database with one app in it, and returns a key of the app's agent robot.
func (r *rig) install(ctx context.Context, database, app, appFile string) (key string, err error) {
	path, err := r.file(database+".yaml", appFile)
	if err != nil {
		return "", err
	}
	if err := r.execute(ctx, "postgres", "CREATE DATABASE "+database); err != nil {
		return "", err
	}
	if _, err := output(r.remit(ctx, database, "apply", path)); err != nil {
		return "", err
	}
	return output(r.remit(ctx, database, "key", "create", app, "robot"))
}
