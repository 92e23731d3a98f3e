package slackbot_test

import (
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const twoControllers = `
roles: {controller: {grants: ["invoices:*", "vendors:*"]}}
members: {ada@example.com: {roles: [controller]}, bob@example.com: {roles: [controller]}}
rules: {large: {table: invoices, when: new.amount > 1000, approvers: [controller], approvals: 2}}`

func TestTwoApproversFromSlack(t *testing.T) {
	const admin = "admin@example.com"
	o := open(t, twoControllers)
	o.Must(o.bot.OptIn(t.Context(), o.Bob.Person))
	o.listen()
	action := o.hold(5000)
	first := o.want(o.latest(ada), 2, "Rule large: ", "Awaited: ")
	o.slack.Press(ada, first, "Approve")
	o.want(o.latest(ada), 0, "100 → 5000", "You approved; more approvals are needed.")
	o.slack.Press(ada, first, "Approve")
	outdated := o.want(o.latest(bob), 2, "Approved by ada@example.com")
	expect.Same(t, o.Invoices(), nodetest.Untouched)

	// A changed row voids her approval, and she is asked again in the same message.
	o.SQL("UPDATE invoices SET amount = 101 WHERE uid = '<11>'")
	o.Bob.Approve(action).Want("stale")
	o.slack.Press(bob, outdated, "Approve")
	o.want(o.latest(bob), 2, "Your press decided nothing.", "101 → 5000")
	second := o.want(o.latest(ada), 2, "101 → 5000")
	expect.Lacks(t, second.Text, "You approved", "Approved by")

	// An admin who lacks the role is told so, and has no button.
	o.Must(o.bot.OptIn(t.Context(), o.Admin.Person))
	o.want(o.latest(admin), 0, "your approval does not count")

	o.slack.Press(ada, second, "Approve")
	o.want(o.latest(ada), 0, "more approvals are needed")
	o.slack.Press(bob, o.slack.Messages(bob)[0], "Approve")
	o.latest(bob)
	o.latest(bob)
	for _, email := range []string{ada, bob, admin} {
		m := o.want(o.latest(email), 0, "Approved by ada@example.com and bob@example.com. It ran.")
		expect.Lacks(t, m.Text, "more approvals", "nothing")
		expect.Same(t, len(o.slack.Messages(email)), 1)
	}
	expect.Same(t, o.SQL("SELECT amount FROM invoices WHERE uid = '<11>'"), "5000")
}
