//go:build pgbouncer

package clustertest_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/postgres/clustertest"
)

func TestAClusterWithAStandbyAndPgBouncer(t *testing.T) {
	cluster := clustertest.New(t)
	standby, pooler, shop := cluster.Standby(), cluster.PgBouncer(), cluster.NewDatabase()
	cluster.Exec(shop, "CREATE ROLE clerk LOGIN PASSWORD 'right'; CREATE TABLE orders AS SELECT 42 AS id")
	standby.CatchUp()
	if got := standby.Value(shop, "SELECT id || ' ' || pg_is_in_recovery() FROM orders"); got != "42 true" {
		t.Errorf("the standby has %s", got)
	}
	if _, err := pgconn.Connect(t.Context(), pooler.URLFor("clerk", "wrong", shop)); err == nil {
		t.Error("a wrong password passed")
	}
	conn, err := pgconn.Connect(t.Context(), pooler.URLFor("clerk", "right", shop))
	if err != nil {
		t.Fatal(err, pooler.Log())
	}
	defer conn.Close(t.Context())
	if err := conn.Ping(t.Context()); err != nil {
		t.Fatal(err, pooler.Log())
	}

	cluster.Freeze()
	soon, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := conn.Ping(soon); !pgconn.Timeout(err) {
		t.Errorf("a frozen cluster answered: %v", err)
	}
	cluster.Thaw()
	cluster.Restart()
	cluster.Crash()
	cluster.Start()
	if got := cluster.Value(shop, "SELECT id FROM orders"); got != "42" {
		t.Errorf("after a crash, the cluster has %s", got)
	}
}
