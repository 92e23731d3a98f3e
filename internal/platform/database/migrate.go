package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"

	"remit/migrations"
)

// migrate applies what is missing, on connections that have no statement time-out. Processes that start together
// take turns.
func migrate(ctx context.Context, config *pgx.ConnConfig) error {
	turn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer turn.Close(ctx)
	// A pooler may keep the session, and with it the lock.
	defer turn.Exec(ctx, "SELECT pg_advisory_unlock_all()") //nolint:errcheck // a session that has ended holds no lock
	// CREATE SCHEMA IF NOT EXISTS would ask for the right to create even when there is nothing to do.
	if _, err := turn.Exec(ctx, `
		SELECT pg_advisory_lock(hashtextextended('remit.migrate', 0));
		DO $$ BEGIN IF to_regnamespace('remit') IS NULL THEN CREATE SCHEMA remit; END IF; END $$`); State(err) == InsufficientPrivilege {
		return fmt.Errorf("create the schema remit: %w; the database's owner can allow it with: GRANT CREATE ON DATABASE %s TO %s",
			err, pgx.Identifier{cmp.Or(config.Database, config.User)}.Sanitize(), pgx.Identifier{config.User}.Sanitize())
	} else if err != nil {
		return fmt.Errorf("create the schema remit: %w", err)
	}

	db := stdlib.OpenDB(*config)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files,
		goose.WithTableName("remit.migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if State(err) == InsufficientPrivilege {
		return fmt.Errorf("use the schema remit: %w; its owner can allow it with: GRANT USAGE, CREATE ON SCHEMA remit TO %s", err, pgx.Identifier{config.User}.Sanitize())
	} else if err != nil {
		return fmt.Errorf("read the database's version: %w", err)
	}
	if stored > known {
		return fmt.Errorf("the database is at version %d and this Remit knows only %d: use a newer Remit", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return migrateJobs(ctx, db)
}

// migrateJobs applies the job queue's own migrations.
func migrateJobs(ctx context.Context, db *sql.DB) error {
	migrator, err := rivermigrate.New(riverdatabasesql.New(db), &rivermigrate.Config{Schema: "remit", Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}

// Prepare migrates the database at url and leaves no connection open.
func Prepare(ctx context.Context, url string) error {
	db, err := Open(ctx, url)
	if err == nil {
		db.Close()
	}
	return err
}
