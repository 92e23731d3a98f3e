package notices_test

import (
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/internal/tools/outbound/smtptest"
	"remit/internal/work/notices"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func only(person nodetest.Caller) []*policy.Access { return []*policy.Access{person.Access()} }

func TestWhenADeciderIsTold(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t)
	b := nodetest.Idle(t, func(config *core.Config) {
		config.Providers = outbound.Providers{SMTPURL: server.URL, MailFrom: "remit@example.com"}
	}).Books(t)
	expect.Error(t, b.Notices.Choose(t.Context(), b.Ada.Person, "sms", "1"), "email or slack")
	expect.Error(t, b.Notices.Choose(t.Context(), b.Ada.Person, notices.BySlack, "ada@example.com"), "member id") // chat.postMessage takes no email
	for _, person := range []nodetest.Caller{b.Ada, b.Bob} {
		b.Must(b.Notices.Choose(t.Context(), person.Person, notices.ByEmail, ""))
	}
	held := 0
	hold := func() {
		held++
		b.Careful.Call("invoices_create", `{"values": {"number": "marker %d"}}`, held).Held()
	}
	tenMinutesPass := func() { b.Exec("UPDATE remit.notice_choices SET told_until = told_until - interval '10 minutes'") }
	for _, c := range []struct {
		name string
		do   func()
		// mails is how many have arrived by then.
		mails int
	}{
		{"nothing waits", func() {}, 0},
		{"the mail server refuses", func() {
			hold()
			server.AnswerWith(func(string) error { return &smtp.SMTPError{Code: 451} })
		}, 0},
		{"it is tried again, with one more", func() { hold(); server.AnswerWith(nil) }, 1},
		{"a third, within ten minutes", hold, 1},
		{"ten minutes later", tenMinutesPass, 2},
		{"the server takes one and hangs up", func() { hold(); tenMinutesPass(); server.AnswerWith(func(string) error { return io.EOF }) }, 3},
		{"which is not sent twice", func() {}, 3},
		{"all are decided", func() {
			for _, action := range b.Held() {
				b.Admin.Skip(action.UID.String())
			}
			tenMinutesPass()
		}, 3},
		{"she no longer wants to be told", func() { hold(); b.Must(b.Notices.Choose(t.Context(), b.Ada.Person, "", "")) }, 3},
	} {
		c.do()
		var nodes sync.WaitGroup
		for range 3 {
			nodes.Go(func() { _ = b.Notices.Tell(t.Context()) }) // what arrives is counted
		}
		nodes.Wait()
		expect.Same(t, fmt.Sprint(c.name, len(server.Mails())), fmt.Sprint(c.name, c.mails))
	}
	expect.Contains(t, server.Mails()[0], "ada@example.com", "2 new actions", "https://remit.example/autopilot")
	expect.Lacks(t, fmt.Sprint(server.Mails()), "marker", "invoice", "bob@")
}

func TestNotificationsAreTheirPersonsWhileTheyBelongInTheApp(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {memos: {columns: {text: text}}}`)
	notify := func(link string) string {
		return b.Trusted.Call("notify_user", `{"user_id": "bob@example.com", "title": "Look", "link": %q}`, link).At("notification_uid")
	}
	unread := func(person nodetest.Caller, viewers []*policy.Access) int {
		count, err := b.Notices.Unread(t.Context(), person.Person, viewers)
		b.Must(err)
		return count
	}
	older, newer := notify("/memos/1"), notify("/memos")
	b.Must(b.Notices.MarkRead(t.Context(), b.Admin.Person, only(b.Admin), uuid.MustParse(newer)))
	b.Must(b.Notices.MarkRead(t.Context(), b.Bob.Person, only(b.Bob), uuid.MustParse(older)))
	expect.Same(t, unread(b.Bob, only(b.Bob)), 1)
	expect.Same(t, unread(b.Bob, nil), 0)
	expect.Same(t, unread(b.Admin, only(b.Admin)), 0)

	b.Amend(`tables: {memos: null, notes: {renamed_from: memos, columns: {text: text}}}`)
	list, _, err := b.Notices.Notifications(t.Context(), b.Bob.Person, only(b.Bob), "")
	b.Must(err)
	expect.Same(t, list[1].UID.String()+" "+list[1].Link, older+" /apps/"+b.Slug+"/tables/notes/rows/1")
}

func TestAPersonSeesAndFinishesOnlyTheirOwnOpenTasks(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	assign := func(person, title string) string {
		return b.Careful.Call("create_task", `{"assignee": %q, "title": %q, "description": "marker"}`, person, title).Want("executed").At("task_uid")
	}
	first, second, adas := assign("bob@example.com", "First"), assign("bob@example.com", "Second"), assign("ada@example.com", "Ada's")
	for _, c := range []struct {
		caller        nodetest.Caller
		task, refusal string
	}{
		{b.Bob, adas, "no such open task"}, {b.Admin, adas, "no such open task"}, {b.Trusted, adas, "no tool"}, {b.Bob, first, ""}, {b.Bob, first, "no such open task"},
	} {
		_, err := b.Notices.Finish(t.Context(), c.caller.ID(), c.task)
		expect.Error(t, err, c.refusal)
	}

	b.Change(b.Slug, func(app *catalog.App) {
		app.Role("reader").Redact = map[string][]string{"tasks": {"description"}}
		app.Table("tasks").Locks = []catalog.Op{catalog.Update}
	})
	_, locked := b.Notices.Finish(t.Context(), b.Bob.ID(), second)
	expect.Error(t, locked, "lock")
	tasks, err := b.Notices.Tasks(t.Context(), only(b.Bob))
	b.Must(err)
	expect.Same(t, len(tasks), 1)
	expect.Same(t, tasks[0].Title+tasks[0].Description, "Second")
}
