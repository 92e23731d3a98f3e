package agents_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/actions/audit"
	"remit/internal/platform/exactjson"
	"remit/web/webtest"
)

type bearer string

func (key bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(request)
}

func TestTheSDKsClientListsAndCalls(t *testing.T) {
	b := openBooks(t)
	admin := b.Admin("books")
	for _, version := range []string{"2026-07-28", "2025-11-25", "2025-03-26"} {
		transport := &sdk.StreamableClientTransport{Endpoint: b.URL + "/books/mcp", HTTPClient: &http.Client{Transport: bearer(b.keeper.Secret)}}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		b.Must(err)
		webtest.Same(t, session.InitializeResult().ProtocolVersion, version)
		call := func(tool, arguments string) (*sdk.CallToolResult, exactjson.Value) {
			given, err := exactjson.Parse([]byte(arguments))
			b.Must(err)
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: given, Meta: sdk.Meta{"remit/reasoning": "Asked to."}})
			b.Must(err)
			envelope, err := exactjson.Parse([]byte(result.Content[0].(*sdk.TextContent).Text))
			b.Must(err)
			return result, envelope
		}

		var names []string
		for tool, err := range session.Tools(t.Context(), nil) {
			b.Must(err)
			names = append(names, tool.Name)
		}
		webtest.SameList(t, names, toolNames(b.keeper)...)

		result, envelope := call("samples_create", `{"values":{"whole":9007199254740993}}`)
		webtest.Same(t, result.IsError && result.StructuredContent == nil && envelope.Get("status").Text == "pending", true)
		held := envelope.Get("action_uid").Text
		admin.Action(held).Want(200, "Asked to.")
		admin.Decide("approve", held, "").Want(200)
		result, envelope = call("awaitApproval", `{"action_uid":"`+held+`"}`)
		webtest.Same(t, !result.IsError && result.StructuredContent != nil, true)
		webtest.Same(t, envelope.Get("result").Get("row").Get("whole").Text, "9007199254740993")

		_, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "secrets_list"})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != jsonrpc.CodeInvalidParams {
			t.Errorf("%s: an unknown tool gave %v", version, err)
		}
		b.Must(session.Close())
	}
}

func TestCompactToolsFoldTheTables(t *testing.T) {
	b := openBooks(t)
	clerk := b.Agent("books", "clerk")
	const route = "/books/mcp?tools=compact"
	names := each(rpc(clerk, route, "tools/list", "{}").Lacks("memos", "iban"), "result.tools", "name")
	tableTools := slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "Record") && !strings.Contains(name, "_") })
	webtest.SameList(t, tableTools, "aggregateRecords", "createRecord", "deleteRecord", "getRecord", "listRecords", "updateRecord")

	call := func(tool, arguments string) *webtest.Response {
		return rpc(clerk, route, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	}
	call("createRecord", `{"table":"vendors","values":{"name":"Acme"}}`).Want(200, "Acme")
	b.WantValue("vendors_create", "SELECT tool FROM "+webtest.Entries+" WHERE agent = 'clerk'")
	call("createRecord", `{"table":"vendors","values":{"name":"B","iban":"x"}}`).Want(200, "no such column")
	webtest.Same(t, strings.ReplaceAll(call("listRecords", `{"table":"memos"}`).Want(200, "no table").Body, "memos", "mimos"), call("listRecords", `{"table":"mimos"}`).Body)
	webtest.Same(t, rpcCall(clerk, "listRecords", `{"table":"vendors"}`).Text("error.code"), "-32602")
	rpc(clerk, "/mcp?tools=few", "tools/list", "{}").Want(422, "compact")
}

func TestEachCallOfABatchPassesTheGate(t *testing.T) {
	b := openBooks(t)
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"values":{%s}}}}`
	batch := "[" + fmt.Sprintf(call, 1, "vendors_create", `"name":"Acme"`) + "," + fmt.Sprintf(call, 2, "memos_create", "") + "]"
	b.Agent("books", "clerk").OverMCP().Do("POST", "/mcp", batch).Want(200, "Acme", "-32602")
	b.has(1, "vendors")
	b.has(0, "memos")
}

func TestARevokedKeyGets401OnEveryNodeAndSurface(t *testing.T) {
	b := openBooks(t)
	far := b.Node()
	for _, request := range []func(*webtest.Client) *webtest.Response{
		func(c *webtest.Client) *webtest.Response { return c.Call("memos_list", "") },
		func(c *webtest.Client) *webtest.Response { return c.Call("memos_create", `{"values":{}}`) },
		func(c *webtest.Client) *webtest.Response { return c.Do("GET", "/agent/tools", "") },
		func(c *webtest.Client) *webtest.Response { return rpcCall(c, "memos_list", "{}") },
		func(c *webtest.Client) *webtest.Response { return rpc(c, "/mcp", "tools/list", "{}") },
	} {
		agent := b.Agent("books", "robot").On(far)
		request(agent).Want(200)
		key, err := b.Auth.AgentKey(t.Context(), agent.Secret)
		b.Must(err)
		b.Must(b.Auth.RevokeKey(t.Context(), audit.Actor{}, key.UID.String()))
		webtest.Same(t, strings.HasPrefix(request(agent).Want(401, `"code":"unauthorized"`).Header.Get("WWW-Authenticate"), `Bearer realm="remit"`), true)
		request(agent.With("Authorization", "")).Want(401)
	}
	b.has(1, "memos")
}

func TestMCPRefusesAnotherSitesPage(t *testing.T) {
	b := openBooks(t)
	for origin, status := range map[string]int{b.URL: 200, "https://elsewhere.example": 403, "null": 403} {
		rpcCall(b.robot.With("Origin", origin), "memos_create", `{"values":{}}`).Want(status)
	}
	b.has(1, "memos")
	b.robot.Do("GET", "/mcp", "").Want(405)
}

func TestMCPNamesTheLimitOfABodyOfUnknownLength(t *testing.T) {
	b := openBooks(t)
	client := &http.Client{Transport: bearer(b.robot.Secret)}
	response, err := client.Post(b.URL+"/mcp", "application/json", io.MultiReader(strings.NewReader(strings.Repeat(" ", 4<<20+1))))
	b.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.Must(err)
	webtest.Same(t, response.StatusCode, 413)
	webtest.Same(t, strings.Contains(string(body), `"code":"too_large"`), true)
}
