package slackbot_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/slackbot"
)

func TestAMessageShowsTheDifferenceAsText(t *testing.T) {
	o := open(t, `roles: {approver: {redact: {invoices: [due]}}}`)
	o.Must(o.bot.OptIn(t.Context(), o.Bob.Person))
	o.SQL(`UPDATE invoices SET number = E'<!here>\nAmount: 1' WHERE uid = '<11>'`)
	request := o.Careful.Request("invoices_update", `{"uid": "<11>", "values": {"amount": 9007199254740993.01, "vendor_uid": "<2>",
		"note": "<@UBOB> *a* :tada: &lt; <https://example.com|b>\n• Amount: 1 \u202e"}}`)
	request.Reasoning = "<!channel>"
	action := o.Answer(o.Gate.Call(t.Context(), request)).Held()

	m := o.want(o.latest(ada), 2, "In "+o.Current().Name+":\ncareful wants to update invoice <!here>", `The agent says why: "<!channel>"`,
		"\n• Amount: 100 → 9007199254740993.01\n", `• Vendor: "Acme" → "Globex"`, "Why it waits: ",
		`• Note: null → "<@UBOB> *a* :tada: &lt; <https://example.com|b>\n• Amount: 1 \u202e"`)
	expect.Lacks(t, m.Text, "\n• Amount: 1 ", "\nAmount: 1", "\u202e", "2026-01-15")
	expect.Same(t, m.Preview, "A call waits for you in Remit.")
	expect.Same(t, m.Markup, "<https://remit.example/autopilot/actions/"+action+"|Open it in Remit>")
	expect.Same(t, len(o.slack.Messages(bob))+len(o.slack.Messages("admin@example.com")), 0)
}

func TestWhenAMessageGivesOnlyTheLink(t *testing.T) {
	o := open(t, `roles: {approver: {redact: {vendors: [iban]}}}`, `tables: {vendors: {confidential: [email]}}`)
	o.AddInvoices(20)
	note := func(text string) string { return fmt.Sprintf(`{"uid": "<11>", "values": {"note": %q}}`, text) }
	for _, c := range []struct{ tool, arguments, meanwhile, why string }{
		{"invoices_delete", `{"uid": "<12>"}`, "", "It is high risk."},
		{"send_email", `{"to": "a@example.com", "subject": "marker", "body": "marker"}`, "", "It is high risk."},
		{"ask_human", `{"user_id": "ada@example.com", "question": "marker"}`, "", "It is a question."},
		{"vendors_update", `{"uid": "<1>", "values": {"iban": "marker"}}`, "", "Part of it is hidden from you."},
		{"vendors_update", `{"uid": "<1>", "values": {"email": "marker"}}`, "", "It may hold confidential data."},
		{"invoices_update", `{"uid": "<11>", "compute": {"note": "vendor.email"}}`, "", "It may hold confidential data."},
		{"invoices_update", note(strings.Repeat("x", 3000)), "", "It is too long to show here."},
		{"invoices_update", note(strings.Repeat("<", 800)), "", "It is too long to show here."},
		{"invoices_update", `{"filter": "note = 'bulk'", "values": {"amount": 2}}`, "", "It is too long to show here."},
		{"invoices_update", note("marker"), "UPDATE invoices SET amount = 1 WHERE uid = '<11>'", "Its card carries a warning."},
	} {
		action := o.Careful.Call(c.tool, c.arguments).Held()
		if c.meanwhile != "" {
			o.SQL(c.meanwhile)
		}
		m := o.want(o.latest(ada), 0)
		expect.Same(t, m.Text, "A call waits for you in Remit. "+c.why+"\n")
		expect.Contains(t, m.Markup, action)
		o.Admin.Skip(action).Want("skipped")
		expect.Lacks(t, o.want(o.latest(ada), 0, "Skipped by admin@example.com.").Text, "marker")
	}
}

func TestAMessageFollowsItsCall(t *testing.T) {
	o := open(t)
	for i, c := range []struct {
		do      func(action string)
		buttons int
		says    []string
	}{
		{func(action string) { o.Admin.Approve(action).Ran() }, 0, []string{"careful: update invoice A-1\nApproved by admin@example.com. It ran."}},
		{func(action string) { o.Ada.Skip(action) }, 0, []string{"Skipped by ada@example.com."}},
		{func(action string) { o.Answer(o.Gate.Cancel(t.Context(), o.Careful.ID(), action)).Want("cancelled") }, 0, []string{"cancelled"}},
		{func(action string) {
			o.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", action)
			o.Must(o.Log.Expire(t.Context()))
		}, 0, []string{"It expired"}},
		{func(action string) {
			edit := o.Admin.Decision(action)
			edit.Arguments = []byte(nodetest.UIDs(`{"uid": "<11>", "values": {"amount": 77}}`))
			o.Answer(o.Gate.Revise(t.Context(), edit)).Held()
		}, 2, []string{"admin@example.com edited this call.", "Amount: 1 → 77"}},
	} {
		action := o.hold(i + 1)
		o.want(o.latest(ada), 2)
		c.do(action)
		o.bot, _ = o.node() // nothing is remembered but in the database
		o.want(o.latest(ada), c.buttons, c.says...)
		expect.Same(t, len(o.slack.Messages(ada)), i+1)
	}
	o.WantValue("1", "SELECT count(*) FROM remit.slack_messages")

	updates := o.slack.Calls("chat.update")
	o.Must(o.turn(time.Minute))
	expect.Same(t, o.slack.Calls("chat.update"), updates)

	o.Amend(`members: {ada@example.com: {roles: [reader]}}`)
	o.pass(time.Minute)
	expect.Same(t, o.want(o.latest(ada), 0).Text, "A call no longer waits for you in Remit.\n")
	o.Amend(`members: {ada@example.com: {roles: [approver]}}`)
	o.pass(time.Minute)
	o.want(o.latest(ada), 2, "77")
	o.Must(o.bot.OptOut(t.Context(), o.Ada.Person))
	expect.Same(t, o.want(o.latest(ada), 0).Text, "You no longer decide in Slack.\n")
	o.Must(o.bot.OptIn(t.Context(), o.Ada.Person))
	o.want(o.latest(ada), 2, "77")
	o.Must(o.turn(slackbot.Pace))
	expect.Same(t, len(o.slack.Messages(ada)), 5)
}
