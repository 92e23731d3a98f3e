package remote

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestArgumentsAreRespelledOnlyWhereTheSchemaWouldRefuseThem(t *testing.T) {
	input := inputOf(`{"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
		"id": {"type": "integer", "maximum": 9007199254740993}, "text": {"type": "string", "pattern": "^(?!x)"}, "code": {"type": "string", "pattern": "^[a-z]+$"},
		"tags": {"type": "array", "items": {"type": "string"}}, "either": {"type": ["string", "null"]}}}`)
	for _, c := range []struct{ given, want, refusal string }{
		{`{"id": 9007199254740993}`, `{"id":9007199254740993}`, ""},
		{`{"id": "5", "tags": "[\"a\"]"}`, `{"id":5,"tags":["a"]}`, ""},
		{`{"id": 1, "text": "[1]", "either": "5"}`, `{"id":1,"text":"[1]","either":"5"}`, ""},
		{`{"id": 1, "text": null, "either": null}`, `{"id":1,"either":null}`, ""},
		{`{"id": 1, "text": "x, which only the server can judge"}`, `{"id":1,"text":"x, which only the server can judge"}`, ""},
		{`{"id": 9007199254740994}`, "", "id:"},
		{`{"id": null}`, "", "id:"},
		{`{"text": "a"}`, "", "id: is required"},
		{`{"id": 1, "code": "A"}`, "", "code:"},
		{`{"id": 1, "tags": ["a", 2]}`, "", "tags.1:"},
		{`{"id": 1, "other": 1}`, "", "other: there is no such argument"},
		{`{"id": 1, "tags": [1e1000]}`, "", "passes the limit"},
	} {
		given, err := exactjson.Parse([]byte(c.given))
		expect.NoError(t, err)
		checked, err := input.Check(given)
		if expect.Error(t, err, c.refusal); err == nil {
			expect.Same(t, checked.String(), c.want)
		}
	}
}

func TestAResultIsKeptAsItCameButForSecrets(t *testing.T) {
	text := func(text string) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: text}} }
	for _, c := range []struct {
		result sdk.CallToolResult
		status models.Status
		says   string
	}{
		{sdk.CallToolResult{}, models.Executed, `{"content":[]}`},
		{sdk.CallToolResult{StructuredContent: json.RawMessage(`{"n":9007199254740993,"key":"hunter2"}`)}, models.Executed, `{"n":9007199254740993,"key":"[secret]"}`},
		{sdk.CallToolResult{Meta: sdk.Meta{"io.modelcontextprotocol/session": "hunter3", "own": 1}}, models.Executed, `"_meta":{"own":1}`},
		{sdk.CallToolResult{IsError: true, Content: text("hunter2 has expired")}, models.Failed, "reported an error: [secret] has expired"},
		{sdk.CallToolResult{Content: text(strings.Repeat("x", maxResult))}, models.Executed, "The call ran, but"},
	} {
		end := readResult(&c.result, []string{"hunter2"})
		expect.Same(t, end.Status, c.status)
		expect.Contains(t, fmt.Sprint(end.Result, end.Failure), c.says)
		expect.Lacks(t, fmt.Sprint(end.Result, end.Failure), "hunter")
	}
}

// bound is an app with the server crm, which has some tools.
func bound(levels map[string]models.Risk, tools ...*catalog.RemoteTool) *catalog.App {
	return &catalog.App{Bindings: []*catalog.Binding{{Name: "crm", Risk: levels, Server: &catalog.ToolServer{Name: "crm", Tools: tools}}}}
}

func TestWhichOfAServersToolsACallerHolds(t *testing.T) {
	reads := catalog.ToolDefinition{InputSchema: `{"type":"object"}`, ReadOnly: true}
	app := bound(map[string]models.Risk{"list_deals": models.High, "sync": models.Low},
		&catalog.RemoteTool{Name: "get_deal", Accepted: reads}, &catalog.RemoteTool{Name: "list_deals", Accepted: reads},
		&catalog.RemoteTool{Name: "delete_deal", Accepted: reads}, &catalog.RemoteTool{Name: "sync"},
		&catalog.RemoteTool{Name: "get_changed", Changed: &reads}, &catalog.RemoteTool{Name: "get_gone", Gone: true},
		&catalog.RemoteTool{Name: "get_flawed", Accepted: catalog.ToolDefinition{Flaw: "It is bad."}})
	// Each tool is given with its risk, and whether clients are told that it only reads.
	for grant, want := range map[string][]string{
		"crm:*":           {"delete_deal high false", "get_deal low true", "list_deals high false", "sync low false"},
		"crm:get_deal":    {"get_deal low true"},
		"crm:get_changed": nil,
		"tools:*":         nil,
	} {
		app.Roles = []*catalog.Role{{Name: "seller", Grants: []string{grant}}}
		set := toolbox.Toolbox{(&Service{}).Tools}.For(policy.For(app, policy.Caller{Agent: &catalog.Agent{Roles: []string{"seller"}}}))
		var got []string
		for _, tool := range set.All {
			got = append(got, fmt.Sprint(tool.Name, " ", tool.Risk, " ", tool.Definition().Annotations.ReadOnly))
		}
		expect.SameList(t, got, want...)
		expect.Same(t, set.Withheld("get_changed") != nil, grant == "crm:*" || grant == "crm:get_changed")
	}
}

func TestNoServerTakesTheNameOfOneOfRemitsOwnTools(t *testing.T) {
	for _, name := range append(catalog.RegistryTools(), "findCapability", "applyChanges", "undo", "listRecords") {
		expect.Same(t, BoundTo(bound(nil, &catalog.RemoteTool{Name: name}))[0].As, "crm_"+name)
	}
}
