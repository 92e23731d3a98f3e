package chat_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/work/chat"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const talkers = `roles: {approver: {grants: ["invoices:*", approvals:decide, agents:careful]}, reader: {grants: [invoices:list, agents:careful], redact: {invoices: [amount]}}}`

// model answers a message with what it was last told to, and the results of calls with "Done.".
type model struct {
	*llmtest.Server
	next atomic.Pointer[llmtest.Answer]
}

func start(t *testing.T) (*nodetest.Fixture, *model) {
	m := &model{}
	m.next.Store(&llmtest.Answer{Text: "Hello."})
	m.Server = llmtest.New(t, llm.OpenAI, func(request llm.Request) llmtest.Answer {
		if len(request.Messages[len(request.Messages)-1].Results) > 0 {
			return llmtest.Answer{Text: "Done."}
		}
		return *m.next.Load()
	})
	return nodetest.Working(t, func(config *core.Config) { config.Model = m.Config() }), m
}

func (m *model) lastPrompt() string { return m.Bodies()[len(m.Bodies())-1] }

func calls(all ...llm.ToolCall) *llmtest.Answer {
	return &llmtest.Answer{Text: "It is overdue.", Calls: all}
}

var (
	list  = llm.ToolCall{Name: "listRecords", Arguments: `{"table": "invoices"}`}
	raise = llm.ToolCall{Name: "updateRecord", Arguments: nodetest.UIDs(`{"table": "invoices", "uid": "<11>", "values": {"amount": 150}}`)}
)

// rest waits until a conversation has ended, or waits for someone.
func rest(b *nodetest.Books, caller nodetest.Caller, uid string) *chat.Thread {
	b.T.Helper()
	thread, err := b.Chat.Await(b.T.Context(), caller.ID(), uid, time.Minute, func(thread *chat.Thread) bool { return thread.Status != models.Working })
	b.Must(err)
	return thread
}

func say(b *nodetest.Books, caller nodetest.Caller, uid string) *chat.Thread {
	b.T.Helper()
	thread, err := b.Chat.Send(b.T.Context(), caller.ID(), uid, "Please.")
	b.Must(err)
	return rest(b, caller, thread.UID.String())
}

// standing is a thread's status, with that of each of its calls.
func standing(thread *chat.Thread) string {
	words := []string{string(thread.Status)}
	for _, turn := range thread.Turns {
		for _, outcome := range turn.Outcomes {
			words = append(words, string(outcome.Status))
		}
	}
	return strings.Join(words, " ")
}

func talkingTo(agent, person nodetest.Caller) nodetest.Caller {
	agent.Person = person.Person
	return agent
}

func TestWhatBecomesOfAModelsTurn(t *testing.T) {
	t.Parallel()
	node, m := start(t)
	b := node.Books(t)
	for _, c := range []struct {
		name       string
		answer     *llmtest.Answer
		want, says string
	}{
		{"text", &llmtest.Answer{Text: "Hello."}, "completed", "Hello."},
		{"text that is cut off", &llmtest.Answer{Text: "Hel", Truncated: true}, "completed", "cut off"},
		{"nothing", &llmtest.Answer{}, "failed", "nothing"},
		{"bad calls, and a good one after them", calls(llm.ToolCall{Name: "undo", Arguments: "{}"}, llm.ToolCall{Name: "listRecords", Arguments: "{"}, list),
			"completed refused refused executed", "Done."},
		{"a call that is cut off", &llmtest.Answer{Calls: []llm.ToolCall{raise}, Truncated: true}, "failed", "none of its calls"},
		{"too many calls", calls(slices.Repeat([]llm.ToolCall{raise}, 51)...), "failed", "limit of 50"},
	} {
		m.next.Store(c.answer)
		thread := say(b, b.Trusted, "")
		expect.Same(t, c.name+": "+standing(thread), c.name+": "+c.want)
		expect.Contains(t, fmt.Sprint(thread.Reply(), thread.Failure), c.says)
	}
	expect.Same(t, b.Invoices(), nodetest.Untouched)
}

