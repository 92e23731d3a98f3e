package analysis_test

import (
	"strings"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/analysis"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// limited is an agent that sees only Acme and its invoices' amounts, but every invoice below 1,000.
const limited = `
roles: {limited: {grants: [invoices:list, vendors:list, vendors:get], rows: {invoices: "amount < 1000", vendors: "name = 'Acme'"}, redact: {invoices: [note]}}}
agents: {limited: {roles: [limited]}}`

func TestAggregates(t *testing.T) {
	t.Parallel()
	const sum = `"metrics": [{"op": "sum", "column": "amount"}]`
	b := nodetest.Idle(t).Books(t, limited)
	b.SQL(`INSERT INTO invoices (uid, number, amount, due, note) VALUES ('<14>', 'X-1', 9007199254740993.01, '2026-01-18', 'marker');
		UPDATE invoices SET created_at = '2026-01-31T23:30:00Z'`)
	for _, c := range []struct{ agent, arguments, want string }{
		{"trusted", `"metrics": []`, `[{"count":4}]`},
		{"trusted", sum, `[{"sum_amount":9007199254741593.01}]`},
		{"trusted", sum + `, "filter": "amount < 0"`, `[{"sum_amount":0}]`},
		{"trusted", `"metrics": [{"op": "max", "column": "due"}], "filter": "amount < 0"`, `[{"max_due":null}]`},
		{"trusted", `"metrics": [{"op": "count", "column": "due"}, {"op": "count_distinct", "column": "vendor_uid"}]`, `[{"count_due":3,"count_distinct_vendor_uid":2}]`},
		{"trusted", `"group_by": ["due:week"]`, `[{"due_week":"2026-01-12","count":2},{"due_week":"2026-02-09","count":1},{"due_week":null,"count":1}]`},
		{"trusted", `"group_by": ["created_at:month"], "timezone": "Europe/Berlin"`, `[{"created_at_month":"2026-02-01","count":4}]`},
		{"trusted", `"group_by": ["due:year"], "timezone": "Pacific/Honolulu", "filter": "due IS NOT NULL"`, `[{"due_year":"2026-01-01","count":3}]`},
		{"trusted", `"group_by": ["status"], "sort": "count desc", "limit": 1`, `[{"status":"open","count":3}],"more_groups":true`},
		{"trusted", `"group_by": ["status"], "limit": 2`, `[{"status":"open","count":3},{"status":"paid","count":1}]`},
		{"trusted", `"group_by": ["status"], "metrics": [{"op": "median", "column": "amount * 2", "as": "twice"}], "having": "twice > 400"`, `[{"status":"paid","twice":600}]`},
		{"limited", sum, `[{"sum_amount":600}],"rows_limited":true`},
		{"limited", sum + `, "filter": "amount > 5000 OR true"`, `[{"sum_amount":600}],"rows_limited":true`},
		{"limited", `"group_by": ["vendor.name"]`, `[{"vendor.name":"Acme","count":2},{"vendor.name":null,"count":1}],"rows_limited":true`},
	} {
		expect.Same(t, b.Agent(c.agent).Call(analysis.Aggregate, `{"table": "invoices", `+c.arguments+`}`).Says(), `{"rows":`+c.want+`}`)
	}

	for arguments, blamed := range map[string]string{
		`"metrics": [{"op": "sum", "column": "number"}]`:     "metrics",
		`"metrics": [{"op": "sum"}]`:                         "metrics",
		`"metrics": [{"op": "max", "column": "note"}]`:       `no column "note"`,
		`"group_by": ["amount:month"]`:                       "group_by",
		`"group_by": ["due:hour"]`:                           "group_by",
		sum + `, "filter": "sum_amount > 1"`:                 "test it in having",
		`"filter": "avg_amount > 1"`:                         "test it in having",
		`"filter": "max_note > 1"`:                           `no column "max_note"`,
		`"metrics": [{"op": "count", "column": "note + 1"}]`: `no column "note"`,
		`"sort": "amount"`:                                   "sort",
		`"timezone": "Mars/Olympus"`:                         "timezone",
	} {
		b.Agent("limited").Call(analysis.Aggregate, `{"table": "invoices", `+arguments+`}`).Want("invalid", blamed)
	}
	b.Agent("limited").Call(analysis.Aggregate, `{"table": "payments"}`).Want("invalid", "table")
}

func TestSummarize(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, limited)
	b.SQL(`INSERT INTO invoices (uid, number, amount, note) VALUES ('<14>', 'marker', 5000, 'marker')`)
	summary := b.Agent("limited").Call("summarize", `{"table": "invoices"}`).Want("executed")
	expect.Lacks(t, summary.Says(), "marker", "5000", "note")
	for path, want := range map[string]string{
		"row_count": "3", "rows_limited": "true",
		"columns.0.distinct": "3",
		"columns.1.min":      "100", "columns.1.max": "300", "columns.1.sum": "600", "columns.1.commonest": "null",
		"columns.2.commonest": `[{"value":"open","count":2},{"value":"paid","count":1}]`,
		"columns.3.nulls":     "1", "columns.3.max": "2026-02-15", "columns.3.sum": "null",
	} {
		expect.Same(t, path+" "+summary.At(path), path+" "+want)
	}

	// Empty cells are not a value, however common.
	b.Trusted.Call("summarize", `{"table": "invoices"}`).Want("executed", `"nulls":3,"distinct":1`, `"commonest":[{"value":"marker","count":1}]`)
	b.Trusted.Call("summarize", `{"table": "invoices", "filter": "amount < 0"}`).Want("executed", `"row_count":0`)
}

