//go:build pgbouncer

package backup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/org/backup"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/clustertest"
)

func TestRemitsOwnDatabaseBehindPgBouncer(t *testing.T) {
	cluster := clustertest.New(t)
	const locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
	path := filepath.Join(t.TempDir(), "dump")

	t.Run("transaction mode is refused, and nothing is left behind", func(t *testing.T) {
		name := cluster.NewDatabase()
		for _, setting := range []string{"", "server_round_robin = 1", "pool_mode = statement", "default_pool_size = 1"} {
			url := cluster.PgBouncer(setting).URL(name)
			_, installedErr := database.Installed(t.Context(), url)
			_, saveErr := backup.Save(t.Context(), url, path)
			_, restoreErr := backup.Restore(t.Context(), url, strings.NewReader(""))
			for _, err := range []error{database.Prepare(t.Context(), url), installedErr, saveErr, restoreErr} {
				if !errors.Is(err, database.ErrSharedSessions) {
					t.Errorf("with %q: %v", setting, err)
				}
			}
		}
		expect.Same(t, cluster.Value(name, locks), "0")
		expect.Same(t, cluster.Value(name, "SELECT to_regnamespace('remit')"), "")
	})

	t.Run("session mode works, even if it resets no session", func(t *testing.T) {
		name, pooler := cluster.NewDatabase(), cluster.PgBouncer("pool_mode = session", "server_reset_query =")
		expect.NoError(t, database.Prepare(t.Context(), pooler.URL(name)))
		expect.Same(t, cluster.Value(name, locks), "0")
	})

	t.Run("session mode serves, backs up and restores", func(t *testing.T) {
		pooler := cluster.PgBouncer("pool_mode = session")
		url := pooler.URL(cluster.NewDatabase())
		b := nodetest.Open(t, url, nodetest.Config(t)).Books(t)
		b.Work()
		b.WantValue("15s 5s UTC", "SELECT concat_ws(' ', current_setting('statement_timeout'), current_setting('lock_timeout'), current_setting('TimeZone'))")
		b.Ada.Approve(b.Careful.Call("pay_invoice", `{"invoice_uid": "<11>", "amount": 100}`).Held()).Ran()
		_, err := backup.Save(t.Context(), url, path)
		b.Must(err)
		dump, err := os.Open(path)
		b.Must(err)
		defer dump.Close()
		restored := cluster.NewDatabase()
		_, err = backup.Restore(t.Context(), pooler.URL(restored), dump)
		b.Must(err)
		expect.Same(t, cluster.Value(restored, "SELECT status FROM app_"+b.Slug+".invoices WHERE number = 'A-1'"), "paid")
	})
}
