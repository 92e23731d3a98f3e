package llm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/platform/expect"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func eachService(t *testing.T, test func(t *testing.T, service string)) {
	for _, service := range llmtest.Services() {
		t.Run(service, func(t *testing.T) { test(t, service) })
	}
}

// busy is a model that makes two calls in every turn.
func busy(llm.Request) llmtest.Answer {
	return llmtest.Answer{Text: "Looking <here>.", Thought: "Hm.\n\nThe sum is needed.", Calls: []llm.ToolCall{
		{Name: "sum", Arguments: `{"z":1,"n":9007199254740993.10}`}, {Name: "list", Arguments: `{}`},
	}}
}

// turns has the model take some more turns, and stores and loads the conversation after each.
func turns(t *testing.T, client *llm.Client, request llm.Request, n int) llm.Request {
	t.Helper()
	request.Conversation = "one"
	for range n {
		reply, err := client.Complete(t.Context(), request)
		expect.NoError(t, err)
		stored, err := json.Marshal(answered(request, reply).Messages)
		expect.NoError(t, err)
		request.Messages = nil
		expect.NoError(t, json.Unmarshal(stored, &request.Messages))
	}
	return request
}

// Sources: Anthropic's "Preserved thinking"; Gemini's "Thought signatures" and openai/openai-agents-python#2137;
// DeepSeek's "Thinking mode" and earendil-works/pi#3636; BerriAI/litellm#34569 for GPT.
func TestTurnsGoBackExactlyAsTheyCame(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		server := llmtest.New(t, service, busy)
		request := turns(t, connect(t, server.Config()), question(), 4)
		expect.SameList(t, server.Altered())
		// GPT's refusals are what leads to the Responses API, once.
		expect.Same(t, len(server.Refusals()), map[string]int{llmtest.GPT: 2}[service])
		turn := request.Messages[1]
		expect.Same(t, turn.Text+turn.Calls[0].Arguments, `Looking <here>.{"z":1,"n":9007199254740993.10}`)
		// Source: Anthropic's "Progress updates", by which the note before a call is empty unless it is asked for.
		if service != llm.OpenAI && service != llmtest.Gemini {
			expect.Same(t, turn.Thought, "The sum is needed.")
		}
	})
}

// Source: Gemini's "Thought signatures", on history from another model.
func TestAnyServiceGoesOnFromAnyOther(t *testing.T) {
	request := question()
	for _, service := range slices.Concat(llmtest.Services(), llmtest.Services()) {
		var heard llm.Request
		server := llmtest.New(t, service, func(r llm.Request) llmtest.Answer {
			heard = r
			answer := busy(r)
			answer.Calls[0].ID = fmt.Sprint("call_", len(r.Messages), strings.Repeat("x", map[string]int{llm.Responses: 50}[service]))
			answer.Calls[1].ID = fmt.Sprint("other_", len(r.Messages))
			return answer
		})
		request = turns(t, connect(t, server.Config()), request, 3)
		expect.SameList(t, server.Altered())
		expect.Same(t, len(heard.Messages), len(request.Messages)-2)
	}
}

// Source: Anthropic's "Prefix checks on thinking blocks".
func TestReasoningIsLeftOutOnceWhatCameBeforeItChanges(t *testing.T) {
	for name, change := range map[string]func(*llm.Request){
		"instructions": func(r *llm.Request) { r.System = "Be kind." },
		"tools":        func(r *llm.Request) { r.Tools[0].Description = "Sums." },
		"a result":     func(r *llm.Request) { r.Messages[2].Results[0].Content = "withheld" },
	} {
		server := llmtest.New(t, llm.Anthropic, busy)
		client := connect(t, server.Config())
		request := turns(t, client, question(), 3)
		change(&request)
		turns(t, client, request, 3)
		expect.SameList(t, server.Refusals())
		expect.Same(t, len(server.Altered()), map[string]int{"instructions": 3, "tools": 3, "a result": 2}[name])
	}
}

