package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file keeps a conversation within what every provider accepts, whatever the model put into it.

const defaultMaxTokens = 8192

var (
	portableID   = regexp.MustCompile(`^[\w-]{1,40}$`)
	portableName = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// sendable returns a copy of r that a provider will accept.
func (r Request) sendable() (Request, error) {
	r.MaxTokens = cmp.Or(r.MaxTokens, defaultMaxTokens)

	var tools []Tool
	for _, tool := range r.Tools {
		if r.ForceTool != "" && tool.Name != r.ForceTool {
			continue
		}
		schema, err := plainSchema(tool.Schema)
		if err != nil {
			return r, fmt.Errorf("schema of tool %s: %w", tool.Name, err)
		}
		tools = append(tools, Tool{Name: tool.Name, Description: tool.Description, Schema: schema})
	}
	r.Tools = tools
	if r.ForceTool != "" {
		if len(tools) == 0 {
			return r, fmt.Errorf("forced tool %s is not among the tools", r.ForceTool)
		}
		// Ollama ignores tool_choice and some Claude models refuse it, so the wish is put in words too.
		r.System = strings.TrimSpace(r.System + "\n\nAnswer by calling the " + r.ForceTool + " tool.")
	}

	var messages []Message
	for _, message := range r.Messages {
		if message = message.sendable(); message.Text != "" || len(message.Calls)+len(message.Results) > 0 {
			messages = append(messages, message)
		}
	}
	r.Messages = messages
	return r, nil
}

func (m Message) sendable() Message {
	if strings.TrimSpace(m.Text) == "" {
		m.Text = ""
	}
	m.Calls, m.Results = slices.Clone(m.Calls), slices.Clone(m.Results)
	for i, call := range m.Calls {
		if !portableName.MatchString(call.Name) {
			m.Calls[i].Name = "unknown_tool"
		}
		m.Calls[i].Arguments = asObject(call.Arguments)
	}
	for i, result := range m.Results {
		if strings.TrimSpace(result.Content) == "" {
			m.Results[i].Content = "(no output)"
		}
	}
	return m
}

// plainSchema returns an object's schema without the top-level keywords that providers refuse. The caller validates
// arguments against the whole schema anyway.
func plainSchema(schema json.RawMessage) (json.RawMessage, error) {
	keywords := map[string]json.RawMessage{"properties": json.RawMessage(`{}`)}
	if len(schema) > 0 && string(schema) != "null" {
		if err := json.Unmarshal(schema, &keywords); err != nil {
			return nil, err
		}
	}
	keywords["type"] = json.RawMessage(`"object"`)
	for _, refused := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		delete(keywords, refused)
	}
	return json.Marshal(keywords)
}

// asObject returns arguments as a JSON object. Malformed ones are quoted inside one, so the model sees its mistake.
func asObject(arguments string) string {
	switch {
	case isObject(arguments):
		return arguments
	case strings.TrimSpace(arguments) == "":
		return "{}"
	}
	quoted, _ := json.Marshal(arguments) // a string always encodes
	return `{"malformed_arguments":` + string(quoted) + `}`
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// settle makes a reply to request fit to store and to send again.
func (r *Reply) settle(request Request) {
	r.Role = Assistant
	r.Text = storable(r.Text)
	if request.ForceTool != "" && len(r.Calls) == 0 {
		// A model that could not be forced often writes the arguments as its text.
		unfenced := strings.TrimPrefix(strings.Trim(strings.TrimSpace(r.Text), "`"), "json")
		if isObject(unfenced) {
			r.Text = ""
			r.Calls = []ToolCall{{Name: request.ForceTool, Arguments: strings.TrimSpace(unfenced)}}
		}
	}

	taken := map[string]bool{}
	for _, message := range request.Messages {
		for _, call := range message.Calls {
			taken[call.ID] = true
		}
	}
	for i, call := range r.Calls {
		// Local servers send no id, or the same one in every turn.
		if taken[call.ID] || !portableID.MatchString(call.ID) {
			call.ID = rand.Text()[:9] // the one length that Mistral's chat template allows
		}
		taken[call.ID] = true
		r.Calls[i] = ToolCall{ID: call.ID, Name: storable(call.Name), Arguments: storable(call.Arguments)}
	}
}

// storable replaces the one character that PostgreSQL cannot hold.
func storable(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }
