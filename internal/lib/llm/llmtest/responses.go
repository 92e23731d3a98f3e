package llmtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"remit/internal/lib/llm"
)

// responses is the Responses API with a model that reasons. It stores nothing, so an item must come back whole.
type responses struct{}

type responseRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	Include             []string
	MaxOutputTokens     int    `json:"max_output_tokens"`
	ToolChoice          string `json:"tool_choice"`
	PromptCacheKey      string `json:"prompt_cache_key"`
	Reasoning           struct{ Summary string }
	Input               []responseItem
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
}

type responseItem struct {
	Type, ID, Status, Phase, Name, Arguments string
	Role                                     llm.Role
	CallID                                   string `json:"call_id"`
	Content, Output                          content
	Summary                                  json.RawMessage
	Encrypted                                string `json:"encrypted_content"`
}

func (responses) decode(_ http.Header, body []byte) (llm.Request, error) {
	var wire responseRequest
	err := decodeStrictly(body, &wire)
	request := llm.Request{System: wire.Instructions}
	switch {
	case err != nil:
		return request, err
	case wire.Store == nil || *wire.Store:
		return request, errors.New("store: the service would keep this request")
	case wire.MaxOutputTokens < 16:
		return request, errors.New("max_output_tokens: must be at least 16")
	case wire.ToolChoice == "required" && len(wire.Tools) == 1:
		request.ForceTool = wire.Tools[0].Name
	}
	for i, tool := range wire.Tools {
		if tool.Type != "function" || tool.Strict == nil || *tool.Strict {
			return request, fmt.Errorf("tools.%d: must be a function, and a strict one requires every property", i)
		}
		request.Tools = append(request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	reasoned := false
	for i, item := range wire.Input {
		reasoned = item.Type == "reasoning" || reasoned && item.ID != ""
		if item.ID != "" && !reasoned {
			return request, fmt.Errorf("input.%d: Item '%s' was provided without its required 'reasoning' item", i, item.ID)
		}
		if request.Messages, err = item.addTo(request.Messages); err != nil {
			return request, fmt.Errorf("input.%d: %w", i, err)
		}
	}
	return request, nil
}

func (item responseItem) addTo(messages []llm.Message) ([]llm.Message, error) {
	switch {
	case item.Type == "function_call_output":
		return addResult(messages, item.Output.result(item.CallID)), nil
	case item.Type == "message" && item.Role == llm.User:
		return addUserText(messages, item.Content.text), nil
	case len(messages) == 0 || messages[len(messages)-1].Role != llm.Assistant:
		messages = append(messages, llm.Message{Role: llm.Assistant})
	}
	turn := &messages[len(messages)-1]
	switch {
	case item.Type == "reasoning" && item.Encrypted != signature(item.ID):
		return nil, fmt.Errorf("the encrypted content for item %s could not be verified", item.ID)
	case item.Type == "reasoning" && item.Summary != nil:
	case item.Type == "message" && item.Role == llm.Assistant:
		turn.Text += item.Content.text
	case item.Type == "function_call":
		turn.Calls = append(turn.Calls, llm.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	default:
		return nil, fmt.Errorf("invalid item of type %q", item.Type)
	}
	return messages, nil
}

func (responses) encode(body []byte, answer Answer) (whole object, events, output []object) {
	id := signature(string(body))
	base := object{"id": "resp_" + id, "object": "response", "created_at": 0, "model": Model, "status": "in_progress", "error": nil, "output": []object{}}
	events = []object{{"type": "response.created", "response": base}}
	add := func(item, start object, deltas ...object) {
		at := object{"output_index": len(output), "item_id": item["id"]}
		events = append(events, with(at, object{"type": "response.output_item.added", "item": with(item, start)}))
		for _, delta := range deltas {
			if delta != nil {
				delta = with(at, delta)
			}
			events = append(events, delta)
		}
		events, output = append(events, with(at, object{"type": "response.output_item.done", "item": item})), append(output, item)
	}
	reasoning := object{"type": "reasoning", "id": "rs_" + id, "summary": []object{}, "encrypted_content": signature("rs_" + id)}
	if bytes.Contains(body, []byte(`"reasoning":{"summary":"auto"}`)) && answer.Thought != "" {
		reasoning["summary"] = []object{{"type": "summary_text", "text": answer.Thought}}
	}
	add(reasoning, nil)
	if first, second := halves(answer.Text); answer.Text != "" {
		part := object{"type": "output_text", "text": answer.Text, "annotations": []object{}}
		delta := object{"type": "response.output_text.delta", "content_index": 0}
		add(object{
			"type": "message", "id": "msg_" + id, "role": "assistant", "status": "completed", "content": []object{part},
			"phase": answer.ending("final_answer", "commentary", "final_answer", "final_answer"),
		}, object{"content": []object{}},
			object{"type": "response.content_part.added", "content_index": 0, "part": with(part, object{"text": ""})},
			with(delta, object{"delta": first}), nil, with(delta, object{"delta": second}))
	}
	for _, call := range answer.Calls {
		add(object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": call.Arguments, "status": "completed"},
			object{"arguments": ""}, object{"type": "response.function_call_arguments.delta", "delta": call.Arguments})
	}
	status := answer.ending("completed", "completed", "incomplete", "incomplete")
	whole = with(base, object{"status": status, "output": output, "usage": object{"input_tokens": answer.Usage.Input, "output_tokens": answer.Usage.Output}})
	if reason := answer.ending("", "", "max_output_tokens", "content_filter"); reason != "" {
		whole["incomplete_details"] = object{"reason": reason}
	}
	return whole, append(events, object{"type": "response." + status, "response": whole}), output
}
