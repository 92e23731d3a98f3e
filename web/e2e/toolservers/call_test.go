package toolservers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestOnlyGrantedToolsAreOffered(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	webtest.SameList(t, names(d.helper), "awaitApproval", "create_issue", "delete_issue", "findCapability", "get_issue")
	d.helper.Do(http.MethodGet, "/agent/tools/create_issue", "").Want(200, `"remit/riskLevel":"moderate"`, "draft-07", `"minLength":2`)

	reader := d.Agent("desk", "reader")
	webtest.SameList(t, names(reader), "awaitApproval", "findCapability", "get_issue")
	reader.Call("delete_issue", `{}`).Want(404)
	reader.Call("findCapability", `{"query":"delete an issue"}`).Want(200).Lacks("delete_issue")
	reader.Call("get_issue", `{"id":9007199254740993}`).Want(200, `"risk":"low"`, `"structuredContent":{"id":9007199254740993}`)

	d.Apply("{app: other, roles: {none: {}}, agents: {helper: {roles: [none]}}}")
	d.Agent("other", "helper").Call("get_issue", `{}`).Want(404)
	d.tracker.got(t, `get_issue{"id":9007199254740993}`)
}

func TestAWriteIsHeldAndThenHappensOnce(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	admin, second := d.Admin("desk"), d.Node()
	held := d.helper.Call("create_issue", `{"title":"Leak"}`).Want(202, `"pending"`).UID()
	webtest.Same(t, d.helper.Call("create_issue", `{"title":"Leak"}`).UID(), held)
	admin.Decide("skip", d.helper.Call("delete_issue", `{}`).Want(202, `"high"`).UID(), "").Want(200)
	admin.Decide("approve", held, `{"arguments":{"title":"x"}}`).Want(422, "title")
	d.tracker.got(t)

	var approvals sync.WaitGroup
	for range 5 {
		approvals.Go(func() { admin.Decide("approve", held, `{"arguments":{"title":"Drip"}}`) })
		approvals.Go(func() { admin.On(second).Decide("approve", held, `{"arguments":{"title":"Drip"}}`) })
	}
	approvals.Wait()
	d.helper.Outcome(held).Want(200, `"executed"`, "create_issue ran", `"arguments":{"title":"Drip"}`)
	d.tracker.got(t, `create_issue{"title":"Drip"}`)
}

func TestACallThatANodeDiedInIsNotMadeAgain(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	held := d.helper.Call("delete_issue", `{}`).UID()
	d.Exec("INSERT INTO remit.sends (action_uid) VALUES ($1)", held)
	d.Admin("desk").Decide("approve", held, "").Want(502, `"unknown"`)
	d.tracker.got(t)
}

func TestArgumentsAreCheckedAgainstTheServersSchema(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	for arguments, problem := range map[string]string{
		`{}`:                                `"title":"is required"`,
		`{"title":"x"}`:                     `"title":"minLength`,
		`{"title":"ok","titel":1}`:          `"titel":"there is no such argument"`,
		`{"title":"ok","points":1.5}`:       `"points":`,
		`{"title":"ok","span":["a","b"]}`:   `"span.1":`,
		`{"title":"ok","points":1e9999999}`: "limit",
		`{"title":"a","title":"b"}`:         "title",
	} {
		d.helper.Call("create_issue", arguments).Want(422, problem)
	}
	webtest.Same(t, d.Value("SELECT count(*) FROM remit.actions WHERE status = 'pending'"), "0")
	d.Agent("desk", "trusted").Call("create_issue", `{"title":"12","points":"3","span":null}`).Want(200)
	d.tracker.got(t, `create_issue{"title":"12","points":3}`)
}

func TestAResultPassesThroughWhole(t *testing.T) {
	tr := newTracker(t, false)
	const whole = `{"_meta":{"trace":"t1"},"content":[{"type":"text","text":"one"},{"type":"image","mimeType":"image/png","data":"AQID"},` +
		`{"type":"resource","resource":{"uri":"file:///a","text":"two"}}],"structuredContent":{"sum":100000000.00000001}}`
	tr.add(&sdk.Tool{Name: "get_all", OutputSchema: json.RawMessage(anyObject)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var result sdk.CallToolResult
		return &result, json.Unmarshal([]byte(whole), &result)
	})
	tr.add(&sdk.Tool{Name: "get_error"}, func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		result := says("no such issue for " + request.Extra.Header.Get("Authorization"))
		result.IsError = true
		return result, nil
	})
	tr.add(&sdk.Tool{Name: "get_refusal"}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "bad key " + trackerKey}
	})
	tr.add(&sdk.Tool{Name: "get_much"}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return says(strings.Repeat("x", 5<<20)), nil
	})
	d := openDesk(t, tr)
	webtest.Same(t, d.helper.Call("get_all", `{}`).Want(200).At("result").String(), whole)
	d.helper.Call("get_error", `{}`).Want(502, `"failed"`, `"isError":true`, "no such issue for Bearer [secret]")
	d.helper.Call("get_refusal", `{}`).Want(502, `"failed"`, "-32602: bad key [secret]")
	d.helper.Call("get_much", `{}`).Want(200, "limit of 4 MiB").Lacks("xxx")
	webtest.Same(t, d.Value("SELECT count(*) FROM "+webtest.Entries+" WHERE strpos(actions::text, $1) > 0", trackerKey), "0")

	for _, version := range []string{"2026-07-28", "2025-11-25"} {
		session := connect(t, d.helper, version, nil)
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "get_all"})
		d.Must(err)
		webtest.Same(t, result.Meta["trace"], "t1")
		passed, _ := json.Marshal(&sdk.CallToolResult{Meta: sdk.Meta{"trace": "t1"}, Content: result.Content, StructuredContent: result.StructuredContent})
		webtest.Same(t, string(passed), whole)

		result, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "get_error"})
		d.Must(err)
		webtest.Same(t, result.IsError && result.Content[0].(*sdk.TextContent).Text == "no such issue for Bearer [secret]", true)
		result, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "delete_issue"})
		d.Must(err)
		webtest.Same(t, result.IsError && strings.Contains(result.Content[0].(*sdk.TextContent).Text, `"pending"`), true)
	}
}

