// Package llmtest is a model provider on loopback, for tests. It speaks either wire format, and refuses with a 400
// the requests that the real service would.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"remit/internal/lib/llm"
)

// What the server expects to be sent.
const (
	Key            = "sk-llmtest-0123456789"
	Model          = "test-model"
	EmbeddingModel = "test-embeddings"
)

// Answer is what the model says next.
type Answer struct {
	Text string
	// Calls with no ID are given one. Arguments may be malformed; Anthropic's format can carry only JSON, so there
	// text that is not JSON arrives as a JSON string.
	Calls     []llm.ToolCall
	Truncated bool
	Usage     llm.Usage // if zero, 10 in and 5 out

	// Status, if set, fails the request, with Text as the provider's message.
	Status int
	// RetryAfter is the header sent with Status. "0" makes the client retry at once.
	RetryAfter string
}

// Call returns an answer that calls one tool.
func Call(name, arguments string) Answer {
	return Answer{Calls: []llm.ToolCall{{Name: name, Arguments: arguments}}}
}

// Script returns a model that gives the answers in turn, and refuses any request after the last.
func Script(answers ...Answer) func(llm.Request) Answer {
	var asked atomic.Int64
	return func(llm.Request) Answer {
		if n := int(asked.Add(1)); n <= len(answers) {
			return answers[n-1]
		}
		return Answer{Status: http.StatusBadRequest, Text: "the script has no more answers"}
	}
}

// format is one provider's side of the wire.
type format interface {
	authorized(http.Header) bool
	decode(http.Header, []byte) (llm.Request, error)
	encode(Answer) object
	failure(status int, message string) object
}

type object = map[string]any

// Server is a running provider.
type Server struct {
	provider string
	url      string
	format   format
	model    func(llm.Request) Answer
	calls    atomic.Int64

	mu     sync.Mutex
	bodies []string
	embed  func(string) []float32
}

// New starts a server for llm.Anthropic or llm.OpenAI that lasts as long as the test. model answers each valid
// request, and may be called concurrently.
func New(t testing.TB, provider string, model func(llm.Request) Answer) *Server {
	t.Helper()
	s := &Server{provider: provider, model: model, embed: wordVector}
	routes := http.NewServeMux()
	switch provider {
	case llm.Anthropic:
		s.format = anthropic{}
		routes.Handle("POST /v1/messages", s.endpoint(Model, s.complete))
	case llm.OpenAI:
		s.format = openAI{}
		routes.Handle("POST /v1/chat/completions", s.endpoint(Model, s.complete))
		routes.Handle("POST /v1/embeddings", s.endpoint(EmbeddingModel, s.embeddings))
	default:
		t.Fatalf("llmtest: unknown provider %q", provider)
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Config points a client at the server. To use embeddings too, set its EmbeddingModel to this package's.
func (s *Server) Config() llm.Config {
	return llm.Config{Provider: s.provider, Model: Model, URL: s.url, Key: Key}
}

// Bodies returns the raw body of every request so far, the refused ones too.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

// endpoint records a request, and checks what all endpoints check before it is handled.
func (s *Server) endpoint(model string, handle func(http.ResponseWriter, http.Header, []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		var named struct{ Model string }
		switch {
		case !s.format.authorized(r.Header):
			s.fail(w, http.StatusUnauthorized, "invalid API key")
		case err != nil || r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &named) != nil:
			s.fail(w, http.StatusBadRequest, "the body is not JSON")
		case named.Model != model:
			s.fail(w, http.StatusNotFound, fmt.Sprintf("model %q not found", named.Model))
		default:
			handle(w, r.Header, body)
		}
	}
}

func (s *Server) complete(w http.ResponseWriter, header http.Header, body []byte) {
	request, err := s.format.decode(header, body)
	if err == nil {
		err = check(request)
	}
	if err != nil {
		s.fail(w, http.StatusBadRequest, err.Error())
		return
	}
	answer := s.model(request)
	if answer.Status != 0 {
		if answer.RetryAfter != "" {
			w.Header().Set("Retry-After", answer.RetryAfter)
		}
		s.fail(w, answer.Status, cmp.Or(answer.Text, http.StatusText(answer.Status)))
		return
	}
	answer.Usage = cmp.Or(answer.Usage, llm.Usage{Input: 10, Output: 5})
	answer.Calls = slices.Clone(answer.Calls)
	for i, call := range answer.Calls {
		answer.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%d", s.calls.Add(1)))
	}
	respond(w, http.StatusOK, s.format.encode(answer))
}

func (s *Server) fail(w http.ResponseWriter, status int, message string) {
	respond(w, status, s.format.failure(status, message))
}

func respond(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // the client may have gone
}
