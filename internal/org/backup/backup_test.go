package backup_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/org/backup"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// bare returns a node whose database holds no installation.
func bare(t *testing.T) *nodetest.Fixture {
	node := nodetest.Idle(t)
	node.Exec("DROP SCHEMA remit CASCADE")
	return node
}

func TestARestoreIsAllOrNothingAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `graduations: [{tool: send_slack, tier: auto}]`)
	queued := b.Trusted.Call("send_slack", `{"channel": "#books", "text": "Hello."}`).Want("running").ActionUID
	message := b.Trusted.Call("send_sms", `{"to": "+4930123456", "body": "Hello."}`).Held()
	write := b.Careful.Call("invoices_delete", `{"uid": "<11>"}`).Held()
	path := filepath.Join(t.TempDir(), "dump")
	unreadable, err := backup.Save(t.Context(), b.DatabaseURL+"&pool_max_conns=5", path)
	b.Must(err)
	expect.Same(t, unreadable, "")
	dump, err := os.ReadFile(path)
	b.Must(err)
	info, err := os.Stat(path)
	b.Must(err)
	expect.Same(t, info.Mode().Perm(), 0o600)

	target := bare(t)
	restore := func(dump []byte) error {
		_, err := backup.Restore(t.Context(), target.DatabaseURL, bytes.NewReader(dump))
		return err
	}
	for _, broken := range [][]byte{nil, []byte("CREATE SCHEMA remit;"), dump[:len(dump)-200]} {
		expect.Error(t, restore(broken), "nothing was restored")
		target.WantValue("NULL", "SELECT to_regnamespace('remit')")
	}
	b.Must(restore(dump))
	expect.Error(t, restore(dump), "already holds")

	b.Fixture = nodetest.Open(t, target.DatabaseURL, b.Config)
	b.Work()
	expect.Eventually(t, "the queued message is settled", func() bool { return b.Action(queued).Status != models.Running })
	expect.Same(t, b.Action(queued).Status, models.Unknown)
	expect.Contains(t, b.Action(message).Reason, "restored from a backup")
	expect.Lacks(t, b.Action(write).Reason, "restored")
	b.Ada.Approve(write).Ran()
	expect.Same(t, b.Invoices(), "A-2 200 open, G-1 300 paid")
}

func TestAnEarlierBackupIsNotReplacedByAWorseOne(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	path := filepath.Join(folder, "dump")
	expect.NoError(t, os.WriteFile(path, []byte("earlier"), 0o600))
	empty := pgtest.URL(t)
	for address, why := range map[string]string{
		bare(t).DatabaseURL: "no installation", empty: "no app and no person", "dbname=remit": "must be a URL", strings.Replace(empty, "test_", "absent_", 1): "does not exist",
	} {
		_, err := backup.Save(t.Context(), address, path)
		expect.Error(t, err, why)
	}
	kept, err := os.ReadFile(path)
	expect.NoError(t, err)
	expect.Same(t, string(kept), "earlier")
	files, err := os.ReadDir(folder)
	expect.NoError(t, err)
	expect.Same(t, len(files), 1)
}