func TestAServerThatRestartsIsReconnected(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	d.helper.Call("get_issue", `{"n":1}`).Want(200)
	d.tracker.restart()
	d.helper.Call("get_issue", `{"n":2}`).Want(200)
	d.tracker.restart()
	d.Agent("desk", "trusted").Call("delete_issue", `{}`).Want(200)
	d.tracker.got(t, `get_issue{"n":1}`, `get_issue{"n":2}`, `delete_issue{}`)
}

func TestAServerThatIsDownFailsOnlyItsOwnCalls(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	before := list(d.helper).Body
	d.Must(d.Secrets.Set(t.Context(), audit.Actor{}, "tracker_key", "a wrong one"))
	d.helper.Call("get_issue", `{}`).Want(502, `"failed"`, "Unauthorized", "The call was not made.")
	d.Must(d.Secrets.Set(t.Context(), audit.Actor{}, "tracker_key", trackerKey))
	d.helper.Call("get_issue", `{}`).Want(200)

	d.tracker.stop()
	d.helper.Call("get_issue", `{}`).Want(502, `"failed"`, "The call was not made.")
	webtest.Same(t, list(d.helper).Body, before)
	d.Must(d.Secrets.Remove(t.Context(), audit.Actor{}, "tracker_key"))
	d.helper.Call("delete_issue", `{}`).Want(503, "tracker_key is not set")
	d.tracker.got(t, "get_issue{}")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	d, elsewhere := openDesk(t, newTracker(t, false)), newTracker(t, false)
	d.tracker.before.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.http.URL, http.StatusTemporaryRedirect)
		return true
	}))
	d.helper.Call("get_issue", `{}`).Want(502, `"failed"`)
	elsewhere.got(t)
}

func TestASlowServerDelaysNoOther(t *testing.T) {
	slow, quick, release := newTracker(t, false), newTracker(t, false), make(chan struct{})
	slow.add(&sdk.Tool{Name: "get_slowly"}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		<-release
		return says("at last"), nil
	})
	quick.echo("get_quickly", "", anyObject)
	d := openDesk(t, slow, func(c *core.Config) { c.Patience = time.Millisecond })
	defer close(release)
	d.Change("desk", func(app *catalog.App) {
		connection := app.Binding("tracker").Server.Connection
		connection.URL = quick.http.URL
		app.Bindings = append(app.Bindings, &catalog.Binding{Name: "quick", Server: &catalog.ToolServer{Connection: connection}})
		app.Role("all").Grants = append(app.Role("all").Grants, "quick:get_quickly")
	})
	d.Must(d.Remote.Discover(t.Context(), "quick"))

	var waiting []string
	for i := range 10 {
		waiting = append(waiting, d.helper.Call("get_slowly", `{"n":%d}`, i).Want(202, `"running"`).UID())
	}
	d.helper.Call("awaitApproval", `{"action_uid":%q}`, d.helper.Call("get_quickly", `{}`).UID()).Want(200, "get_quickly ran")
	list(d.helper).Want(200, "get_slowly")
	for range waiting {
		release <- struct{}{}
	}
	for _, uid := range waiting {
		d.helper.Call("awaitApproval", `{"action_uid":%q}`, uid).Want(200, "at last")
	}
}

func TestACallWithNoAnswerIsUnknownAndNotRepeated(t *testing.T) {
	tr := newTracker(t, false)
	tr.add(&sdk.Tool{Name: "get_never"}, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	tr.add(&sdk.Tool{Name: "get_cut"}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		tr.http.CloseClientConnections()
		return nil, errors.New("too late")
	})
	d := openDesk(t, tr)
	d.helper.Call("get_cut", `{}`).Want(502, `"unknown"`, "not sent again")
	d.Apply(strings.Replace(fmt.Sprintf(deskFile, tr.http.URL), "    headers:", "    timeout: 1s\n    headers:", 1))
	d.helper.Call("get_never", `{}`).Want(502, `"unknown"`, "within 1s")
	d.tracker.got(t, "get_cut{}", "get_never{}")
}
