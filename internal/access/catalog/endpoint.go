package catalog

import (
	"net/http"
	"regexp"

	"remit/models"
)

// Endpoint is a named operation with its own rules. It has a script or a forward, never both.
type Endpoint struct {
	Name string `json:"name"`
	// Action is the grant that gives the endpoint, such as "invoices:pay".
	Action  string    `json:"action"`
	Input   []*Column `json:"input,omitempty"`
	Script  string    `json:"script,omitempty"`
	Forward *Forward  `json:"forward,omitempty"`
	// Expose is nil unless agents may reach the endpoint.
	Expose *Exposure `json:"expose,omitempty"`
}

// Forward sends an endpoint's input to an HTTP service. Its URL and headers may name secrets.
type Forward struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Answers
}

// Exposure presents an endpoint to agents as a tool.
type Exposure struct {
	Tool        string      `json:"tool"`
	Description string      `json:"description"`
	Risk        models.Risk `json:"risk"`
}

// ForwardMethods lists the methods that a forward may use, the default first.
func ForwardMethods() []string { return []string{"POST", "PUT", "PATCH", "DELETE", "GET"} }

// writesRows errs towards yes: it is for a warning, and the gate judges a call by what it did.
var writesRows = regexp.MustCompile(`\bdb\s*\.\s*(create|update|delete)\b`)

// Warning says what is unwise about how the endpoint is exposed, or nothing.
func (e *Endpoint) Warning() string {
	writes := writesRows.MatchString(e.Script) || (e.Forward != nil && e.Forward.Method != http.MethodGet)
	if e.Expose != nil && e.Expose.Risk == models.Low && writes {
		return "It writes, and at low risk it runs without anyone's approval."
	}
	return ""
}
