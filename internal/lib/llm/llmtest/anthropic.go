package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"remit/internal/lib/llm"
)

type anthropic struct{}

type anthropicRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	System    string
	Messages  []struct {
		Role    llm.Role
		Content []anthropicBlock
	}
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	ToolChoice struct{ Type, Name string } `json:"tool_choice"`
}

type anthropicBlock struct {
	Type, Text, ID, Name, Content string
	Input                         json.RawMessage
	ToolUseID                     string `json:"tool_use_id"`
	IsError                       bool   `json:"is_error"`
}

func (anthropic) authorized(header http.Header) bool { return header.Get("X-Api-Key") == Key }

func (anthropic) decode(header http.Header, body []byte) (llm.Request, error) {
	var wire anthropicRequest
	err := decodeStrictly(body, &wire)
	request := llm.Request{System: wire.System, MaxTokens: wire.MaxTokens, ForceTool: wire.ToolChoice.Name}
	switch {
	case err != nil:
		return request, err
	case header.Get("Anthropic-Version") != "2023-06-01":
		return request, errors.New("anthropic-version: header is required")
	case wire.MaxTokens < 1:
		return request, errors.New("max_tokens: must be at least 1")
	case (wire.ToolChoice.Type == "tool") != (wire.ToolChoice.Name != ""):
		return request, errors.New("tool_choice: a name goes with type tool")
	case len(wire.Messages) > 0 && wire.Messages[len(wire.Messages)-1].Role != llm.User:
		return request, errors.New("the conversation must end with a user message")
	}
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
	}
	for i, message := range wire.Messages {
		if request.Messages, err = addBlocks(request.Messages, message.Role, message.Content); err != nil {
			return request, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return request, nil
}

func addBlocks(messages []llm.Message, role llm.Role, blocks []anthropicBlock) ([]llm.Message, error) {
	if len(blocks) == 0 {
		return nil, errors.New("all messages must have non-empty content")
	}
	turn := llm.Message{Role: role}
	for _, block := range blocks {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			return nil, errors.New("text content blocks must contain non-whitespace text")
		case role == llm.User && block.Type == "text":
			messages = addUserText(messages, block.Text)
		case role == llm.User && block.Type == "tool_result":
			messages = addResult(messages, llm.ToolResult{CallID: block.ToolUseID, Content: block.Content, IsError: block.IsError})
		case role == llm.Assistant && block.Type == "text":
			turn.Text += block.Text
		case role == llm.Assistant && block.Type == "tool_use":
			turn.Calls = append(turn.Calls, llm.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		default:
			return nil, fmt.Errorf("role %q cannot hold a %q block", role, block.Type)
		}
	}
	if role == llm.Assistant {
		messages = append(messages, turn)
	}
	return messages, nil
}

func (anthropic) encode(answer Answer) object {
	content, stop := []object{}, "end_turn"
	if answer.Text != "" {
		content = append(content, object{"type": "text", "text": answer.Text})
	}
	for _, call := range answer.Calls {
		var input any = call.Arguments
		if arguments := []byte(cmp.Or(call.Arguments, "{}")); json.Valid(arguments) {
			input = json.RawMessage(arguments)
		}
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input})
		stop = "tool_use"
	}
	if answer.Truncated {
		stop = "max_tokens"
	}
	return object{
		"id": "msg_test", "type": "message", "role": "assistant", "model": Model, "content": content,
		"stop_reason": stop, "stop_sequence": nil,
		"usage": object{"input_tokens": answer.Usage.Input, "output_tokens": answer.Usage.Output},
	}
}

func (anthropic) failure(status int, message string) object {
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}
	return object{"type": "error", "error": object{"type": cmp.Or(kinds[status], "api_error"), "message": message}}
}
