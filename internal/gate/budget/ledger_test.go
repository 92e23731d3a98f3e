package budget_test

import (
	"testing"

	"remit/internal/actions/spending"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func pay(b *nodetest.Books, amount int) nodetest.Answer {
	return b.Trusted.Call("invoices_create", `{"values": {"amount": %d}}`, amount)
}

func TestALedgerFollowsTheLog(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name string
		// do follows a call that spent 30.
		do        func(b *nodetest.Books, first string)
		ledgers   string
		rows, sum string
	}{
		{"more calls", func(b *nodetest.Books, _ string) { pay(b, 5).Ran(); pay(b, 0).Ran() }, "2", "3", "35"},
		{"a call that is held, and then approved", func(b *nodetest.Books, _ string) { b.Ada.Approve(pay(b, 100000).Held()).Ran() }, "2", "1", "30"},
		{"a call that is edited", func(b *nodetest.Books, _ string) {
			b.Ada.Edit(pay(b, 100000).Held(), `{"values": {"amount": 7}}`).Ran()
		}, "2", "1", "30"},
		{"a changeset that fails at its end", func(b *nodetest.Books, _ string) {
			b.Trusted.Call("applyChanges", `{"steps": [{"tool": "invoices_create", "arguments": {"values": {"amount": 9}}},
				{"tool": "invoices_update", "arguments": {"uid": "<99>", "values": {"amount": 1}}}]}`).Want("not_found")
		}, "2", "1", "30"},
		{"another limit", func(b *nodetest.Books, _ string) {
			b.Amend(budgets(`{rows_written: 9, per: day}, {sum: invoices.amount, max: 99, per: day}`))
		}, "2", "1", "30"},
		{"calls while there was no budget", func(b *nodetest.Books, _ string) {
			b.Amend(budgets(""))
			pay(b, 5).Ran()
			b.Amend(budgets(ample))
		}, "0", "2", "35"},
		{"a write that turns out not to have been made", func(b *nodetest.Books, first string) {
			pay(b, 5).Ran()
			b.Exec("UPDATE remit.actions SET status = 'failed' WHERE uid = $1", first)
		}, "0", "1", "5"},
		{"the end of a call's period", func(b *nodetest.Books, first string) {
			b.Exec("UPDATE remit.actions SET created_at = created_at - interval '24 hours 1 second' WHERE uid = $1", first)
			pay(opened(b), 5).Ran()
		}, "2", "1", "5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := opened(node.Books(t, budgets(ample)))
			c.do(b, pay(b, 30).Ran())
			b.WantValue(c.ledgers, "SELECT count(*) FROM remit.ledgers WHERE app_uid = $1", b.Current().UID)
			expect.SameList(t, used(b), c.rows, c.sum)
		})
	}
}

func TestAWriteToASourceIsChargedUntilItIsKnownToBeLost(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	source := node.Source(t, "shop", "CREATE TABLE orders (id serial PRIMARY KEY, total numeric)")
	b := opened(node.Books(t, `{tables: {orders: {source: shop, attach: public.orders}}, roles: {clerk: {grants: ["orders:*"]}}}`,
		budgets(`{sum: orders.total, max: 100, per: day}`)))
	order := func(total int) nodetest.Answer {
		return b.Trusted.Call("orders_create", `{"values": {"total": %d}}`, total)
	}
	order(30).Ran()
	mend := source.CutAtCommit()
	order(60).Want("running")
	mend()
	b.Admin.Approve(order(20).Held()).Ran()
	b.WantValue("90", "SELECT sum(amount) FROM remit.charges")

	b.Exec("UPDATE remit.attempts SET created_at = created_at - interval '1 minute'")
	b.Must(b.Gate.SettleAttempts(t.Context()))
	expect.SameList(t, used(b), "30")
}

func TestSweepingLeavesWhatAPeriodReaches(t *testing.T) {
	t.Parallel()
	b := opened(nodetest.Idle(t).Books(t, budgets(`{rows_written: 9, per: hour}`)))
	pay(b, 1).Ran()
	b.Amend(budgets(`{sum: invoices.amount, max: 99, per: hour}, {sum: invoices.amount, max: 99, per: day}`))
	pay(opened(b), 2).Ran()
	b.Exec("UPDATE remit.charges SET at = at - interval '2 hours'")
	pay(b, 4).Ran()
	b.Must(spending.Sweeper(b.DB)(t.Context()))
	b.WantValue("4", "SELECT count(*) FROM remit.charges")
	expect.SameList(t, metered(b), "4", "7")
}

// BenchmarkCreate makes a row as an agent that has made 100,000 today, each in a call of its own.
func BenchmarkCreate(b *testing.B) {
	books := nodetest.Idle(b).Books(b)
	first := pay(books, 1).Ran()
	books.Exec(`
		WITH copies AS MATERIALIZED (SELECT gen_random_uuid() AS copy FROM generate_series(1, 100000)), logged AS (
			INSERT INTO remit.actions SELECT copied.* FROM remit.actions a, copies, jsonb_populate_record(a, jsonb_build_object('uid', copy)) copied WHERE a.uid = $1)
		INSERT INTO remit.journal (action_uid, table_id, row_uid, after) SELECT copy, table_id, copy, after FROM remit.journal, copies WHERE action_uid = $1`, first)
	books.Exec("VACUUM ANALYZE")
	create := func(b *testing.B) {
		for b.Loop() {
			pay(books, 1).Ran()
		}
	}
	b.Run("no budget", create)
	books.Amend(budgets(`{sum: invoices.amount, max: 1000000000, per: day}`))
	b.Run("a sum, before its ledger is open", create)
	opened(books)
	b.Run("a sum", create)
}
