package main

import (
	"fmt"
	"net/url"
)

const (
	ran = `"status":"executed"`
	// visible is what the agents' role lets them read.
	visible = " FROM invoices WHERE amount < 10000"
)

func (s *site) lists() {
	list := func(name, arguments, sql string) {
		s.repeat(name, "MCP", s.invoices, `"invoice_number":"INV-`, "SELECT *"+visible+sql+" LIMIT 50", func() string { return s.mcp("robot", "invoices_list", arguments) })
	}
	list("list by an indexed column", `{"filter": "due_date = '2026-03-01'"}`, " AND due_date = '2026-03-01' ORDER BY uid")
	list("list by a column with no index", `{"filter": "amount = 8001.25"}`, " AND amount = 8001.25 ORDER BY uid")
	list("list by a reference's column", `{"filter": "vendor.name = 'Vendor 777'"}`, " AND vendor_uid IN (SELECT uid FROM vendors WHERE name = 'Vendor 777') ORDER BY uid")
	list("sort by `due_date desc`, which has an index", `{"sort": "due_date desc"}`, " ORDER BY due_date DESC")
	list("sort by `status desc`, an indexed enum", `{"sort": "status desc"}`, " ORDER BY status DESC")
	list("sort by `created_at desc`", `{"sort": "created_at desc"}`, " ORDER BY created_at DESC")
	list("sort by `amount desc`, which has no index", `{"sort": "amount desc"}`, " ORDER BY amount DESC")
	// A cursor holds only a place in its sort, so a filter can find a late one.
	cursor := member(s.rest("robot", "invoices_list", `{"sort": "due_date", "filter": "due_date > '2026-12-01'"}`), "next_cursor")
	list("a late page by `due_date`", `{"sort": "due_date", "cursor": "`+cursor+`"}`, " AND (due_date, uid) > ('2026-12-02', '"+uidOf(20_000)+"') ORDER BY due_date, uid")

	rows := 100 * s.scale
	s.repeat("list rows with their vendors' names", "REST", rows, "Vendor 0",
		fmt.Sprint("SELECT invoice_number, amount, name FROM invoices i LEFT JOIN vendors v ON v.uid = vendor_uid WHERE amount < 10000 ORDER BY i.uid LIMIT ", rows), func() string {
			return s.rest("robot", "invoices_list", fmt.Sprintf(`{"fields": ["invoice_number", "amount", "vendor.name"], "limit": %d}`, rows))
		})
	s.repeat("`findCapability` among tables", "MCP", s.tables, "table_7_delete", "", func() string {
		return s.mcp("seeker", "findCapability", `{"query": "remove a row of table 7"}`)
	})
}

func (s *site) analyses() {
	analyse := func(name, tool, arguments, sql string) {
		s.repeat(name, "REST", s.invoices, ran, sql, func() string { return s.rest("robot", tool, arguments) })
	}
	const sums = `"table": "invoices", "metrics": [{"op": "sum", "column": "amount"}], `
	const byMonth = "SELECT date_trunc('month', due_date::timestamp), sum(amount)" + visible + " GROUP BY 1 ORDER BY 1"
	const byVendor = "SELECT name, sum(amount) FROM invoices JOIN vendors v ON v.uid = vendor_uid WHERE amount < 10000 GROUP BY 1 ORDER BY 2 DESC LIMIT 10"
	analyse("sums by status", "aggregateRecords", `{`+sums+`"group_by": ["status"]}`, "SELECT status, sum(amount)"+visible+" GROUP BY 1")
	analyse("sums by month", "aggregateRecords", `{`+sums+`"group_by": ["due_date:month"]}`, byMonth)
	analyse("the ten largest sums by vendor", "aggregateRecords", `{`+sums+`"group_by": ["vendor.name"], "sort": "sum_amount desc", "limit": 10}`, byVendor)
	analyse("the same by `runQuery`", "runQuery", `{"sql": "`+byVendor+`"}`, byVendor)
	const newest = "SELECT invoice_number FROM invoices ORDER BY invoice_number DESC LIMIT 10"
	analyse("the last ten numbers by `runQuery`", "runQuery", `{"sql": "`+newest+`"}`, "SELECT invoice_number"+visible+" ORDER BY 1 DESC LIMIT 10")
	analyse("`summarize`", "summarize", `{"table": "invoices"}`, "")

	chart := member(s.rest("robot", "chartData", `{`+sums+`"group_by": ["due_date:month"], "type": "line", "title": "By month"}`), "chart_uid")
	s.repeat("a saved chart's picture", "page", s.invoices, "<svg", byMonth, func() string { return s.page("/apps/books/charts/" + chart + "/chart.svg") })
	s.repeat("a saved chart's page", "page", s.invoices, "By month", byMonth, func() string { return s.page("/apps/books/charts/" + chart) })
}

const grid = "/apps/books/tables/invoices"

func (s *site) rowPages() {
	for _, page := range []struct{ name, path, want, sql string }{
		{"the app's home", "/apps/books", "Books", ""},
		{"its tables", "/apps/books/tables", "invoices", ""},
		{"the grid", grid, "INV-", "SELECT * FROM invoices ORDER BY uid LIMIT 50"},
		{"the grid, searched in vain", grid + "?search=nowhere", "No rows",
			"SELECT * FROM invoices WHERE invoice_number ILIKE '%nowhere%' OR notes ILIKE '%nowhere%' ORDER BY uid LIMIT 50"},
		{"the grid, sorted and filtered", grid + "?sort=-amount&filter=" + url.QueryEscape("status = 'paid'"), "INV-", "SELECT * FROM invoices WHERE status = 'paid' ORDER BY amount DESC LIMIT 50"},
		{"the grid, with all totals", grid + "?totals=all", thousands(s.invoices) + " rows", "SELECT count(*), sum(amount) FROM invoices"},
		{"a vendor's page", "/apps/books/tables/vendors/rows/" + uidOf(7), "INV-7", ""},
		{"the form for a new invoice", grid + "/new", "Vendor", ""},
	} {
		s.repeat(page.name, "page", s.invoices, page.want, page.sql, func() string { return s.page(page.path) })
	}
	for _, page := range []struct{ name, path, want string }{
		{"the page of an agent with many tables", "/apps/books/agents/seeker", "table_0_list"},
		{"that of its role", "/apps/books/roles/wide", "table_7"},
		{"the page of who may do what", "/apps/books/access", "table_7"},
	} {
		s.repeat(page.name, "page", s.tables, page.want, "", func() string { return s.page(page.path) })
	}
}
