package slackbot_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/jobs"
	"remit/internal/work/slackbot"
	"remit/internal/work/slackbot/slacktest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const ada, bob = "ada@example.com", "bob@example.com"

// office is books in which Ada decides in Slack. Turns are taken by the test's own hand.
type office struct {
	*nodetest.Books
	slack *slacktest.Workspace
	bot   *slackbot.Service
}

func open(t *testing.T, overlays ...string) office {
	t.Parallel()
	slack := slacktest.Start(t)
	o := office{nodetest.Idle(t, func(config *core.Config) { config.Providers = slack.Providers() }).Books(t, overlays...), slack, nil}
	o.bot, _ = o.node()
	o.Must(o.bot.OptIn(t.Context(), o.Ada.Person))
	return o
}

// node is another bot on the same database, with the queue in which its presses wait.
func (o office) node() (*slackbot.Service, *jobs.Queue) {
	queue, err := jobs.New(o.DB, o.Logger)
	o.Must(err)
	return slackbot.New(o.DB, o.Gate, o.Log, o.Outbound, queue, o.PublicURL, o.Logger), queue
}

// run does some work until stop is called or the test ends.
func (o office) run(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(o.T.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = work(ctx) }) // it ends as it is cancelled
	stop = func() { cancel(); running.Wait() }
	o.T.Cleanup(stop)
	return stop
}

// listen starts a node that takes presses and decides them.
func (o office) listen() {
	bot, queue := o.node()
	o.run(queue.Run)
	o.run(bot.Listen)
}

// pass lets time pass for Slack and for Remit alike.
func (o office) pass(span time.Duration) {
	o.slack.Pass(span)
	o.Exec("UPDATE remit.slack_state SET next_turn = next_turn - $1::interval", span)
	o.Exec("UPDATE remit.slack_messages SET checked_at = checked_at - $1::interval", span)
}

func (o office) turn(after time.Duration) error {
	o.pass(after)
	return o.bot.Send(o.T.Context())
}

// latest takes a turn once no press is under way, and returns a person's latest message.
func (o office) latest(email string) slacktest.Message {
	o.T.Helper()
	o.AwaitValue("0", "SELECT count(*) FROM remit.slack_messages WHERE deciding")
	o.Must(o.turn(slackbot.Pace))
	messages := o.slack.Messages(email)
	if len(messages) == 0 {
		o.T.Fatalf("%s has no message", email)
	}
	return messages[len(messages)-1]
}

// want fails the test unless a message has so many buttons, and says each of the texts.
func (o office) want(m slacktest.Message, buttons int, texts ...string) slacktest.Message {
	o.T.Helper()
	expect.Same(o.T, len(m.Buttons), buttons)
	expect.Contains(o.T, m.Text, texts...)
	return m
}

// hold has the agent ask to set the amount of A-1.
func (o office) hold(amount int) string {
	return o.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"amount": %d}}`, amount).Held()
}

func (o office) status() *slackbot.Status {
	status, err := o.bot.Status(o.T.Context())
	o.Must(err)
	return status
}