func TestReasoningThatIsRefusedIsNotSentAgain(t *testing.T) {
	for _, service := range []string{llm.Anthropic, llm.Responses, llmtest.Gemini} {
		server := llmtest.New(t, service, busy)
		client := connect(t, server.Config())
		request := turns(t, client, question(), 1)
		original := request.Messages[1].Original
		original.JSON = strings.NewReplacer(`signature":"`, `signature":"x`, `encrypted_content":"`, `encrypted_content":"x`).Replace(original.JSON)
		turns(t, client, request, 3)
		expect.Same(t, len(server.Altered()), 1)
		// Gemini goes on to ask for a stand-in.
		expect.Same(t, len(server.Refusals()), 1+map[string]int{llmtest.Gemini: 1}[service])
	}
}

func TestTextIsHeardAsItComes(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		heard := make(chan string, 2)
		request := question()
		request.Hear = func(text string) { heard <- text }
		var midway string
		reply := complete(t, llmtest.New(t, service, llmtest.Script(llmtest.Answer{Text: "Äcme", Midway: func() { midway = <-heard }})), request)
		expect.SameList(t, []string{midway, <-heard, reply.Text}, "Äc", "Äcme", "Äcme")
	})
}

// Sources: finish_reason and incomplete_details in OpenAI's SDK, and StopReason in Anthropic's.
func TestAFilteredAnswerIsNoAnswer(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		answer := busy(llm.Request{})
		answer.Filtered = true
		reply, err := connect(t, llmtest.New(t, service, llmtest.Script(answer)).Config()).Complete(t.Context(), question())
		expect.Error(t, err, "content filter stopped the answer")
		expect.Same(t, fmt.Sprint(reply.Text, len(reply.Calls), reply.Usage), "0 {10 5}")
	})
}

// Sources: Anthropic's "Prompt caching"; prompt_cache_key in OpenAI's SDK.
func TestAConversationIsCachedAndNothingElse(t *testing.T) {
	for service, want := range map[string]struct {
		mark  string
		count int
	}{llm.Anthropic: {`"cache_control":{"type":"ephemeral"}`, 3}, llm.Responses: {`"prompt_cache_key":"one"`, 1}} {
		server := llmtest.New(t, service, busy)
		complete(t, server, question())
		turns(t, connect(t, server.Config()), question(), 5)
		expect.Lacks(t, server.Bodies()[0], "cache")
		expect.Same(t, strings.Count(server.Bodies()[5], want.mark), want.count)
	}
}

func TestTheOutputLimitCanBeSet(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		server := llmtest.New(t, service, busy)
		config := server.Config()
		config.MaxTokens = 32000
		turns(t, connect(t, config), question(), 1)
		expect.Contains(t, server.Bodies()[len(server.Bodies())-1], `_tokens":32000`)
	})
}

// Source: DeepSeek's refusal of image_url, which has a model that reads no pictures told so.
func TestImagesGoAsImages(t *testing.T) {
	image, ok := llm.ReadImage(pixel)
	_, text := llm.ReadImage("PHN2Zz4=")
	expect.Same(t, fmt.Sprint(image.Type, ok, text), "image/pngtrue false")
	eachService(t, func(t *testing.T, service string) {
		var heard llm.ToolResult
		server := llmtest.New(t, service, func(r llm.Request) llmtest.Answer {
			if len(r.Messages) > 2 {
				heard = r.Messages[2].Results[1]
			}
			return busy(r)
		})
		client := connect(t, server.Config())
		request := turns(t, client, question(), 1)
		request.Messages[2].Results[1].Images = []llm.Image{image}
		turns(t, client, request, 2)
		expect.SameList(t, server.Altered())
		expect.Same(t, slices.Equal(heard.Images, []llm.Image{image}), service != llmtest.DeepSeek)
		expect.Same(t, strings.Contains(heard.Content, "images are left out"), service == llmtest.DeepSeek)
	})
}

