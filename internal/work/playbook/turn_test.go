package playbook_test

import (
	"fmt"
	"testing"
	"time"

	"remit/internal/node/nodetest"
)

// twoApps have a playbook each, which runs on every write to invoices.
func twoApps(t testing.TB, node *nodetest.Fixture) (busy, quiet *nodetest.Books) {
	paying := watch("type: data_change, collection: invoices", `{tool: payments_create, values: {amount: 1}}`)
	busy, quiet = node.Books(t), node.Books(t)
	busy.Amend(paying)
	quiet.Amend(paying)
	return busy, quiet
}

func addInvoices(b *nodetest.Books, n int) {
	b.SQL(fmt.Sprintf("INSERT INTO invoices (amount) SELECT generate_series(1, %d)", n))
}

func TestAnAppDoesNotWaitForAnothersRuns(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	first, second := twoApps(t, node)
	for _, apps := range [][2]*nodetest.Books{{first, second}, {second, first}} {
		busy, quiet := apps[0], apps[1]
		node.Exec("DELETE FROM remit.runs")
		addInvoices(busy, 120)
		addInvoices(quiet, 1)
		node.Must(node.Playbooks.Drain(t.Context()))
		node.WantValue("121", "SELECT count(*) FROM remit.runs WHERE status = 'completed'")
		node.WantValue("true", "SELECT count(*) <= 2 FROM remit.runs WHERE updated_at < (SELECT updated_at FROM remit.runs WHERE app_uid = $1)", quiet.Current().UID)
	}
}

// BenchmarkBehindAnotherApp times one app's run, from its write to its end, just after another app has written 1,200 rows.
func BenchmarkBehindAnotherApp(b *testing.B) {
	node := nodetest.Working(b)
	busy, quiet := twoApps(b, node)
	await := func(app *nodetest.Books, runs string) {
		for uid := app.Current().UID; node.Value("SELECT count(*) FROM remit.runs WHERE app_uid = $1 AND status = 'completed'", uid) != runs; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	for b.Loop() {
		b.StopTimer()
		addInvoices(busy, 1200)
		b.StartTimer()
		addInvoices(quiet, 1)
		await(quiet, "1")
		b.StopTimer()
		await(busy, "1200")
		node.Exec("DELETE FROM remit.runs")
		b.StartTimer()
	}
}
