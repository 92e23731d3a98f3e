package analysis

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
)

const sum = `"metrics": [{"op": "sum", "column": "amount"}]`

func TestAggregatesAreExact(t *testing.T) {
	t.Parallel()
	agent := open(t).agent("owner")
	for arguments, want := range map[string]string{
		sum:                                   `[{"sum_amount":9007199254818765.30}]`,
		sum + `, "filter": "number = 'none'"`: `[{"sum_amount":0}]`,
		`"group_by": ["status"]`:              `[{"status":"open","count":2},{"status":"paid","count":2},{"status":null,"count":1}]`,
		`"filter": "amount > 0 AND amount < 1", "metrics": [{"op": "avg", "column": "amount"}, {"op": "min", "column": "due"},
			{"op": "max", "column": "received"}, {"op": "count_distinct", "column": "vendor.name"}, {"op": "count", "column": "notes"}]`: `[{"avg_amount":0.15,` +
			`"min_due":"2026-03-31","max_received":"2026-04-01T03:00:00Z","count_distinct_vendor.name":2,"count_notes":2}]`,
		sum + `, "group_by": ["vendor.name"], "sort": "sum_amount desc", "limit": 2`: `[{"vendor.name":"Acme","sum_amount":9007199254740993.10},` +
			`{"vendor.name":"Bolt","sum_amount":77777.20}]`,
		`"group_by": ["private", "due:week"], "filter": "vendor.name = 'Bolt'"`: `[{"private":false,"due_week":"2026-03-30","count":1},` +
			`{"private":true,"due_week":"2026-03-30","count":1}]`,
	} {
		if got := agent.Call("aggregateRecords", `{"table": "invoices", `+arguments+`}`).Want(200).Lacks("rows_limited").At("result.rows").String(); got != want {
			t.Errorf("%s gave\n%s, want\n%s", arguments, got, want)
		}
	}
	agent.Call("aggregateRecords", `{"table": "invoices", "group_by": ["number"], "limit": 4}`).Want(200, `"more_groups":true`)
	agent.Call("aggregateRecords", `{"table": "invoices", "group_by": ["number"], "limit": 5}`).Want(200).Lacks("more_groups")
}

