// Package llmtest is a model provider on loopback, for tests. It stands for one of several services, and refuses the
// requests that the real one would.
package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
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

// The services that a server may stand for, besides llm.Anthropic, llm.Responses and llm.OpenAI, which is plain Chat
// Completions. An admin sets each of these up as llm.OpenAI.
const (
	// GPT calls tools only through the Responses API.
	GPT      = "gpt"
	Gemini   = "gemini"
	DeepSeek = "deepseek"
	Ollama   = "ollama"
	LlamaCPP = "llama.cpp"
)

// Services lists them all.
func Services() []string {
	return []string{llm.Anthropic, llm.Responses, llm.OpenAI, GPT, Gemini, DeepSeek, Ollama, LlamaCPP}
}

// format is one API's side of the wire.
type format interface {
	decode(http.Header, []byte) (llm.Request, error)
	// encode answers a request. parts are what the next request should hold again.
	encode(request []byte, answer Answer) (whole object, events, parts []object)
}

type object = map[string]any

// Exchange is a request that the server got.
type Exchange struct {
	Path, Body string
	// Refusal is what the service found wrong with it, if anything.
	Refusal string
}

// Server is a running provider.
type Server struct {
	// Context is how many tokens Ollama reads. It is 64,000 unless a test changes it.
	Context atomic.Int64

	service string
	url     string
	model   func(llm.Request) Answer
	calls   atomic.Int64

	mu        sync.Mutex
	exchanges []*Exchange
	given     []string
	embed     func(string) []float32
}

// New starts a server for one of Services that lasts as long as the test. model answers each valid request, and may be
// called concurrently.
func New(t testing.TB, service string, model func(llm.Request) Answer) *Server {
	t.Helper()
	if !slices.Contains(Services(), service) {
		t.Fatalf("llmtest: unknown service %q", service)
	}
	s := &Server{service: service, model: model, embed: wordVector}
	s.Context.Store(64_000)
	routes := http.NewServeMux()
	if service == llm.Anthropic {
		routes.Handle("POST /v1/messages", s.endpoint(Model, s.complete(anthropic{})))
	} else {
		routes.Handle("POST /v1/chat/completions", s.endpoint(Model, s.complete(completions{service})))
		routes.Handle("POST /v1/embeddings", s.endpoint(EmbeddingModel, s.embeddings))
	}
	switch service {
	case llm.Responses, GPT:
		routes.Handle("POST /v1/responses", s.endpoint(Model, s.complete(responses{})))
	case Ollama:
		routes.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
			respond(w, http.StatusOK, object{"models": []object{{"name": Model + ":latest", "context_length": s.Context.Load()}}})
		})
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Config points a client at the server. To use embeddings too, set its EmbeddingModel to this package's.
func (s *Server) Config() llm.Config {
	config := llm.Config{Provider: llm.OpenAI, Model: Model, URL: s.url, Key: Key}
	if s.service == llm.Anthropic || s.service == llm.Responses {
		config.Provider = s.service
	}
	return config
}

// Exchanges returns every request so far, the refused ones too.
func (s *Server) Exchanges() (all []Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, exchange := range s.exchanges {
		all = append(all, *exchange)
	}
	return all
}

// Bodies returns the raw bodies of Exchanges.
func (s *Server) Bodies() (bodies []string) {
	for _, exchange := range s.Exchanges() {
		bodies = append(bodies, exchange.Body)
	}
	return bodies
}

// Refusals returns what the service has found wrong so far. A client may have got round each with another request.
func (s *Server) Refusals() (refusals []string) {
	for _, exchange := range s.Exchanges() {
		if exchange.Refusal != "" {
			refusals = append(refusals, exchange.Refusal)
		}
	}
	return refusals
}

// Altered returns the model's turns, but for its last, that the last request did not hold exactly as they were given.
func (s *Server) Altered() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := canonical(json.RawMessage(s.exchanges[len(s.exchanges)-1].Body))
	return slices.DeleteFunc(slices.Clone(s.given[:len(s.given)-1]), func(turn string) bool { return strings.Contains(last, turn) })
}

// endpoint records a request, and checks what all endpoints check before it is handled. An error from handle is a 400.
func (s *Server) endpoint(model string, handle func(http.ResponseWriter, http.Header, []byte) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		exchange := &Exchange{Path: r.URL.Path, Body: string(body)}
		s.mu.Lock()
		s.exchanges = append(s.exchanges, exchange)
		s.mu.Unlock()
		var named struct{ Model string }
		status := http.StatusBadRequest
		switch {
		case !s.authorized(r.Header):
			status, err = http.StatusUnauthorized, errors.New("invalid API key")
		case err != nil || r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &named) != nil:
			err = errors.New("the body is not JSON")
		case named.Model != model:
			status, err = http.StatusNotFound, fmt.Errorf("model %q not found", named.Model)
		default:
			err = handle(w, r.Header, body)
		}
		if err != nil {
			s.mu.Lock()
			exchange.Refusal = err.Error()
			s.mu.Unlock()
			s.fail(w, status, err.Error())
		}
	}
}

func (s *Server) authorized(header http.Header) bool {
	return header.Get("Authorization") == "Bearer "+Key || s.service == llm.Anthropic && header.Get("X-Api-Key") == Key
}

func (s *Server) complete(wire format) func(http.ResponseWriter, http.Header, []byte) error {
	return func(w http.ResponseWriter, header http.Header, body []byte) error {
		request, err := wire.decode(header, body)
		if err = cmp.Or(err, check(request)); err != nil {
			return err
		}
		answer := s.model(request)
		if answer.Status != 0 {
			if answer.RetryAfter != "" {
				w.Header().Set("Retry-After", answer.RetryAfter)
			}
			s.fail(w, answer.Status, cmp.Or(answer.Text, http.StatusText(answer.Status)))
			return nil
		}
		answer.Usage = cmp.Or(answer.Usage, llm.Usage{Input: 10, Output: 5})
		answer.Calls = slices.Clone(answer.Calls)
		for i, call := range answer.Calls {
			answer.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%d", s.calls.Add(1)))
			if s.service == LlamaCPP {
				answer.Calls[i].Arguments = underGrammar(request.Tools, call)
			}
		}
		whole, events, parts := wire.encode(body, answer)
		given := canonical(parts)
		s.mu.Lock()
		s.given = append(s.given, given[1:len(given)-1])
		s.mu.Unlock()
		var asked struct{ Stream bool }
		if _ = json.Unmarshal(body, &asked); asked.Stream {
			stream(w, events, answer.Midway)
		} else {
			respond(w, http.StatusOK, whole)
		}
		return nil
	}
}

func (s *Server) fail(w http.ResponseWriter, status int, message string) {
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}
	kind := cmp.Or(kinds[status], "api_error")
	switch s.service {
	case llm.Anthropic:
		respond(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
	case Gemini:
		respond(w, status, []object{{"error": object{"code": status, "message": message, "status": "INVALID_ARGUMENT"}}})
	default:
		respond(w, status, object{"error": object{"message": message, "type": kind, "param": nil, "code": nil}})
	}
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// stream sends events. A nil one marks the middle of the text, and those with no type are Chat Completions'.
func stream(w http.ResponseWriter, events []object, midway func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if event == nil {
			if midway != nil {
				_ = http.NewResponseController(w).Flush()
				midway()
			}
			continue
		}
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	if events[0]["type"] == nil {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}
