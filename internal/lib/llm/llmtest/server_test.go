package llmtest

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"remit/internal/lib/llm"
)

func TestBrokenConversationsAreRefused(t *testing.T) {
	ask := llm.Message{Role: llm.User, Text: "Hello"}
	call := llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "sum"}}}
	result := llm.Message{Role: llm.User, Results: []llm.ToolResult{{CallID: "a", Content: "1"}}}
	for _, test := range []struct {
		cause   string
		request llm.Request
	}{
		{"at least one message", llm.Request{}},
		{"no result", llm.Request{Messages: []llm.Message{ask, call, ask}}},
		{"no result", llm.Request{Messages: []llm.Message{ask, call, ask, result}}},
		{"answers no call", llm.Request{Messages: []llm.Message{ask, result}}},
		{"answers no call", llm.Request{Messages: []llm.Message{ask, call, result, result}}},
		{"must be unique", llm.Request{Messages: []llm.Message{ask, call, result, call, result}}},
		{"tools.0.name", llm.Request{Messages: []llm.Message{ask}, Tools: []llm.Tool{{Name: "a.b"}}}},
		{"tools.1.name", llm.Request{Messages: []llm.Message{ask}, Tools: []llm.Tool{{Name: "a"}, {Name: "a"}}}},
	} {
		for _, provider := range []string{llm.Anthropic, llm.OpenAI, llm.Responses} {
			server := New(t, provider, Script(Answer{Text: "Hi"}))
			client, err := llm.New(server.Config())
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.Complete(t.Context(), test.request)
			if err == nil || !strings.Contains(err.Error(), test.cause) || len(server.Bodies()) != 1 {
				t.Errorf("%s: want %q, got %v", provider, test.cause, err)
			}
		}
	}
}

func TestBrokenWireFormatsAreRefused(t *testing.T) {
	const messages, chat, start = "/v1/messages", "/v1/chat/completions", `{"model":"test-model","max_tokens":1,`
	for _, test := range []struct{ provider, path, key, body, cause string }{
		{llm.Anthropic, messages, "wrong", `{}`, "authentication_error"},
		{llm.OpenAI, chat, "wrong", `{}`, "invalid API key"},
		{llm.OpenAI, chat, Key, `{"model":"other"}`, "not found"},
		{llm.OpenAI, chat, Key, start + `"system":"Hi"}`, "unknown field"},
		{llm.OpenAI, chat, Key, start + `"messages":[{"role":"tool","tool_call_id":"a"}]}`, "content is required"},
		{llm.OpenAI, chat, Key, start + `"messages":[{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{"}}]}]}`, "JSON object"},
		{llm.OpenAI, "/v1/embeddings", Key, `{"model":"test-embeddings","input":[""]}`, "none of them empty"},
		{llm.Anthropic, messages, Key, `{"model":"test-model"}`, "max_tokens"},
		{llm.Anthropic, messages, Key, start + `"messages":[{"role":"user","content":[]}]}`, "non-empty content"},
		{llm.Anthropic, messages, Key, start + `"messages":[{"role":"user","content":[{"type":"text","text":" "}]}]}`, "non-whitespace"},
		{llm.Anthropic, messages, Key, start + `"messages":[{"role":"user","content":[{"type":"tool_use"}]}]}`, "cannot hold"},
	} {
		url := New(t, test.provider, Script(Answer{Text: "Hi"})).Config().URL + test.path
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(test.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"},
			"X-Api-Key": {test.key}, "Authorization": {"Bearer " + test.key},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode/100 != 4 || !strings.Contains(string(body), test.cause) {
			t.Errorf("%s: want %q, got %d %s", test.body, test.cause, response.StatusCode, body)
		}
	}
}
