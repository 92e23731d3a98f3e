package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"remit/models"
)

// How long a call to a tool server may take unless its connection says otherwise, and at most.
const (
	DefaultCallTimeout = time.Minute
	MaxCallTimeout     = 2 * time.Minute
)

// Binding gives an app one of the organization's tool servers.
type Binding struct {
	Name string `json:"name"`
	// Risk holds the levels that an admin set on review, by the server's own names for its tools.
	Risk map[string]models.Risk `json:"risk,omitempty"`
	Answers
	// Server is stored apart, and shared by clones: replace it, never change it. From a file it has only a connection.
	Server *ToolServer `json:"-"`
}

// Binding returns the app's binding of a tool server, or nil.
func (a *App) Binding(name string) *Binding {
	return find(a.Bindings, func(b *Binding) bool { return b.Name == name })
}

// Action is the grant for one of the server's tools or, with "*", for all that it has or will have.
func (b *Binding) Action(tool string) string { return b.Name + ":" + tool }

// ToolServer is a third party's MCP server.
type ToolServer struct {
	Name string
	Connection
	// Tools are all that it has ever listed, by name.
	Tools []*RemoteTool
}

// Tool returns the tool that the server knows by a name, or nil.
func (s *ToolServer) Tool(name string) *RemoteTool {
	return find(s.Tools, func(t *RemoteTool) bool { return t.Name == name })
}

// Connection says how a tool server is reached: at a URL or by a command, never both. The URL and the values of
// Headers and Env may name secrets.
type Connection struct {
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Timeout is a duration such as "90s".
	Timeout string `json:"timeout,omitempty"`
}

// Stdio reports whether the server is a program that Remit starts.
func (c Connection) Stdio() bool { return len(c.Command) > 0 }

// CallTimeout is how long one call may take.
func (c Connection) CallTimeout() time.Duration {
	if timeout, err := time.ParseDuration(c.Timeout); err == nil {
		return timeout
	}
	return DefaultCallTimeout
}

// Digest is the same for connections that are.
func (c Connection) Digest() string { return digestOf(c) }

// RemoteTool is one of a server's tools.
type RemoteTool struct {
	Name string `json:"name"`
	// Accepted is the definition that was first seen, or that an admin last accepted.
	Accepted ToolDefinition `json:"accepted"`
	// Changed is what the server says instead. While it is set, the tool is withheld.
	Changed *ToolDefinition `json:"changed,omitempty"`
	// Gone tools are remembered, so that one cannot pass for new by coming back with another definition.
	Gone bool `json:"gone,omitempty"`
	// Late means that it came after the server's first list, under a name that Remit yields. It does not take that over.
	Late bool `json:"late,omitempty"`
}

// Latest is the definition that the server last gave.
func (t *RemoteTool) Latest() ToolDefinition {
	if t.Changed != nil {
		return *t.Changed
	}
	return t.Accepted
}

// Offered reports whether callers who are granted the tool get it.
func (t *RemoteTool) Offered() bool { return !t.Gone && t.Changed == nil && t.Accepted.Flaw == "" }

// ToolDefinition is what a server says of a tool. The schemas are JSON.
type ToolDefinition struct {
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	InputSchema  string `json:"input_schema,omitempty"`
	OutputSchema string `json:"output_schema,omitempty"`
	// These are the server's hints. Writes means that it gave some, and that read-only was not among them.
	ReadOnly    bool `json:"read_only,omitempty"`
	Writes      bool `json:"writes,omitempty"`
	Destructive bool `json:"destructive,omitempty"`
	Idempotent  bool `json:"idempotent,omitempty"`
	// Flaw says why the definition cannot be used.
	Flaw string `json:"flaw,omitempty"`
}

// Digest is the same for definitions that are.
func (d ToolDefinition) Digest() string { return digestOf(d) }

func digestOf[T Connection | ToolDefinition](value T) string {
	encoded, _ := json.Marshal(value) // plain data cannot fail
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
