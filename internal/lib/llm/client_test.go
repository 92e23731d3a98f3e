package llm_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/platform/fault"
)

func eachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range []string{llm.Anthropic, llm.OpenAI, llm.Responses} {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

func connect(t *testing.T, config llm.Config) *llm.Client {
	t.Helper()
	client, err := llm.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func complete(t *testing.T, server *llmtest.Server, request llm.Request) llm.Reply {
	t.Helper()
	reply, err := connect(t, server.Config()).Complete(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func question() llm.Request {
	return llm.Request{
		System:   "Be brief.",
		Messages: []llm.Message{{Role: llm.User, Text: "Who is owed most?"}},
		Tools: []llm.Tool{
			{Name: "sum", Description: "Adds.", Schema: json.RawMessage(`{"properties":{"n":{"maximum":9007199254740993}},"type":"object"}`)},
			{Name: "list", Description: "Lists.", Schema: json.RawMessage(`{"properties":{},"type":"object"}`)},
		},
	}
}

// answered adds a reply and an empty result for each of its calls.
func answered(request llm.Request, reply llm.Reply) llm.Request {
	results := llm.Message{Role: llm.User}
	for _, call := range reply.Calls {
		results.Results = append(results.Results, llm.ToolResult{CallID: call.ID})
	}
	request.Messages = append(request.Messages, reply.Message, results)
	return request
}

func TestAStoredConversationCrossesTheWireIntact(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		calls := []llm.ToolCall{{ID: "a", Name: "sum", Arguments: `{"n":9007199254740993.10}`}, {ID: "b", Name: "list", Arguments: `{}`}}
		var heard llm.Request
		script := llmtest.Script(llmtest.Answer{Text: "Looking.", Calls: calls, Usage: llm.Usage{Input: 7, Output: 3}}, llmtest.Answer{Text: "Ac", Truncated: true})
		server := llmtest.New(t, provider, func(r llm.Request) llmtest.Answer { heard = r; return script(r) })

		request := question()
		reply := complete(t, server, request)
		want := llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: "Looking.", Calls: calls}, Usage: llm.Usage{Input: 7, Output: 3}}
		if want.Original = reply.Original; !reflect.DeepEqual(reply, want) {
			t.Fatalf("got %+v", reply)
		}

		results := []llm.ToolResult{{CallID: "a", Content: "12"}, {CallID: "b", Content: "forbidden", IsError: true}}
		stored, err := json.Marshal(append(request.Messages, reply.Message, llm.Message{Role: llm.User, Text: "Go on.", Results: results}))
		if err != nil || json.Unmarshal(stored, &request.Messages) != nil {
			t.Fatalf("storing %s: %v", stored, err)
		}
		if reply = complete(t, server, request); reply.Text != "Ac" || !reply.Truncated || reply.Calls != nil {
			t.Errorf("got %+v", reply)
		}
		if request.Messages[1].Original = nil; !reflect.DeepEqual(heard, request) {
			t.Errorf("the model heard\n%+v, not\n%+v", heard, request)
		}
	})
}

func TestMalformedCallsCanBeReplayedToEitherProvider(t *testing.T) {
	var calls []llm.ToolCall
	for _, arguments := range []string{`{"n": 1`, ``, `[1]`, `null`, `"text"`, `{} {}`} {
		calls = append(calls, llm.ToolCall{ID: "functions.sum:0", Name: "no such.tool", Arguments: arguments})
	}
	reply := complete(t, llmtest.New(t, llm.OpenAI, llmtest.Script(llmtest.Answer{Text: "\n", Calls: calls})), question())
	request := answered(question(), reply)
	request.Messages = append(request.Messages, llm.Message{Role: llm.Assistant}, llm.Message{Role: llm.User, Text: "Well?"})
	eachProvider(t, func(t *testing.T, provider string) {
		server := llmtest.New(t, provider, func(r llm.Request) llmtest.Answer { return llmtest.Answer{Text: r.Messages[1].Calls[0].Arguments} })
		if got := complete(t, server, request).Text; got != `{"malformed_arguments":"{\"n\": 1"}` {
			t.Errorf("the model saw %s", got)
		}
	})
	for i, call := range request.Messages[1].Calls {
		if call.Arguments != calls[i].Arguments || call.Name != calls[i].Name {
			t.Errorf("the caller's copy was changed to %+v", call)
		}
	}
}

