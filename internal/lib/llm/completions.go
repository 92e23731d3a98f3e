package llm

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// completionsAPI is OpenAI's Chat Completions, which most other servers speak too.
var completionsAPI = format{path: "/chat/completions", encode: encodeCompletion, reader: func() reader { return &completionsReader{message: object{}} }}

// foreignSignature is what Gemini's docs give for a call that it did not sign.
const foreignSignature = "skip_thought_signature_validator"

func encodeCompletion(config Config, request Request, known quirks) object {
	var messages, tools []any
	if request.System != "" {
		messages = append(messages, object{"role": "system", "content": request.System})
	}
	for rest := request.Messages; len(rest) > 0; {
		taken := 1
		switch message := rest[0]; {
		case message.Original != nil:
			messages = append(messages, message.Original.parts()...)
		case message.Role == Assistant:
			messages = append(messages, assistantMessage(message, known))
		default:
			for taken < len(rest) && rest[taken].Role == User && len(rest[taken].Results) == 0 {
				taken++
			}
			messages = append(messages, userMessages(rest[:taken], known)...)
		}
		rest = rest[taken:]
	}
	wire := object{"messages": messages}
	if known.has(renamedLimit) {
		wire["max_completion_tokens"] = config.outputLimit()
	} else {
		wire["max_tokens"] = config.outputLimit()
	}
	if !known.has(noStream | noStreamOptions) {
		wire["stream_options"] = object{"include_usage": true}
	}
	for _, tool := range request.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}})
		wire["tools"] = tools
	}
	if request.ForceTool != "" && !known.has(noForcing) {
		wire["tool_choice"] = "required" // it is the only tool sent; llama.cpp ignores a choice by name
	}
	return wire
}

// assistantMessage writes a turn that has no original, with stand-ins for what the server demands of its own turns.
func assistantMessage(message Message, known quirks) object {
	turn := object{"role": Assistant}
	if message.Text != "" {
		turn["content"] = message.Text
	}
	var calls []object
	for _, call := range message.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		turn["tool_calls"] = calls
	}
	if known.has(wantsSignatures) && len(calls) > 0 {
		calls[0]["extra_content"] = object{"google": object{"thought_signature": foreignSignature}}
	}
	if known.has(wantsReasoning) {
		turn["reasoning_content"] = " "
	}
	return turn
}

// Interlude is what the assistant is made to say between a tool's message and a user's.
const Interlude = "I have the results."

// userMessages writes all that lies between two of the model's turns: a message for each result, and then a single one
// for the texts and for the results' images, which only a user's message can hold. Mistral's API and many chat
// templates refuse a user's message after another, or after a tool's.
func userMessages(turns []Message, known quirks) (wire []any) {
	var images []object
	var texts []string
	for _, turn := range turns {
		for _, result := range turn.Results {
			wire = append(wire, object{"role": "tool", "tool_call_id": result.CallID, "content": result.flagged()})
			for _, image := range result.Images {
				images = append(images,
					object{"type": "text", "text": "This image is part of the result of the call " + result.CallID + ". The user did not send it."},
					object{"type": "image_url", "image_url": object{"url": image.url()}})
			}
		}
		if turn.Text != "" {
			texts = append(texts, turn.Text)
		}
	}
	var content any
	switch text := strings.Join(texts, "\n\n"); {
	case len(images) == 0 && text == "":
		return wire
	case len(images) == 0:
		content = text
	case text == "":
		content = images
	default:
		content = slices.Concat(images, []object{{"type": "text", "text": text}})
	}
	if len(wire) > 0 {
		wire = append(wire, assistantMessage(Message{Text: Interlude}, known))
	}
	return append(wire, object{"role": User, "content": content})
}

type completionsReader struct {
	message     object
	said        strings.Builder
	began, done bool
	finish      string
	fingerprint string
	usage       Usage
}

func (c *completionsReader) text() string { return c.said.String() }

func (c *completionsReader) whole(data []byte) error {
	c.done = true
	return c.event(data)
}

func (c *completionsReader) event(data []byte) error {
	if string(data) == "[DONE]" {
		c.done = true
		return errEnd
	}
	var chunk struct {
		Choices []struct {
			Delta, Message object
			Finish         string `json:"finish_reason"`
		}
		Fingerprint string `json:"system_fingerprint"`
		Usage       struct {
			Input  int `json:"prompt_tokens"`
			Output int `json:"completion_tokens"`
		}
	}
	if err := decode(data, &chunk); err != nil {
		return err
	}
	c.fingerprint, c.usage = cmp.Or(chunk.Fingerprint, c.fingerprint), cmp.Or(Usage(chunk.Usage), c.usage)
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	c.began, c.finish = true, cmp.Or(choice.Finish, c.finish)
	delta := choice.Delta
	if delta == nil {
		delta = choice.Message
	}
	if parts, listed := delta["content"].([]any); listed { // as Mistral's models that reason send it
		text := ""
		for _, part := range parts {
			fields, _ := part.(object)
			text += textOf(fields["text"])
		}
		delta["content"] = text
	}
	c.said.WriteString(textOf(delta["content"]) + textOf(delta["refusal"]))
	merge(c.message, delta)
	return nil
}

func (c *completionsReader) reply(unique func(string) string) (reply Reply, parts []json.RawMessage, err error) {
	reply.Text, reply.Usage = c.text(), c.usage
	switch {
	case !c.done && c.finish == "":
		return reply, nil, io.ErrUnexpectedEOF
	case !c.began:
		return reply, nil, errNoReply
	// Gemini adds words of its own to content_filter, and the rest are DeepSeek's, OpenRouter's and vLLM's.
	case strings.Contains(c.finish, "filter"), c.finish == "insufficient_system_resource", c.finish == "error", c.finish == "abort":
		return reply, nil, stopped(c.finish, "")
	}
	reply.Truncated = strings.HasSuffix(c.finish, "length")
	reply.Thought = cmp.Or(textOf(c.message["reasoning_content"]), textOf(c.message["reasoning"]))
	calls, _ := c.message["tool_calls"].([]any)
	for _, item := range calls {
		call, ok := item.(object)
		if !ok {
			return reply, nil, errNoReply
		}
		delete(call, "index") // it belongs to the stream
		id := unique(textOf(call["id"]))
		call["id"], call["type"] = id, cmp.Or(textOf(call["type"]), "function")
		function, _ := call["function"].(object)
		if given, ok := function["arguments"].(object); ok { // some builds of llama.cpp do not quote them
			text, _ := json.Marshal(given)
			function["arguments"] = string(text)
		}
		reply.Calls = append(reply.Calls, ToolCall{ID: id, Name: textOf(function["name"]), Arguments: textOf(function["arguments"])})
	}
	if len(calls) == 0 {
		delete(c.message, "tool_calls") // servers send an empty list, and refuse one
	}
	c.message["role"] = Assistant
	part, _ := json.Marshal(c.message) // it was JSON a moment ago
	return reply, []json.RawMessage{part}, nil
}
