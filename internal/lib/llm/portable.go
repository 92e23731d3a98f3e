package llm

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"remit/internal/platform/fault"
)

// This file keeps a conversation within what every provider accepts, whatever the model put into it.

const (
	idLength   = 9 // the one length that Mistral's chat template allows
	maxThought = 1000
)

var portableName = regexp.MustCompile(`^[\w-]{1,64}$`)

// sendable returns a copy of r that a provider will accept, and the hash that the next turn comes after. A turn keeps
// its original only if the model and all before it are unchanged. Claude refuses reasoning otherwise, and reasoning may
// quote a result that has since been withheld.
func (r Request) sendable(model string, known quirks) (_ Request, after string) {
	hash := sha256.New()
	prefix := json.NewEncoder(hash)
	_ = prefix.Encode([]any{model, r.System, r.Tools}) // the schemas were parsed, and strings cannot fail
	first := 0
	for i, message := range r.Messages {
		if message.Original != nil && message.Original.Anew {
			first = i
		}
	}
	var messages []Message
	ids := map[string]string{}
	for i, message := range r.Messages {
		if original := message.Original; original != nil && (i < first || known.has(noOriginals) || original.After != hex.EncodeToString(hash.Sum(nil))) {
			message.Original = nil
		}
		if message = message.sendable(ids, known); message.Text != "" || len(message.Calls)+len(message.Results) > 0 {
			messages = append(messages, message)
			_ = prefix.Encode(message)
		}
	}
	r.Messages = messages
	return r, hex.EncodeToString(hash.Sum(nil))
}

// sendable mends a turn. ids holds the id under which each call so far is sent.
func (m Message) sendable(ids map[string]string, known quirks) Message {
	if strings.TrimSpace(m.Text) == "" {
		m.Text = ""
	}
	m.Calls, m.Results = slices.Clone(m.Calls), slices.Clone(m.Results)
	for i, call := range m.Calls {
		if !portableName.MatchString(call.Name) {
			m.Calls[i].Name, m.Original = "unknown_tool", nil
		}
		if !isObject(call.Arguments) {
			m.Calls[i].Arguments, m.Original = asObject(call.Arguments), nil
		}
	}
	for i, call := range m.Calls {
		if m.Original == nil { // one provider's ids need not suit another
			m.Calls[i].ID = digest(call.ID, idLength)
		}
		ids[call.ID] = m.Calls[i].ID
	}
	for i := range m.Results {
		result := &m.Results[i]
		result.CallID = ids[result.CallID]
		if strings.TrimSpace(result.Content) == "" {
			result.Content = "(no output)"
		}
		if known.has(noImages) && len(result.Images) > 0 {
			result.Content, result.Images = result.Content+"\n(The images are left out: the provider refused them.)", nil
		}
	}
	return m
}

// parts returns the original's blocks, items or messages.
func (o *Original) parts() (parts []any) {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(o.JSON), &raw) // it was written as such a list
	for _, part := range raw {
		parts = append(parts, part)
	}
	return parts
}

// flagged is a result's content for a format that has no flag for a failure.
func (r ToolResult) flagged() string {
	if r.IsError {
		return "Error: " + r.Content
	}
	return r.Content
}

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:length]
}

// asObject makes a JSON object of arguments that are none. They are quoted inside it, so the model sees its mistake.
func asObject(arguments string) string {
	if strings.TrimSpace(arguments) == "" {
		return "{}"
	}
	quoted, _ := json.Marshal(arguments) // a string always encodes
	return `{"malformed_arguments":` + string(quoted) + `}`
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// uniqueIDs returns a function that replaces an id which is missing or taken. Local servers send none, or the same one
// in every turn.
func (r Request) uniqueIDs() func(string) string {
	taken := map[string]bool{}
	for _, message := range r.Messages {
		for _, call := range message.Calls {
			taken[call.ID] = true
		}
	}
	return func(id string) string {
		if id == "" || taken[id] || taken[digest(id, idLength)] {
			id = newID()
		}
		taken[id] = true
		return id
	}
}

func newID() string { return rand.Text()[:idLength] }

// settle makes a reply fit to store and to act on.
func (r *Reply) settle(forced string, names aliases) {
	r.Role = Assistant
	r.Text = storable(r.Text)
	thought := strings.TrimSpace(r.Thought)
	r.Thought = fault.Shorten(strings.TrimSpace(thought[strings.LastIndex(thought, "\n\n")+1:]), maxThought)
	if forced != "" && len(r.Calls) == 0 {
		// A model that could not be forced often writes the arguments as its text.
		unfenced := strings.TrimPrefix(strings.Trim(strings.TrimSpace(r.Text), "`"), "json")
		if isObject(unfenced) {
			r.Text, r.Original = "", nil
			r.Calls = []ToolCall{{ID: newID(), Name: forced, Arguments: strings.TrimSpace(unfenced)}}
		}
	}
	for i, call := range r.Calls {
		r.Calls[i] = ToolCall{ID: call.ID, Name: storable(call.Name), Arguments: storable(names.restore(call.Arguments))}
	}
}

// storable replaces the one character that PostgreSQL cannot hold.
func storable(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }
