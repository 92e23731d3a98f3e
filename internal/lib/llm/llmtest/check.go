package llmtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"remit/internal/lib/llm"
	"remit/internal/platform/exactjson"
)

var (
	identifier  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	propertyKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// refusal is an error in a service's own words.
type refusal string

func (r refusal) Error() string { return string(r) }

// parse reads JSON, or gives null.
func parse(data []byte) exactjson.Value {
	value, _ := exactjson.Parse(data)
	return value
}

// canonical writes a value as JSON with its members sorted.
func canonical(value any) string {
	data, _ := json.Marshal(value)
	return parse(data).Sorted()
}

func signature(of ...any) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(canonical(of)))) }

// with returns a copy of an object with some members set.
func with(base, members object) object {
	sum := maps.Clone(base)
	maps.Copy(sum, members)
	return sum
}

// portableKeys reports whether Anthropic takes the name of every property in a schema.
func portableKeys(schema exactjson.Value) bool {
	return !slices.ContainsFunc(schema.Items, func(member exactjson.Value) bool {
		return !portableKeys(member) || schema.Key == "properties" && !propertyKey.MatchString(member.Key)
	})
}

// decodeStrictly refuses fields that the format does not have.
func decodeStrictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// check applies the rules that all services have.
func check(request llm.Request) error {
	if len(request.Messages) == 0 {
		return errors.New("messages: at least one message is required")
	}
	return errors.Join(checkTools(request), checkCalls(request.Messages))
}

func checkTools(request llm.Request) error {
	names := map[string]bool{}
	for i, tool := range request.Tools {
		if !identifier.MatchString(tool.Name) || names[tool.Name] {
			return fmt.Errorf("tools.%d.name: %q must be unique and match %s", i, tool.Name, identifier)
		}
		names[tool.Name] = true
		var schema struct {
			Type                string
			OneOf, AnyOf, AllOf json.RawMessage
		}
		if json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" || len(schema.OneOf)+len(schema.AnyOf)+len(schema.AllOf) > 0 {
			return fmt.Errorf("tools.%d: the schema must have type object, and no oneOf, anyOf or allOf at the top level", i)
		}
	}
	if request.ForceTool != "" && !names[request.ForceTool] {
		return fmt.Errorf("tool %q not found in the tools provided", request.ForceTool)
	}
	return nil
}

// checkCalls demands one result for each call, in the very next turn.
func checkCalls(messages []llm.Message) error {
	var open []string
	seen := map[string]bool{}
	for i, message := range messages {
		for _, result := range message.Results {
			at := slices.Index(open, result.CallID)
			if at < 0 {
				return fmt.Errorf("messages.%d: result %q answers no call in the turn before", i, result.CallID)
			}
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			break
		}
		for _, call := range message.Calls {
			var arguments map[string]json.RawMessage
			switch {
			case call.ID == "" || seen[call.ID]:
				return fmt.Errorf("messages.%d: call id %q must be unique", i, call.ID)
			case !identifier.MatchString(call.Name):
				return fmt.Errorf("messages.%d: call name %q must match %s", i, call.Name, identifier)
			case json.Unmarshal([]byte(call.Arguments), &arguments) != nil || arguments == nil:
				return fmt.Errorf("messages.%d: the arguments of call %q must be a JSON object", i, call.ID)
			}
			seen[call.ID] = true
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls were found with no result immediately after: %v", open)
	}
	return nil
}

// addResult puts a result into the user's turn under way, which must so far hold nothing but results.
func addResult(messages []llm.Message, result llm.ToolResult) []llm.Message {
	if !endsInResults(messages) {
		messages = append(messages, llm.Message{Role: llm.User})
	}
	last := &messages[len(messages)-1]
	last.Results = append(last.Results, result)
	return messages
}

// addUserText puts text after the results that it follows, or else into a turn of its own.
func addUserText(messages []llm.Message, text string) []llm.Message {
	if !endsInResults(messages) {
		messages = append(messages, llm.Message{Role: llm.User})
	}
	messages[len(messages)-1].Text = text
	return messages
}

func endsInResults(messages []llm.Message) bool {
	return len(messages) > 0 && messages[len(messages)-1].Role == llm.User && messages[len(messages)-1].Text == ""
}
