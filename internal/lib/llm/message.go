package llm

import "encoding/json"

// Role says whose turn a message is.
type Role string

const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Request is a conversation so far, and the tools that the model may call next.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// ForceTool names the one of Tools that the model must call. Some servers cannot enforce that, so the reply may
	// still hold no call.
	ForceTool string
	// Conversation names one that will go on. Its prompt is cached, and the model is asked for its Thought.
	Conversation string
	// Hear, if set, is given the reply's text so far whenever that grows. It starts over if the request is repeated.
	Hear func(text string)
}

// Tool is something that the model may call. Schema is the JSON Schema of its arguments.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Message is one turn. Every call in an assistant's turn needs a result in the user's turn that follows.
type Message struct {
	Role    Role         `json:"role"`
	Text    string       `json:"text,omitempty"`
	Calls   []ToolCall   `json:"calls,omitempty"`
	Results []ToolResult `json:"results,omitempty"`
	// Thought is the last paragraph of whatever reasoning the provider lets people read.
	Thought  string    `json:"thought,omitempty"`
	Original *Original `json:"original,omitempty"`
}

// Original is an assistant's turn as the provider gave it, with its reasoning and signatures. It goes back in place of
// the turn's text and calls for as long as the model, and all that came before the turn, are the same.
type Original struct {
	// JSON is a list of the format's own blocks, items or messages.
	JSON string `json:"json"`
	// After is a hash of the model and of all that it had been sent.
	After string `json:"after"`
	// Anew means that the provider had refused the originals of earlier turns.
	Anew bool `json:"anew,omitempty"`
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"` // unique in the conversation
	Name string `json:"name"`
	// Arguments is the text that the model sent. It may be empty or malformed.
	Arguments string `json:"arguments"`
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID  string  `json:"call_id"`
	Content string  `json:"content"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
}

// Reply is the model's next turn.
type Reply struct {
	Message
	Usage Usage `json:"usage"`
	// Truncated means that the model ran out of tokens: its text, or its last call's arguments, may be cut short.
	Truncated bool `json:"truncated,omitempty"`

	// context is how many tokens the server reads, if it would cut a longer prompt without a word.
	context int
}

// Usage counts tokens. Input includes those that were read from a cache.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}
