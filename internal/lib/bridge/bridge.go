// Package bridge lets a client that speaks MCP over standard input and output use a server's HTTP route. The route is
// stateless, so each message is one request, and passes through byte for byte: no number is rounded on the way.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"remit/internal/platform/fault"
)

// maxMessage is well past what the server takes, so that it is the server that names the limit.
const maxMessage = 64 << 20

type bridge struct {
	url, key  string
	listening sync.Once

	mu  sync.Mutex
	out io.Writer
	// version is the one that the older handshake agreed on.
	version string
	// open holds what cancels each request that is under way, by its id.
	open map[string]*context.CancelFunc
}

// message is as much of a JSON-RPC message as the HTTP headers need.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name   string `json:"name"`
		TaskID string `json:"taskId"`
		// RequestID is that of the request which a notification cancels.
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// Run relays until in ends and every request has its answer, or until ctx ends.
func Run(ctx context.Context, address, key string, in io.Reader, out io.Writer) error {
	route, err := url.Parse(address)
	if err != nil || route.Host == "" || !strings.HasPrefix(route.Scheme, "http") {
		return fmt.Errorf("%q is not an address such as https://remit.example.com/billing/mcp", address)
	}
	if route.Path = strings.TrimSuffix(route.Path, "/"); !strings.HasSuffix(route.Path, "/mcp") {
		route.Path += "/mcp"
	}
	b := &bridge{url: route.String(), key: strings.TrimSpace(key), out: out, open: map[string]*context.CancelFunc{}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		var requests sync.WaitGroup
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() {
			if line := bytes.Clone(bytes.TrimSpace(lines.Bytes())); len(line) > 0 {
				b.start(ctx, &requests, line)
			}
		}
		requests.Wait()
		ended <- lines.Err()
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

// start relays a message. A stream of notifications has no end, so it is not among the requests that Run waits for.
func (b *bridge) start(ctx context.Context, requests *sync.WaitGroup, line []byte) {
	var request message
	_ = json.Unmarshal(line, &request) // what is not one message is for the server to judge
	switch request.Method {
	case "notifications/cancelled":
		b.cancel(request.Params.RequestID)
		return
	case "subscriptions/listen":
		go b.cancellable(ctx, line, request)()
		return
	case "notifications/initialized":
		b.listening.Do(func() { go b.listen(ctx) })
	}
	requests.Go(b.cancellable(ctx, line, request))
}

// cancellable returns the work of relaying a message. From now on, the client can cancel it.
func (b *bridge) cancellable(ctx context.Context, line []byte, request message) func() {
	ctx, cancel := context.WithCancel(ctx)
	id := string(request.ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	if id != "" {
		b.open[id] = &cancel
	}
	return func() {
		defer cancel()
		b.relay(ctx, line, request)
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.open[id] == &cancel { // once it is answered, the client may use its id again
			delete(b.open, id)
		}
	}
}

// cancel hangs up on a request, which is how HTTP says it. Nothing more is written for that request.
func (b *bridge) cancel(id json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cancel := b.open[string(id)]; cancel != nil {
		(*cancel)()
	}
}

func (b *bridge) write(ctx context.Context, message []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(message) > 0 && ctx.Err() == nil {
		fmt.Fprintf(b.out, "%s\n", message)
	}
}

func (b *bridge) relay(ctx context.Context, line []byte, request message) {
	answer, err := b.post(ctx, line, request)
	if err != nil {
		if request.ID == nil && request.Method != "" {
			return // a notification gets no answer
		}
		failure, _ := json.Marshal(jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}) // a number and a string cannot fail
		answer = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, cmp.Or(string(request.ID), "null"), failure)
	}
	var handshake struct {
		Result struct{ ProtocolVersion string }
	}
	if request.Method == "initialize" && json.Unmarshal(answer, &handshake) == nil {
		b.mu.Lock()
		b.version = handshake.Result.ProtocolVersion
		b.mu.Unlock()
	}
	b.write(ctx, answer)
}

// post returns the server's JSON-RPC answer, which is empty for a notification.
func (b *bridge) post(ctx context.Context, line []byte, m message) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.url, bytes.NewReader(line))
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	version := cmp.Or(m.Params.Meta.Version, b.version)
	b.mu.Unlock()
	for name, value := range map[string]string{
		"Authorization": "Bearer " + b.key, "Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		"MCP-Protocol-Version": version, "Mcp-Method": m.Method, "Mcp-Name": headerText(cmp.Or(m.Params.Name, m.Params.TaskID)),
	} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Remit: %w", err)
	}
	defer response.Body.Close()
	if isStream(response) {
		return nil, b.pass(ctx, response.Body)
	}
	body, err := io.ReadAll(response.Body)
	if body = bytes.TrimSpace(body); err != nil || (response.StatusCode/100 == 2 && (len(body) == 0 || json.Valid(body))) {
		return body, err
	}
	var refusal struct {
		JSONRPC string
		Error   struct{ Message string }
	}
	if json.Unmarshal(body, &refusal) == nil && refusal.JSONRPC != "" {
		return body, nil
	}
	return nil, fmt.Errorf("%s answered %d: %s", b.url, response.StatusCode, cmp.Or(refusal.Error.Message, fault.Shorten(string(body), 200)))
}

// headerText spells a value that a header could not carry as MCP says to.
func headerText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}
