package llm

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
)

const (
	openAIHello    = `{"choices":[{"message":{"role":"assistant","content":"Hi"},"finish_reason":"stop"}]}`
	anthropicHello = `{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn"}`
)

func refusal(message string) canned {
	return canned{status: http.StatusBadRequest, body: `{"error":{"message":"` + message + `"}}`}
}

func (r *rig) ask(t *testing.T, request Request) Reply {
	t.Helper()
	reply, err := r.Complete(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// wantSent checks which of the requests so far held the text.
func (r *rig) wantSent(t *testing.T, text string, want ...bool) {
	t.Helper()
	var got []bool
	for _, body := range r.sent() {
		got = append(got, strings.Contains(body, text))
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v in %s", text, got, want, r.sent())
	}
}

func TestTheTokenLimitTakesTheNameThatTheServerWants(t *testing.T) {
	r := newRig(t, OpenAI, "m",
		refusal("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
		canned{body: openAIHello})
	r.ask(t, hello())
	r.ask(t, hello())
	r.wantSent(t, `"max_tokens":8192`, true, false, false)
	r.wantSent(t, `"max_completion_tokens":8192`, false, true, true)

	r = newRig(t, OpenAI, "gpt-6-luna", canned{body: openAIHello})
	r.ask(t, hello())
	r.wantSent(t, `"max_completion_tokens":8192`, true)
	r.wantSent(t, `"reasoning_effort":"none"`, true)
}

func TestAModelWithNoToolsInChatCompletionsIsExplained(t *testing.T) {
	_, err := newRig(t, OpenAI, "gpt-6-astra", canned{body: openAIHello}).Complete(t.Context(), hello())
	wantUpstream(t, err, "choose another model")
}

func TestCallsWithNoIDAreGivenOne(t *testing.T) {
	const call = `{"function":{"name":"sum","arguments":"{}"}}`
	r := newRig(t, OpenAI, "m", canned{body: `{"choices":[{"message":{"content":null,"tool_calls":[` + call + `,` + call + `]}}]}`})
	if calls := r.ask(t, hello()).Calls; len(calls) != 2 || calls[0].ID == "" || calls[0].ID == calls[1].ID {
		t.Errorf("got %+v", calls)
	}
}

func TestAModelThatCannotBeForcedIsAsked(t *testing.T) {
	r := newRig(t, Anthropic, "m", refusal(`tool_choice: type \"tool\" and \"any\" are not supported for this model.`), canned{body: anthropicHello})
	request := hello()
	request.ForceTool = "sum"
	r.ask(t, request)
	r.ask(t, request)
	r.wantSent(t, `"tool_choice":{"type":"tool","name":"sum"}`, true, false, false)
	r.wantSent(t, "Answer by calling the sum tool.", true, true, true)
}

func TestThinkingIsSentBackUntilItIsRefused(t *testing.T) {
	const content = `[{"type":"thinking","thinking":"","signature":"EqMB"},{"type":"tool_use","id":"toolu_1","name":"sum","input":{}}]`
	r := newRig(t, Anthropic, "m",
		canned{body: `{"type":"message","content":` + content + `,"usage":{"input_tokens":1,"cache_read_input_tokens":20,"output_tokens":3}}`},
		refusal("messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."),
		canned{body: anthropicHello})
	request := hello()
	reply := r.ask(t, request)
	if reply.Text != "" || reply.Usage != (Usage{Input: 21, Output: 3}) {
		t.Errorf("got %+v", reply)
	}
	request.Messages = append(request.Messages, reply.Message, Message{Role: User, Results: []ToolResult{{CallID: "toolu_1", Content: "3"}}})
	r.ask(t, request)
	r.wantSent(t, content, false, true, false)
	r.wantSent(t, "signature", false, true, false)
}

func TestARefusalRunsNoTools(t *testing.T) {
	r := newRig(t, Anthropic, "m", canned{body: `{"type":"message","stop_reason":"refusal","content":[{"type":"tool_use","id":"a","name":"sum","input":{}}]}`})
	if reply := r.ask(t, hello()); reply.Calls != nil || !strings.Contains(reply.Text, "declined") {
		t.Errorf("got %+v", reply)
	}
}
