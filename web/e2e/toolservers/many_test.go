package toolservers_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/lib/bridge"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestTwentyFiveAreListedAndTwentySixAreNot(t *testing.T) {
	tr, model := newTracker(t, false), llmtest.New(t, llm.OpenAI, func(request llm.Request) llmtest.Answer {
		var offered []string
		for _, tool := range request.Tools {
			offered = append(offered, tool.Name)
		}
		return llmtest.Answer{Text: fmt.Sprint(offered)}
	})
	for i := range 22 {
		tr.echo(fmt.Sprint("get_report", i), "Get a report.", anyObject)
	}
	d := openDesk(t, tr, func(c *core.Config) { c.Model = model.Config() })
	surfaces := func() map[string]string {
		var overMCP []string
		for tool, err := range connect(t, d.helper, "", nil).Tools(t.Context(), nil) {
			d.Must(err)
			overMCP = append(overMCP, tool.Name)
		}
		return map[string]string{
			"REST": list(d.helper).Body, "MCP": fmt.Sprint(overMCP), "chat": d.helper.Do(http.MethodPost, "/agent/messages", `{"message":"Hello"}`).Want(200).Text("reply"),
			"OpenAPI": d.helper.Do(http.MethodGet, "/agent/openapi.json", "").Body,
			"compact": d.helper.With("Content-Type", "application/json").With("Accept", "application/json, text/event-stream").
				Do(http.MethodPost, "/mcp?tools=compact", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).Want(200).Body,
		}
	}
	for surface, listed := range surfaces() {
		if !strings.Contains(listed, "delete_issue") || !strings.Contains(listed, "get_report21") || strings.Contains(listed, "callCapability") {
			t.Errorf("with 25 tools, %s lists %.2000s", surface, listed)
		}
	}
	d.helper.Call("callCapability", `{"name":"get_issue"}`).Want(404)

	tr.echo("get_weather", "Tells the forecast for a city.", anyObject)
	d.discover()
	for surface, listed := range surfaces() {
		if strings.Contains(listed, "_issue") || strings.Contains(listed, "get_report") || !strings.Contains(listed, "callCapability") {
			t.Errorf("with 26 tools, %s lists %.2000s", surface, listed)
		}
	}
	webtest.SameList(t, names(d.Agent("desk", "reader")), "awaitApproval", "findCapability", "get_issue")

	webtest.Same(t, d.helper.Call("findCapability", `{"query":"forecast for Oslo"}`).Text("result.tools.0.name"), "get_weather")
	d.helper.Do(http.MethodGet, "/agent/tools/get_weather", "").Want(200, "forecast")
	d.helper.Call("get_weather", `{}`).Want(200)
	d.helper.Call("callCapability", `{"name":"get_weather","arguments":"{\"n\":1}"}`).Want(200, `"low"`, "get_weather ran")
	held := d.helper.Call("callCapability", `{"name":"create_issue","arguments":{"title":"One"}}`).Want(202, `"moderate"`).UID()
	webtest.Same(t, d.helper.Call("create_issue", `{"title":"One"}`).UID(), held)
	d.helper.Call("callCapability", `{"name":"create_issue"}`).Want(422, "title")
	d.helper.Call("callCapability", `{"name":"notes_list"}`).Want(404)
	d.helper.Call("callCapability", `{"name":"callCapability","arguments":{"name":"get_issue"}}`).Want(422)
	d.Admin("desk").Decide("approve", held, "").Want(200)
	tr.got(t, "get_weather{}", `get_weather{"n":1}`, `create_issue{"title":"One"}`)
}

func TestClientsThatListenHearOfChangesToTheirOwnTools(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	elsewhere := d.Node()
	heard := make(chan string, 1000)
	listens := func(who string) *sdk.ClientOptions {
		return &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { heard <- who }}
	}
	for _, version := range []string{"2026-07-28", "2025-11-25"} {
		connect(t, d.helper.On(elsewhere), version, listens(version))
		connect(t, d.Agent("desk", "reader").On(elsewhere), version, listens("reader"))

		fromClient, toBridge := io.Pipe()
		fromBridge, toClient := io.Pipe()
		go bridge.Run(t.Context(), elsewhere.URL, d.helper.Secret, fromClient, toClient) //nolint:errcheck // a failure shows as silence
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, listens("bridged "+version)).
			Connect(t.Context(), &sdk.IOTransport{Reader: fromBridge, Writer: toBridge}, &sdk.ClientSessionOptions{ProtocolVersion: version})
		d.Must(err)
		defer session.Close()
	}
	// A stream opens a moment after its session, so the tools keep changing until all have heard.
	told, changes := map[string]bool{}, 0
	webtest.Eventually(t, "every client has heard", func() bool {
		changes++
		d.tracker.RemoveTools(fmt.Sprint("get_", changes-1))
		d.tracker.echo(fmt.Sprint("get_", changes), "", anyObject)
		d.discover()
		for len(heard) > 0 {
			told[<-heard] = true
		}
		return len(told) >= 4
	})
	webtest.Same(t, told["reader"], false)
}

func TestAStreamEndsWithItsKey(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	d.helper.Do(http.MethodGet, "/mcp", "").Want(405)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, d.URL+"/mcp", nil)
	d.Must(err)
	request.Header.Set("Accept", "text/event-stream")
	response, err := (&http.Client{Transport: bearer(d.helper.Secret), Timeout: 30 * time.Second}).Do(request)
	d.Must(err)
	defer response.Body.Close()

	d.Change("desk", func(app *catalog.App) { app.Name = "Help desk" })
	d.Must(d.Auth.RevokeKey(t.Context(), audit.Actor{}, d.helper.Secret))
	stream, err := io.ReadAll(response.Body)
	d.Must(err)
	webtest.Same(t, string(stream), ": listening\n\n")
}
