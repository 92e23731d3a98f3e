package llmtest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"remit/internal/lib/llm"
)

// anthropic is a Claude that always thinks, and binds each thinking block to all that came before it. See Anthropic's
// "Preserved thinking" and "Progress updates".
type anthropic struct{}

type anthropicRequest struct {
	Model     string
	Stream    bool
	MaxTokens int `json:"max_tokens"`
	System    anthropicContent
	Messages  []anthropicMessage
	Tools     []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	ToolChoice struct{ Type, Name string } `json:"tool_choice"`
	Thinking   struct{ Type, Display string }
}

type anthropicMessage struct {
	Role    llm.Role
	Content anthropicContent
}

type anthropicBlock struct {
	Type, Text, ID, Name, Thinking, Signature string
	Input, Citations, Caller                  json.RawMessage `json:",omitempty"`
	Content                                   anthropicContent
	ToolUseID                                 string `json:"tool_use_id"`
	IsError                                   bool   `json:"is_error"`
	Source                                    struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	CacheControl cacheMark `json:"cache_control"`
}

// anthropicContent is a list of blocks, or a text in place of one.
type anthropicContent []anthropicBlock

func (c *anthropicContent) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte(`[{"type":"text","text":`), data, []byte("}]"))
	}
	return decodeStrictly(data, (*[]anthropicBlock)(c))
}

// cacheMark is no part of what a signature covers.
type cacheMark struct{ Type string }

func (cacheMark) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// sign returns the signature of a thinking block that follows some messages and some blocks of its own turn.
func (r anthropicRequest) sign(messages int, blocks []anthropicBlock) string {
	return signature(r.System, r.Tools, r.Messages[:messages], append([]anthropicBlock{}, blocks...))
}

func (anthropic) decode(header http.Header, body []byte) (llm.Request, error) {
	var wire anthropicRequest
	err := decodeStrictly(body, &wire)
	request := llm.Request{ForceTool: wire.ToolChoice.Name}
	switch {
	case err != nil:
		return request, err
	case !slices.Contains([]string{"2023-06-01", "2026-10-21"}, header.Get("Anthropic-Version")):
		return request, errors.New("anthropic-version: header is required")
	case wire.MaxTokens < 1:
		return request, errors.New("max_tokens: must be at least 1")
	case (wire.ToolChoice.Type == "tool") != (wire.ToolChoice.Name != ""):
		return request, errors.New("tool_choice: a name goes with type tool")
	case wire.ToolChoice.Type == "tool" && wire.Thinking.Type != "":
		return request, errors.New("thinking may not be enabled when tool_choice forces tool use")
	case bytes.Count(body, []byte(`"cache_control":`)) > 4:
		return request, errors.New("a maximum of 4 blocks with cache_control may be provided")
	case len(wire.Messages) > 0 && wire.Messages[len(wire.Messages)-1].Role != llm.User:
		return request, errors.New("the conversation must end with a user message")
	}
	for _, block := range wire.System {
		request.System += block.Text
	}
	for i, tool := range wire.Tools {
		if schema := parse(tool.InputSchema); !portableKeys(schema) {
			return request, fmt.Errorf("tools.%d.custom.input_schema.properties: Property keys should match pattern '%s'", i, propertyKey)
		}
		request.Tools = append(request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
	}
	for i, message := range wire.Messages {
		for j, block := range message.Content {
			if block.Type == "thinking" && block.Signature != wire.sign(i, message.Content[:j]) {
				return request, fmt.Errorf("messages.%d.content.%d: Invalid `signature` in `thinking` block. The block is bound to a different conversation", i, j)
			}
		}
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
			result := llm.ToolResult{CallID: block.ToolUseID, IsError: block.IsError}
			for _, part := range block.Content {
				if result.Content += part.Text; part.Type != "image" {
					continue
				}
				if data, _ := base64.StdEncoding.DecodeString(part.Source.Data); http.DetectContentType(data) != part.Source.MediaType {
					return nil, errors.New("image does not match the provided media type")
				}
				result.Images = append(result.Images, llm.Image{Type: part.Source.MediaType, Base64: part.Source.Data})
			}
			messages = addResult(messages, result)
		case role == llm.Assistant && block.Type == "thinking":
		case role == llm.Assistant && block.Type == "text":
			turn.Text += block.Text
		case role == llm.Assistant && block.Type == "tool_use" && identifier.MatchString(block.ID):
			turn.Calls = append(turn.Calls, llm.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		default:
			return nil, fmt.Errorf("role %q cannot hold this %q block", role, block.Type)
		}
	}
	if role == llm.Assistant {
		messages = append(messages, turn)
	}
	return messages, nil
}

// encode thinks, speaks, and thinks again before the calls.
func (anthropic) encode(body []byte, answer Answer) (whole object, events, content []object) {
	var request anthropicRequest
	_ = json.Unmarshal(body, &request) // decode has accepted it
	message := func(content []object, stop any, output int) object {
		return object{
			"id": "msg_test", "type": "message", "role": "assistant", "model": Model, "content": content, "stop_reason": stop, "stop_sequence": nil,
			"usage": object{"input_tokens": 1, "cache_read_input_tokens": answer.Usage.Input - 1, "output_tokens": output},
		}
	}
	events = []object{{"type": "message_start", "message": message([]object{}, nil, 1)}, {"type": "ping"}}
	add := func(block, start object, deltas ...object) {
		index := len(content)
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": with(block, start)})
		for _, delta := range deltas {
			if delta != nil {
				delta = object{"type": "content_block_delta", "index": index, "delta": delta}
			}
			events = append(events, delta)
		}
		events, content = append(events, object{"type": "content_block_stop", "index": index}), append(content, block)
	}
	think := func(thought string) {
		if request.Thinking.Display != "summarized" {
			thought = ""
		}
		var before []anthropicBlock
		_ = json.Unmarshal([]byte(canonical(content)), &before)
		signed := request.sign(len(request.Messages), before)
		add(object{"type": "thinking", "thinking": thought, "signature": signed}, object{"thinking": "", "signature": ""},
			object{"type": "thinking_delta", "thinking": thought}, object{"type": "signature_delta", "signature": signed})
	}
	think("")
	if first, second := halves(answer.Text); answer.Text != "" {
		add(object{"type": "text", "text": answer.Text, "citations": nil}, object{"text": ""},
			object{"type": "text_delta", "text": first}, nil, object{"type": "text_delta", "text": second})
	}
	if len(answer.Calls) > 0 {
		think(answer.Thought)
	}
	for _, call := range answer.Calls {
		var input any = call.Arguments
		if arguments := []byte(cmp.Or(call.Arguments, "{}")); json.Valid(arguments) {
			input = json.RawMessage(arguments)
		}
		first, second := halves(call.Arguments)
		add(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input, "caller": object{"type": "direct"}}, object{"input": object{}},
			object{"type": "input_json_delta", "partial_json": first}, object{"type": "input_json_delta", "partial_json": second})
	}
	stop := answer.ending("end_turn", "tool_use", "max_tokens", "refusal")
	return message(content, stop, answer.Usage.Output), slices.Concat(events, []object{
		{"type": "message_delta", "delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": object{"input_tokens": nil, "output_tokens": answer.Usage.Output}},
		{"type": "message_stop"},
	}), content
}
