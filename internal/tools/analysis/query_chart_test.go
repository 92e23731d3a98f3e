package analysis_test

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/data/tables"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/analysis"
	"remit/internal/tools/charts"
)

func apply(b *nodetest.Books, overlay string) (*apps.Plan, error) {
	file, err := appfile.Parse([]byte(b.File(overlay)))
	b.Must(err)
	return b.Apps.Apply(b.T.Context(), audit.Actor{}, file.App, apps.Options{})
}

func testCharts(t *testing.T, f *nodetest.Fixture) {
	b := f.Books(t, asker, `{timezone: Europe/Berlin, roles: {narrow: {grants: [invoices:list, vendors:list], rows: {invoices: "amount = 100"}},
		blind: {grants: [invoices:list, vendors:list], redact: {invoices: [due]}}},
		members: {narrow@example.com: {roles: [narrow]}, blind@example.com: {roles: [blind]}}}`)
	draw := func(sql string) nodetest.Answer {
		return b.Agent("asker").Call(analysis.Draw, `{"type": "bar", "title": "Due", "sql": %q}`, sql)
	}
	drawn := draw("SELECT date_trunc('month', due) AS month, v.name, sum(amount) FROM invoices JOIN vendors v ON v.uid = vendor_uid WHERE due IS NOT NULL GROUP BY 1, 2 ORDER BY 1")
	expect.Same(t, drawn.Want("executed").At("rows"), `[{"month":"2026-01-01","name":"Acme","sum":100},{"month":"2026-02-01","name":"Acme","sum":200}]`)
	seenBy := func(viewer nodetest.Caller) (sums []string) {
		chart, err := b.Charts.Get(t.Context(), viewer.Access(), drawn.At("chart_uid"))
		if err != nil {
			return []string{err.Error()}
		}
		figures, err := b.Charts.Figures(t.Context(), tables.Session{DB: b.DB.Pool}, chart)
		b.Must(err)
		for _, row := range figures.Rows {
			sums = append(sums, *row[2])
		}
		return sums
	}
	expect.SameList(t, seenBy(b.Member("narrow")), "100")
	expect.SameList(t, seenBy(b.Member("blind")), charts.ErrNoChart.Message)

	for sql, want := range map[string]string{
		"SELECT 'a', 1": "must read a table", "SELECT number, status FROM invoices": "a label and then numbers", "SELECT amount FROM invoices": "a label and then numbers",
		"SELECT status, sum(amount), sum(1) FROM invoices GROUP BY 1": "a name of its own", "SELECT note, amount FROM invoices": "does not exist",
	} {
		draw(sql).Want("invalid", want)
	}
	b.Agent("asker").Call(analysis.Draw, `{"type": "bar", "title": "T", "sql": "SELECT 1", "filter": "amount > 1"}`).Want("invalid", "filter")
	b.Agent("asker").Call(analysis.Draw, `{"type": "bar", "title": "T"}`).Want("invalid", "table")

	share := b.Agent("asker").Call(analysis.Share, `{"chart_uid": %q}`, drawn.At("chart_uid")).Held()
	b.Admin.Approve(share).Want("executed", "/share/")

	aging := draw("SELECT number, extract(epoch FROM now() - created_at) AS age FROM invoices ORDER BY 1").Want("executed").At("chart_uid")
	b.Admin.Approve(b.Agent("asker").Call(analysis.Share, `{"chart_uid": %q}`, aging).Held()).Ran()

	// The chart goes by ids, so another column that takes a name does not take its place.
	b.Change(b.Slug, func(app *catalog.App) {
		app.Role("asker").Rows, app.Role("narrow").Rows = nil, nil
		amount := app.Table("invoices").Column("amount")
		amount.Name, amount.RenamedFrom = "total", "amount"
	})
	b.Change(b.Slug, func(app *catalog.App) {
		invoices := app.Table("invoices")
		invoices.Columns = append(invoices.Columns, &catalog.Column{Name: "amount", Type: catalog.TypeDecimal})
	})
	expect.SameList(t, seenBy(b.Admin), "100", "200")
}

// testCRM asks of 8,800 deals what would otherwise take many calls, and all of the rows.
func testCRM(t *testing.T, f *nodetest.Fixture) {
	f.Apply(`
app: crm
tables:
  countries: {columns: {name: text}}
  accounts: {columns: {name: text, country_uid: {type: reference, table: countries}}}
  sellers: {columns: {name: text, quota: integer}}
  deals: {columns: {seller_uid: {type: reference, table: sellers}, account_uid: {type: reference, table: accounts}, opened_on: date, closed_on: date}}
  lines: {columns: {deal_uid: {type: reference, table: deals}, price: decimal, quantity: integer}}
roles: {r: {grants: [analysis:sql, countries:list, accounts:list, sellers:list, deals:list, lines:list]}}
agents: {a: {roles: [r]}}`)
	f.Exec(`SET LOCAL search_path = app_crm;
		INSERT INTO countries (uid, name) SELECT md5(n::text)::uuid, 'C' || n FROM generate_series(0, 1) n;
		INSERT INTO accounts (uid, country_uid) SELECT md5(n::text)::uuid, md5((n % 2)::text)::uuid FROM generate_series(0, 87) n;
		INSERT INTO sellers (uid, quota) SELECT md5(n::text)::uuid, CASE WHEN n < 6 THEN 500 ELSE 100 END FROM generate_series(0, 24) n;
		INSERT INTO deals (uid, seller_uid, account_uid, opened_on, closed_on)
			SELECT md5(n::text)::uuid, md5((n % 20)::text)::uuid, md5((n % 88)::text)::uuid, '2026-01-01', date '2026-01-01' + n % 100 FROM generate_series(0, 8799) n;
		INSERT INTO lines (uid, deal_uid, price, quantity) SELECT md5(n::text)::uuid, md5(n::text)::uuid, 1 + n % 2 * 0.5, 2 FROM generate_series(0, 8799) n`)
	for sql, want := range map[string]string{
		"SELECT round(avg(closed_on - opened_on), 1) FROM deals":                                                                                           "[[49.5]]",
		"SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY price * quantity), sum(price * quantity) FROM lines":                                           "[[2.5,22000.0]]",
		"SELECT count(*) FROM (SELECT s.uid FROM sellers s LEFT JOIN deals ON seller_uid = s.uid GROUP BY s.uid HAVING count(seller_uid) < s.quota) below": "[[11]]",
		`SELECT c.name, sum(price * quantity) FROM lines JOIN deals d ON d.uid = deal_uid JOIN accounts a ON a.uid = account_uid
			JOIN countries c ON c.uid = country_uid GROUP BY 1 ORDER BY 1`: `[["C0",8800.0],["C1",13200.0]]`,
	} {
		answer := runQuery(newCaller(t, f, "crm", "a"), sql)
		if expect.Same(t, answer.At("rows"), want); len(answer.JSON()) > 1<<10 {
			t.Errorf("%s took %d bytes", sql, len(answer.JSON()))
		}
	}
}
