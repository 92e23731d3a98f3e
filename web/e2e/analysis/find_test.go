package analysis

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestFindCapabilityNeedsNoModel(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk := b.agent("clerk")
	for query, want := range map[string]string{
		"get rid of that duplicate bill":           "invoices_delete",
		"show me all our suppliers":                "vendors_list",
		"what is the total we owe, by month":       "aggregateRecords",
		"plot the invoices as a pie":               "chartData",
		"oops, roll back what you just did":        "revertChanges",
		"publish a link to the chart":              "shareChart",
		"is the tone of the notes positive or not": "semanticAnalyze",
	} {
		found := clerk.Call("findCapability", `{"query": %q}`, query).Want(200, "inputSchema").Lacks("margin", "iban")
		if got := found.Text("result.tools.0.name"); got != want {
			t.Errorf("%q found %s first, want %s", query, got, want)
		}
	}
	clerk.Call("findCapability", `{"query": "xyzzy plugh"}`).Want(200, `"tools":[]`)
	b.agent("owner").Call("findCapability", `{"query": "iban"}`).Want(200, "vendors_list")
	clerk.Call("findCapability", `{"query": "iban"}`).Want(200).Lacks("vendors_list")
	clerk.Call("findCapability", `{"query": "delete a vendor", "limit": 50}`).Want(200).Lacks("vendors_delete")
	b.Change("books", func(app *catalog.App) { app.Role("clerk").Grants = append(app.Role("clerk").Grants, "vendors:delete") })
	clerk.Call("findCapability", `{"query": "delete a vendor", "limit": 1}`).Want(200, "vendors_delete")
}

func TestFindCapabilityBlendsEmbeddings(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llm.OpenAI, llmtest.Script())
	model.EmbedWith(func(text string) []float32 {
		if text == "xyzzy" || strings.HasPrefix(text, "Draw a chart") {
			return []float32{1, 0}
		}
		return []float32{0, 1}
	})
	b := open(t, func(c *core.Config) {
		c.Model = model.Config()
		c.Model.EmbeddingModel = llmtest.EmbeddingModel
	})
	clerk := b.agent("clerk")
	for _, tokens := range []string{"> 10", "= 1"} { // the tools are embedded only once
		found := clerk.Call("findCapability", `{"query": "xyzzy", "limit": 1}`).Want(200, `"name":"chartData"`)
		b.WantValue("true", "SELECT input_tokens "+tokens+" FROM "+webtest.Entries+" WHERE uid = $1", found.UID())
	}
	lacks(t, strings.Join(model.Bodies(), ""), hidden()...)

	model.EmbedWith(func(string) []float32 { return nil })
	clerk.Call("findCapability", `{"query": "get rid of a bill", "limit": 1}`).Want(200, "invoices_delete")
}

func TestCompactToolsOverMCP(t *testing.T) {
	t.Parallel()
	clerk := open(t).agent("clerk").With("Content-Type", "application/json").With("Accept", "application/json, text/event-stream")
	ask := func(method, params string) *webtest.Response {
		return clerk.Do("POST", "/books/mcp?tools=compact", `{"jsonrpc": "2.0", "id": 1, "method": "`+method+`", "params": `+params+`}`)
	}
	ask("tools/list", "{}").Want(200, "listRecords", "deleteRecord").Lacks("invoices_list")
	ask("tools/call", `{"name": "findCapability", "arguments": {"query": "show the suppliers", "limit": 1}}`).Want(200, "listRecords").Lacks("vendors_list")
	ask("tools/call", `{"name": "listRecords", "arguments": {"table": "vendors"}}`).Want(200, "Acme").Lacks("MARKER")
}
