package database_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func exec(t *testing.T, db *database.DB, sql string) {
	t.Helper()
	if _, err := db.Pool.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func TestNodesMigrateTogetherWithNoSuperuser(t *testing.T) {
	db := pgtest.Open(t)
	name := db.Pool.Config().ConnConfig.Database
	exec(t, db, "DROP SCHEMA remit CASCADE; CREATE ROLE "+name+" LOGIN; GRANT CREATE ON DATABASE "+name+" TO "+name)
	url := strings.Replace(db.Pool.Config().ConnString(), "remit@", name+"@", 1)
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			if err := database.Prepare(t.Context(), url); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	var owner string
	if err := db.Pool.QueryRow(t.Context(), "SELECT string_agg(DISTINCT tableowner, ',') FROM pg_tables WHERE schemaname IN ('remit', 'public')").Scan(&owner); err != nil || owner != name {
		t.Fatal(owner, err)
	}
}

func TestADatabaseFromANewerRemitIsRefused(t *testing.T) {
	db := pgtest.Open(t)
	exec(t, db, "INSERT INTO remit.migrations (version_id, is_applied) VALUES (9999, true)")
	if err := database.Prepare(t.Context(), db.Pool.Config().ConnString()); err == nil || !strings.Contains(err.Error(), "use a newer Remit") {
		t.Fatal(err)
	}
}

func TestATransactionIsOneForPgxAndGormAndIsRepeatedAfterADeadlock(t *testing.T) {
	db, ctx := pgtest.Open(t), t.Context()
	exec(t, db, "CREATE TABLE tries (n integer)")
	attempt := 0
	err := db.Transact(ctx, func(tx *database.Tx) error {
		attempt++
		_, err := tx.Exec(ctx, "INSERT INTO tries VALUES ($1)", attempt)
		if err = errors.Join(err, tx.Gorm(ctx).Exec("INSERT INTO tries VALUES (?)", attempt).Error); err == nil && attempt == 1 {
			_, err = tx.Exec(ctx, "DO $$ BEGIN RAISE deadlock_detected; END $$")
		}
		return err
	})
	var kept string
	if err = errors.Join(err, db.Pool.QueryRow(ctx, "SELECT array_agg(n)::text FROM tries").Scan(&kept)); err != nil || kept != "{2,2}" {
		t.Fatal(kept, err)
	}
}
