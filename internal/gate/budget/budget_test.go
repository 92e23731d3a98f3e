package budget_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/gate"
	"remit/internal/gate/budget"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func budgets(list string) string { return `agents: {trusted: {budgets: [` + list + `]}}` }

// opened gives every budget its ledger, as a working node soon does.
func opened(b *nodetest.Books) *nodetest.Books {
	b.T.Helper()
	b.Must(budget.Opener(b.DB, b.Apps)(b.T.Context()))
	return b
}

// used lists how much is used of each of trusted's budgets. Its ledgers, the log, and ledgers that are opened anew must agree.
func used(b *nodetest.Books) []string {
	b.T.Helper()
	kept := metered(b)
	b.Exec("DELETE FROM remit.ledgers")
	expect.SameList(b.T, metered(b), kept...)
	expect.SameList(b.T, metered(opened(b)), kept...)
	return kept
}

func metered(b *nodetest.Books) (amounts []string) {
	b.T.Helper()
	meters, err := budget.Meters(b.T.Context(), b.DB.Pool, b.Current(), b.Current().Agent("trusted"))
	b.Must(err)
	for _, meter := range meters {
		amounts = append(amounts, meter.Used.String())
	}
	return amounts
}

const ample = `{rows_written: 1000, per: day}, {sum: invoices.amount, max: 100000, per: day}`

func TestWhatACallSpends(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	for _, c := range []struct{ name, tool, arguments, rows, sum string }{
		{"a new row", "invoices_create", `{"values": {"amount": 50}}`, "1", "50"},
		{"a negative amount", "invoices_create", `{"values": {"amount": -50}}`, "1", "50"},
		{"no amount", "invoices_create", `{"values": {"number": "B-1"}}`, "1", "0"},
		{"amounts that would cancel", "invoices_create", `{"rows": [{"amount": 0.1}, {"amount": -0.1}, {"amount": 0.00000001}]}`, "3", "0.20000001"},
		{"a decrease", "invoices_update", `{"uid": "<11>", "values": {"amount": 80}}`, "1", "20"},
		{"a change of sign", "invoices_update", `{"uid": "<11>", "values": {"amount": -100}}`, "1", "200"},
		{"emptying", "invoices_update", `{"uid": "<12>", "values": {"amount": null}}`, "1", "200"},
		{"one up and one down", "invoices_update", `{"uids": ["<11>", "<12>"], "values": {"amount": 150}}`, "2", "100"},
		{"rows that stay as they are", "invoices_update", `{"filter": "status = 'open'", "values": {"status": "open"}}`, "2", "0"},
		{"a delete", "invoices_delete", `{"uid": "<12>"}`, "1", "200"},
		{"a cascade", "vendors_delete", `{"uid": "<2>", "deleteStrategy": "cascade"}`, "3", "300"},
		{"a column of the same name elsewhere", "payments_create", `{"values": {"amount": 50}}`, "1", "0"},
		{"a script", "pay_invoice", `{"invoice_uid": "<11>", "amount": 100}`, "2", "0"},
		{"one row twice in a changeset", "applyChanges", `{"steps": [
			{"tool": "invoices_update", "arguments": {"uid": "<11>", "values": {"amount": 900}}},
			{"tool": "invoices_update", "arguments": {"uid": "<11>", "values": {"amount": 110}}}]}`, "1", "10"},
		{"a read", "invoices_list", `{}`, "0", "0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := opened(node.Books(t, budgets(ample)))
			b.Trusted.Call(c.tool, c.arguments).Ran()
			expect.SameList(t, used(b), c.rows, c.sum)
		})
	}
}

func TestWhoseWritesCount(t *testing.T) {
	t.Parallel()
	const raise = `{"uid": "<11>", "values": {"amount": 130}}`
	node := nodetest.Idle(t)
	for _, c := range []struct {
		name      string
		do        func(b *nodetest.Books)
		rows, sum string
	}{
		{"another agent's", func(b *nodetest.Books) {
			b.Amend(`agents: {careful: {auto_approve: true}}`)
			b.Careful.Call("invoices_update", raise).Ran()
		}, "0", "0"},
		{"one that waits, and one that was approved", func(b *nodetest.Books) {
			b.Amend(`agents: {trusted: {auto_approve: false}}`)
			b.Trusted.Call("invoices_delete", `{"uid": "<12>"}`).Held()
			b.Ada.Approve(b.Trusted.Call("invoices_update", raise).Held()).Ran()
		}, "0", "0"},
		{"one made for a person", func(b *nodetest.Books) {
			b.Trusted.Person = b.Ada.Person
			b.Trusted.Call("invoices_update", raise).Ran()
		}, "1", "30"},
		{"one that a person has undone", func(b *nodetest.Books) { b.Admin.Undo(b.Trusted.Call("invoices_update", raise).Ran()).Ran() }, "1", "30"},
		{"one that the agent has undone", func(b *nodetest.Books) {
			b.Trusted.Call("revertChanges", `{"action_uid": %q}`, b.Trusted.Call("invoices_update", raise).Ran()).Ran()
		}, "2", "60"},
		{"one that was repeated under its key", func(b *nodetest.Books) {
			b.Trusted.Key = "k"
			b.Trusted.Call("invoices_update", raise).Ran()
			b.Trusted.Call("invoices_update", raise).Ran()
		}, "1", "30"},
		{"one from before a retype", func(b *nodetest.Books) {
			b.Trusted.Call("invoices_update", raise).Ran()
			b.Amend(`tables: {invoices: {columns: {amount: integer}}}`)
		}, "1", "30"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t)
			c.do(b)
			b.Amend(budgets(ample)) // a new budget counts what has been done
			expect.SameList(t, used(b), c.rows, c.sum)
		})
		t.Run(c.name+", in a ledger", func(t *testing.T) {
			b := opened(node.Books(t, budgets(ample)))
			c.do(b)
			expect.SameList(t, used(b), c.rows, c.sum)
		})
	}
}

