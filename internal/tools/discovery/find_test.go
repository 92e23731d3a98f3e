package discovery_test

import (
	"log/slog"
	"strings"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/nodetest"
	"remit/internal/org/provider"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/tools/discovery"
	"remit/internal/tools/records"
)

// search is findCapability for a clerk with some keys. A model that the variables fix needs no database.
func search(t *testing.T, model llm.Config, role string) func(call toolbox.Call, arguments string) (exactjson.Value, error) {
	source, err := provider.New(nil, nil, model)
	expect.NoError(t, err)
	app := nodetest.Definition(t, `roles: {clerk: {`+role+`}}`)
	access := policy.For(app, policy.Caller{Agent: app.Agent("careful")})
	find := toolbox.Toolbox{records.Tools, discovery.Tools(source, slog.New(slog.DiscardHandler))}.For(access).Get("findCapability")
	return func(call toolbox.Call, arguments string) (exactjson.Value, error) {
		call.Arguments, err = exactjson.ParseObject([]byte(arguments))
		expect.NoError(t, err)
		outcome, err := find.Run(t.Context(), &call)
		result, _ := exactjson.Parse(outcome.Result) // a refusal has none
		return result, err
	}
}

var roomy = toolbox.Call{MaxBytes: 1 << 20}

func TestOnlyWhatTheCallerHoldsAndSeesIsFound(t *testing.T) {
	model := llmtest.New(t, llm.OpenAI, llmtest.Script()).Config()
	for _, c := range []struct{ role, query, first, lacks string }{
		{"", "get rid of a bill", "invoices_delete", "findCapability"},
		{"grants: [invoices:list]", "how do I call `invoices_delete`?", "invoices_list", "invoices_delete"},
		{"", "change an iban", "vendors_update", "findCapability"},
		{"redact: {vendors: [iban]}", "iban", "", "iban"},
		{"redact: {invoices: [status]}", "change an invoice", "invoices_update", "paid"},
		{"grants: []", "list invoices", "", "invoices"},
		{"", "xqzzy", "", "name"},
	} {
		found, err := search(t, model, c.role)(roomy, `{"query": "`+c.query+`"}`)
		expect.NoError(t, err)
		expect.Same(t, found.Get("tools").Kind, exactjson.Array)
		expect.Same(t, c.query+": "+found.At("tools", "0", "name").Text, c.query+": "+c.first)
		expect.Lacks(t, found.String(), c.lacks)
	}
}

func TestTheShapeOfAnAnswer(t *testing.T) {
	find := search(t, llmtest.New(t, llm.OpenAI, llmtest.Script()).Config(), "")
	for _, c := range []struct {
		call  toolbox.Call
		limit string
		tools int
		says  string
	}{
		{roomy, "null", 5, `"name":"invoices_update"`},
		{roomy, "2", 2, `"inputSchema"`},
		{toolbox.Call{MaxBytes: 10}, "null", 1, "tools_cut"},
		{toolbox.Call{MaxBytes: 1 << 20, Compact: true}, "1", 1, `"name":"updateRecord"`},
	} {
		found, err := find(c.call, `{"query": "change the invoice of a vendor", "limit": `+c.limit+`}`)
		expect.NoError(t, err)
		expect.Same(t, len(found.Get("tools").Items), c.tools)
		expect.Contains(t, found.String(), c.says, `"amount"`)
	}
	for _, query := range []string{" ", strings.Repeat("a", 8001)} {
		_, err := find(roomy, `{"query": "`+query+`"}`)
		expect.Error(t, err, "query")
	}
}

func TestEmbeddingsAreRememberedAndNeverNeeded(t *testing.T) {
	server := llmtest.New(t, llm.OpenAI, llmtest.Script())
	model := server.Config()
	model.EmbeddingModel = llmtest.EmbeddingModel
	find := search(t, model, "redact: {vendors: [iban]}")
	first := func(query string) string {
		found, err := find(roomy, `{"query": "`+query+`"}`)
		expect.NoError(t, err)
		return found.At("tools", "0", "name").Text
	}
	server.EmbedWith(func(text string) []float32 {
		if text == "xqzzy" || strings.HasPrefix(text, "Delete a row from payments") {
			return []float32{1, 0}
		}
		return []float32{0, 1}
	})
	expect.Same(t, first("xqzzy"), "payments_delete")
	expect.Same(t, first("xqzzy"), "payments_delete")
	expect.Lacks(t, server.Bodies()[0], "iban")
	expect.Lacks(t, server.Bodies()[1], "payments")

	server.EmbedWith(func(string) []float32 { return nil })
	expect.Same(t, first("get rid of a bill"), "invoices_delete")
}
