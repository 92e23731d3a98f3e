package database_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/postgres/pgtest"
)

func TestACommitThatArrivesLateDoesNotCount(t *testing.T) {
	db := pgtest.Open(t)
	exec(t, db, "CREATE TABLE kept (delay text)")
	for name, transact := range map[string]func(context.Context, func(*database.Tx) error) error{"plain": db.Transact, "pipelined": db.Pipeline} {
		for delay, commits := range map[time.Duration]bool{0: true, time.Minute: false} {
			row := fmt.Sprint(name, delay)
			err := transact(t.Context(), func(tx *database.Tx) error {
				tx.Delay(delay)
				_, err := tx.Exec(t.Context(), "INSERT INTO kept VALUES ($1)", row)
				return err
			})
			var kept bool
			if err := db.Pool.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM kept WHERE delay = $1)", row).Scan(&kept); err != nil {
				t.Fatal(err)
			}
			if kept != commits || (err == nil) != commits || (err != nil && !strings.Contains(database.Explain(err).Message, "Nothing was written")) {
				t.Errorf("%s: kept is %v, with the error %v", row, kept, err)
			}
		}
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	db := pgtest.Open(t)
	for state, cause := range map[string]string{"disk_full": "disk is full", "read_only_sql_transaction": "takes no writes"} {
		_, err := db.Pool.Exec(t.Context(), "DO $$ BEGIN RAISE "+state+"; END $$")
		if shown := database.Explain(err); shown.Code != fault.Unavailable || !strings.Contains(shown.Message, cause) {
			t.Errorf("%s is shown as %v", state, shown)
		}
	}
}

func TestADatabaseThatTakesNoWritesIsNotReady(t *testing.T) {
	db := pgtest.Open(t)
	if err := db.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	exec(t, db, "ALTER DATABASE "+db.Pool.Config().ConnConfig.Database+" SET default_transaction_read_only = on")
	db.Pool.Reset()
	if err := db.Ready(t.Context()); !fault.Is(err, fault.Unavailable) {
		t.Errorf("Ready returned %v", err)
	}
}
