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

const maxOpenAITools = 128

type openAI struct{}

type openAIRequest struct {
	Model               string
	Stream              bool
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	ToolChoice          string `json:"tool_choice"`
	Messages            []openAIMessage
	Tools               []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
}

type openAIMessage struct {
	Role, Content string
	ToolCallID    string `json:"tool_call_id"`
	ToolCalls     []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (openAI) authorized(header http.Header) bool {
	return header.Get("Authorization") == "Bearer "+Key
}

func (openAI) decode(_ http.Header, body []byte) (llm.Request, error) {
	var wire openAIRequest
	err := decodeStrictly(body, &wire)
	request := llm.Request{MaxTokens: cmp.Or(wire.MaxTokens, wire.MaxCompletionTokens)}
	switch {
	case err != nil:
		return request, err
	case wire.MaxTokens != 0 && wire.MaxCompletionTokens != 0:
		return request, errors.New("set only one limit on tokens")
	case len(wire.Tools) > maxOpenAITools:
		return request, fmt.Errorf("tools: array too long, expected at most %d", maxOpenAITools)
	case wire.ToolChoice != "" && len(wire.Tools) == 0:
		return request, errors.New("tool_choice is only allowed when tools are specified")
	case wire.ToolChoice == "required" && len(wire.Tools) == 1:
		request.ForceTool = wire.Tools[0].Function.Name
	}
	for i, tool := range wire.Tools {
		if tool.Type != "function" {
			return request, fmt.Errorf("tools.%d.type: must be function", i)
		}
		f := tool.Function
		request.Tools = append(request.Tools, llm.Tool{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	for i, message := range wire.Messages {
		if err := message.addTo(&request); err != nil {
			return request, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return request, nil
}

func (m openAIMessage) addTo(request *llm.Request) error {
	if m.Content == "" && (m.Role != "assistant" || len(m.ToolCalls) == 0) {
		return errors.New("content is required")
	}
	switch m.Role {
	case "system":
		request.System += m.Content
	case "user":
		request.Messages = addUserText(request.Messages, m.Content)
	case "tool":
		content, failed := strings.CutPrefix(m.Content, "Error: ")
		request.Messages = addResult(request.Messages, llm.ToolResult{CallID: m.ToolCallID, Content: content, IsError: failed})
	case "assistant":
		turn := llm.Message{Role: llm.Assistant, Text: m.Content}
		for _, call := range m.ToolCalls {
			if call.Type != "function" {
				return errors.New("a tool call's type must be function")
			}
			turn.Calls = append(turn.Calls, llm.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		request.Messages = append(request.Messages, turn)
	default:
		return fmt.Errorf("unknown role %q", m.Role)
	}
	return nil
}

func (openAI) encode(answer Answer) object {
	message, finish := object{"role": "assistant", "content": nil}, "stop"
	if answer.Text != "" {
		message["content"] = answer.Text
	}
	var calls []object
	for _, call := range answer.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
	}
	if len(calls) > 0 {
		message["tool_calls"], finish = calls, "tool_calls"
	}
	if answer.Truncated {
		finish = "length"
	}
	in, out := answer.Usage.Input, answer.Usage.Output
	return object{
		"id": "chatcmpl-test", "object": "chat.completion", "created": 0, "model": Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out},
	}
}

func (openAI) failure(status int, message string) object {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "param": nil, "code": nil}}
}
