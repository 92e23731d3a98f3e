package toolservers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/tools/remote"
	"remit/web/webtest"
)

// stdioArgument makes the test binary a tool server.
const stdioArgument = "serve-tools"

func serveStdio() {
	if os.Getenv("TOKEN") != trackerKey {
		fmt.Fprintln(os.Stderr, "the token", os.Getenv("TOKEN"), "is wrong")
		return
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "local"}, nil)
	for name, answer := range map[string]func() string{
		"get_env":   func() string { return strings.Join(os.Environ(), "\n") },
		"get_crash": func() string { os.Exit(1); return "" },
	} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(anyObject)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return says(answer()), nil })
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
}

func openLocal(t *testing.T, allow bool) *webtest.Site {
	t.Parallel()
	s := webtest.New(t, func(c *core.Config) { c.AllowStdioServers = allow })
	program, err := os.Executable()
	s.Must(err)
	s.Must(s.Secrets.Set(t.Context(), audit.Actor{}, "token", trackerKey))
	s.Apply(fmt.Sprintf(`
app: desk
tool_servers: {local: {command: [%q, %s], env: {TOKEN: "{{ secrets.token }}"}}}
roles: {all: {grants: ["local:*"]}}
agents: {helper: {roles: [all]}}`, program, stdioArgument))
	return s
}

func TestACommandGetsNoneOfRemitsEnvironmentAndIsRestarted(t *testing.T) {
	s := openLocal(t, true)
	s.Must(s.Remote.Discover(t.Context(), "local"))
	helper := s.Agent("desk", "helper")
	webtest.Same(t, helper.Call("get_env", `{}`).Want(200).Text("result.content.0.text"), "PATH="+os.Getenv("PATH")+"\nTOKEN=[secret]")
	helper.Call("get_crash", `{}`).Want(502, `"unknown"`)
	helper.Call("get_env", `{}`).Want(200)

	s.Must(s.Secrets.Set(t.Context(), audit.Actor{}, "token", "a-stale-token"))
	helper.Call("get_env", `{}`).Want(502, `"failed"`, "the token [secret] is wrong")
}

func TestACommandNeedsTheOperatorsLeave(t *testing.T) {
	s := openLocal(t, false)
	webtest.Same(t, errors.Is(s.Remote.Discover(t.Context(), "local"), remote.ErrNoStdio), true)
	webtest.SameList(t, names(s.Agent("desk", "helper")), "findCapability")

	s.Admin("desk")
	browser := s.SignIn("admin@example.com")
	browser.Get("/settings/tool-servers/local").Want(200, "not started with --allow-stdio-servers")
	browser.Post("/settings/tool-servers/_new", map[string][]string{"name": {"more"}, "command": {"true"}}).Want(503, "--allow-stdio-servers")
	webtest.Same(t, s.Value("SELECT count(*) FROM remit.tool_servers"), "1")
}
