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
	// stored is the connection as an admin wrote it, and grant the sign-in whose token is sent, if there is one.
	stored catalog.Connection
	grant  *grant
}

// headers are those of every request.
func (t *target) headers() map[string]string {
	if t.grant == nil {
		return t.Headers
	}
	headers := map[string]string{"Authorization": "Bearer " + t.grant.Token.AccessToken}
	maps.Copy(headers, t.Headers)
	return headers
}

func (t *target) digest() string {
	connection := t.Connection
	connection.Headers = t.headers()
	return connection.Digest()
}

// reach returns a server's target, signed in if an admin has done that.
func (s *Service) reach(ctx context.Context, server *catalog.ToolServer) (*target, error) {
	t, err := s.resolve(ctx, s.db.Pool, server.Connection)
	if err != nil {
		return nil, err
	}
	return t, s.signIn(ctx, server.Name, t)
}

func (s *Service) resolve(ctx context.Context, db database.Querier, connection catalog.Connection) (*target, error) {
	if connection.Stdio() && !s.AllowStdio {
		return nil, ErrNoStdio
	}
	values, err := s.secrets.Values(ctx, db, secrets.UsedByConnection(connection))
	if err != nil {
		return nil, err
	}
	t := &target{Connection: connection, used: values.All(), stored: connection}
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
			Transport:     &roundTripper{t.headers(), oneshot.Transport()},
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
	return copyingTransport{&sdk.CommandTransport{Command: command, MaxLineLength: maxMessage, TerminateDuration: 2 * time.Second}}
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
	if err != nil {
		return nil, err
	}
	if denied, ok := request.Context().Value(denialKey{}).(*denial); ok && request.Method == http.MethodPost {
		denied.note(response)
	}
	if response.StatusCode == http.StatusOK {
		response.Body = copyBody(request.Context(), response.Body)
	}
	// The SDK bounds each event of a stream, but not a plain body.
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, nil
}