func TestCallIDsAreUniqueInAConversation(t *testing.T) {
	same := llm.ToolCall{ID: "call_0", Name: "list"}
	server := llmtest.New(t, llm.OpenAI, func(llm.Request) llmtest.Answer { return llmtest.Answer{Calls: []llm.ToolCall{same, same}} })
	request, ids := question(), map[string]bool{}
	for range 3 {
		reply := complete(t, server, request)
		ids[reply.Calls[0].ID], ids[reply.Calls[1].ID] = true, true
		request = answered(request, reply)
	}
	if len(ids) != 6 {
		t.Errorf("ids: %v", ids)
	}
}

func TestForceTool(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		request := question()
		request.ForceTool = "sum"
		for text, want := range map[string]string{"```json\n{\"n\":1}\n```": `{"n":1}`, `{"n":2}`: `{"n":2}`, "I would rather not.": ""} {
			server := llmtest.New(t, provider, func(r llm.Request) llmtest.Answer {
				if r.ForceTool != "sum" || len(r.Tools) != 1 || !strings.HasSuffix(r.System, "calling the sum tool.") {
					t.Errorf("the model heard %+v", r)
				}
				return llmtest.Answer{Text: text}
			})
			got := ""
			for _, call := range complete(t, server, request).Calls {
				got += call.Arguments
			}
			if got != want {
				t.Errorf("%q gave arguments %q", text, got)
			}
		}
		if reply := complete(t, llmtest.New(t, provider, llmtest.Script(llmtest.Answer{Text: `{"n":1}`})), question()); reply.Calls != nil {
			t.Errorf("unforced text became %+v", reply.Calls)
		}
	})
}

func TestSchemasAreMadeAcceptable(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		request := question()
		request.Tools[0].Schema, request.Tools[1].Schema = nil, json.RawMessage(`{"anyOf":[{"required":["a"]}],"properties":{"a":{"anyOf":[]}}}`)
		server := llmtest.New(t, provider, func(r llm.Request) llmtest.Answer {
			return llmtest.Answer{Text: fmt.Sprintf("%s %s", r.Tools[0].Schema, r.Tools[1].Schema)}
		})
		if got := complete(t, server, request).Text; got != `{"properties":{},"type":"object"} {"properties":{"a":{"anyOf":[]}},"type":"object"}` {
			t.Errorf("the model saw %s", got)
		}
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server := llmtest.New(t, provider, llmtest.Script(llmtest.Answer{Status: 429, RetryAfter: "0"}, llmtest.Answer{Text: "Acme\x00"}))
		reply := complete(t, server, question())
		if bodies := server.Bodies(); reply.Text != "Acme\uFFFD" || len(bodies) != 2 || bodies[0] != bodies[1] {
			t.Errorf("got %q after %q", reply.Text, bodies)
		}
	})
}

func TestEmbed(t *testing.T) {
	server := llmtest.New(t, llm.OpenAI, llmtest.Script())
	server.EmbedWith(func(text string) []float32 { return []float32{float32(len(text)), 1} })
	config := server.Config()
	if _, _, err := connect(t, config).Embed(t.Context(), []string{"a"}); !fault.Is(err, fault.NotConfigured) {
		t.Errorf("with no embedding model: %v", err)
	}
	config.EmbeddingModel = llmtest.EmbeddingModel
	client := connect(t, config)
	if vectors, _, err := client.Embed(t.Context(), nil); err != nil || vectors != nil || len(server.Bodies()) != 0 {
		t.Errorf("with no texts: %v, %v", vectors, err)
	}

	var texts []string
	var want [][]float32
	for n := 1; n <= 150; n++ {
		texts, want = append(texts, strings.Repeat("a", n)), append(want, []float32{float32(n), 1})
	}
	vectors, usage, err := client.Embed(t.Context(), texts)
	if err != nil || !reflect.DeepEqual(vectors, want) || usage.Input != 150 || len(server.Bodies()) != 3 {
		t.Errorf("got %v, %+v, %v in %d requests", vectors, usage, err, len(server.Bodies()))
	}

	server.EmbedWith(func(text string) []float32 { return make([]float32, len(text)) })
	if _, _, err := client.Embed(t.Context(), texts); !fault.Is(err, fault.Upstream) {
		t.Errorf("with vectors of several lengths: %v", err)
	}
}
