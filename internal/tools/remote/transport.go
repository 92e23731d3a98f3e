package remote

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/oneshot"
)

// maxMessage is the most that is read of one message from a server.
const maxMessage = 16 << 20

// target is a connection with its secrets filled in. Nothing of it may be shown or stored.
type target struct {
	catalog.Connection
	// used are the secrets' values.
	used []string
}

func (s *Service) resolve(ctx context.Context, db database.Querier, connection catalog.Connection) (*target, error) {
	if connection.Stdio() && !s.AllowStdio {
		return nil, ErrNoStdio
	}
	values, err := s.secrets.Values(ctx, db, secrets.UsedByConnection(connection))
	if err != nil {
		return nil, err
	}
	t := &target{Connection: connection, used: values.All()}
	t.URL = values.FillURL(secrets.Template(t.URL))
	t.Headers, t.Env = maps.Clone(t.Headers), maps.Clone(t.Env)
	for _, templates := range []map[string]string{t.Headers, t.Env} {
		for name, template := range templates {
			templates[name] = values.Fill(secrets.Template(template))
		}
	}
	return t, nil
}

// explain words an error of the server or of the way to it, which may quote either's secrets.
func (t *target) explain(err error) string {
	text := err.Error()
	if address, parseErr := url.Parse(t.URL); parseErr == nil && t.URL != "" {
		text = strings.ReplaceAll(text, t.URL, address.Host)
	}
	return fault.Shorten(secrets.Scrubber(t.used).Replace(text), 500)
}

// transport returns the way to the server. A program's standard error goes to complaints.
func (t *target) transport(complaints io.Writer) sdk.Transport {
	if !t.Stdio() {
		return &sdk.StreamableClientTransport{Endpoint: t.URL, MaxEventSize: maxMessage, MaxRetries: 2, HTTPClient: &http.Client{
			Transport:     &roundTripper{t.Headers, oneshot.Transport()},
			CheckRedirect: oneshot.NoRedirects,
		}}
	}
	command := exec.Command(t.Command[0], t.Command[1:]...)
	// Remit's environment holds the keys to everything. Only PATH is passed on, without which no script finds its interpreter.
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	command.Stderr = complaints
	command.WaitDelay = time.Second
	for name, value := range t.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return &sdk.CommandTransport{Command: command, MaxLineLength: maxMessage, TerminateDuration: 2 * time.Second}
}

// arrival, in the context of a call over HTTP, records whether the server may have acted on it.
type arrival struct{ possible atomic.Bool }

type arrivalKey struct{}

// roundTripper adds the admin's headers, bounds the answer, and keeps a call's arrival.
type roundTripper struct {
	headers map[string]string
	next    http.RoundTripper
}

func (r *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request, connected := oneshot.Watch(request)
	request.Header.Set("User-Agent", "Remit")
	for name, value := range r.headers {
		request.Header.Set(name, value)
	}
	response, err := r.next.RoundTrip(request)
	turnedAway := err == nil && response.StatusCode >= 300 && response.StatusCode < 500
	if call, ok := request.Context().Value(arrivalKey{}).(*arrival); ok && connected() && !turnedAway {
		call.possible.Store(true)
	}
	// The SDK bounds each event of a stream, but not a plain body.
	if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}

// opening keeps the first of what a program writes, which is where one that cannot start says why.
type opening struct {
	mu   sync.Mutex
	text []byte
}

func (o *opening) Write(data []byte) (int, error) {
	// Far more is kept than is shown, so that what is shown cannot end in part of a secret.
	const kept = 2 * secrets.MaxSize
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, data[:min(len(data), kept-len(o.text))]...)
	return len(data), nil
}

func (o *opening) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(string(o.text))
}
