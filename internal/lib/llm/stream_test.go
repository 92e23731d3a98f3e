package llm

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"remit/internal/platform/expect"
)

func events(data ...string) canned {
	return canned{header: "Content-Type", value: "text/event-stream; charset=utf-8", body: ": hello\r\n\r\ndata: " + strings.Join(data, "\r\n\r\ndata:")}
}

func deltas(all ...string) canned {
	for i, delta := range all {
		all[i] = `{"choices":[{"delta":` + delta + `}]}`
	}
	return events(append(all, "[DONE]")...)
}

func TestDeltasAddUpToOneMessage(t *testing.T) {
	const a, b = `{"function":{"arguments":"{}","name":"sum"},"id":"a","type":"function"}`, `{"function":{"arguments":"{}","name":"sum"},"id":"b","type":"function"}`
	for name, c := range map[string]struct {
		stream canned
		want   string
	}{
		"whole calls under one index": {
			deltas(`{"tool_calls":[{"index":0,`+a[1:]+`]}`, `{"tool_calls":[{"index":0,`+b[1:]+`]}`), `"tool_calls":[` + a + `,` + b + `]`},
		"calls that take turns": {
			deltas(`{"tool_calls":[{"index":0,"id":"a","function":{"name":"sum","arguments":"{"}},{"index":1,"id":"b","function":{"name":"sum"}}]}`,
				`{"tool_calls":[{"index":1,"id":"","function":{"name":"","arguments":"{}"}},{"index":0,"id":null,"function":{"name":"sum","arguments":"}"}}]}`),
			`"tool_calls":[` + a + `,` + b + `]`},
		"OpenRouter's reasoning": {
			deltas(`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"A"}]}`, `{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"B","signature":"s"}]}`,
				`{"content":"Hi","reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"d"}]}`),
			`"reasoning_details":[{"index":0,"signature":"s","text":"AB","type":"reasoning.text"},{"data":"d","index":0,"type":"reasoning.encrypted"}]`},
		"a list of parts": {deltas(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"H"}]}`, `{"content":"i","tool_calls":[]}`), `[{"content":"Hi","role":"assistant"}]`},
	} {
		expect.Contains(t, name+newRig(t, OpenAI, c.stream).ask(t, hello()).Original.JSON, c.want)
	}
}

func TestABrokenStreamIsNoAnswer(t *testing.T) {
	const (
		half  = `{"choices":[{"delta":{"content":"Pay"}}]}`
		block = `{"type":"content_block_start","content_block":{"type":"text","text":"Pay"}}`
		words = `{"type":"response.output_text.delta","delta":"Pay"}`
	)
	for _, c := range []struct {
		provider string
		stream   canned
		attempts int
		cause    string
	}{
		{OpenAI, events(half), maxAttempts, "without a whole answer"},
		{Anthropic, events(block), maxAttempts, "without a whole answer"},
		{Responses, events(words), maxAttempts, "without a whole answer"},
		{OpenAI, events(half, `{"error":{"message":"No credit."}}`), 1, "No credit. An admin"},
		{Anthropic, events(block, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), maxAttempts, "Overloaded. Try again later."},
		{Responses, events(words, `{"type":"error","message":"No credit."}`), 1, "No credit."},
		{Responses, events(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Sorry."}}}`), maxAttempts, "Sorry."},
		{OpenAI, events(half, `{"choices":[{"delta":{},"finish_reason":"insufficient_system_resource"}]}`), 1, "broke off its answer"},
		{OpenAI, events(`{"choices":[{"delta":{},"finish_reason":"content_filter: RECITATION"}]}`), 1, "content filter"},
		{OpenAI, events("[DONE]"), 1, "not a model's reply"},
		{OpenAI, deltas(`{"tool_calls":[7]}`), 1, "not a model's reply"},
		{Anthropic, events(`{"type":"content_block_delta","index":3,"delta":{}}`), 1, "not a model's reply"},
		{Responses, events("<html>"), 1, "not a model's reply"},
	} {
		r := newRig(t, c.provider, c.stream)
		reply, err := r.Complete(t.Context(), hello())
		wantUpstream(t, err, c.cause)
		if reply.Text != "" || len(r.sent()) != c.attempts {
			t.Errorf("%s, %s: %q after %d attempts", c.provider, c.cause, reply.Text, len(r.sent()))
		}
	}
	expect.Same(t, newRig(t, OpenAI, events(half), deltas(`{"content":"Wait"}`)).ask(t, hello()).Text, "Wait")
}

func TestAStreamThatHangsEndsWithItsCaller(t *testing.T) {
	r := newRig(t, OpenAI, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		events(`{"choices":[{"delta":{"content":"Pay"}}]}`, "").ServeHTTP(w, request)
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := r.Complete(ctx, hello())
	wantUpstream(t, err, "did not answer in time. Try again")
}
