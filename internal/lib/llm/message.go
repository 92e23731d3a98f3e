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
	// MaxTokens caps the reply, the model's reasoning included. Zero means 8,192.
	MaxTokens int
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
	// Thinking holds Anthropic's signed reasoning blocks, which it wants back unchanged. It is not for display.
	Thinking []string `json:"thinking,omitempty"`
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
	CallID  string `json:"call_id"`
	Content string `json:"content"`
	IsError bool   `json:"is_error,omitempty"`
}

// Reply is the model's next turn.
type Reply struct {
	Message
	Usage Usage `json:"usage"`
	// Truncated means that the model ran out of tokens: its text, or its last call's arguments, may be cut short.
	Truncated bool `json:"truncated,omitempty"`
}

// Usage counts tokens.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}
