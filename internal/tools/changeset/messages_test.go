package changeset_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/changeset"
	"remit/internal/tools/outbound"
	"remit/internal/tools/outbound/smtptest"
	"remit/models"
)

const raised = "A-1 150 open, A-2 200 open, G-1 300 paid"

func mail(to, body string) string {
	return step("send_email", fmt.Sprintf(`{"to": %q, "subject": "Your invoice", "body": %q}`, to, body))
}

var tell = mail("ap@acme.example", "It is 150 now.")

func mailing(server *smtptest.Server, patience time.Duration) func(*core.Config) {
	return func(config *core.Config) {
		config.Patience, config.Providers = patience, outbound.Providers{SMTPURL: server.URL, MailFrom: "books@example.com"}
	}
}

// sent counts the mails that hold a text.
func sent(server *smtptest.Server, text string) (n int) {
	for _, mail := range server.Mails() {
		if strings.Contains(mail, text) {
			n++
		}
	}
	return n
}

func fates(b *nodetest.Books, action string) string {
	var statuses []string
	for _, message := range b.Action(action).Messages {
		statuses = append(statuses, string(message.Status))
	}
	return strings.Join(statuses, " ")
}

func outbox(b *nodetest.Books) []*models.Action { return b.Actions(actionlog.Query{Outbox: true}) }

func TestWritesAndMessagesAreOneApprovalAndLeaveOnce(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	b := nodetest.Working(t, mailing(server, 20*time.Second)).Books(t, `graduations: [{tool: send_email, tier: auto}, {tool: invoices_update, tier: auto}]`)
	agent, call := b.Trusted, steps(raise, tell, mail("boss@example.com", "Raised."))
	agent.Key, agent.Conversation = "once", "talk"
	held := agent.Call(changeset.Name, call).Held()
	card := b.Ada.Card(held)
	expect.Same(t, fmt.Sprint(card.Action.Risk, " ", len(card.Changes), " ", len(actionlog.Letters(card.Facts))), "high 1 2")
	expect.Same(t, card.Headline, "update invoice A-1, then send 2 messages")
	expect.Contains(t, card.Action.Reason, "no graduation covers a changeset")
	expect.Same(t, fmt.Sprint(b.Invoices(), len(outbox(b)), b.Value("SELECT count(*) FROM remit.river_job WHERE kind = 'send'")), fmt.Sprint(nodetest.Untouched, 0, "0"))

	var approvals sync.WaitGroup
	for range 5 {
		approvals.Go(func() { b.Ada.Approve(held) })
	}
	approvals.Wait()
	again := agent.Call(changeset.Name, call).Want("executed")
	expect.Same(t, again.ActionUID+again.Message, held)
	expect.Same(t, again.At("results.0.row.amount")+again.At("results.1.delivered")+again.At("results.2.action_status"), "150trueexecuted")
	expect.Same(t, fmt.Sprint(b.Invoices(), sent(server, "It is 150"), sent(server, "Raised."), len(outbox(b))), fmt.Sprint(raised, 1, 1, 2))
	expect.Same(t, *b.Action(again.At("results.1.action_uid")).ChangesetUID, uuid.MustParse(held))
	decided, err := actionlog.Decided(b.DB.Gorm(t.Context()), b.Current().UID, time.Time{}, 10)
	expect.NoError(t, err)
	expect.Same(t, len(decided), 1) // its messages earn send_email no record

	agent.Key = ""
	undone := agent.Call("revertChanges", `{}`).Want("executed")
	expect.Same(t, undone.At("reverted_action_uid")+" "+undone.At("not_recalled"), held+" 2")
	expect.Same(t, b.Invoices()+fates(b, held), nodetest.Untouched+"executed executed")
}

