package llm

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

// messagesAPI is Anthropic's.
var messagesAPI = format{path: "/messages", encode: encodeMessages, reader: func() reader { return &messagesReader{} }}

func encodeMessages(config Config, request Request, known quirks) object {
	var messages, tools, ends []object
	for _, message := range request.Messages {
		blocks := messageBlocks(message)
		if message.Role == User {
			ends = append(ends, blocks[len(blocks)-1].(object))
		}
		messages = append(messages, object{"role": message.Role, "content": blocks})
	}
	wire := object{"max_tokens": config.outputLimit(), "messages": messages}
	// The cache is read where the last request ended, and written where this one does.
	ends = ends[max(0, len(ends)-2):]
	if request.System != "" {
		system := object{"type": "text", "text": request.System}
		wire["system"], ends = []object{system}, append(ends, system)
	}
	for _, tool := range request.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.Description, "input_schema": tool.Schema})
		wire["tools"] = tools
	}
	if request.ForceTool != "" && !known.has(noForcing) {
		wire["tool_choice"] = object{"type": "tool", "name": request.ForceTool}
	}
	if request.Conversation != "" && !known.has(noCacheMarks) {
		for _, block := range ends {
			block["cache_control"] = object{"type": "ephemeral"}
		}
	}
	if request.Conversation != "" && !known.has(noSummary) {
		// Newer models say why they make a call in a thinking block, which is empty unless this asks for it.
		wire["thinking"] = object{"type": "adaptive", "display": "summarized"}
	}
	return wire
}

// messageBlocks returns a message's blocks in the order that the API demands.
func messageBlocks(message Message) (blocks []any) {
	if message.Original != nil {
		return message.Original.parts()
	}
	for _, result := range message.Results {
		content := []object{{"type": "text", "text": result.Content}}
		for _, image := range result.Images {
			content = append(content, object{"type": "image", "source": object{"type": "base64", "media_type": image.Type, "data": image.Base64}})
		}
		blocks = append(blocks, object{"type": "tool_result", "tool_use_id": result.CallID, "content": content, "is_error": result.IsError})
	}
	if message.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": message.Text})
	}
	for _, call := range message.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	return blocks
}

type messagesReader struct {
	blocks []object
	said   strings.Builder
	ended  bool
	stop   messagesStop
	usage  messagesUsage
}

type messagesStop struct {
	Reason  string                       `json:"stop_reason"`
	Details struct{ Explanation string } `json:"stop_details"`
}

type messagesUsage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
}

func (m *messagesReader) text() string { return m.said.String() }

func (m *messagesReader) whole(data []byte) error {
	var message struct {
		messagesStop
		Type    string
		Content []json.RawMessage
		Usage   messagesUsage
	}
	if err := json.Unmarshal(data, &message); err != nil || message.Type != "message" {
		return cmp.Or(err, errNoReply)
	}
	m.stop, m.usage, m.ended = message.messagesStop, message.Usage, true
	for _, block := range message.Content {
		if err := m.begin(block); err != nil {
			return err
		}
	}
	return nil
}

// begin adds a block. A call's input stays raw, so that its members keep their order.
func (m *messagesReader) begin(data []byte) error {
	var fields object
	var raw struct{ Input json.RawMessage }
	if err := decode(data, &fields); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	m.blocks = append(m.blocks, object{})
	m.add(len(m.blocks)-1, fields)
	if raw.Input != nil {
		m.blocks[len(m.blocks)-1]["input"] = raw.Input
	}
	return nil
}

func (m *messagesReader) add(index int, delta object) {
	merge(m.blocks[index], delta)
	m.said.WriteString(textOf(delta["text"]))
}

func (m *messagesReader) event(data []byte) error {
	event := struct {
		Type    string
		Index   int
		Block   json.RawMessage `json:"content_block"`
		Delta   json.RawMessage
		Usage   *messagesUsage
		Message struct{ Usage *messagesUsage }
	}{Usage: &m.usage}
	event.Message.Usage = &m.usage
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "content_block_start":
		return m.begin(event.Block)
	case "content_block_delta":
		var delta object
		if err := decode(event.Delta, &delta); err != nil || event.Index < 0 || event.Index >= len(m.blocks) {
			return errNoReply
		}
		delete(delta, "type")
		m.add(event.Index, delta)
	case "message_delta":
		return json.Unmarshal(event.Delta, &m.stop)
	case "message_stop":
		m.ended = true
		return errEnd
	}
	return nil
}

func (m *messagesReader) reply(unique func(string) string) (reply Reply, parts []json.RawMessage, err error) {
	reply.Text, reply.Usage = m.text(), Usage{Input: m.usage.Input + m.usage.CacheWrite + m.usage.CacheRead, Output: m.usage.Output}
	if !m.ended {
		return reply, nil, io.ErrUnexpectedEOF
	}
	switch m.stop.Reason {
	case "", "end_turn", "tool_use", "stop_sequence":
	case "max_tokens", "model_context_window_exceeded":
		reply.Truncated = true
	default:
		return reply, nil, stopped(m.stop.Reason, m.stop.Details.Explanation)
	}
	for _, block := range m.blocks {
		switch textOf(block["type"]) {
		case "text":
			if textOf(block["text"]) == "" {
				continue // the API may send an empty one, but takes none
			}
		case "thinking":
			reply.Thought = cmp.Or(textOf(block["thinking"]), reply.Thought)
		case "tool_use":
			input, _ := block["input"].(json.RawMessage)
			call := ToolCall{ID: unique(textOf(block["id"])), Name: textOf(block["name"]), Arguments: cmp.Or(textOf(block["partial_json"]), string(input))}
			reply.Calls = append(reply.Calls, call)
			delete(block, "partial_json")
			if block["id"] = call.ID; isObject(call.Arguments) {
				block["input"] = json.RawMessage(call.Arguments)
			}
		}
		part, _ := json.Marshal(block) // it was JSON a moment ago
		parts = append(parts, part)
	}
	return reply, parts, nil
}
