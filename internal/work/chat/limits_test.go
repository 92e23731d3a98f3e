package chat_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/actionlog"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

func TestThinkingIsKeptOnlyForAHeldCallAndShownToWhoSeesAsTheCaller(t *testing.T) {
	t.Parallel()
	node := nodetest.Working(t)
	use(node, llmtest.New(t, llmtest.DeepSeek, llmtest.Script(llmtest.Answer{Thought: "It says marker.", Calls: []llm.ToolCall{list, raise}}, llmtest.Answer{Text: "Done."})))
	b := node.Books(t, `tables: {vendors: {columns: {iban: text}}}`, `roles: {
		clerk: {grants: ["invoices:*", "vendors:*"]}, approver: {grants: ["invoices:*", "vendors:*", approvals:decide]},
		reader: {grants: ["invoices:*", "vendors:*", approvals:decide, log:read], redact: {vendors: [iban]}}}`)
	held := say(b, b.Careful, "").AwaitingUID.String()
	node.WantValue("invoices_update", "SELECT string_agg(tool, ' ') FROM "+actionlog.EntriesSQL+" e WHERE reasoning LIKE '%marker%'")
	expect.Contains(t, b.Ada.Card(held).Action.Reasoning, "marker")
	card := b.Bob.Card(held)
	expect.Same(t, card.MayEdit(), true)
	expect.Same(t, card.Action.Reasoning, "")
	b.Bob.Approve(held).Ran()
	expect.Same(t, b.Bob.Card(held).Action.Reasoning, "")
	expect.Contains(t, b.Admin.Card(held).Action.Reasoning, "marker")
}

func TestStopEndsTheRequestToTheModel(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		open.Add(1)
		<-r.Context().Done()
		open.Add(-1)
	}))
	t.Cleanup(hanging.Close)
	node := nodetest.Working(t, func(config *core.Config) {
		config.Model = llm.Config{Provider: llm.OpenAI, Model: "m", URL: hanging.URL}
	})
	b := node.Books(t)
	thread, err := b.Chat.Send(t.Context(), b.Careful.ID(), "", "Please.")
	b.Must(err)
	expect.Eventually(t, "the model is asked", func() bool { return open.Load() == 1 })
	b.Must(b.Chat.Stop(t.Context(), b.Careful.ID(), thread.UID.String()))
	expect.Eventually(t, "the request ends", func() bool { return open.Load() == 0 })
	node.AwaitValue("chat completed", "SELECT queue || ' ' || state FROM remit.river_job WHERE kind = 'chat_step'")
	expect.Same(t, standing(rest(b, b.Careful, thread.UID.String())), "completed")
	node.WantValue("0", "SELECT count(*) FROM remit.actions WHERE status = 'failed'")
}

func TestAStepThatWaitsInTheDefaultQueueStillRuns(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	use(node, llmtest.New(t, llm.OpenAI, llmtest.Script(llmtest.Answer{Text: "Hello."})))
	b := node.Books(t)
	thread, err := b.Chat.Send(t.Context(), b.Careful.ID(), "", "Please.")
	b.Must(err)
	node.Exec("UPDATE remit.river_job SET queue = 'default'")
	node.Work()
	expect.Same(t, rest(b, b.Careful, thread.UID.String()).Reply(), "Hello.")
}

func TestAResultLeavesThePromptWithItsTool(t *testing.T) {
	t.Parallel()
	wiki := sdk.NewServer(&sdk.Implementation{Name: "wiki"}, nil)
	wiki.AddTool(&sdk.Tool{Name: "get_page", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "marker"}}}, nil
	})
	listening := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return wiki }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listening.Close)
	node, m := start(t)
	b := node.Books(t, `tool_servers: {wiki: {url: "`+listening.URL+`"}}`, `roles: {clerk: {grants: ["invoices:*", "wiki:*"]}}`)
	b.Must(b.Remote.Discover(t.Context(), "wiki"))
	m.next.Store(calls(llm.ToolCall{Name: "get_page", Arguments: "{}"}, list, llm.ToolCall{Name: "nothing", Arguments: "{}"}))
	uid := say(b, b.Trusted, "").UID.String()
	expect.Eventually(t, "the agent answers", func() bool { return rest(b, b.Trusted, uid).Reply() == "Done." })
	expect.Contains(t, m.lastPrompt(), "marker")
	b.Amend(`roles: {clerk: {grants: ["invoices:*"]}}`)
	m.next.Store(&llmtest.Answer{Text: "Hello."})
	say(b, b.Trusted, uid)
	expect.Lacks(t, m.lastPrompt(), "marker")
	expect.Contains(t, m.lastPrompt(), `\"rows\"`, "There is no tool")
}