func TestNothingIsSentUnlessTheWritesCommit(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t, mailing(smtptest.Start(t), time.Nanosecond))
	approved := func(meanwhile func(*nodetest.Books), want string) func(*nodetest.Books, string) {
		return func(b *nodetest.Books, held string) {
			meanwhile(b)
			b.Ada.Approve(held).Want(want)
		}
	}
	for name, decide := range map[string]func(*nodetest.Books, string){
		"skipped": func(b *nodetest.Books, held string) { b.Ada.Skip(held).Want("skipped") },
		"cancelled": func(b *nodetest.Books, held string) {
			b.Trusted.Call("revertChanges", `{"action_uid": %q}`, held).Ran()
		},
		"its row has changed":     approved(func(b *nodetest.Books) { b.SQL("UPDATE invoices SET amount = 7") }, "stale"),
		"its row is gone":         approved(func(b *nodetest.Books) { b.SQL("DELETE FROM invoices WHERE uid = '<11>'") }, "conflict"),
		"its agent is paused":     approved(func(b *nodetest.Books) { b.Pause("trusted", true) }, "forbidden"),
		"its recipient is barred": approved(func(b *nodetest.Books) { b.Amend(`outbound: {exclude_recipients_in: [vendors.email]}`) }, "forbidden"),
		"it may no longer send":   approved(func(b *nodetest.Books) { b.Amend(`roles: {clerk: {grants: ["invoices:*"]}}`) }, "conflict"),
		"one of two approvals": approved(func(b *nodetest.Books) {
			b.Amend(`members: {bob@example.com: {roles: [approver]}}`, `rules: {mail: {tools: [send_email], approvers: [approver], approvals: 2}}`)
		}, "pending"),
	} {
		t.Run(name, func(t *testing.T) {
			b := node.Books(t)
			decide(b, b.Trusted.Call(changeset.Name, steps(raise, tell)).Held())
			expect.Lacks(t, b.Invoices(), "150")
			expect.Same(t, len(outbox(b)), 0)
			b.WantValue("0", "SELECT count(*) FROM remit.river_job WHERE kind = 'send'")
		})
	}
}

func TestAMessageThatCannotBeSentRefusesTheWhole(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `outbound: {exclude_recipients_in: [invoices.note]}`,
		`rules: {rivals: {tools: [send_email], when: "to = 'ceo@rival.example'", refuse: Not to them.}}`)
	owned := func(owner string) string {
		return step("send_slack", `{"channel": "#a", "text": "b", "owner": "`+owner+`@example.com"}`)
	}
	for _, c := range []struct{ steps, want, says string }{
		{steps(raise, mail("nobody", "x")), "invalid", "steps.1.arguments.to"},
		{steps(raise, tell, newBill), "invalid", "messages come after all the writes"},
		{steps(step("invoices_update", `{"uid": "<11>", "values": {"note": "ap@acme.example"}}`), tell), "forbidden", "must not be contacted"},
		{steps(raise, mail("a@x.example, CEO <ceo@rival.example>", "x")), "forbidden", "Not to them."},
		{steps(raise, step("call_external", `{"url": "http://127.0.0.1:1/"}`)), "forbidden", "not a public address"},
		{steps(raise, owned("bob")), "forbidden", "may not decide"},
		{steps(raise, owned("ada"), owned("admin")), "invalid", "name only one"},
		{steps(raise, step("draft_for_approval", `{}`)), "invalid", "cannot be a step"},
	} {
		b.Trusted.Call(changeset.Name, c.steps).Want(c.want, c.says)
	}
	expect.Same(t, fmt.Sprint(b.Invoices(), len(b.Held())), fmt.Sprint(nodetest.Untouched, 0))
	expect.Same(t, *b.Action(b.Trusted.Call(changeset.Name, steps(raise, owned("ada"))).Held()).OwnerUID, b.Ada.Person.UID)
}

