package llm

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"remit/internal/platform/expect"
)

const (
	openAIHello    = `{"choices":[{"message":{"role":"assistant","content":"Hi"},"finish_reason":"stop"}]}`
	anthropicHello = `{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn"}`
	responseHello  = `{"object":"response","status":"completed","error":null,"output":[{"type":"message","content":[{"text":"Hi"}]}]}`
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

// The refusals are the services' own, as their users report them.
func TestWhatAServerRefusesIsLeftOutFromThenOn(t *testing.T) {
	hellos := map[string]string{OpenAI: openAIHello, Anthropic: anthropicHello, Responses: responseHello}
	for _, c := range []struct{ provider, part, refusal string }{
		{OpenAI, `"max_tokens":8192`, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."},
		{OpenAI, "stream_options", "Unrecognized request argument supplied: stream_options"},
		{Responses, `"stream":true`, "Your organization must be verified to stream this model."},
		{Responses, `"summary"`, "Your organization must be verified to generate reasoning summaries."},
		{Responses, `"include"`, "Encrypted content is not supported with this model."},
		{Anthropic, `"thinking"`, "adaptive thinking is not supported on this model"},
		{Anthropic, "cache_control", "messages.0.content.0.cache_control: Extra inputs are not permitted"},
	} {
		r, request := newRig(t, c.provider, refusal(c.refusal), canned{body: hellos[c.provider]}), hello()
		request.Conversation = "one"
		expect.Same(t, r.ask(t, request).Text+r.ask(t, request).Text, "HiHi")
		r.wantSent(t, c.part, true, false, false)
	}
}

func TestOpenAIsOwnServiceGetsTheResponsesAPI(t *testing.T) {
	for address, want := range map[string]string{"": "/responses", "https://api.openai.com": "/responses", "http://localhost:11434": "/chat/completions"} {
		client := &Client{config: Config{Provider: OpenAI, URL: address}}
		expect.Same(t, client.format(0).path, want)
	}
}

func TestCallsWithNoIDAreGivenOne(t *testing.T) {
	const call = `{"function":{"name":"sum","arguments":"{}"}}`
	r := newRig(t, OpenAI, canned{body: `{"choices":[{"message":{"content":null,"tool_calls":[` + call + `,` + call + `]}}]}`})
	if calls := r.ask(t, hello()).Calls; len(calls) != 2 || calls[0].ID == "" || calls[0].ID == calls[1].ID {
		t.Errorf("got %+v", calls)
	}
}

func TestAModelThatCannotBeForcedIsAsked(t *testing.T) {
	r := newRig(t, Anthropic, refusal(`tool_choice: type \"tool\" and \"any\" are not supported for this model.`), canned{body: anthropicHello})
	request := hello()
	request.ForceTool = "sum"
	r.ask(t, request)
	r.ask(t, request)
	r.wantSent(t, `"tool_choice":{"name":"sum","type":"tool"}`, true, false, false)
	r.wantSent(t, "Answer by calling the sum tool.", true, true, true)
}

func TestAWholeAnswerGoesBackAsItCame(t *testing.T) {
	const content = `[{"signature":"EqMB","thinking":"","type":"thinking"},{"id":"toolu_1","input":{"z":1.0,"a":2},"name":"sum","type":"tool_use"}]`
	r := newRig(t, Anthropic, canned{body: `{"type":"message","content":` + content + `,"usage":{"input_tokens":1,"cache_read_input_tokens":20,"output_tokens":3}}`})
	request := hello()
	reply := r.ask(t, request)
	expect.Same(t, reply.Usage, Usage{Input: 21, Output: 3})
	request.Messages = append(request.Messages, reply.Message, Message{Role: User, Results: []ToolResult{{CallID: "toolu_1", Content: "3"}}})
	r.ask(t, request)
	r.wantSent(t, content, false, true)
}
