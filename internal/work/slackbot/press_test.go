package slackbot_test

import (
	"net/http"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/slackbot"
	"remit/internal/work/slackbot/slacktest"
)

const decisions = "SELECT coalesce(string_agg(person || ' ' || verb, ', ' ORDER BY position), '') FROM remit.decisions WHERE verb <> 'edit'"

func TestAPressDecidesOnce(t *testing.T) {
	o := open(t)
	o.listen()
	o.listen()
	expect.Eventually(t, "two nodes", func() bool { return o.slack.Connections() == 2 })
	o.Careful.Call("pay_invoice", `{"invoice_uid": "<11>", "amount": 40}`).Held()
	m := o.latest(ada)
	for _, label := range []string{"Approve", "Approve", "Skip"} {
		o.slack.Press(ada, m, label)
	}
	o.want(o.latest(ada), 0, "Approved by ada@example.com. It ran.")
	o.slack.Press(ada, m, "Approve")
	expect.Same(t, o.SQL("SELECT amount FROM payments WHERE invoice_uid = '<11>'"), "40")

	o.hold(1)
	o.slack.Press(ada, o.latest(ada), "Skip")
	o.want(o.latest(ada), 0, "Skipped by ada@example.com.")
	o.WantValue("ada@example.com approve, ada@example.com skip", decisions)
	expect.Same(t, o.Invoices(), nodetest.Untouched)
}

func TestAPressThatDecidesNothing(t *testing.T) {
	revise := func(o office, action string) {
		edit := o.Admin.Decision(action)
		edit.Arguments = []byte(nodetest.UIDs(`{"uid": "<11>", "values": {"amount": 77}}`))
		o.Answer(o.Gate.Revise(o.T.Context(), edit)).Held()
	}
	const nothing = "Your press decided nothing."
	for name, c := range map[string]struct {
		meanwhile func(o office, action string)
		by, label string
		buttons   int
		says      []string
	}{
		"another decider's": {func(o office, _ string) { o.Must(o.bot.OptIn(o.T.Context(), o.Admin.Person)) }, "admin@example.com", "Approve", 2, nil},
		"a stranger's":      {func(office, string) {}, "eve@example.com", "Skip", 2, nil},
		"approve, outdated": {revise, ada, "Approve", 2, []string{nothing, "has changed", "100 → 77"}},
		"skip, outdated":    {revise, ada, "Skip", 2, []string{nothing, "has changed"}},
		"the row has changed": {func(o office, _ string) { o.SQL("UPDATE invoices SET due = NULL") },
			ada, "Approve", 0, []string{nothing, "warning"}},
		"opted out": {func(o office, _ string) { o.Must(o.bot.OptOut(o.T.Context(), o.Ada.Person)) }, ada, "Approve", 0, []string{nothing, "no longer decide"}},
		"disabled":  {func(o office, _ string) { o.Must(o.Auth.Disable(o.T.Context(), audit.Actor{}, ada)) }, ada, "Approve", 0, []string{nothing}},
		"no longer a decider": {func(o office, _ string) { o.Amend(`members: {ada@example.com: {roles: [reader]}}`) },
			ada, "Skip", 0, []string{nothing, "no longer waits for you"}},
		"now hidden": {func(o office, _ string) { o.Amend(`roles: {approver: {redact: {invoices: [amount]}}}`) },
			ada, "Approve", 0, []string{nothing, "hidden"}},
		"cancelled": {func(o office, action string) { o.Answer(o.Gate.Cancel(o.T.Context(), o.Careful.ID(), action)) },
			ada, "Approve", 0, []string{nothing, "cancelled"}},
		"from before a restore": {func(o office, _ string) {
			o.Exec("INSERT INTO remit.settings VALUES ('restored_at', now() + interval '1 hour')")
		}, ada, "Approve", 2, []string{nothing, "backup"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := open(t)
			o.listen()
			action := o.hold(1)
			m := o.latest(ada)
			c.meanwhile(o, action)
			o.slack.Press(c.by, m, c.label)
			o.want(o.latest(ada), c.buttons, c.says...)
			o.WantValue("", decisions)
			expect.Same(t, o.Invoices(), nodetest.Untouched)
		})
	}
}

func TestARefusedPressDoesNotCountWhenItIsRepeated(t *testing.T) {
	o := open(t)
	o.listen()
	o.hold(1)
	first := o.latest(ada)
	o.Pause("careful", true)
	o.slack.Press(ada, first, "Approve")
	second := o.want(o.latest(ada), 2, "Your press decided nothing.", "paused")
	o.Pause("careful", false)
	o.slack.Press(ada, first, "Approve")
	o.want(o.latest(ada), 2)
	o.WantValue("", decisions)
	o.slack.Press(ada, second, "Approve")
	expect.Lacks(t, o.want(o.latest(ada), 0, "It ran.").Text, "nothing")
}

func TestAnAcknowledgedPressOutlivesItsNode(t *testing.T) {
	o := open(t)
	bot, _ := o.node()
	stop := o.run(bot.Listen)
	o.hold(1)
	o.slack.Press(ada, o.latest(ada), "Approve")
	stop()
	o.Must(o.turn(slackbot.Pace))
	o.want(o.slack.Messages(ada)[0], 0, "Remit has your press")
	o.listen()
	o.want(o.latest(ada), 0, "It ran.")
}

func TestTheConnectionIsMadeAgain(t *testing.T) {
	o := open(t)
	told := func(cause string) {
		t.Helper()
		expect.Eventually(t, cause, func() bool {
			status := o.status()
			return !status.Connected && strings.Contains(strings.Join(status.Problems, " "), cause)
		})
	}
	o.slack.Fail("apps.connections.open", slacktest.Fault{Code: "invalid_auth"})
	expect.Error(t, o.bot.Listen(t.Context()), "Slack refused the app-level token: invalid_auth.")
	told("invalid_auth")

	o.slack.Fail("apps.connections.open", slacktest.Fault{Status: http.StatusServiceUnavailable})
	o.listen()
	told("503")
	o.slack.Fail("apps.connections.open", slacktest.Fault{})
	expect.Eventually(t, "connected", func() bool { return o.status().Connected })
	expect.SameList(t, o.status().Problems)
}

func TestPressesArriveAfterADisconnection(t *testing.T) {
	o := open(t)
	o.listen()
	for i, reason := range []string{"warning", "refresh_requested", "", "link_disabled"} {
		o.hold(i)
		m := o.latest(ada)
		expect.Eventually(t, "connected", func() bool { return o.slack.Connections() == 1 })
		o.slack.Disconnect(reason)
		o.slack.Press(ada, m, "Approve")
		o.want(o.latest(ada), 0, "It ran.")
	}
	// Slack is not asked for a sixth at once.
	o.slack.Disconnect("link_disabled")
	expect.Eventually(t, "the admin is told", func() bool { return strings.Contains(strings.Join(o.status().Problems, ""), "Socket Mode on") })
}