func TestBetweenTheCommitAndTheSending(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	node := nodetest.Idle(t, mailing(server, time.Nanosecond))
	cases := map[string]struct {
		meanwhile func(b *nodetest.Books, action string)
		want      string
	}{
		"nothing happens": {func(*nodetest.Books, string) {}, "executed"},
		"it is undone": {func(b *nodetest.Books, action string) {
			expect.Lacks(t, b.Ada.Undo(action).Want("executed").Says(), "not_recalled")
		}, "cancelled"},
		"it is barred": {func(b *nodetest.Books, _ string) { b.Amend(`outbound: {exclude_recipients_in: [vendors.email]}`) }, "failed"},
		"a rule is added": {func(b *nodetest.Books, _ string) {
			b.Amend(`rules: {mail: {tools: [send_email], approvers: [approver]}}`)
		}, "failed"},
		"it is paused, and recalled": {func(b *nodetest.Books, action string) {
			b.Pause("trusted", true)
			b.Ada.Undo(b.Action(action).Messages[0].UID.String()).Ran()
		}, "undone"},
		"a backup is restored": {func(b *nodetest.Books, action string) {
			_, err := actionlog.MarkSent(t.Context(), b.DB.Pool, b.Action(action).Messages[0].UID)
			b.Must(err)
		}, "unknown"},
	}
	actions := map[string]string{}
	for name, c := range cases {
		b := node.Books(t)
		answer := b.Ada.Approve(b.Trusted.Call(changeset.Name, steps(raise, mail("ap@acme.example", name))).Held()).Want("executed", `"action_status":"running"`)
		expect.Contains(t, answer.Message, "do not repeat the call", "1 message")
		actions[name] = answer.ActionUID
		c.meanwhile(b, answer.ActionUID)
	}
	b := node.Books(t)
	node.Work()
	node.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE state != 'completed'")
	for name, c := range cases {
		expect.Same(t, name+": "+fates(b, actions[name]), name+": "+c.want)
	}
	expect.Same(t, fmt.Sprint(len(server.Mails()), sent(server, "nothing happens")), "1 1")
}

func TestEachMessageHasItsOwnFate(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	server.AnswerWith(func(mail string) error {
		switch {
		case strings.Contains(mail, "Refuse"):
			return &smtp.SMTPError{Code: 550}
		case strings.Contains(mail, "Hang up"):
			return io.EOF
		}
		return nil
	})
	b := nodetest.Working(t, mailing(server, 20*time.Second)).Books(t)
	since := time.Now()
	call := steps(raise, mail("a@x.example", "Refuse"), mail("b@x.example", "Hang up"), tell, step("send_slack", `{"channel": "#books", "text": "Raised."}`))
	answer := b.Ada.Approve(b.Trusted.Call(changeset.Name, call).Held()).Want("executed")
	expect.Same(t, fates(b, answer.ActionUID), "failed unknown executed executed")
	expect.Same(t, answer.At("results.1.error.code")+" "+answer.At("results.4.delivered"), "upstream false")
	expect.Contains(t, answer.Message, "3 messages")
	expect.Same(t, b.Ada.Card(answer.ActionUID).Messages[3].Undelivered, true)

	// Sending one again sends no other, and writes nothing.
	messages := b.Action(answer.ActionUID).Messages
	server.AnswerWith(nil)
	b.Must(b.Outbound.Choose(t.Context(), b.Ada.Access(), messages[1].UID, outbound.SendAgain))
	b.Trusted.Call("awaitApproval", `{"action_uid": %q}`, answer.ActionUID).Want("executed")
	expect.Same(t, fates(b, answer.ActionUID), "failed executed executed executed")
	expect.Same(t, fmt.Sprint(sent(server, "Hang up"), sent(server, "It is 150")), "2 1")

	rewind, err := b.Rewinds.Start(t.Context(), b.Admin.Access(), models.ViaREST, "trusted", since)
	b.Must(err)
	report, err := b.Rewinds.Get(t.Context(), b.Admin.Access(), rewind.String(), 20*time.Second)
	b.Must(err)
	expect.Same(t, fmt.Sprint(report.Undone, len(report.Cancelled), len(report.NotRecallable)), "1 1 2")
	expect.Same(t, b.Invoices()+fates(b, answer.ActionUID), nodetest.Untouched+"failed executed executed cancelled")
	expect.Error(t, b.Outbound.Choose(t.Context(), b.Ada.Access(), messages[0].UID, outbound.SendAgain), "has been undone")
}

