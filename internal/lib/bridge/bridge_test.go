package bridge_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"remit/internal/lib/bridge"
	"remit/internal/platform/expect"
)

// relay returns what a client is answered for some input, by a server with that handler at a path.
func relay(t *testing.T, path, input string, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	defer server.Close()
	var out strings.Builder
	expect.NoError(t, bridge.Run(t.Context(), server.URL+path, " key\n", strings.NewReader(input), &out))
	return strings.ReplaceAll(out.String(), server.URL, "URL")
}

func TestWhatTheServerIsSent(t *testing.T) {
	call := func(params string) string {
		return `{"id": 1, "method": "tools/call", "params": {` + params + `, "arguments": {"n": 9007199254740993.10}}}`
	}
	for _, c := range []struct{ path, message, want string }{
		{"", `{"id": 1, "method": "ping"}`, "/mcp ping  "},
		{"/billing/", call(`"name": "invoices_get"`), "/billing/mcp tools/call invoices_get "},
		{"/billing/mcp?tools=compact", call(`"name": "a\nb"`), "/billing/mcp?tools=compact tools/call =?base64?YQpi?= "},
		{"/mcp", call(`"name": "a", "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}`), "/mcp tools/call a 2026-07-28"},
		{"/mcp", `{"id": 1, "method": "tasks/get", "params": {"taskId": "t-1"}}`, "/mcp tasks/get t-1 "},
		{"/mcp", `not JSON`, "/mcp   "},
	} {
		answered := relay(t, c.path, "\r\n"+c.message+"\r\n", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			expect.Same(t, string(body), c.message)
			expect.Same(t, r.Header.Get("Authorization"), "Bearer key")
			expect.Same(t, strings.Join([]string{r.RequestURI, r.Header.Get("Mcp-Method"), r.Header.Get("Mcp-Name"), r.Header.Get("MCP-Protocol-Version")}, " "), c.want)
			fmt.Fprint(w, "{}")
		})
		expect.Same(t, answered, "{}\n")
	}
}

func TestEveryRequestGetsAnAnswerAndNoNotificationDoes(t *testing.T) {
	const (
		request      = `{"id": "a", "method": "ping"}`
		notification = `{"method": "notifications/progress"}`
		refusal      = `{"jsonrpc":"2.0","id":"a","error":{"code":-32602}}`
	)
	failure := func(why string) string {
		return `{"jsonrpc":"2.0","id":"a","error":{"code":-32603,"message":"URL/mcp answered ` + why + `"}}` + "\n"
	}
	for _, c := range []struct {
		message          string
		status           int
		kind, body, want string
	}{
		{request, 200, "application/json", `{"result": 1.10}` + "\n", `{"result": 1.10}` + "\n"},
		{request, 200, "text/event-stream", ": hello\n\nevent: message\ndata: {\"n\":1}\n\ndata: {\"n\":2}\n\n", "{\"n\":1}\n{\"n\":2}\n"},
		{request, 400, "application/json", refusal, refusal + "\n"},
		{request, 401, "application/json", `{"ok": false, "error": {"message": "The key is revoked."}}`, failure("401: The key is revoked.")},
		{request, 200, "text/html", "Sign in to the proxy", failure("200: Sign in to the proxy")},
		{notification, 202, "", "", ""},
		{notification, 502, "text/html", "Bad gateway", ""},
	} {
		expect.Same(t, relay(t, "", c.message, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}), c.want)
	}
}

func TestARequestThatWaitsHoldsUpNoOther(t *testing.T) {
	second := make(chan struct{})
	answered := relay(t, "", `{"id": 1, "method": "wait"}`+"\n"+`{"id": 2, "method": "ping"}`, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "wait" {
			<-second
		} else {
			close(second)
		}
		fmt.Fprint(w, "{}")
	})
	expect.Same(t, answered, "{}\n{}\n")
}

func TestWhatIsNoAddressIsRefusedBeforeAnythingIsRead(t *testing.T) {
	for _, address := range []string{"", "remit.example/mcp", "ws://remit.example"} {
		expect.Error(t, bridge.Run(t.Context(), address, "key", nil, nil), "is not an address")
	}
}

// MCP's stdio transport: a server must send nothing more for a request that was cancelled.
func TestACancelledRequestIsHungUpOnAndGetsNoAnswer(t *testing.T) {
	arrived, ended := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.ReadAll(r.Body); r.Header.Get("Mcp-Method") == "wait" {
			close(arrived)
			select {
			case <-r.Context().Done():
				close(ended)
			case <-time.After(10 * time.Second):
			}
		}
		fmt.Fprintf(w, "%q", r.Header.Get("Mcp-Method"))
	}))
	defer server.Close()
	in, client := io.Pipe()
	go func() {
		defer client.Close()
		fmt.Fprintln(client, `{"id": 1, "method": "wait"}`)
		<-arrived
		fmt.Fprintln(client, `{"id": "1", "method": "ping"}`)
		fmt.Fprintln(client, `{"method": "notifications/cancelled", "params": {"requestId": 1}}`)
	}()
	var out strings.Builder
	expect.NoError(t, bridge.Run(t.Context(), server.URL, "key", in, &out))
	if expect.Same(t, out.String(), `"ping"`+"\n"); !t.Failed() {
		<-ended
	}
}