// Source: anthropics/claude-code#79418.
func TestPropertiesWithOddNamesKeepThem(t *testing.T) {
	request := question()
	request.Tools[0].Schema = json.RawMessage(`{"required":["$top"],"properties":{"$top":{"type":"integer"},"top":{"$ref":"#/properties/$top"},
		"by":{"type":"array","items":{"anyOf":[{"properties":{"größe[]":true}}]}}}}`)
	server := llmtest.New(t, llm.Anthropic, func(r llm.Request) llmtest.Answer {
		expect.Contains(t, string(r.Tools[0].Schema), `"description":"This is $top."`)
		var schema struct {
			Required   []string
			Properties map[string]struct {
				Ref   string `json:"$ref"`
				Items struct {
					AnyOf []struct{ Properties map[string]bool }
				}
			}
		}
		expect.NoError(t, json.Unmarshal(r.Tools[0].Schema, &schema))
		expect.Same(t, schema.Properties["top"].Ref, "#/properties/"+schema.Required[0])
		by, _ := json.Marshal(schema.Properties["by"].Items.AnyOf[0].Properties)
		return llmtest.Call("sum", fmt.Sprintf(`{%q:9007199254740993,"top":2,"by":[%s]}`, schema.Required[0], by))
	})
	request = turns(t, connect(t, server.Config()), request, 2)
	expect.Same(t, request.Messages[1].Calls[0].Arguments, `{"$top":9007199254740993,"top":2,"by":[{"größe[]":true}]}`)
	expect.SameList(t, slices.Concat(server.Refusals(), server.Altered()))
}

// Source: "Thinking mode does not support this tool_choice", as DeepSeek's users report it.
func TestEveryServiceCanBeMadeToCallATool(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		request := question()
		request.ForceTool = "sum"
		expect.Same(t, len(complete(t, llmtest.New(t, service, llmtest.Script(llmtest.Call("sum", "{}"))), request).Calls), 1)
	})
}

// Sources: Ollama's docs on context length and on /api/ps; ollama/ollama#3839.
func TestAnAnswerToAPromptThatOllamaCutIsRefused(t *testing.T) {
	server := llmtest.New(t, llmtest.Ollama, llmtest.Fit)
	server.Context.Store(4096)
	client, request := connect(t, server.Config()), question()
	complete(t, server, request)
	request.System = strings.Repeat("Be brief. ", 2000)
	reply, err := client.Complete(t.Context(), request)
	expect.Error(t, err, "reads only 4096 tokens")
	expect.Same(t, len(reply.Calls), 0)
	expect.Error(t, client.Probe(t.Context()), "OLLAMA_CONTEXT_LENGTH=64000")
}

func TestTheProbeMakesAWholeRoundTrip(t *testing.T) {
	eachService(t, func(t *testing.T, service string) {
		server := llmtest.New(t, service, llmtest.Fit)
		expect.NoError(t, connect(t, server.Config()).Probe(t.Context()))
		expect.SameList(t, server.Altered())
	})
	call := llmtest.Call("getTicket", `{"values":{"desk":"front"}}`)
	for cause, script := range map[string][]llmtest.Answer{
		"did not call the tool":     {{Text: "ready"}},
		"did not make the call":     {llmtest.Call("getTicket", `{"values":{}}`)},
		"did not repeat its result": {call, {Text: "It is 42."}},
		"output limit of 8192":      {{Truncated: true}},
		// Source: Gemini's errors are a list, as in openai/openai-agents-python#2137.
		"(HTTP 403): Not in your region. Check the key": {call, {Status: 403, Text: "Not in your region."}},
	} {
		expect.Error(t, connect(t, llmtest.New(t, llmtest.Gemini, llmtest.Script(script...)).Config()).Probe(t.Context()), cause)
	}
}

// Sources: NousResearch/hermes-agent#20154, charmbracelet/crush#279 and vllm-project/vllm#6862.
func TestRolesAlternateAfterAFailureOrAStop(t *testing.T) {
	again := llm.Message{Role: llm.User, Text: "Again."}
	eachService(t, func(t *testing.T, service string) {
		server := llmtest.New(t, service, busy)
		client, request := connect(t, server.Config()), question()
		request.Messages = append(request.Messages, again)
		request = turns(t, client, request, 1)
		request.Messages[len(request.Messages)-1].Text = "A new day."
		request.Messages = append(request.Messages, again, again)
		turns(t, client, request, 2)
		expect.SameList(t, server.Altered())
		last := server.Bodies()[len(server.Bodies())-1]
		expect.Same(t, strings.Count(last, "Again."), 3)
		expect.Contains(t, last, "Who is owed most?", "A new day.")
	})
}
