package llm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/platform/fault"
	"remit/internal/platform/pace"
)

const testKey = "sk-secret-key"

// canned is a raw HTTP answer.
type canned struct {
	status        int
	header, value string
	body          string
}

func (c canned) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if c.header != "" {
		w.Header().Set(c.header, c.value)
	}
	w.WriteHeader(cmp.Or(c.status, http.StatusOK))
	_, _ = io.WriteString(w, c.body)
}

// rig is a client that never sleeps, and a server that gives its answers in turn and then repeats the last.
type rig struct {
	*Client
	server *httptest.Server
	waits  []time.Duration
	mu     sync.Mutex
	bodies []string
}

func newRig(t *testing.T, provider string, answers ...http.Handler) *rig {
	t.Helper()
	r := &rig{}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		answer := answers[min(len(r.bodies), len(answers)-1)]
		r.bodies = append(r.bodies, string(body))
		r.mu.Unlock()
		answer.ServeHTTP(w, request)
	}))
	t.Cleanup(r.server.Close)
	var err error
	if r.Client, err = New(Config{Provider: provider, Model: "m", URL: r.server.URL, Key: testKey}); err != nil {
		t.Fatal(err)
	}
	r.transport.sleep = func(_ context.Context, d time.Duration) error { r.waits = append(r.waits, d); return nil }
	return r
}

func (r *rig) sent() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies
}

func hello() Request {
	return Request{Messages: []Message{{Role: User, Text: "Hello"}}, Tools: []Tool{{Name: "sum"}}}
}

func wantUpstream(t *testing.T, err error, cause string) {
	t.Helper()
	if !fault.Is(err, fault.Upstream) || !strings.Contains(err.Error(), cause) {
		t.Errorf("want an upstream error with %q, got %v", cause, err)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if strings.Contains(err.Error(), testKey[:6]) || len(err.Error()) > 600 {
			t.Errorf("not fit to show: %v", err)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	hangUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, test := range []struct {
		answer   http.Handler
		attempts int
		cause    string
	}{
		{canned{status: 401, body: `{"error":{"message":"Bad key ` + testKey + `"}}`}, 1, "refused the key (HTTP 401): Bad key [key]"},
		{canned{status: 400, body: `{"error":{"message":"` + strings.Repeat(testKey, 500) + `"}}`}, 1, "refused the request"},
		{canned{status: 404, body: "<html>"}, 1, "no such model or URL"},
		{canned{status: 400, body: `[{"error":{"code":400,"message":"API key not valid."}}]`}, 1, "API key not valid. Check the key"},
		{canned{status: 400, body: `{"error":"prompt is too long"}`}, 1, "too long. Start a new conversation"},
		{canned{status: 400, body: `{"error":{"message":"Provider returned error","metadata":{"raw":"max_tokens is too large"}}}`}, 1, "too large. Change the output limit"},
		{canned{status: 404, body: "404 page not found"}, 1, "404 page not found. Check the model's name"},
		{canned{body: `{"error":{"message":"No credit."}}`}, 1, "No credit."},
		{canned{body: `{"message":"Insufficient balance"}`}, 1, "reply: Insufficient balance. Check"},
		{canned{body: "Out of\ncredit for " + testKey}, 1, "reply: Out of credit for [key]. Check"},
		{canned{status: 400, body: `{"msg":"No plan."}`}, 1, "(HTTP 400): No plan."},
		{canned{status: 400, body: `{"errors":[{"message":"No route."}]}`}, 1, "(HTTP 400): No route."},
		{canned{status: 400, body: `{"why":"` + strings.Repeat(testKey, 500) + `"}`}, 1, `{"why":"[key][key]`},
		{canned{status: 403, body: "<html><style>p{}</style><h1>Blocked</h1>\n<p>by IT &amp; Legal</p>"}, 1, "(HTTP 403): Blocked by IT & Legal."},
		{canned{status: 529}, maxAttempts, "overloaded"},
		{canned{status: 429, header: "Retry-After", value: "2"}, maxAttempts, "rate limit"},
		{canned{status: 429, header: "Retry-After", value: "3600"}, 1, "a wait of 1h"},
		{canned{status: 307, header: "Location", value: "/elsewhere"}, 1, "redirect"},
		{canned{body: "<html>"}, 1, "not a model's reply"},
		{canned{body: "{}"}, 1, "not a model's reply"},
		{canned{body: strings.Repeat(" ", maxReplyBytes+1)}, 1, "over 16 MB"},
		{hangUp, maxAttempts, "closed the connection"},
	} {
		for _, provider := range []string{Anthropic, OpenAI, Responses} {
			r := newRig(t, provider, test.answer)
			_, err := r.Complete(t.Context(), hello())
			wantUpstream(t, err, test.cause)
			if len(r.sent()) != test.attempts {
				t.Errorf("%s, %s: %d attempts, want %d", provider, test.cause, len(r.sent()), test.attempts)
			}
		}
	}
}

func TestRetriesWaitAsAsked(t *testing.T) {
	r := newRig(t, OpenAI,
		canned{status: 429, header: "Retry-After", value: "7"},
		canned{status: 503, header: "Retry-After", value: "Wed, 21 Oct 2015 07:28:00 GMT"},
		canned{status: 500, header: "Retry-After", value: "-1"},
		canned{body: openAIHello})
	if _, err := r.Complete(t.Context(), hello()); err != nil {
		t.Fatal(err)
	}
	if w := r.waits; len(w) != 3 || w[0] != 7*time.Second || w[1] != 0 || w[2] < 4*firstBackoff || w[2] > 5*firstBackoff {
		t.Errorf("waited %v", w)
	}
}

func TestNoWaitOutlastsTheCallersDeadline(t *testing.T) {
	r := newRig(t, Anthropic, canned{status: 429, header: "Retry-After", value: "60"})
	ctx, cancel := context.WithTimeout(t.Context(), 59*time.Second)
	defer cancel()
	_, err := r.Complete(ctx, hello())
	wantUpstream(t, err, "rate limit")
	if r.waits != nil {
		t.Errorf("waited %v", r.waits)
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	r := newRig(t, OpenAI, canned{status: 429, header: "Retry-After", value: "60"})
	ctx, cancel := context.WithCancel(t.Context())
	r.transport.sleep = func(ctx context.Context, d time.Duration) error { cancel(); return pace.Sleep(ctx, d) }
	if _, err := r.Complete(ctx, hello()); !errors.Is(err, context.Canceled) || len(r.sent()) != 1 {
		t.Errorf("got %v after %d attempts", err, len(r.sent()))
	}
}

func TestSilentAndAbsentServersAreNotRetried(t *testing.T) {
	r := newRig(t, Anthropic, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	r.transport.client.Timeout = 20 * time.Millisecond
	_, err := r.Complete(t.Context(), hello())
	wantUpstream(t, err, "did not answer in time")

	r.server.Close()
	r.transport.client.Timeout = attemptTimeout
	_, err = r.Complete(t.Context(), hello())
	wantUpstream(t, err, "could not be reached")
	if r.waits != nil {
		t.Errorf("waited %v", r.waits)
	}
}
