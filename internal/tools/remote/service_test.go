package remote_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// crm is a tool server on loopback that counts its calls.
type crm struct {
	*sdk.Server
	calls atomic.Int32
}

func (c *crm) offer(name, description string) {
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object","properties":{"amount":{"type":"number"}}}`)}
	c.AddTool(tool, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c.calls.Add(1)
		return &sdk.CallToolResult{}, nil
	})
}

// connected returns books whose clerks hold the tool pay of such a server, and that many others. The node is idle.
func connected(t *testing.T, others int) (*nodetest.Books, *crm) {
	server := &crm{Server: sdk.NewServer(&sdk.Implementation{Name: "crm"}, nil)}
	server.offer("pay", "Pays.")
	for i := range others {
		server.offer(fmt.Sprint("get_", i), "Reads.")
	}
	listening := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server.Server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listening.Close)
	b := nodetest.Idle(t).Books(t, `tool_servers: {crm: {url: "`+listening.URL+`"}}`, `roles: {clerk: {grants: ["crm:*"]}}`)
	b.Must(b.Remote.Discover(t.Context(), "crm"))
	return b, server
}

func TestCallCapabilityIsJudgedAsTheCallInsideIt(t *testing.T) {
	t.Parallel()
	b, server := connected(t, 25)
	b.Amend(`graduations: [{tool: pay, when: "amount < 10", tier: auto}, {tool: pay, when: "amount > 1000", tier: draft_and_approve}]`)
	for _, c := range []struct {
		agent                 nodetest.Caller
		tool, arguments, want string
	}{
		{b.Careful, "get_0", `{}`, "running"},
		{b.Careful, "pay", `{"amount": 5}`, "running"},
		{b.Careful, "pay", `{"amount": 50}`, "pending"},
		{b.Careful, "pay", `{}`, "pending"},
		{b.Trusted, "pay", `{"amount": 50}`, "running"},
		{b.Trusted, "pay", `{"amount": "5000"}`, "pending"},
		{b.Trusted, "pay", `{}`, "pending"}, // its server's default may be any amount
		{b.Trusted, "pay", `{"amount": "lots"}`, "invalid"},
		{b.Trusted, "invoices_list", `{}`, "not_found"},
	} {
		direct := c.agent.Call(c.tool, c.arguments)
		wrapped := c.agent.Call("callCapability", `{"name": %q, "arguments": %s}`, c.tool, c.arguments)
		expect.Same(t, fmt.Sprint(c.arguments, direct.Outcome(), wrapped.Outcome()), fmt.Sprint(c.arguments, c.want, c.want))
		if c.want == "pending" {
			expect.Same(t, wrapped.ActionUID, direct.ActionUID)
		}
	}
	b.Trusted.Call("callCapability", `{"name": "callCapability", "arguments": {"name": "pay"}}`).Want("invalid")
	expect.Same(t, server.calls.Load(), 0)
}

func TestACallIsMadeOnlyOfTheToolThatWasDecidedOn(t *testing.T) {
	t.Parallel()
	accept := func(b *nodetest.Books) {
		b.Must(b.Remote.Discover(b.T.Context(), "crm"))
		latest := b.Current().Binding("crm").Server.Tool("pay").Latest()
		expect.Error(b.T, b.Remote.Accept(b.T.Context(), audit.Actor{}, "crm", "pay", "another digest"), "changed again")
		b.Must(b.Remote.Accept(b.T.Context(), audit.Actor{}, "crm", "pay", latest.Digest()))
	}
	for name, c := range map[string]struct {
		meanwhile func(*nodetest.Books, *crm)
		made      bool
	}{
		"another tool appears":        {func(_ *nodetest.Books, server *crm) { server.offer("other", "Is new.") }, true},
		"it is gone":                  {func(_ *nodetest.Books, server *crm) { server.RemoveTools("pay") }, false},
		"its change is then accepted": {func(b *nodetest.Books, server *crm) { server.offer("pay", "Pays twice."); accept(b) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			b, server := connected(t, 0)
			action := b.Admin.Approve(b.Careful.Call("pay", `{}`).Held()).Want("running").ActionUID
			c.meanwhile(b, server)
			b.Work()
			expect.Eventually(t, "the call is settled", func() bool { return b.Action(action).Status.Settled() })
			expect.Same(t, b.Action(action).Status, map[bool]models.Status{true: models.Executed, false: models.Failed}[c.made])
			expect.Same(t, server.calls.Load() == 1, c.made)
		})
	}
}
