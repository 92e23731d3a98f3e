package charts_test

import (
	"path"
	"testing"

	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

const farChart = `{"table": "payments", "title": "Paid", "type": "bar", "group_by": ["invoice.vendor.name"], "having": "share > 1 AND median_invoice.amount > 0",
	"metrics": [{"op": "sum", "column": "round(amount / invoice.amount * 100, 1)", "as": "share"}, {"op": "median", "column": "invoice.amount"}]}`

func TestAChartOfAFormulaFollowsRenames(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	b.SQL("INSERT INTO payments (uid, amount, invoice_uid) VALUES ('<22>', 1, '<12>')")
	chart := b.Trusted.Call("chartData", farChart).Want("executed").At("chart_uid")
	expect.Same(t, seen(b, b.Ada, chart), "Globex | Share: 100.0 | Median invoice amount: 300")
	b.Amend(`tables: {invoices: {columns: {amount: null, total: {type: decimal, renamed_from: amount},
		vendor_uid: null, seller_uid: {type: reference, table: vendors, renamed_from: vendor_uid}}}}`)
	expect.Same(t, seen(b, b.Ada, chart), "Globex | Share: 100.0 | Median invoice total: 300")
}

func TestEveryStepOfAPathIsASourceOfASharedChart(t *testing.T) {
	t.Parallel()
	node := nodetest.Idle(t)
	const roles = `roles: {clerk: {grants: ["vendors:*", "invoices:*", "payments:*", charts:share]}}`
	for _, dropped := range []string{"invoices: {columns: {vendor_uid: null}}", "payments: {columns: {amount: null}}"} {
		b := node.Books(t, roles)
		chart := b.Trusted.Call("chartData", farChart).At("chart_uid")
		link := b.Trusted.Call("shareChart", `{"chart_uid": %q}`, chart).Want("executed").At("url")
		b.Amend("tables: {" + dropped + "}")
		_, err := b.Charts.Shared(t.Context(), path.Base(link))
		expect.Same(t, err != nil, true)
	}
}
