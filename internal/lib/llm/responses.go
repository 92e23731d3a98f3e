package llm

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

// responsesAPI is OpenAI's own, and the only one in which its newer models both reason and call tools.
var responsesAPI = format{path: "/responses", encode: encodeResponse, reader: func() reader { return &responsesReader{} }}

func encodeResponse(config Config, request Request, known quirks) object {
	var input, tools []any
	for _, message := range request.Messages {
		input = append(input, responseItems(message)...)
	}
	// Nothing is stored at the provider, so the reasoning comes back encrypted, to be sent with the next request.
	wire := object{"input": input, "max_output_tokens": config.outputLimit(), "store": false}
	if request.System != "" {
		wire["instructions"] = request.System
	}
	for _, tool := range request.Tools {
		// A strict tool's optional arguments would all be required.
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Schema, "strict": false})
		wire["tools"] = tools
	}
	if request.ForceTool != "" && !known.has(noForcing) {
		wire["tool_choice"] = "required"
	}
	if !known.has(noEncryption) {
		wire["include"] = []string{"reasoning.encrypted_content"}
	}
	if request.Conversation != "" && !known.has(noCacheMarks) {
		wire["prompt_cache_key"] = request.Conversation
	}
	if request.Conversation != "" && !known.has(noSummary) {
		wire["reasoning"] = object{"summary": "auto"}
	}
	return wire
}

func responseItems(message Message) (items []any) {
	if message.Original != nil {
		return message.Original.parts()
	}
	for _, result := range message.Results {
		item := object{"type": "function_call_output", "call_id": result.CallID, "output": result.flagged()}
		output := []object{{"type": "input_text", "text": result.flagged()}}
		for _, image := range result.Images {
			output = append(output, object{"type": "input_image", "image_url": image.url(), "detail": "auto"})
			item["output"] = output
		}
		items = append(items, item)
	}
	if message.Text != "" {
		items = append(items, object{"type": "message", "role": message.Role, "content": message.Text})
	}
	for _, call := range message.Calls {
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

// responsesReader needs a stream only for its text, since the last event holds the whole response.
type responsesReader struct {
	said     strings.Builder
	response *struct {
		Object, Status string
		Output         []json.RawMessage
		Incomplete     struct{ Reason string } `json:"incomplete_details"`
		Usage          struct {
			Input  int `json:"input_tokens"`
			Output int `json:"output_tokens"`
		}
	}
}

func (r *responsesReader) text() string { return r.said.String() }

func (r *responsesReader) whole(data []byte) error {
	if err := json.Unmarshal(data, &r.response); err != nil || r.response == nil || r.response.Object != "response" {
		return cmp.Or(err, errNoReply)
	}
	return nil
}

func (r *responsesReader) event(data []byte) error {
	var event struct {
		Type     string
		Delta    any
		Response json.RawMessage
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		r.said.WriteString(textOf(event.Delta))
	case "response.completed", "response.incomplete", "response.failed":
		if failure := failureIn(event.Response); failure != nil {
			return failure
		}
		if err := r.whole(event.Response); err != nil {
			return err
		}
		return errEnd
	}
	return nil
}

func (r *responsesReader) reply(unique func(string) string) (reply Reply, parts []json.RawMessage, err error) {
	if r.response == nil {
		return reply, nil, io.ErrUnexpectedEOF
	}
	reply.Usage, reply.Truncated = Usage(r.response.Usage), r.response.Incomplete.Reason == "max_output_tokens"
	if r.response.Status != "completed" && !reply.Truncated {
		return reply, nil, stopped(cmp.Or(r.response.Incomplete.Reason, r.response.Status), "")
	}
	var texts []string
	for _, part := range r.response.Output {
		var item struct {
			Type, Name, Arguments string
			CallID                string `json:"call_id"`
			Content, Summary      []struct{ Text, Refusal string }
		}
		if err := json.Unmarshal(part, &item); err != nil {
			return reply, nil, err
		}
		switch item.Type {
		case "message":
			text := ""
			for _, content := range item.Content {
				text += content.Text + content.Refusal
			}
			texts = append(texts, text)
		case "reasoning":
			for _, thought := range append(item.Content, item.Summary...) {
				reply.Thought = cmp.Or(thought.Text, reply.Thought)
			}
		case "function_call":
			id := unique(item.CallID)
			reply.Calls = append(reply.Calls, ToolCall{ID: id, Name: item.Name, Arguments: item.Arguments})
			if id != item.CallID {
				part, _ = json.Marshal(responseItems(Message{Calls: reply.Calls[len(reply.Calls)-1:]})[0]) // strings cannot fail
			}
		}
		parts = append(parts, part)
	}
	reply.Text = strings.Join(texts, "\n\n")
	return reply, parts, nil
}
