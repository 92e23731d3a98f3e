package agents_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"remit/web/webtest"
)

const dealsFile = `
app: crm
tables:
  deals: %s
roles: {sales: {grants: ["deals:*"]}}
agents: {rep: {roles: [sales]}}
`

// crm is an app with deals, of which the first 729 are open and the next 500 lost.
type crm struct {
	*webtest.Site
	rep, admin *webtest.Client
	table      string
}

func openCRM(t testing.TB, deals int, attached bool) crm {
	c := crm{Site: webtest.New(t), table: "app_crm.deals"}
	definition := "{columns: {name: {type: text, unique: true}, stage: text, amount: decimal}}"
	if attached {
		c.table, definition = "public.deals", "{attach: public.deals}"
		c.Exec("CREATE TABLE public.deals (id serial PRIMARY KEY, name text UNIQUE, stage text, amount numeric(12, 2))")
	}
	c.Apply(fmt.Sprintf(dealsFile, definition))
	c.Exec("INSERT INTO "+c.table+` (name, stage, amount)
		SELECT 'Deal ' || n, CASE WHEN n <= 729 THEN 'open' WHEN n <= 1229 THEN 'lost' ELSE 'won' END, n FROM generate_series(1, $1) n`, deals)
	c.Exec("ANALYZE " + c.table)
	c.rep, c.admin = c.Agent("crm", "rep"), c.Admin("crm")
	return c
}

func (c crm) totals() string {
	return c.Value("SELECT string_agg(concat_ws(' ', stage, n, sum), ', ' ORDER BY stage) FROM (SELECT stage, count(*) n, trim_scale(sum(amount)) sum FROM " + c.table + " GROUP BY 1) x")
}

func TestManyRowsTakeOneCallOneCardAndOneUndo(t *testing.T) {
	t.Parallel()
	c := openCRM(t, 8800, false)
	person, before := c.SignIn("admin@example.com"), c.totals()
	for _, test := range []struct{ tool, arguments, rows, sum, after string }{
		{"deals_update", `{"filter": "stage = 'open'", "compute": {"amount": "amount * 1.05"}}`, "729", "279,389.25", "lost 500 489750, open 729 279389.25, won 7571 37968565"},
		{"deleteWhere", `{"table": "deals", "filter": "stage = 'lost'"}`, "500", "489,750", "open 729 266085, won 7571 37968565"},
	} {
		held := c.rep.Call(test.tool, "%s", test.arguments).Want(http.StatusAccepted)
		webtest.Same(t, held.Text("row_count")+" "+held.Text("risk"), test.rows+" high")
		c.WantValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'pending'")
		webtest.Same(t, c.totals(), before)
		person.Get("/autopilot/actions/"+held.UID()).Want(http.StatusOK, test.rows+" deals", test.sum).Press("Approve")
		webtest.Same(t, c.rep.Outcome(held.UID()).Text("result.count"), test.rows)
		webtest.Same(t, c.totals(), test.after)
		c.admin.Decide("undo", held.UID(), "").Want(http.StatusOK)
		webtest.Same(t, c.totals(), before)
	}
}

func TestWritesOfManyRowsAreEditedInTheInbox(t *testing.T) {
	t.Parallel()
	c := openCRM(t, 3, false)
	person := c.SignIn("admin@example.com")
	for _, test := range []struct{ tool, arguments, input, typed, after string }{
		{"updateRecord", `{"table": "deals", "filter": "amount > 1", "compute": {"amount": "amount * 2"}}`, "compute.amount", "amount * 10", "open 3 51"},
		{"createRecord", `{"table": "deals", "match": ["name"], "rows": [{"name": "Deal 1", "amount": 5}]}`, "rows.0.amount", "9", "open 3 59"},
		{"deleteWhere", `{"table": "deals", "filter": "amount > 10"}`, "filter", "amount > 20", "open 2 29"},
	} {
		answer := rpc(c.rep, "/mcp?tools=compact", "tools/call", fmt.Sprintf(`{"name": %q, "arguments": %s}`, test.tool, test.arguments))
		answer.Body = answer.Text("result.content.0.text")
		person.Get("/autopilot/actions/"+answer.UID()+"/edit").Want(http.StatusOK).Press("Preview", test.input, test.typed).Press("Approve")
		webtest.Same(t, c.totals(), test.after)
	}
}

// BenchmarkManyRows reports the time of a call that is held, of its approval and of its undo.
func BenchmarkManyRows(b *testing.B) {
	for _, kind := range []string{"native", "attached"} {
		c := openCRM(b, 10_000, kind == "attached")
		for _, n := range []int{1, 729, 10_000} {
			rows := make([]string, min(n, 1000))
			for i := range rows {
				rows[i] = fmt.Sprintf(`{"name": "Deal %d", "amount": 1}`, 10_000-len(rows)/2+i)
			}
			for _, call := range [][3]string{
				{"compute", "deals_update", fmt.Sprintf(`{"filter": "amount <= %d", "compute": {"amount": "round(amount * 1.05, 2)"}}`, n)},
				{"delete", "deleteWhere", fmt.Sprintf(`{"table": "deals", "filter": "amount <= %d"}`, n)},
				{"match", "deals_create", `{"match": ["name"], "rows": [` + strings.Join(rows, ",") + `]}`},
			} {
				b.Run(fmt.Sprintf("%s/%s/%d", kind, call[0], n), func(b *testing.B) {
					spent := map[string]time.Duration{}
					timed := func(unit string, status int, request func() *webtest.Response) *webtest.Response {
						defer func(began time.Time) { spent[unit] += time.Since(began) }(time.Now())
						return request().Want(status)
					}
					for b.Loop() {
						held := timed("call-ms", http.StatusAccepted, func() *webtest.Response { return c.rep.Call(call[1], "%s", call[2]) }).UID()
						timed("approve-ms", http.StatusOK, func() *webtest.Response { return c.admin.Decide("approve", held, "") })
						timed("undo-ms", http.StatusOK, func() *webtest.Response { return c.admin.Decide("undo", held, "") })
					}
					for unit, total := range spent {
						b.ReportMetric(total.Seconds()*1000/float64(b.N), unit)
					}
				})
			}
		}
	}
}