func TestPeriodsBeginInTheTimeZone(t *testing.T) {
	t.Parallel()
	agent := open(t).agent("owner")
	for _, c := range []struct{ column, zone, want string }{
		{"received", "", "03:1 04:3"},
		{"received", "CET", "03:1 04:3"}, // with summer time, as the zone has it
		{"received", "UTC", "02:1 03:1 04:2"},
		{"received", "America/Chicago", "02:1 03:2 04:1"},
		{"due", "America/Chicago", "03:2 04:2"}, // a date is in no zone
	} {
		var got []string
		answer := agent.Call("aggregateRecords", `{"table": "invoices", "group_by": ["%s:month"], "timezone": %q, "filter": "due IS NOT NULL"}`, c.column, c.zone)
		for _, row := range answer.Want(200).At("result.rows").Items {
			month := strings.TrimSuffix(strings.TrimPrefix(row.Get(c.column+"_month").Text, "2026-"), "-01")
			got = append(got, month+":"+row.Get("count").Text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s in %q gave %v, want %s", c.column, c.zone, got, c.want)
		}
	}
}

func TestBadQuestionsNameTheirArgument(t *testing.T) {
	t.Parallel()
	agent := open(t).agent("owner")
	for arguments, field := range map[string]string{
		`"metrics": [{"op": "sum", "column": "notes"}]`:   "metrics.0",
		`"metrics": [{"op": "avg"}]`:                      "metrics.0",
		`"metrics": [{"op": "mode", "column": "amount"}]`: "metrics.0.op",
		`"group_by": ["status", "status"]`:                "group_by.1",
		`"group_by": ["amount:month"]`:                    "group_by.0",
		`"group_by": ["due:eon"]`:                         "group_by.0",
		`"timezone": "Mars/Olympus"`:                      "timezone",
		`"sort": "amount"`:                                "sort",
		`"filter": "amount >"`:                            "filter",
	} {
		agent.Call("aggregateRecords", `{"table": "invoices", `+arguments+`}`).Want(422, `"`+field+`":`)
	}
}

func TestSummarize(t *testing.T) {
	t.Parallel()
	b := open(t)
	agent := b.agent("owner")
	agent.Call("summarize", `{"table": "invoices", "filter": "amount < 1"}`).Want(200, `"row_count":3`,
		`{"name":"amount","type":"decimal","nulls":0,"distinct":3,"min":-5,"max":0.20,"sum":-4.70,"mean":-1.566`,
		`{"name":"due","type":"date","nulls":1,"distinct":2,"min":"2026-03-31","max":"2026-04-01"}`,
		`"commonest":[{"value":false,"count":3}]`)
	agent.Call("summarize", `{"table": "invoices", "filter": "number = 'none'"}`).Want(200, `"row_count":0`)

	// The count of this column has the same key as the distinct count of name.
	b.Change("books", func(app *catalog.App) {
		vendors := app.Table("vendors")
		vendors.Columns = append(vendors.Columns, &catalog.Column{Name: "distinct_name", Type: catalog.TypeJSON})
	})
	agent.Call("summarize", `{"table": "vendors"}`).Want(200, `{"name":"distinct_name","type":"json","nulls":3}`)
}

func TestAnalysisSeesOnlyTheCallersRows(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk, limited := b.agent("clerk"), `"rows_limited":true`
	byVendor := `{"table": "invoices", "group_by": ["vendor.name"], ` + sum
	clerk.Call("aggregateRecords", byVendor+`}`).Want(200, limited, `{"vendor.name":"Bolt","sum_amount":0.20},{"vendor.name":null,"sum_amount":-5}`).Lacks("MARKER")
	clerk.Call("chartData", byVendor+`, "type": "bar", "title": "Owed"}`).Want(200, limited).Lacks("MARKER")
	clerk.Call("aggregateRecords", `{"table": "invoices", "filter": "vendor.name LIKE 'MARK%' OR private = true"}`).Want(200, `"count":0`)
	clerk.Call("aggregateRecords", `{"table": "invoices", "filter": "1 / (amount - 77777) != 0 OR true"}`).Want(200, `"count":4`)
	for _, table := range []string{"invoices", "vendors"} {
		lacks(t, clerk.Call("summarize", `{"table": %q}`, table).Want(200, limited).At("result").String(), hidden()...)
	}
	b.agent("idle").Call("aggregateRecords", `{"table": "vendors"}`).Want(404)
}

func TestHiddenColumnAnswersAsAnUnknownOne(t *testing.T) {
	t.Parallel()
	clerk := open(t).agent("clerk")
	for _, call := range [][2]string{
		{"aggregateRecords", `"group_by": ["%s"]`},
		{"aggregateRecords", `"metrics": [{"op": "max", "column": "%s"}]`},
		{"aggregateRecords", `"filter": "%s IS NULL"`},
		{"aggregateRecords", `"sort": "%s"`},
		{"summarize", `"filter": "%s IS NULL"`},
		{"chartData", `"type": "bar", "title": "x", "group_by": ["%s"]`},
		{"semanticAnalyze", `"kind": "theme", "column": "%s"`},
		{"digest", `"columns": ["%s"]`},
		{"extractFields", `"fields": [{"name": "a", "type": "text"}], "column": "%s"`},
	} {
		for _, name := range [][3]string{{"", "margin", "margon"}, {"vendor.", "iban", "ibon"}} {
			ask := func(column string) string {
				return clerk.Call(call[0], `{"table": "invoices", `+fmt.Sprintf(call[1], name[0]+column)+`}`).Want(422).Body
			}
			if redacted, unknown := ask(name[1]), ask(name[2]); strings.ReplaceAll(redacted, name[1], name[2]) != unknown {
				t.Errorf("%s %s tells them apart:\n%s\n%s", call[0], call[1], redacted, unknown)
			}
		}
	}
}

// BenchmarkGroupedSum sums a million rows by status: through the whole server, and by the same SQL sent straight to PostgreSQL.
func BenchmarkGroupedSum(b *testing.B) {
	site := open(b)
	agent := site.agent("owner")
	site.Exec(`SET LOCAL statement_timeout = 0; SET LOCAL session_replication_role = replica;
		INSERT INTO app_books.invoices (uid, created_at, updated_at, amount, status)
		SELECT lpad(to_hex(n), 32, '0')::uuid, now(), now(), n % 100000 * 0.01, (ARRAY['open', 'paid'])[n % 2 + 1] FROM generate_series(1, 1000000) n`)
	site.Exec("VACUUM ANALYZE app_books.invoices")
	b.Run("sql", func(b *testing.B) {
		for b.Loop() {
			site.Exec("SELECT status, sum(amount) FROM app_books.invoices GROUP BY 1 ORDER BY 1")
		}
	})
	b.Run("aggregateRecords", func(b *testing.B) {
		for b.Loop() {
			agent.Call("aggregateRecords", `{"table": "invoices", "group_by": ["status"], `+sum+`}`).Want(200)
		}
	})
}
