package rules_test

import (
	"fmt"
	"sync"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/rules"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const controller = `
roles: {controller: {grants: ["invoices:*", "payments:*", "invoices:pay"]}}
members: {cy@example.com: {roles: [controller]}}`

func payment(caller nodetest.Caller, amount int) nodetest.Answer {
	return caller.Call("payments_create", `{"values": {"amount": %d, "invoice_uid": "<12>"}}`, amount)
}

func TestATotalPerPeriod(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, controller)
	payment(b.Member("cy"), 30).Ran() // before there is a rule
	b.Amend("rules: {many: {table: payments, total: {sum: amount, over: 100, per: day, by: invoice_uid}, approvers: [controller]}}")
	b.Ada.Approve(payment(b.Careful, 30).Held()).Ran()
	payment(b.Careful, 39).Held() // which has not run
	payment(b.Trusted, 40).Ran()
	held := payment(b.Trusted, 1).Held()
	b.Trusted.Call("payments_create", `{"values": {"amount": 100, "invoice_uid": "<11>"}}`).Ran()

	b.SQL("UPDATE remit.rule_totals SET at = at - interval '24 hours' WHERE running = 30")
	b.Ada.Approve(held).Want("not_found")
	b.Member("cy").Approve(held).Ran() // and is not counted
	payment(b.Trusted, 31).Held()
	payment(b.Trusted, 30).Ran()
}

func TestRacingCallsAreCountedOneAtATime(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, "rules: {many: {table: payments, total: {sum: amount, over: 100, per: hour}}}")
	var racing sync.WaitGroup
	for i := range 12 {
		request := b.Trusted.Request("payments_create", `{"values": {"amount": 30}}`)
		request.Conversation = fmt.Sprint(i)
		racing.Go(func() {
			if _, err := b.Gate.Call(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	expect.Same(t, fmt.Sprint(b.SQL("SELECT amount FROM payments WHERE uid <> '<21>'"), " ", len(b.Held())), "30, 30, 30 9")
}

func TestABacktest(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, controller)
	var made []string
	for _, amount := range []int{60, 30, 30, 5} {
		made = append(made, payment(b.Trusted, amount).Ran())
	}
	made = append(made, b.Member("cy").Call("pay_invoice", `{"invoice_uid": "<11>", "amount": 70}`).Ran())
	payment(b.Careful, 900).Held()
	b.Amend("tables: {payments: {columns: {memo: text}}}")
	for name, c := range map[string]struct {
		rule  catalog.Rule
		tried int
		found []int
	}{
		"a condition":    {catalog.Rule{Table: "payments", When: "new.amount > 50"}, 5, []int{4, 0}},
		"agents only":    {catalog.Rule{Table: "payments", When: "new.amount > 50", AgentsOnly: true}, 5, []int{0}},
		"a later column": {catalog.Rule{Table: "payments", When: "new.memo = 'x'"}, 5, nil},
		"a reference":    {catalog.Rule{Table: "payments", When: "new.invoice.number = 'A-1'"}, 5, []int{4}},
		"a total":        {catalog.Rule{Table: "payments", Total: &catalog.Total{Sum: "amount", Over: "100", Per: "day"}}, 5, []int{4, 2}},
		"a tool":         {catalog.Rule{Tools: []string{"pay_invoice"}, When: "amount > 50"}, 1, []int{4}},
		"another table":  {catalog.Rule{Table: "vendors"}, 0, nil},
	} {
		past, err := b.Gate.Backtest(t.Context(), b.Current(), &c.rule)
		var want []string
		for _, i := range c.found {
			want = append(want, made[i])
		}
		if b.Must(err); past.Tried != c.tried || past.Matched != len(want) || fmt.Sprint(past.Latest) != fmt.Sprint(want) {
			t.Errorf("%s: %+v, want %v", name, past, want)
		}
	}
}

// Each case has counted 60 toward a total of 100, then changes something, and pays 50.
func TestWhatATotalRemembers(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	amend := func(yaml string) func(*nodetest.Books) { return func(b *nodetest.Books) { b.Amend(yaml) } }
	for name, c := range map[string]struct {
		change func(*nodetest.Books)
		want   string
	}{
		"another threshold": {amend("rules: {many: {total: {over: 110}}}"), "executed"},
		"another period":    {amend("rules: {many: {total: {per: week}}}"), "pending"},
		"other rows":        {amend(`rules: {many: {when: "new.amount < 60"}}`), "executed"},
		"another name":      {amend("rules: {many: null, lots: {table: payments, total: {sum: amount, over: 100, per: day}}}"), "pending"},
		"people spared":     {amend("rules: {many: {people: false}}"), "pending"},
		"a rename": {func(b *nodetest.Books) {
			b.Change(b.Slug, func(app *catalog.App) { apps.RenameTable(app, app.Table("invoices"), "bills") })
		}, "pending"},
		"a sweep": {func(b *nodetest.Books) { b.Must(rules.Sweeper(b.DB)(b.T.Context())) }, "pending"},
		"a day": {func(b *nodetest.Books) {
			b.SQL("UPDATE remit.rule_totals SET at = at - interval '1 day' WHERE app_uid = '" + b.Current().UID.String() + "'")
		}, "executed"},
	} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t, "rules: {many: {table: payments, total: {sum: amount, over: 100, per: day}}}")
			payment(b.Ada, 60).Ran()
			c.change(b)
			payment(b.Trusted, 50).Want(c.want)
		})
	}
}