func TestACallIsHeldOnlyIfItWouldPassABudget(t *testing.T) {
	t.Parallel()
	node, limits := nodetest.Idle(t), budgets(`{sum: payments.amount, max: 100, per: day}, {rows_written: 5, per: hour}`)
	t.Run("by the log", func(t *testing.T) { holdsOnlyPastABudget(t, node.Books(t, limits)) })
	t.Run("by a ledger", func(t *testing.T) { holdsOnlyPastABudget(t, opened(node.Books(t, limits))) })
}

func holdsOnlyPastABudget(t *testing.T, b *nodetest.Books) {
	for _, c := range []struct{ tool, values, overrun string }{
		{"payments_create", `{"amount": 100.01}`, "0 is used, and this call adds 100.01: 0.01 too much"},
		{"payments_create", `{"amount": 60}`, ""},
		{"payments_create", `{"amount": 41}`, "60 is used, and this call adds 41: 1 too much"},
		{"payments_create", `{"amount": 40}`, ""},
		{"payments_create", `{"amount": -1}`, "100 is used, and this call adds 1: 1 too much"},
		{"payments_create", `{"amount": 0}`, ""},
		{"invoices_create", `{"amount": 999}`, ""},
		{"invoices_create", `{"amount": 998}`, ""},
		{"invoices_create", `{"amount": 997}`, "5 is used, and this call adds 1: 1 too much"},
	} {
		answer := b.Trusted.Call(c.tool, `{"values": %s}`, c.values)
		if c.overrun == "" {
			answer.Ran()
			continue
		}
		card := b.Ada.Card(answer.Held())
		expect.Same(t, card.OverBudget, true)
		expect.Contains(t, card.Action.Reason, c.overrun)
	}

	// A budget that is already passed holds only what would spend more of it.
	b.Amend(budgets(`{sum: payments.amount, max: 10, per: day}`))
	b.Trusted.Call("payments_update", `{"uid": "<21>", "values": {"invoice_uid": "<11>"}}`).Ran()
}

func TestASumIsToldOnlyToWhoCouldAddItUp(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, budgets(`{sum: invoices.amount, max: 800, per: day}`), `roles: {approver: {rows: {invoices: "amount < 500"}}}`)
	b.Trusted.Call("invoices_create", `{"values": {"amount": 777}}`).Ran()
	held := b.Trusted.Call("invoices_create", `{"values": {"amount": 50}}`).Held()
	expect.Contains(t, b.Admin.Card(held).Action.Reason, "777 is used")
	expect.Lacks(t, b.Ada.Card(held).Action.Reason, "777", "27 too much")
}

func TestOfCallsRacingForTheLastUnitOnePasses(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, budgets(`{rows_written: 1, per: day}`))
	var calls sync.WaitGroup
	for i := range 10 {
		if i == 2 {
			calls.Go(func() { opened(b) })
		}
		calls.Go(func() { b.Trusted.Call("payments_create", `{"values": {"amount": %d}}`, i) })
	}
	calls.Wait()
	expect.Same(t, b.SQL("SELECT count(*) FROM payments WHERE amount < 10"), "1")
	expect.Same(t, len(b.Held()), 9)
}

// A simulation is the one caller that chooses the time of its calls.
func TestAPeriodIsCountedBackFromTheCall(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	node := nodetest.Idle(t)
	for per, length := range map[string]time.Duration{"hour": time.Hour, "day": day, "week": 7 * day, "month": 30 * day} {
		b := opened(node.Books(t, budgets(`{rows_written: 1, per: `+per+`}`)))
		b.Trusted.Call("payments_create", `{"values": {"amount": 1}}`).Ran() // which a simulation does not count
		for gap, want := range map[time.Duration]bool{length - time.Second: false, length + time.Second: true} {
			b.Must(b.Gate.Sandbox(t.Context(), b.Trusted.ID(), &catalog.Playbook{Name: "tried"}, func(box *gate.Sandbox) error {
				var outcomes []bool
				for _, at := range []time.Time{time.Now().Add(-gap), time.Now()} {
					_, runs, err := box.Call(t.Context(), b.Trusted.Request("payments_create", `{"values": {"amount": 1}}`), at)
					b.Must(err)
					outcomes = append(outcomes, runs)
				}
				expect.Same(t, fmt.Sprint(per, gap, outcomes), fmt.Sprint(per, gap, []bool{true, want}))
				return nil
			}))
		}
	}
}

func TestPercent(t *testing.T) {
	t.Parallel()
	app := nodetest.Definition(t, budgets(`{rows_written: 200, per: day}, {rows_written: 0, per: day}, {sum: invoices.amount, max: 0.3, per: day}`))
	of := app.Agent("trusted").Budgets
	for _, c := range []struct {
		budget *catalog.Budget
		used   string
		want   int
	}{
		{of[0], "0", 0}, {of[0], "1", 0}, {of[0], "199", 99}, {of[0], "200", 100}, {of[0], "900", 100}, {of[1], "0", 100}, {of[2], "0.1", 33},
	} {
		expect.Same(t, budget.Meter{Budget: c.budget, Used: decimal.RequireFromString(c.used)}.Percent(), c.want)
	}
}
