package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
)

// anthropic speaks the Messages API.
type anthropic struct {
	config    Config
	transport *transport
	// cannotForce remembers that the model refuses a tool_choice.
	cannotForce atomic.Bool
}

type anthropicRequest struct {
	Model      string             `json:"model"`
	MaxTokens  int                `json:"max_tokens"`
	System     string             `json:"system,omitempty"`
	Messages   []anthropicMessage `json:"messages"`
	Tools      []anthropicTool    `json:"tools,omitempty"`
	ToolChoice *anthropicBlock    `json:"tool_choice,omitempty"`
}

type anthropicMessage struct {
	Role    Role  `json:"role"`
	Content []any `json:"content"` // each an anthropicBlock, or thinking as it came
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type anthropicBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

type anthropicResponse struct {
	Type       string            `json:"type"`
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      struct {
		Input      int `json:"input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		Output     int `json:"output_tokens"`
	} `json:"usage"`
}

func (a *anthropic) complete(ctx context.Context, request Request) (Reply, error) {
	force, thinking := request.ForceTool != "" && !a.cannotForce.Load(), true
	for {
		reply, err := a.send(ctx, a.encode(request, force, thinking))
		switch {
		case force && objectsTo(err, "tool_choice"):
			force = false
			a.cannotForce.Store(true)
		case thinking && objectsTo(err, "thinking"):
			// Thinking is signed over all that came before it, so a change of tools or system prompt voids it.
			thinking = false
		default:
			return reply, err
		}
	}
}

func (a *anthropic) encode(request Request, force, thinking bool) anthropicRequest {
	wire := anthropicRequest{Model: a.config.Model, MaxTokens: request.MaxTokens, System: request.System}
	for _, tool := range request.Tools {
		wire.Tools = append(wire.Tools, anthropicTool{tool.Name, tool.Description, tool.Schema})
	}
	if force {
		wire.ToolChoice = &anthropicBlock{Type: "tool", Name: request.ForceTool}
	}
	for _, message := range request.Messages {
		if !thinking {
			message.Thinking = nil
		}
		wire.Messages = append(wire.Messages, anthropicMessage{message.Role, anthropicContent(message)})
	}
	return wire
}

// anthropicContent returns a message's blocks in the order that the API demands.
func anthropicContent(message Message) []any {
	var blocks []any
	for _, thought := range message.Thinking {
		blocks = append(blocks, json.RawMessage(thought))
	}
	for _, r := range message.Results {
		blocks = append(blocks, anthropicBlock{Type: "tool_result", ToolUseID: r.CallID, Content: r.Content, IsError: r.IsError})
	}
	if message.Text != "" {
		blocks = append(blocks, anthropicBlock{Type: "text", Text: message.Text})
	}
	for _, call := range message.Calls {
		blocks = append(blocks, anthropicBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
	}
	return blocks
}

func (a *anthropic) send(ctx context.Context, wire anthropicRequest) (Reply, error) {
	body, err := json.Marshal(wire)
	if err != nil {
		return Reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.config.baseURL()+"/messages", bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("X-Api-Key", a.config.Key)
	response, err := a.transport.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	var answer anthropicResponse
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return Reply{}, err
	}
	return answer.reply()
}

func (r anthropicResponse) reply() (Reply, error) {
	if r.Type != "message" {
		return Reply{}, errNoReply
	}
	reply := Reply{
		Usage:     Usage{Input: r.Usage.Input + r.Usage.CacheWrite + r.Usage.CacheRead, Output: r.Usage.Output},
		Truncated: r.StopReason == "max_tokens" || r.StopReason == "model_context_window_exceeded",
	}
	for _, raw := range r.Content {
		var block anthropicBlock
		if err := json.Unmarshal(raw, &block); err != nil {
			return Reply{}, err
		}
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			reply.Calls = append(reply.Calls, ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "thinking", "redacted_thinking":
			reply.Thinking = append(reply.Thinking, string(raw))
		}
	}
	if r.StopReason == "refusal" {
		reply.Message = Message{Text: "The model declined to answer."}
	}
	return reply, nil
}
