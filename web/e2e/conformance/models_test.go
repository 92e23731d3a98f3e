//go:build conformance

package conformance_test

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/demo"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

//go:embed models.mjs
var readModels string

// sdkDir is the folder in which the SDKs are installed.
func sdkDir(t *testing.T) string {
	compiler, err := exec.LookPath("tsc")
	expect.NoError(t, err)
	return filepath.Join(filepath.Dir(compiler), "..", "..")
}

// typeErrors has TypeScript check requests against the SDKs' types. They are literals, so a field too many is an error.
func typeErrors(t *testing.T, exchanges []llmtest.Exchange) string {
	types := map[string]string{
		"/v1/messages": "Anthropic.MessageCreateParams", "/v1/responses": "OpenAI.Responses.ResponseCreateParams",
		"/v1/chat/completions": "OpenAI.ChatCompletionCreateParams", "/v1/embeddings": "OpenAI.EmbeddingCreateParams",
	}
	lines := []string{`import type Anthropic from "@anthropic-ai/sdk";`, `import type OpenAI from "openai";`}
	for i, exchange := range exchanges {
		lines = append(lines, fmt.Sprintf("export const request%d: %s = %s;", i, types[exchange.Path], exchange.Body))
	}
	file := filepath.Join(sdkDir(t), "requests.mts")
	expect.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600))
	defer os.Remove(file)
	tsc := exec.CommandContext(t.Context(), "tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", file)
	tsc.Dir = sdkDir(t)
	out, err := tsc.CombinedOutput()
	if err != nil {
		return fmt.Sprint(err, ": ", string(out))
	}
	return ""
}

func TestTheSDKsTypesAcceptWhatRemitSendsToModels(t *testing.T) {
	s := webtest.New(t)
	_, err := demo.Install(t.Context(), s.Core)
	s.Must(err)
	agent, conversation := s.Agent("demo", "bookkeeper"), ""
	image, _ := llm.ReadImage("R0lGODlhAQABAAAAACw=")
	var exchanges []llmtest.Exchange
	// One conversation goes from service to service, so each gets both its own turns and those of the others.
	for _, service := range []string{llm.OpenAI, llm.Anthropic, llm.Responses, llmtest.GPT, llm.OpenAI} {
		server := llmtest.New(t, service, func(r llm.Request) llmtest.Answer {
			if len(r.Tools) == 1 || len(r.Messages[len(r.Messages)-1].Results) > 0 {
				return llmtest.Fit(r)
			}
			return llmtest.Answer{Text: "Looking.", Thought: "Hm.", Calls: []llm.ToolCall{{Name: "listRecords", Arguments: `{"table": "vendors", "limit": 1}`}, {Name: "none"}}}
		})
		config := server.Config()
		if service != llm.Anthropic {
			config.EmbeddingModel = llmtest.EmbeddingModel
		}
		s.Must(s.Models.Test(t.Context(), config))
		s.Must(s.Models.Save(t.Context(), audit.Actor{}, config))
		for range 2 {
			conversation = agent.Do("POST", "/agent/messages", `{"message": "Who?", "conversation_uid": "`+conversation+`"}`).Want(200, "completed").Text("conversation_uid")
		}
		client, err := s.Models.Client(t.Context())
		s.Must(err)
		_, err = client.Complete(t.Context(), llm.Request{Tools: []llm.Tool{{Name: "look"}}, ForceTool: "look", Messages: []llm.Message{
			{Role: llm.User, Text: "Look."}, {Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "look"}}},
			{Role: llm.User, Text: "Well?", Results: []llm.ToolResult{{CallID: "a", Images: []llm.Image{image}}}},
		}})
		s.Must(err)
		exchanges = append(exchanges, server.Exchanges()...)
	}
	t.Log(len(exchanges), "requests")
	expect.Same(t, typeErrors(t, exchanges), "")

	last := exchanges[len(exchanges)-1]
	last.Body = strings.Replace(last.Body, `"tool_call_id"`, `"call_id"`, 1)
	expect.Contains(t, typeErrors(t, []llmtest.Exchange{last}), "call_id")
}

// Gemini is left out: its streamed calls have no index, which OpenAI's SDK needs.
func TestTheSDKsReadWhatTheMockModelsAnswer(t *testing.T) {
	for service, api := range map[string]string{
		llm.Anthropic: "messages", llm.Responses: "responses", llm.OpenAI: "completions",
		llmtest.DeepSeek: "completions", llmtest.Ollama: "completions", llmtest.LlamaCPP: "completions",
	} {
		config := llmtest.New(t, service, func(llm.Request) llmtest.Answer {
			return llmtest.Answer{Text: "Looking.", Thought: "Hm.", Calls: []llm.ToolCall{{Name: "sum", Arguments: `{"n":1}`}}}
		}).Config()
		node := exec.CommandContext(t.Context(), "node", "--input-type=module")
		node.Dir, node.Stdin, node.Stderr = sdkDir(t), strings.NewReader(readModels), t.Output()
		node.Env = append(os.Environ(), "MODEL_API="+api, "MODEL_URL="+config.URL, "MODEL_KEY="+config.Key, "MODEL="+config.Model)
		out, err := node.Output()
		expect.NoError(t, err)
		expect.Same(t, service+string(out), service+strings.Repeat("Looking. {\"n\":1} 5\n", 2)+"NotFoundError true\n")
	}
}
