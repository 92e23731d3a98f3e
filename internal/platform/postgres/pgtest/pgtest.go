// Package pgtest gives tests a real PostgreSQL: one throwaway cluster for a package, and a database for each test.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/postgres"
)

// server is set by Main, before any test runs.
var server *postgres.Server

// Main is the body of a TestMain. With no PostgreSQL, the run fails.
func Main(m *testing.M) {
	postgres.WatchIfAsked()
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "the tests need PostgreSQL:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "remit-test")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if server, err = postgres.Start(context.Background(), dir); err != nil {
		return 0, err
	}
	defer server.Close()
	if err := execute("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()", "CREATE DATABASE migrated"); err != nil {
		return 0, err
	}
	if err := database.Prepare(context.Background(), server.URL("migrated")); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func execute(statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// URL returns the address of a migrated database that lasts as long as the test.
func URL(t testing.TB) string { return create(t, "migrated") }

// EmptyURL is URL for a database with nothing of Remit's in it, as a source is.
func EmptyURL(t testing.TB) string { return create(t, "template0") }

func create(t testing.TB, template string) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := execute("CREATE DATABASE " + name + " TEMPLATE " + template); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := execute("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return server.URL(name)
}

// Open is URL, opened.
func Open(t testing.TB) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), URL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}
