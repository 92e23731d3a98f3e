package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/sashabaranov/go-openai"
)

// openAI speaks the Chat Completions and Embeddings APIs.
type openAI struct {
	config Config
	client *openai.Client
	// renamedLimit remembers that the model wants max_completion_tokens. The old max_tokens is tried first, because
	// a server that knows only that one ignores the other, while one that wants the new name says so.
	renamedLimit atomic.Bool
}

func newOpenAI(config Config, transport *transport) *openAI {
	settings := openai.DefaultConfig(config.Key)
	settings.BaseURL, settings.HTTPClient = config.baseURL(), transport
	return &openAI{config: config, client: openai.NewClientWithConfig(settings)}
}

func (o *openAI) complete(ctx context.Context, request Request) (Reply, error) {
	renamed := o.renamedLimit.Load()
	response, err := o.client.CreateChatCompletion(ctx, o.encode(request, renamed))
	if !renamed && (errors.Is(err, openai.ErrReasoningModelMaxTokensDeprecated) || objectsTo(err, "Use 'max_completion_tokens'")) {
		o.renamedLimit.Store(true)
		response, err = o.client.CreateChatCompletion(ctx, o.encode(request, true))
	}
	if err != nil {
		return Reply{}, err
	}
	if len(response.Choices) == 0 {
		return Reply{}, errNoReply
	}
	choice := response.Choices[0]
	reply := Reply{
		Message:   Message{Text: cmp.Or(choice.Message.Content, choice.Message.Refusal)},
		Usage:     Usage{Input: response.Usage.PromptTokens, Output: response.Usage.CompletionTokens},
		Truncated: choice.FinishReason == openai.FinishReasonLength,
	}
	for _, part := range choice.Message.MultiContent {
		reply.Text += part.Text
	}
	for _, call := range choice.Message.ToolCalls {
		reply.Calls = append(reply.Calls, ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return reply, nil
}

func (o *openAI) encode(request Request, renamedLimit bool) openai.ChatCompletionRequest {
	wire := openai.ChatCompletionRequest{Model: o.config.Model}
	if renamedLimit {
		wire.MaxCompletionTokens = request.MaxTokens
	} else {
		wire.MaxTokens = request.MaxTokens //nolint:staticcheck // the only name that Ollama documents
	}
	if request.System != "" {
		wire.Messages = append(wire.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: request.System})
	}
	for _, message := range request.Messages {
		wire.Messages = append(wire.Messages, openAIMessages(message)...)
	}
	for _, tool := range request.Tools {
		function := &openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
		wire.Tools = append(wire.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
	}
	if request.ForceTool != "" {
		wire.ToolChoice = "required" // it is the only tool sent; llama.cpp ignores a choice by name
	}
	if len(wire.Tools) > 0 && (wire.Model == openai.GPT6Sol || wire.Model == openai.GPT6Luna) {
		wire.ReasoningEffort = openai.ReasoningEffortNone // these call tools here only when not reasoning
	}
	return wire
}

// openAIMessages returns a message for each result, and then one for the rest of the turn.
func openAIMessages(message Message) []openai.ChatCompletionMessage {
	var wire []openai.ChatCompletionMessage
	for _, result := range message.Results {
		if result.IsError {
			result.Content = "Error: " + result.Content // the format has no flag for it
		}
		wire = append(wire, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: result.CallID, Content: result.Content})
	}
	turn := openai.ChatCompletionMessage{Role: string(message.Role), Content: message.Text}
	for _, call := range message.Calls {
		function := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
		turn.ToolCalls = append(turn.ToolCalls, openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function})
	}
	if turn.Content == "" && len(turn.ToolCalls) == 0 {
		return wire
	}
	return append(wire, turn)
}

// embed returns the vectors of texts in order, and the tokens used.
func (o *openAI) embed(ctx context.Context, texts []string) ([][]float32, int, error) {
	response, err := o.client.CreateEmbeddings(ctx, openai.EmbeddingRequest{Input: texts, Model: openai.EmbeddingModel(o.config.EmbeddingModel)})
	if err != nil {
		return nil, 0, err
	}
	if len(response.Data) != len(texts) {
		return nil, response.Usage.PromptTokens, errVectors
	}
	slices.SortStableFunc(response.Data, func(a, b openai.Embedding) int { return cmp.Compare(a.Index, b.Index) })
	vectors := make([][]float32, len(texts))
	for i, item := range response.Data {
		vectors[i] = item.Embedding
	}
	return vectors, response.Usage.PromptTokens, nil
}
