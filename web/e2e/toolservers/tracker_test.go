// Package toolservers_test tests third parties' MCP servers as Remit's tools, through a running server.
package toolservers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == stdioArgument {
		serveStdio()
		return
	}
	webtest.Main(m)
}

const (
	trackerKey  = "trk-5ecret-value"
	anyObject   = `{"type":"object"}`
	issueSchema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["title"],"additionalProperties":false,
		"properties":{"title":{"type":"string","minLength":2},"points":{"type":"integer"},
		"span":{"type":"array","items":[{"type":"string"},{"type":"number"}]}}}`
)

// tracker is an MCP server of the Go SDK's, with sessions, and with two tools to a page.
type tracker struct {
	*sdk.Server
	http    *httptest.Server
	handler atomic.Pointer[sdk.StreamableHTTPHandler]
	// before, if set, sees each request first, and reports whether it has answered it.
	before atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	mu    sync.Mutex
	calls []string
}

// newTracker makes a server that tells nobody of changes unless it announces.
func newTracker(t *testing.T, announces bool) *tracker {
	tr := &tracker{Server: sdk.NewServer(&sdk.Implementation{Name: "tracker"}, &sdk.ServerOptions{
		PageSize: 2, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: announces}},
	})}
	tr.echo("get_issue", "Get an issue.", anyObject)
	tr.echo("create_issue", "Open an issue.", issueSchema)
	tr.echo("delete_issue", "Delete an issue.", anyObject)
	tr.restart()
	tr.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := tr.before.Load(); before != nil && (*before)(w, r) {
			return
		}
		if r.Header.Get("Authorization") != "Bearer "+trackerKey {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		tr.handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(tr.stop)
	return tr
}

// restart forgets every session.
func (tr *tracker) restart() {
	tr.handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tr.Server }, nil))
}

func (tr *tracker) stop() {
	tr.http.Listener.Close()
	tr.http.CloseClientConnections()
}

func (tr *tracker) add(tool *sdk.Tool, handle sdk.ToolHandler) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(anyObject)
	}
	tr.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		tr.mu.Lock()
		tr.calls = append(tr.calls, tool.Name+string(request.Params.Arguments))
		tr.mu.Unlock()
		return handle(ctx, request)
	})
}

// echo adds a tool that answers with its arguments.
func (tr *tracker) echo(name, description, schema string) {
	tr.add(&sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)},
		func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			result := says(name + " ran")
			result.StructuredContent = request.Params.Arguments
			return result, nil
		})
}

func says(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func (tr *tracker) got(t *testing.T, want ...string) {
	t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if !slices.Equal(tr.calls, want) {
		t.Errorf("the server got %q, want %q", tr.calls, want)
	}
}

const deskFile = `
app: desk
tables:
  notes: {columns: {text: text}}
tool_servers:
  tracker:
    url: %s
    headers: {Authorization: "Bearer {{ secrets.tracker_key }}"}
roles:
  all: {grants: ["tracker:*"]}
  reader: {grants: ["tracker:get_issue"]}
agents:
  helper: {roles: [all]}
  trusted: {roles: [all], auto_approve: true}
  reader: {roles: [reader]}
`

// desk is an app that binds a tracker.
type desk struct {
	*webtest.Site
	tracker *tracker
	helper  *webtest.Client
}

func openDesk(t *testing.T, tr *tracker, configure ...func(*core.Config)) *desk {
	t.Parallel()
	d := &desk{Site: webtest.New(t, configure...), tracker: tr}
	d.Must(d.Secrets.Set(t.Context(), audit.Actor{}, "tracker_key", trackerKey))
	d.Apply(fmt.Sprintf(deskFile, tr.http.URL))
	d.discover()
	d.helper = d.Agent("desk", "helper")
	return d
}

func (d *desk) discover() {
	d.T.Helper()
	d.Must(d.Remote.Discover(d.T.Context(), "tracker"))
}

// accept takes the change to a tool, as an admin would.
func (d *desk) accept(tool string) {
	d.T.Helper()
	digest := d.App("desk").Binding("tracker").Server.Tool(tool).Latest().Digest()
	d.Must(d.Remote.Accept(d.T.Context(), audit.Actor{}, "tracker", tool, digest))
}

func list(agent *webtest.Client) *webtest.Response {
	return agent.Do(http.MethodGet, "/agent/tools", "").Want(200)
}

func names(agent *webtest.Client) (all []string) {
	for _, tool := range list(agent).At("tools").Items {
		all = append(all, tool.Get("name").Text)
	}
	return all
}

type bearer string

func (key bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(request)
}

// connect opens an MCP session with Remit as an agent.
func connect(t *testing.T, agent *webtest.Client, version string, options *sdk.ClientOptions) *sdk.ClientSession {
	transport := &sdk.StreamableClientTransport{Endpoint: agent.Site.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(agent.Secret)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	agent.Site.Must(err)
	t.Cleanup(func() { session.Close() })
	return session
}
