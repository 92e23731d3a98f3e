package chat_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
	"remit/internal/work/chat"
	"remit/models"
)

func use(node *nodetest.Fixture, server *llmtest.Server) {
	node.Must(node.Models.Save(node.T.Context(), audit.Actor{}, server.Config()))
}

// The sources are named in llm's tests. llama.cpp's is its grammars/README.md: it would send the values as {}.
func TestAConversationGoesBackAsItCameAcrossAHoldAndARestart(t *testing.T) {
	t.Parallel()
	type talk struct {
		service string
		server  *llmtest.Server
		books   *nodetest.Books
		thread  *chat.Thread
	}
	config := nodetest.Config(t)
	first := nodetest.Open(t, pgtest.URL(t), config)
	first.Work()
	var talks []talk
	for _, service := range llmtest.Services() {
		server := llmtest.New(t, service, llmtest.Script(
			llmtest.Answer{Text: "I will look.", Thought: "Look first.", Calls: []llm.ToolCall{list, list}},
			llmtest.Answer{Thought: "Hm.\n\nIt is too low.", Calls: []llm.ToolCall{raise, list}},
			llmtest.Answer{Calls: []llm.ToolCall{list}}, llmtest.Answer{Text: "Done."}, llmtest.Answer{Text: "You are welcome."}))
		use(first, server)
		b := first.Books(t)
		thread := say(b, b.Careful, "")
		expect.Same(t, service+standing(thread), service+"waiting executed executed")
		if service != llm.OpenAI && service != llmtest.Gemini {
			expect.Same(t, b.Action(thread.AwaitingUID.String()).Reasoning, "(From the model's thinking) It is too low.")
		}
		talks = append(talks, talk{service, server, b, thread})
	}
	first.Stop()
	second := nodetest.Open(t, first.DatabaseURL, config)
	second.Work()
	for _, c := range talks {
		use(second, c.server)
		b, uid := c.books, c.thread.UID.String()
		b.Fixture = second
		b.Ada.Approve(c.thread.AwaitingUID.String()).Ran()
		expect.Same(t, rest(b, b.Careful, uid).Reply(), "Done.")
		expect.Same(t, standing(say(b, b.Careful, uid)), "completed"+strings.Repeat(" executed", 5))
		expect.Contains(t, b.Invoices(), "150")
		expect.SameList(t, c.server.Altered())
		// Each node learns of the Responses API for itself.
		expect.Same(t, len(c.server.Refusals()), map[string]int{llmtest.GPT: 4}[c.service])
	}
}

func TestAConversationThatTheReleaseStoredGoesOn(t *testing.T) {
	t.Parallel()
	node := nodetest.Working(t)
	b := node.Books(t)
	stored := []string{
		`{"role":"user","text":"How many?"}`,
		`{"role":"assistant","text":"Looking.","calls":[{"id":"toolu_01","name":"listRecords","arguments":"{\"table\":\"invoices\"}"}],` +
			`"thinking":["{\"type\":\"thinking\",\"thinking\":\"\",\"signature\":\"EqMB\"}"],"outcomes":[{"status":"executed","content":"{\"ok\":true}"}]}`,
		`{"role":"assistant","text":"Three."}`,
	}
	for _, service := range []string{llm.Anthropic, llm.Responses, llmtest.Gemini, llmtest.DeepSeek} {
		uid := models.NewUID()
		node.Exec(`INSERT INTO remit.conversations (uid, app_uid, agent_uid, title, status, step, created_at, updated_at)
			VALUES ($1, $2, $3, 'How many?', 'completed', 4, '2026-01-05 12:00Z', now())`, uid, b.Careful.ID().App, b.Careful.ID().Agent)
		node.Exec("INSERT INTO remit.turns SELECT $1, n - 1, turn FROM unnest($2::text[]) WITH ORDINALITY AS t (turn, n)", uid, stored)
		script := llmtest.Script(llmtest.Answer{Calls: []llm.ToolCall{list}}, llmtest.Answer{Text: "Still three."})
		server := llmtest.New(t, service, func(r llm.Request) llmtest.Answer {
			heard, _ := json.Marshal(r.Messages)
			expect.Contains(t, r.System+string(heard), "Monday 2026-01-05", "How many?", "Looking.", `{\"ok\":true}`, "Three.")
			expect.Same(t, strings.Count(string(heard), "today is now"), 1)
			return script(r)
		})
		use(node, server)
		expect.Same(t, say(b, b.Careful, uid.String()).Reply(), "Still three.")
		expect.SameList(t, server.Altered())
	}
}

func TestAFailureOfTheProviderLosesNoMessage(t *testing.T) {
	t.Parallel()
	node, m := start(t)
	b := node.Books(t)
	uid := ""
	for says, answer := range map[string]llmtest.Answer{
		"Your balance is empty. Try again later, or check": {Status: 402, Text: "Your balance is empty."},
		"content filter stopped the answer":                {Text: "Pay to", Calls: []llm.ToolCall{raise}, Filtered: true},
		"raise the output limit":                           {Truncated: true},
	} {
		m.next.Store(&answer)
		thread := say(b, b.Trusted, uid)
		expect.Contains(t, thread.Failure.Message, says)
		uid = thread.UID.String()
	}
	m.next.Store(&llmtest.Answer{Text: "Hello."})
	expect.Same(t, say(b, b.Trusted, uid).Reply(), "Hello.")
	expect.Same(t, strings.Count(m.lastPrompt(), "Please."), 4)
	expect.Lacks(t, m.lastPrompt(), "Pay to")
	expect.Same(t, b.Invoices(), nodetest.Untouched)
	node.WantValue("30", "SELECT sum(input_tokens) FROM remit.actions")
	node.WantValue("3 1", "SELECT count(*) || ' ' || count(*) FILTER (WHERE error::text LIKE '%balance is empty%') FROM remit.actions WHERE tool = $1 AND status = 'failed'", chat.ModelTurn)
}

func TestReasoningOverAResultLeavesThePromptWithIt(t *testing.T) {
	t.Parallel()
	node := nodetest.Working(t)
	server := llmtest.New(t, llmtest.DeepSeek, llmtest.Script(
		llmtest.Answer{Calls: []llm.ToolCall{list}}, llmtest.Answer{Text: "Few.", Thought: "One says marker."}, llmtest.Answer{Text: "Yes."}, llmtest.Answer{Text: "No."}))
	use(node, server)
	b := node.Books(t, talkers)
	bob := talkingTo(b.Careful, b.Bob)
	uid := say(b, bob, "").UID.String()
	say(b, bob, uid)
	expect.Contains(t, server.Bodies()[2], "marker")
	b.Amend(`roles: {reader: {rows: {invoices: "amount < 0"}}}`)
	expect.Same(t, say(b, bob, uid).Reply(), "No.")
	expect.Same(t, slices.ContainsFunc(server.Bodies()[3:], func(body string) bool { return strings.Contains(body, "marker") }), false)
}
