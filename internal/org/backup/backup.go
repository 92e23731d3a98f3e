// Package backup saves an installation's database to a file, and loads it into an empty one, with PostgreSQL's own programs.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/actionlog"
)

// markDoubts keeps the restored copy from repeating what the installation that was backed up has probably done since.
// Each message, forward and tool server call that was waiting to leave ends as unknown, and by restored_at so does any
// of an unfinished run. A queued change by plain SQL gets an action that predates every other, to be counted among those.
const markDoubts = actionlog.RestoredSQL + `
INSERT INTO remit.settings VALUES ('restored_at', now()) ON CONFLICT (name) DO UPDATE SET value = excluded.value;
UPDATE remit.events SET action_uid = '00000000-0000-0000-0000-000000000000' WHERE action_uid IS NULL;
UPDATE remit.playbook_states SET next_at = NULL, problem_at = now(),
	problem = 'It did not fire for the times between a backup and its restore, since the original may have.' WHERE next_at < now();`

// Save writes one snapshot of the database, while it stays in use. The file at path is replaced only by a whole backup,
// of an installation that is not empty. If the role cannot read all else in the database, the backup holds only Remit's
// own schemas, and unreadable names an example.
func Save(ctx context.Context, databaseURL, path string) (unreadable string, err error) {
	db, err := inspect(ctx, databaseURL)
	if err != nil {
		return "", err
	}
	defer db.conn.Close(ctx)
	if !db.installed {
		return "", errors.New("this database holds no installation to back up; check --data or --database-url")
	}
	if earlier, err := os.Stat(path); err == nil && earlier.Size() > 0 && db.empty {
		return "", fmt.Errorf("this installation has no app and no person, so it does not replace %s; check --data or --database-url", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return "", fmt.Errorf("write into %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	unreadable, err = db.dump(ctx, file.Name())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return unreadable, os.Rename(file.Name(), path)
}

// dump gives pg_dump a path. On standard output, that of PostgreSQL 18 appends a second table of contents.
func (t *target) dump(ctx context.Context, path string) (unreadable string, err error) {
	tx, err := t.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return "", err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // it only read
	scope, err := scopeOf(ctx, tx)
	if err != nil {
		return "", err
	}
	return scope.unreadable, t.run(ctx, nil, nil, "pg_dump", append(scope.arguments(), "--file="+path, t.name)...)
}

// Restore loads a backup, all or nothing, into a database that holds no installation. It uses the schemas that are there
// already, and names what it has left out as not the role's to make.
func Restore(ctx context.Context, databaseURL string, file io.Reader) (leftOut []string, err error) {
	db, err := inspect(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	defer db.conn.Close(ctx)
	if db.installed {
		return nil, errors.New("this database already holds an installation; restore into a new --data folder or an empty database")
	}
	if leftOut, err = db.restore(ctx, file); err != nil {
		return nil, fmt.Errorf("nothing was restored: %w", err)
	}
	return leftOut, nil
}

func (t *target) restore(ctx context.Context, file io.Reader) (leftOut []string, err error) {
	ground, err := survey(ctx, t.conn)
	if err != nil {
		return nil, err
	}
	// The table of contents is at the head of the file, which may be a pipe.
	var head, listing bytes.Buffer
	if err := t.run(ctx, io.TeeReader(file, &head), &listing, "pg_restore", "--list", "--verbose"); err != nil {
		return nil, err
	}
	chosen, leftOut := ground.choose(contents(listing.String()))
	list, err := os.CreateTemp("", "remit-restore")
	if err != nil {
		return nil, err
	}
	defer os.Remove(list.Name())
	_, err = list.WriteString(chosen)
	if err := errors.Join(err, list.Close()); err != nil {
		return nil, err
	}
	return leftOut, t.load(ctx, io.MultiReader(&head, file), list.Name())
}

// load has pg_restore only spell the backup as SQL, so that the marks commit with it. If it fails, no COMMIT is written.
func (t *target) load(ctx context.Context, file io.Reader, list string) error {
	script, writer := io.Pipe()
	spelled := make(chan error, 1)
	go func() {
		defer writer.Close()
		fmt.Fprintln(writer, "BEGIN;")
		err := t.run(ctx, file, writer, "pg_restore", "--no-owner", "--use-list="+list, "--file=-")
		if err == nil {
			fmt.Fprintln(writer, markDoubts, "COMMIT;")
		}
		spelled <- err
	}()
	loadErr := t.run(ctx, script, nil, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", t.name)
	script.Close()
	return errors.Join(loadErr, <-spelled)
}
