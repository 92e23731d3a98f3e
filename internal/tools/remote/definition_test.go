package remote

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
)

func TestAToolThatCannotBeUsedIsFlawedAndCostsTheOthersNothing(t *testing.T) {
	object := json.RawMessage(`{"type":"object"}`)
	for _, c := range []struct {
		name string
		tool sdk.Tool
		flaw string
	}{
		{"sound", sdk.Tool{Name: "a", InputSchema: object}, ""},
		{"with an output schema that is not", sdk.Tool{Name: "a", InputSchema: object, OutputSchema: json.RawMessage(`{"type":"list"}`)}, ""},
		{"no schema", sdk.Tool{Name: "a"}, `must be "object"`},
		{"a schema of a list", sdk.Tool{Name: "a", InputSchema: json.RawMessage(`{"type":"array"}`)}, `must be "object"`},
		{"an invalid schema", sdk.Tool{Name: "a", InputSchema: json.RawMessage(`{"type":"object","required":"x"}`)}, "cannot be used"},
		{"a star for a name", sdk.Tool{Name: "*", InputSchema: object}, "Its name"},
		{"listed twice", sdk.Tool{Name: "twin", InputSchema: object}, "two tools"},
		{"too long", sdk.Tool{Name: "a", InputSchema: object, Description: strings.Repeat("x", 64<<10)}, "64 KiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			read := definitionsOf(listing{tools: []*sdk.Tool{{Name: "twin", InputSchema: object}, &c.tool, {Name: "other", InputSchema: object}}}, nil)
			expect.Same(t, read[c.tool.Name].Flaw == "", c.flaw == "")
			expect.Contains(t, read[c.tool.Name].Flaw, c.flaw)
			expect.Same(t, read[c.tool.Name].OutputSchema, "")
			expect.Same(t, read["other"], catalog.ToolDefinition{InputSchema: string(object)})
		})
	}
}

func TestADefinitionHoldsNoSecretThatItsServerWasSent(t *testing.T) {
	schema := json.RawMessage(`{"type":"object","description":"hunter2"}`)
	tool := &sdk.Tool{Name: "a", Title: "hunter2", Description: "Signed in by hunter2.", InputSchema: schema, OutputSchema: schema}
	read := fmt.Sprint(definitionsOf(listing{tools: []*sdk.Tool{tool}}, []string{"hunter2"}))
	expect.Lacks(t, read, "hunter2")
	expect.Same(t, strings.Count(read, "[secret]"), 4)
}

func TestOnlyTheAcceptedDefinitionIsEverOffered(t *testing.T) {
	// Each letter is the description in one listing of the tool, and a dash a listing without it.
	for listings, want := range map[string]struct {
		offered bool
		change  string
	}{
		"a":    {true, "t is new"},
		"aa":   {true, ""},
		"ab":   {false, "t has changed, and is withheld"},
		"abb":  {false, ""},
		"abc":  {false, "t has changed, and is withheld"},
		"aba":  {true, "t is back as it was accepted"},
		"a-":   {false, "t is gone"},
		"a--":  {false, ""},
		"a-a":  {true, "t is back as it was accepted"},
		"a-b":  {false, "t has changed, and is withheld"},
		"ab-b": {false, "t has changed, and is withheld"},
	} {
		t.Run(listings, func(t *testing.T) {
			server := &catalog.ToolServer{}
			var changes []string
			for _, description := range listings {
				listed := map[string]catalog.ToolDefinition{}
				if description != '-' {
					listed["t"] = catalog.ToolDefinition{Description: string(description)}
				}
				changes = merge(server, listed)
			}
			expect.Same(t, server.Tool("t").Offered(), want.offered)
			expect.Same(t, server.Tool("t").Accepted.Description, "a")
			expect.Same(t, strings.Join(changes, "; "), want.change)
		})
	}
}

func TestAnAdminIsShownEachPartThatHasChanged(t *testing.T) {
	accepted := catalog.ToolDefinition{Description: "Reads.", InputSchema: "{}", ReadOnly: true}
	for want, change := range map[string]func(*catalog.ToolDefinition){
		"[{Description Reads. Pays.}]":                   func(d *catalog.ToolDefinition) { d.Description = "Pays." },
		"[{Title  Pay} {Input schema {} true}]":          func(d *catalog.ToolDefinition) { d.Title, d.InputSchema = "Pay", "true" },
		"[{Output schema  {}}]":                          func(d *catalog.ToolDefinition) { d.OutputSchema = "{}" },
		"[{Hints read-only destructive, not read-only}]": func(d *catalog.ToolDefinition) { d.ReadOnly, d.Writes, d.Destructive = false, true, true },
	} {
		changed := accepted
		change(&changed)
		expect.Same(t, fmt.Sprint(Differences(&catalog.RemoteTool{Accepted: accepted, Changed: &changed})), want)
		expect.Same(t, changed.Digest() == accepted.Digest(), false)
	}
}

func TestWarningsSayWhatAnAppAsksForAndDoesNotGet(t *testing.T) {
	binding := &catalog.Binding{Name: "crm", Server: &catalog.ToolServer{Tools: []*catalog.RemoteTool{
		{Name: "changed", Changed: &catalog.ToolDefinition{}}, {Name: "flawed", Accepted: catalog.ToolDefinition{Flaw: "It is bad."}}, {Name: "gone", Gone: true}, {Name: "search"},
	}}}
	app := &catalog.App{Roles: []*catalog.Role{{Grants: []string{"crm:*", "crm:search", "crm:serch", "crm:gone", "crm2:absent"}}}}
	expect.SameList(t, Warnings(app, binding),
		"crm:changed has changed, and is withheld until an admin accepts the difference",
		`"crm:flawed" is withheld. It is bad.`,
		`crm has no tool "gone"; use one of changed, flawed, search`,
		`crm has no tool "serch"; did you mean "search"?`)
}
