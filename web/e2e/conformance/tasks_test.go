//go:build conformance

package conformance_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// suiteTools is a tool server with the tools that the Tasks scenarios call.
func suiteTools(t *testing.T) string {
	server := sdk.NewServer(&sdk.Implementation{Name: "suite"}, nil)
	for _, name := range []string{"greet", "slow_compute", "confirm_delete", "failing_job", "protocol_error_job"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if name == "protocol_error_job" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "it broke"}
			}
			arguments, err := exactjson.Parse(call.Params.Arguments)
			return &sdk.CallToolResult{IsError: name == "failing_job", Content: []sdk.Content{&sdk.TextContent{Text: "Hello, " + arguments.Get("name").Text + "!"}}}, err
		})
	}
	listening := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listening.Close)
	return listening.URL
}

// approveInTime has a person approve each held call once it has waited for its argument seconds.
func approveInTime(t *testing.T, admin *webtest.Client) {
	var deciding sync.WaitGroup
	t.Cleanup(deciding.Wait)
	deciding.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, held := range admin.Do("GET", "/api/apps/"+admin.App+"/actions?status=pending", "").At("actions").Items {
				made, _ := time.Parse(time.RFC3339, held.Get("created_at").Text)
				if time.Since(made) > time.Duration(held.At("arguments", "seconds").Int(0))*time.Second {
					admin.Decide("approve", held.Get("uid").Text, "")
				}
			}
		}
	})
}

// The suite's tools run long. Here they are a tool server's, and what takes the time is a person's approval.
func TestTheTasksScenarios(t *testing.T) {
	tools := suiteTools(t)
	s := webtest.New(t)
	s.Apply(fmt.Sprintf(`{app: desk, tool_servers: {suite: {url: %q, risk: {greet: low}}}, roles: {all: {grants: ["suite:*"]}}, agents: {helper: {roles: [all]}}}`, tools))
	s.Must(s.Remote.Discover(t.Context(), "suite"))
	address := withKey(s.Agent("desk", "helper"))
	approveInTime(t, s.Admin("desk"))
	for _, scenario := range []string{
		"tasks-lifecycle", "tasks-capability-negotiation", "tasks-wire-fields", "tasks-request-state-removal", "tasks-request-headers", "tasks-dispatch-and-envelope",
	} {
		t.Run(scenario, func(t *testing.T) { runScenario(t, address, scenario) })
	}
}

//go:embed follow.mjs
var follow string

func TestTheTypeScriptPackageFollowsAHeldCall(t *testing.T) {
	s := webtest.New(t)
	s.Apply("{app: books, tables: {notes: {columns: {text: text}}}, roles: {all: {grants: ['notes:*']}}, agents: {keeper: {roles: [all]}}}")
	approveInTime(t, s.Admin("books"))
	suite, err := exec.LookPath("conformance")
	s.Must(err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// A script on standard input finds its packages from the folder that it runs in.
	node := exec.CommandContext(ctx, "node", "--input-type=module")
	node.Dir, node.Stdin, node.Stderr = filepath.Join(filepath.Dir(suite), "..", ".."), strings.NewReader(follow), t.Output()
	node.Env = append(os.Environ(), "MCP_URL="+s.URL+"/books/mcp", "REMIT_KEY="+s.Agent("books", "keeper").Secret)
	out, err := node.Output()
	s.Must(err)
	said, err := exactjson.Parse(out)
	s.Must(err)
	expect.Same(t, said.Get("kind").Text, "task")
	s.WantValue(said.At("result", "structuredContent", "result", "row", "uid").Text, "SELECT uid FROM app_books.notes WHERE text = 'followed'")
}
