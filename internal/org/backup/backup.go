// Package backup saves an installation's database to a file, and loads it into an empty one, with PostgreSQL's own programs.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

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

// Save writes one snapshot of the whole database, while it stays in use. The file at path is replaced only by a whole
// backup, of an installation that is not empty.
func Save(ctx context.Context, databaseURL, path string) error {
	db, err := inspect(ctx, databaseURL)
	if err != nil {
		return err
	}
	if !db.installed {
		return errors.New("this database holds no installation to back up; check --data or --database-url")
	}
	if earlier, err := os.Stat(path); err == nil && earlier.Size() > 0 && db.empty {
		return fmt.Errorf("this installation has no app and no person, so it does not replace %s; check --data or --database-url", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return fmt.Errorf("write into %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(db.run(ctx, nil, file, "pg_dump", "--format=custom", db.name), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Restore loads a backup, all or nothing, into a database that holds no installation.
func Restore(ctx context.Context, databaseURL string, file io.Reader) error {
	db, err := inspect(ctx, databaseURL)
	if err != nil {
		return err
	}
	if db.installed {
		return errors.New("this database already holds an installation; restore into a new --data folder or an empty database")
	}
	// pg_restore only spells the backup as SQL, so that the marks commit with it. If it fails, no COMMIT is written.
	script, writer := io.Pipe()
	spelled := make(chan error, 1)
	go func() {
		defer writer.Close()
		fmt.Fprintln(writer, "BEGIN;")
		err := db.run(ctx, file, writer, "pg_restore", "--no-owner", "--file=-")
		if err == nil {
			fmt.Fprintln(writer, markDoubts, "COMMIT;")
		}
		spelled <- err
	}()
	loadErr := db.run(ctx, script, nil, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", db.name)
	script.Close()
	if err := errors.Join(loadErr, <-spelled); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return nil
}