func TestAHeldCallHoldsUpTheRestOfItsTurn(t *testing.T) {
	t.Parallel()
	node, m := start(t)
	m.next.Store(calls(raise, list))
	for _, c := range []struct {
		name   string
		settle func(b *nodetest.Books, thread *chat.Thread)
		want   string
		// told is in the last prompt.
		told string
	}{
		{"edited", func(b *nodetest.Books, thread *chat.Thread) {
			b.Ada.Edit(thread.AwaitingUID.String(), `{"uid": "<11>", "values": {"amount": 7777}}`).Ran()
		}, "completed executed executed", "7777"},
		{"skipped", func(b *nodetest.Books, thread *chat.Thread) { b.Ada.Skip(thread.AwaitingUID.String()) }, "completed skipped executed", "skipped"},
		{"stopped", func(b *nodetest.Books, thread *chat.Thread) {
			b.Must(b.Chat.Stop(b.T.Context(), b.Ada.ID(), thread.UID.String()))
		}, "completed cancelled cancelled", ""},
		{"skipped, once the person may no longer chat", func(b *nodetest.Books, thread *chat.Thread) {
			b.Amend(`roles: {approver: {grants: ["invoices:*"]}}`)
			b.Admin.Skip(thread.AwaitingUID.String())
		}, "failed skipped", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := node.Books(t, talkers)
			ada := talkingTo(b.Careful, b.Ada)
			thread := say(b, ada, "")
			expect.Same(t, standing(thread), "waiting")
			expect.Same(t, b.Action(thread.AwaitingUID.String()).Reasoning, "It is overdue.")
			_, err := b.Chat.Send(t.Context(), ada.ID(), thread.UID.String(), "Well?")
			expect.Error(t, err, "waits for a decision")

			c.settle(b, thread)
			expect.Same(t, standing(rest(b, ada, thread.UID.String())), c.want)
			expect.Contains(t, m.lastPrompt(), c.told)
			expect.Same(t, len(b.Held()), 0)
		})
	}
}

func TestWhoMayTalkAndWhoMayRead(t *testing.T) {
	t.Parallel()
	node, _ := start(t)
	b := node.Books(t, talkers)
	bob := talkingTo(b.Careful, b.Bob)
	bobs, programs := say(b, bob, "").UID.String(), say(b, b.Careful, "").UID.String()
	for name, c := range map[string]struct {
		caller nodetest.Caller
		reads  string
	}{
		"its person": {b.Bob, bobs}, "its agent's key": {b.Careful, programs}, "another key": {b.Trusted, ""},
		"an admin": {talkingTo(b.Careful, b.Admin), ""}, "its person, with another agent": {talkingTo(b.Trusted, b.Bob), ""},
		"its person, in another app": {node.Books(t).Bob, ""},
	} {
		for _, uid := range []string{bobs, programs} {
			_, err := b.Chat.Get(t.Context(), c.caller.ID(), uid)
			expect.Same(t, fmt.Sprint(name, err == nil), fmt.Sprint(name, uid == c.reads))
		}
	}

	b.Pause("trusted", true)
	for _, c := range []struct {
		caller         nodetest.Caller
		uid, text, why string
	}{
		{talkingTo(b.Trusted, b.Bob), "", "Hello.", "may not chat"},
		{b.Trusted, "", "Hello.", "paused"},
		{b.Careful, bobs, "Hello.", "no such conversation"},
		{bob, bobs, " \n", "message"},
		{bob, bobs, strings.Repeat("a", 32_001), "32000"},
	} {
		_, err := b.Chat.Send(t.Context(), c.caller.ID(), c.uid, c.text)
		expect.Error(t, err, c.why)
	}
}

func TestThePromptHoldsOnlyWhatBothMaySeeNow(t *testing.T) {
	t.Parallel()
	node, m := start(t)
	b := node.Books(t, talkers, `agents: {careful: {instructions: Ask before you guess.}}`)
	b.SQL("UPDATE invoices SET amount = 424242, note = 'marker'")
	bob := talkingTo(b.Careful, b.Bob)
	m.next.Store(calls(list, raise))
	thread := say(b, bob, "")
	expect.Same(t, standing(thread), "completed executed refused")
	expect.Contains(t, m.lastPrompt(), "marker", "Ask before you guess.", "bob@example.com", "listRecords")
	expect.Lacks(t, m.lastPrompt(), "424242", "iban", "invoices_list", "deleteRecord", "send_email")

	b.Amend(`roles: {reader: {redact: {invoices: [amount, note]}}}`)
	m.next.Store(&llmtest.Answer{Text: "Hello."})
	say(b, bob, thread.UID.String())
	expect.Lacks(t, m.lastPrompt(), "marker")
}