// Unique columns, enums and texts that all differ each have a shorter way to their figures.
func TestSummarizeCountsValuesHoweverTheyRepeat(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {invoices: {columns: {status: {values: [open, paid, c, d, e, f, g, h]}}}}`)
	b.SQL(`INSERT INTO invoices (number, amount, status, note) SELECT nullif('B-' || 9 - n, 'B-0'), -1, (ARRAY['h', 'g', 'f', 'e', 'd', 'c', 'paid', 'h'])[n],
		(ARRAY['x', 'b', 'a', NULL, 'a ', 'c', 'd', 'x', 'e'])[n] FROM generate_series(1, 9) n`)
	once := func(values ...string) string {
		return `{"value":"` + strings.Join(values, `","count":1},{"value":"`) + `","count":1}]`
	}
	for filter, want := range map[string][]string{
		"amount < 0": {"8 [" + once("B-1", "B-2", "B-3", "B-4", "B-5"), `7 [{"value":"h","count":2},` + once("paid", "c", "d", "e"),
			`7 [{"value":"x","count":2},` + once("a", "a ", "b", "c")},
		"number IN ('B-5', 'B-6', 'B-7')": {"3 [" + once("B-5", "B-6", "B-7"), "3 [" + once("e", "f", "g"), "2 [" + once("a", "b")},
		"amount < -1":                     {"0 null", "0 null", "0 null"},
	} {
		summary := b.Trusted.Call("summarize", `{"table": "invoices", "filter": %q}`, filter).Want("executed")
		for i, column := range []string{"columns.0.", "columns.2.", "columns.3."} {
			expect.Same(t, summary.At(column+"distinct")+" "+summary.At(column+"commonest"), want[i])
		}
	}
}

func TestAPlaybooksStepGetsEveryGroupOrNone(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `playbooks: {report: {agent: trusted, trigger: {type: user_triggered}, steps: [{tool: vendors_list}]}}`)
	b.AddInvoices(998)
	b.SQL("UPDATE vendors SET iban = repeat('x', 501)")
	step := b.Trusted
	step.Playbook = "report"
	for _, c := range []struct{ arguments, agentIsTold, stepGets string }{
		{`{"table": "invoices", "group_by": ["number"]}`, "more_groups", "too_large"},
		{`{"table": "invoices", "group_by": ["number"], "limit": 5}`, "more_groups", "executed"},
		{`{"table": "vendors", "group_by": ["iban"]}`, "…", "too_large"},
	} {
		b.Trusted.Call(analysis.Aggregate, c.arguments).Want("executed", c.agentIsTold)
		step.Call(analysis.Aggregate, c.arguments).Want(c.stepGets)
	}
}
