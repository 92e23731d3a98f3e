//go:build conformance

// These tests run programs from npm, which `make conformance` installs and puts on the PATH.
package conformance_test

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"remit/internal/node/core"
	"remit/internal/tools/remote"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

// withKey returns an agent's MCP address for the suite, which cannot send a key. A proxy adds one, and leaves Host and
// Origin as they came.
func withKey(agent *webtest.Client) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(agent.Site.PublicURL)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+agent.Secret)
	}})
	agent.Site.T.Cleanup(proxy.Close)
	return proxy.URL + "/" + agent.App + "/mcp"
}

func runScenario(t *testing.T, address, scenario string, flags ...string) {
	suite := exec.CommandContext(t.Context(), "conformance", append([]string{"server", "--url", address, "--scenario", scenario}, flags...)...)
	suite.Dir = t.TempDir()
	report, err := suite.CombinedOutput()
	// A scenario that finds nothing to check also exits with 0.
	if t.Logf("%s", report); err != nil || !bytes.Contains(report, []byte("Passed: ")) || bytes.Contains(report, []byte("Passed: 0/")) {
		t.Errorf("the scenario did not pass: %v", err)
	}
}

func TestTheOfficialSuite(t *testing.T) {
	s := webtest.New(t)
	s.Apply("{app: books, tables: {notes: {columns: {text: text}}}, roles: {all: {grants: ['notes:*']}}, agents: {keeper: {roles: [all]}}}")
	address := withKey(s.Agent("books", "keeper"))
	for version, scenarios := range map[string][]string{
		"2025-11-25": {"server-initialize", "ping", "tools-list", "dns-rebinding-protection"},
		"2026-07-28": {"tools-list", "http-header-validation", "dns-rebinding-protection", "server-sse-multiple-streams"},
	} {
		for _, scenario := range scenarios {
			t.Run(version+"/"+scenario, func(t *testing.T) {
				runScenario(t, address, scenario, "--spec-version", version)
			})
		}
	}
}

func TestTheReferenceServers(t *testing.T) {
	s, folder := webtest.New(t, func(c *core.Config) { c.AllowStdioServers = true }), t.TempDir()
	s.Apply(fmt.Sprintf(`
app: desk
tool_servers:
  files: {command: [mcp-server-filesystem, %q]}
  everything: {command: [mcp-server-everything, stdio], risk: {echo: low}}
roles: {all: {grants: ["files:*", "everything:*"]}}
agents: {helper: {roles: [all]}}`, folder))
	for _, name := range []string{"files", "everything"} {
		s.Must(s.Remote.Discover(t.Context(), name))
	}
	for _, tool := range remote.BoundTo(s.App("desk")) {
		// The reference server has one tool that requires Tasks.
		if t.Log(tool.Action(), tool.Risk()); tool.Offered() == (tool.Name == "simulate-research-query") {
			t.Errorf("%s has the flaw %q", tool.Action(), tool.Accepted.Flaw)
		}
	}
	helper, admin := s.Agent("desk", "helper"), s.Admin("desk")
	helper.Call("echo", `{"message":"hello"}`).Want(200, "Echo: hello")
	helper.Call("get-sum", `{"a":1}`).Want(422, `"b":"is required"`)
	helper.Call("get-tiny-image", `{}`).Want(200, `"type":"image"`)
	helper.Call("get-structured-content", `{"location":"Chicago"}`).Want(200, `"structuredContent"`)
	helper.Call("get-env", `{}`).Want(200, "PATH").Lacks("HOME")

	path := filepath.Join(folder, "note.txt")
	held := helper.Call("write_file", `{"path":%q,"content":"approved"}`, path).Want(202, `"pending"`).UID()
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the file was written while the call was held")
	}
	admin.Decide("approve", held, "").Want(200, `"executed"`)
	helper.Call("read_text_file", `{"path":%q}`, path).Want(200, "approved")
	s.Must(os.Remove(path))
	admin.Decide("approve", held, "").Want(409)
	helper.Call("read_text_file", `{"path":%q}`, path).Want(502, `"isError":true`, "ENOENT")
}
