package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"remit/internal/lib/llm"
)

const (
	maxOpenAITools  = 128
	maxOpenAICallID = 40
)

// completions is Chat Completions, as one service speaks it.
type completions struct{ service string }

type completionRequest struct {
	Model               string
	Stream              bool
	StreamOptions       *streamOptions `json:"stream_options"`
	MaxTokens           int            `json:"max_tokens"`
	MaxCompletionTokens int            `json:"max_completion_tokens"`
	ToolChoice          string         `json:"tool_choice"`
	Messages            []completionMessage
	Tools               []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type completionMessage struct {
	Role, Refusal, Reasoning string
	Content                  content
	ReasoningContent         *string `json:"reasoning_content"`
	ToolCallID               string  `json:"tool_call_id"`
	ToolCalls                []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
		Extra    *struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

func (c completions) decode(_ http.Header, body []byte) (request llm.Request, err error) {
	var wire completionRequest
	if err := decodeStrictly(body, &wire); err != nil {
		return request, err
	}
	reasons := c.service == GPT || c.service == llm.Responses
	switch {
	case reasons && wire.MaxTokens != 0:
		return request, refusal("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	case reasons && len(wire.Tools) > 0:
		return request, refusal("Function tools with reasoning_effort are not supported for " + Model +
			" in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
	case c.service == DeepSeek && wire.ToolChoice != "":
		return request, refusal("Thinking mode does not support this tool_choice")
	case wire.MaxTokens != 0 && wire.MaxCompletionTokens != 0:
		return request, errors.New("set only one limit on tokens")
	case wire.StreamOptions != nil && !wire.Stream:
		return request, errors.New("stream_options is only allowed when stream is enabled")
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
		// llama.cpp stands for all that want roles to alternate. The second refusal is in the words of Mistral's API.
		if c.service == LlamaCPP && i > 0 && message.Role == "user" {
			switch wire.Messages[i-1].Role {
			case "user":
				return request, refusal("After the optional system message, conversation roles must alternate user/assistant/user/assistant/...")
			case "tool":
				return request, refusal("Unexpected role 'user' after role 'tool'")
			}
		}
		if err := errors.Join(c.objectTo(message), message.addTo(&request)); err != nil {
			return request, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return request, nil
}

// objectTo applies the rules in which services differ.
func (c completions) objectTo(m completionMessage) error {
	switch {
	case c.service == DeepSeek && len(m.Content.images) > 0:
		return errors.New("unknown variant `image_url`, expected `text`")
	case c.service == DeepSeek && m.Role == "assistant" && m.ReasoningContent == nil:
		return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
	case c.service != DeepSeek && c.service != LlamaCPP && m.ReasoningContent != nil, c.service != Ollama && m.Reasoning != "":
		return errors.New("a property is unsupported")
	}
	for i, call := range m.ToolCalls {
		switch {
		case c.service != Gemini && call.Extra != nil:
			return errors.New("property 'extra_content' is unsupported")
		case c.service == llm.OpenAI && len(call.ID) > maxOpenAICallID:
			return errors.New("tool_calls.id: string too long")
		case c.service != Gemini || i > 0: // only a turn's first call is signed
		case call.Extra == nil:
			return refusal("Function call is missing a thought_signature in functionCall parts.")
		case call.Extra.Google.Signature != signature(call.Function.Name) && call.Extra.Google.Signature != "skip_thought_signature_validator":
			return refusal("Corrupted thought signature.")
		}
	}
	return nil
}

func (m completionMessage) addTo(request *llm.Request) error {
	text := m.Content.text
	switch {
	case text == "" && (m.Role != "assistant" || len(m.ToolCalls) == 0):
		return errors.New("content is required")
	case len(m.Content.images) > 0 && (m.Role != "user" || !endsInResults(request.Messages)):
		return errors.New("image URLs are only allowed for messages with role 'user'")
	case len(m.Content.images) > 0:
		results := request.Messages[len(request.Messages)-1].Results
		results[len(results)-1].Images = m.Content.images
	case m.Role == "system":
		request.System += text
	case m.Role == "user":
		request.Messages = addUserText(request.Messages, text)
	case m.Role == "tool":
		request.Messages = addResult(request.Messages, m.Content.result(m.ToolCallID))
	case m.Role == "assistant" && text == llm.Interlude: // it is no turn of the model's
	case m.Role == "assistant":
		turn := llm.Message{Role: llm.Assistant, Text: text}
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

// turn returns an answer as one message, and as the deltas that add up to it.
func (c completions) turn(answer Answer) (message object, deltas []object) {
	message = object{"role": "assistant", "content": nil, "refusal": nil}
	deltas = []object{with(message, nil)}
	if field := map[string]string{DeepSeek: "reasoning_content", LlamaCPP: "reasoning_content", Ollama: "reasoning"}[c.service]; field != "" {
		first, second := halves(answer.Thought)
		message[field], deltas = answer.Thought, append(deltas, object{field: first, "content": nil}, object{field: second})
	}
	if first, second := halves(answer.Text); answer.Text != "" {
		message["content"], deltas = answer.Text, append(deltas, object{"content": first}, nil, object{"content": second})
	}
	var calls []object
	for i, call := range answer.Calls {
		whole := object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
		first, second := halves(call.Arguments)
		pieces := []object{
			with(whole, object{"index": i, "function": object{"name": call.Name, "arguments": first}}),
			{"index": i, "function": object{"arguments": second}},
		}
		if c.service == Gemini {
			if pieces = []object{whole}; i == 0 {
				whole["extra_content"] = object{"google": object{"thought_signature": signature(call.Name)}}
			}
		}
		for _, piece := range pieces {
			deltas = append(deltas, object{"tool_calls": []object{piece}})
		}
		calls = append(calls, whole)
		message["tool_calls"] = calls
	}
	return message, deltas
}

func (c completions) encode(body []byte, answer Answer) (whole object, events, parts []object) {
	message, deltas := c.turn(answer)
	finish := answer.ending("stop", "tool_calls", "length", "content_filter")
	base := object{"id": "chatcmpl-test", "object": "chat.completion.chunk", "created": 0, "model": Model, "system_fingerprint": "fp_" + c.service}
	for _, delta := range deltas {
		if delta != nil {
			delta = with(base, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": nil}}})
		}
		events = append(events, delta)
	}
	events = append(events, with(base, object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}}))
	in, out := answer.Usage.Input, answer.Usage.Output
	base["usage"] = object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
	if strings.Contains(string(body), `"include_usage":true`) {
		events = append(events, with(base, object{"choices": []object{}}))
	}
	whole = with(base, object{"object": "chat.completion", "choices": []object{{"index": 0, "message": message, "finish_reason": finish}}})
	return whole, events, []object{message}
}

// content is a text, or a list of texts and images, in either of OpenAI's APIs.
type content struct {
	text   string
	images []llm.Image
}

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	for _, part := range parse(data).Items {
		c.text += part.Get("text").Text
		if url := part.Get("image_url"); url.Given() {
			kind, encoded, _ := strings.Cut(strings.TrimPrefix(url.Text+url.Get("url").Text, "data:"), ";base64,")
			c.images = append(c.images, llm.Image{Type: kind, Base64: encoded})
		}
	}
	return nil
}

func (c content) result(callID string) llm.ToolResult {
	text, failed := strings.CutPrefix(c.text, "Error: ")
	return llm.ToolResult{CallID: callID, Content: text, Images: c.images, IsError: failed}
}

// underGrammar returns a call's arguments as llama.cpp lets a model write them: an object that names no properties
// holds nothing, unless its schema says that it may. See grammars/README.md there.
func underGrammar(tools []llm.Tool, call llm.ToolCall) string {
	arguments := parse([]byte(call.Arguments))
	for _, tool := range tools {
		for _, property := range parse(tool.Schema).Get("properties").Items {
			closed := property.Has("properties") && len(property.Get("properties").Items) == 0 && !property.Has("additionalProperties")
			if tool.Name == call.Name && closed && arguments.Has(property.Key) {
				return arguments.With(property.Key, parse([]byte("{}"))).String()
			}
		}
	}
	return call.Arguments
}
