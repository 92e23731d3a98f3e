package graduation_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func raise(agent nodetest.Caller, tool string, amount int) nodetest.Answer {
	return agent.Call(tool, `{"uid": "<21>", "values": {"amount": %d}}`, amount)
}

func TestOnlyPeoplesDecisionsMakeARecord(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	held := func(amount int) string { return raise(b.Careful, "payments_update", amount).Held() }
	b.Ada.Approve(held(1)).Ran()
	b.Ada.Approve(held(500)).Ran()
	b.Ada.Skip(held(2))
	b.Ada.Edit(held(3), `{"uid": "<21>", "values": {"amount": 4}}`).Ran()
	b.Ada.Undo(b.Ada.Approve(held(600)).Ran()).Ran()

	// None of these is a decision.
	held(5)
	b.Answer(b.Gate.Cancel(t.Context(), b.Careful.ID(), held(6))).Want("cancelled")
	raise(b.Trusted, "payments_update", 7).Ran()
	raise(b.Ada, "payments_update", 8).Ran()

	b.Amend(`graduations: [{tool: payments_update}, {tool: payments_update, when: "values.amount < 100", tier: auto}]`)
	history, _, err := b.Graduations.History(t.Context(), b.Current())
	b.Must(err)
	var regretted []string
	for _, graduation := range b.Current().Graduations {
		record := history.Of(graduation)
		regretted = append(regretted, fmt.Sprint(len(record.Regrets), " of ", record.Decisions))
	}
	expect.SameList(t, regretted, "3 of 5", "2 of 3")

	for _, name := range []string{"receipts", "credits"} {
		b.Change(b.Slug, func(app *catalog.App) { apps.RenameTable(app, app.Tables[2], name) })
	}
	history, _, err = b.Graduations.History(t.Context(), b.Current())
	b.Must(err)
	expect.Same(t, history.Of(&catalog.Graduation{Tool: "credits_update"}).Decisions, 5)
}

func TestOnlyResumingLiftsASuspension(t *testing.T) {
	t.Parallel()
	const graduated = `graduations: [{tool: payments_update}]`
	node := nodetest.Idle(t)
	b, other := node.Books(t, graduated), node.Books(t, graduated)
	b.Admin.Undo(raise(b.Careful, "payments_update", 1).Ran()).Ran()
	raise(other.Careful, "payments_update", 1).Ran()
	for i, c := range []struct {
		do func()
		// tool is what the graduation is then for.
		tool      string
		suspended bool
	}{
		{func() { b.Amend(`graduations: []`); b.Amend(graduated) }, "payments_update", true},
		{func() { b.Must(b.Graduations.Resume(t.Context(), audit.Actor{}, other.Current(), "payments_update")) }, "payments_update", true},
		{func() {
			b.Change(b.Slug, func(app *catalog.App) { apps.RenameTable(app, app.Table("payments"), "transfers") })
		}, "transfers_update", true},
		{func() { b.Must(b.Graduations.Resume(t.Context(), audit.Actor{}, b.Current(), "transfers_update")) }, "transfers_update", false},
	} {
		c.do()
		expect.Same(t, raise(b.Careful, c.tool, i+2).OK, !c.suspended)
		_, suspensions, err := b.Graduations.History(t.Context(), b.Current())
		b.Must(err)
		expect.Same(t, slices.Equal(slices.Collect(maps.Keys(suspensions)), []string{c.tool}), c.suspended)
	}
}
