package language_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/node/core"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// model gives its answers in turn, the last of them again and again, and keeps the rows that it was shown.
type model struct {
	mu      sync.Mutex
	answers []llmtest.Answer
	shown   []string
}

func (m *model) answer(request llm.Request) llmtest.Answer {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shown = append(m.shown, request.Messages[0].Text)
	return m.answers[min(len(m.shown), len(m.answers))-1]
}

func (m *model) will(answers ...llmtest.Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers, m.shown = answers, nil
}

func (m *model) asked() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.shown
}

// books have notes on, and none on G-1.
func books(t *testing.T, overlays ...string) (*nodetest.Books, *model) {
	m := &model{}
	config := nodetest.Config(t, func(config *core.Config) { config.Model = llmtest.New(t, llm.OpenAI, m.answer).Config() })
	b := nodetest.Open(t, pgtest.URL(t), config).Books(t, overlays...)
	b.SQL("UPDATE invoices SET note = 'About ' || number WHERE status = 'open'")
	return b, m
}

func labelled(labels ...string) llmtest.Answer {
	var rows []string
	for i, label := range labels {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "label": %q}`, i+1, label))
	}
	return llmtest.Call("report", `{"rows": [`+strings.Join(rows, ",")+`]}`)
}

func TestAModelsLabelsAreCheckedBeforeTheyAreCounted(t *testing.T) {
	t.Parallel()
	const sentiment, category = `"kind": "sentiment"`, `"kind": "category", "labels": ["Late", "Fine"]`
	cutOff := labelled("late", "late")
	cutOff.Truncated = true
	b, m := books(t)
	for _, c := range []struct {
		name, arguments string
		answers         []llmtest.Answer
		// counts is empty if the call must fail.
		counts string
		asked  int
	}{
		{"sentiment", sentiment, []llmtest.Answer{labelled("negative", "negative")}, `{"negative":2,"positive":0,"neutral":0}`, 1},
		{"labels keep the caller's spelling", category, []llmtest.Answer{labelled(" FINE ", "late")}, `{"Late":1,"Fine":1}`, 1},
		{"themes are the model's own", `"kind": "theme"`, []llmtest.Answer{labelled("Fees", "fees")}, `{"fees":2}`, 1},
		{"an answer for a row that was not shown", category, []llmtest.Answer{labelled("late", "late", "fine")}, `{"Late":2,"Fine":0}`, 1},
		{"JSON as text", category, []llmtest.Answer{{Text: "```json\n" + labelled("fine", "fine").Calls[0].Arguments + "\n```"}}, `{"Fine":2,"Late":0}`, 1},
		{"a skipped row, then all", category, []llmtest.Answer{labelled("fine"), labelled("late", "late")}, `{"Late":2,"Fine":0}`, 2},
		{"a label that was not offered", category, []llmtest.Answer{labelled("late", "other")}, "", 2},
		{"a theme that is a paragraph", `"kind": "theme"`, []llmtest.Answer{labelled("a", strings.Repeat("b", 61))}, "", 2},
		{"prose", category, []llmtest.Answer{{Text: "Both are late."}}, "", 2},
		{"an answer that was cut off", category, []llmtest.Answer{cutOff}, "", 2},
	} {
		m.will(c.answers...)
		answer := b.Careful.Call("semanticAnalyze", `{"table": "invoices", "column": "note", `+c.arguments+`}`)
		if c.counts == "" {
			answer.Want("upstream")
		} else {
			expect.Same(t, answer.Says(), `{"counts":`+c.counts+`,"rows_empty":1,"rows_read":3,"rows_matched":3}`)
		}
		expect.Same(t, fmt.Sprint(c.name, len(m.asked())), fmt.Sprint(c.name, c.asked))
	}
}

func TestAnExtractedValueIsOfItsTypeOrNull(t *testing.T) {
	t.Parallel()
	b, m := books(t)
	for _, c := range []struct {
		kind, given, want string
		rejected          bool
	}{
		{"decimal", `"100000000.00000001"`, `100000000.00000001`, false},
		{"decimal", `"about 5"`, `null`, true},
		{"integer", `1.5`, `null`, true},
		{"date", `"2026-02-30"`, `null`, true},
		{"timestamp", `"2026-03-01T01:00:00+02:00"`, `2026-02-28T23:00:00Z`, false},
		{"boolean", `null`, `null`, false},
	} {
		m.will(llmtest.Call("report", `{"rows": [{"id": 1, "values": {"found": `+c.given+`, "unasked": 1}}]}`))
		answer := b.Careful.Call("extractFields", `{"text": "Some text.", "fields": [{"name": "found", "type": %q}]}`, c.kind).Want("executed")
		expect.Same(t, answer.At("rows.0.found"), c.want)
		expect.Same(t, strings.Contains(answer.At("rows.0._rejected"), "found"), c.rejected)
		expect.Lacks(t, answer.Says(), "unasked")
	}
}

func TestACallThatMakesNoSenseAsksNoModel(t *testing.T) {
	t.Parallel()
	const field = `"fields": [{"name": "a", "type": "text"}]`
	b, m := books(t, `roles: {clerk: {redact: {vendors: [iban]}}}`)
	m.will(llmtest.Answer{Text: "unasked"})
	for _, c := range []struct{ tool, arguments, says string }{
		{"semanticAnalyze", `"table": "invoices", "column": "note", "kind": "category"`, "labels"},
		{"semanticAnalyze", `"table": "invoices", "column": "note", "kind": "category", "labels": [" "]`, "labels"},
		{"semanticAnalyze", `"table": "vendors", "column": "iban", "kind": "theme"`, `no column "iban"`},
		{"digest", `"table": "invoices", "columns": ["vendor.iban"]`, `no column "iban"`},
		{"digest", `"table": "vendors", "filter": "iban LIKE 'DE%'"`, `no column "iban"`},
		{"extractFields", field, "either text"},
		{"extractFields", `"text": "x", "table": "invoices", ` + field, "either text"},
		{"extractFields", `"table": "invoices", ` + field, "column"},
		{"extractFields", `"text": "x", "fields": [{"name": "uid", "type": "text"}]`, "fields.0.name"},
		{"extractFields", `"text": "x", "fields": [{"name": "a", "type": "text"}, {"name": "a", "type": "date"}]`, "fields.1.name"},
	} {
		b.Careful.Call(c.tool, "{"+c.arguments+"}").Want("invalid", c.says)
	}
	b.Careful.Call("digest", `{"table": "invoices", "filter": "amount < 0"}`).Want("executed", `"rows_read":0`)
	expect.Same(t, len(m.asked()), 0)
}

func TestHowMuchAModelIsShown(t *testing.T) {
	t.Parallel()
	b, m := books(t, `roles: {clerk: {rows: {invoices: "number != 'A-2'"}, redact: {invoices: [due]}}}`)
	b.AddInvoices(501)
	b.SQL("UPDATE invoices SET note = repeat('é', 4001) WHERE number = 'G-1'")
	for _, c := range []struct {
		filter, counts string
		// A digest of several batches takes one more request, to join them.
		requests int
	}{
		{"number LIKE 'A%'", `"rows_read":1,"rows_matched":1,"rows_limited":true`, 1},
		{"number = 'G-1'", `"cells_cut":1`, 1},
		{"note = 'bulk'", `"rows_read":500,"rows_matched":501`, 11},
	} {
		m.will(llmtest.Answer{Text: "All is well."})
		answer := b.Careful.Call("digest", `{"table": "invoices", "filter": %q}`, c.filter).Want("executed", c.counts)
		expect.Same(t, len(m.asked()), c.requests)
		expect.Same(t, b.Action(answer.ActionUID).InputTokens, 10*c.requests)
		expect.Lacks(t, strings.Join(m.asked(), ""), "A-2", "due", "2026-01-15", strings.Repeat("é", 4001))
	}
}