func TestAnEditChangesOrDropsAMessage(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	b := nodetest.Working(t, mailing(server, 20*time.Second)).Books(t, `outbound: {allowed_recipients: [acme.example]}`)
	held := b.Trusted.Call(changeset.Name, steps(raise, mail("a@acme.example", "Drop me"), tell)).Held()
	b.Ada.Edit(held, steps(raise, mail("x@elsewhere.example", "Barred"))).Want("forbidden", "allowed recipients")
	b.Ada.Edit(held, steps(raise, mail("ap@acme.example", "Reworded"))).Want("executed", `"delivered":true`)
	expect.Same(t, fmt.Sprint(b.Invoices(), len(server.Mails()), sent(server, "Reworded")), fmt.Sprint(raised, 1, 1))

	held = b.Trusted.Call(changeset.Name, steps(newBill, tell)).Held()
	expect.Same(t, b.Ada.Edit(held, steps(newBill)).Want("executed").At("results.1"), "null")
	expect.Same(t, fmt.Sprint(len(server.Mails()), actionlog.HasMessages(b.Action(held))), "1 false")
}

func TestARuleOnAMessageHoldsTheWholeAndItsApprovalsCount(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	b := nodetest.Working(t, mailing(server, 20*time.Second)).Books(t, `members: {bob@example.com: {roles: [approver]}}`)
	held := b.Trusted.Call(changeset.Name, steps(raise, mail("a@x.example, Acme <AP@acme.example>", "Twice approved"))).Held()
	const rule = `rules: {acme: {tools: [send_email], when: "to = 'ap@acme.example'", approvers: [approver], approvals: 2}}`
	for _, c := range []struct{ overlay, reason string }{
		{rule, "The rule acme holds it. Its messages leave"}, {`rules: null`, "Its messages leave"}, {rule, "The rule acme holds it. Its messages leave"},
	} {
		b.Amend(c.overlay)
		expect.Contains(t, "^"+b.Ada.Card(held).Action.Reason, "^"+c.reason)
	}
	b.Ada.Approve(held).Held()
	b.Bob.Approve(held).Want("executed", `"delivered":true`)
	expect.Same(t, len(server.Mails()), 1)
	expect.SameList(t, b.Action(held).Messages[0].Ruling.Names(), "acme")
}

func TestRowsDoNotVouchForAMessageToSomeoneWhoReadsTheLog(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t, func(config *core.Config) { config.Patience = time.Nanosecond }).
		Books(t, `roles: {reader: {grants: ["log:read", "invoices:list", "invoices:get"]}}`)
	held := b.Trusted.Call(changeset.Name, steps(raise, mail("ap@acme.example", "Your IBAN is DE-ACME"))).Held()
	expect.Lacks(t, fmt.Sprint(*b.Bob.Card(held)), "DE-ACME", "acme.example")
	b.Ada.Approve(held).Ran()
	card := b.Bob.Card(held)
	expect.Same(t, len(card.Changes), 1)
	expect.Lacks(t, fmt.Sprint(*card, *b.Bob.Card(card.Messages[0].UID.String())), "DE-ACME", "acme.example")
}

func TestARestoreWarnsOfWhatMayHaveBeenSentSince(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `rules: {mail: {tools: [send_email], approvers: [approver]}}`)
	held := b.Trusted.Call(changeset.Name, steps(raise, tell)).Held()
	b.Exec(actionlog.RestoredSQL)
	b.Amend(`rules: null`)
	reason := b.Ada.Card(held).Action.Reason
	expect.Contains(t, reason, "no longer does", "may have been approved and sent since")
	expect.Lacks(t, reason, "mail")
}
