package pages

import "testing"

// BenchmarkRows gets the pages about rows through the whole server: with a million rows,
// and 100,000 further writes in the log, of which every tenth is a delete and 1,000 are to one row.
func BenchmarkRows(b *testing.B) {
	site := open(b)
	app := site.App("books")
	table, template := app.Table("invoices"), site.agent("night").Call("invoices_update", `{"uid": %q, "values": {"units": 1}}`, firstInvoice).Want(200).UID()
	const bulk, nth = "SET LOCAL statement_timeout = 0; SET LOCAL session_replication_role = replica; ", "('00000001-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid"
	site.Exec(bulk + `INSERT INTO app_books.invoices (uid, number, amount, status, due, notes, private, vendor_uid)
		SELECT ` + nth + `, 'I-' || n, n * 0.01, 'open', '2020-01-01'::date + n % 2000, 'Paid by transfer', false, '` + acme + `' FROM generate_series(5, 1000000) n`)
	site.Exec(bulk + `CREATE TEMP TABLE made ON COMMIT DROP AS SELECT a.*, n FROM remit.actions a, generate_series(1, 100000) n WHERE uid = '` + template + `';
		UPDATE made SET uid = ` + nth + `; ALTER TABLE made DROP n; INSERT INTO remit.actions SELECT * FROM made;
		INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after)
		SELECT ` + nth + `, table_id, CASE WHEN n % 100 = 1 THEN row_uid ELSE md5(n::text)::uuid END, before, CASE WHEN n % 10 > 0 THEN after END
		FROM remit.journal, generate_series(1, 100000) n WHERE action_uid = '` + template + `'`)
	site.Exec("VACUUM ANALYZE app_books.invoices, remit.actions, remit.journal")
	log := "/autopilot/log?"
	for _, page := range []struct{ name, path, shows string }{
		{"grid", invoices, "I-50"},
		{"search for a word", invoices + "?search=nowhere", "No rows"},
		{"search for a number", invoices + "?search=9,999.99", "I-999999"},
		{"search for a vendor", invoices + "?search=bolt", "I-2"},
		{"search for a common word", invoices + "?search=transfer", "More than"},
		{"all totals", invoices + "?totals=all", "1,000,000 rows"},
		{"row with history", invoices + "/rows/" + firstInvoice, "Older"},
		{"row referred to", vendors + "/rows/" + acme, "More than"},
		{"deleted", invoices + "/deleted", "Older"},
		{"picker", invoices + "/choices", "More than"},
		{"picker's search", invoices + "/choices?find=I-777777", "I-777777"},
		{"log by table", log + "table=" + table.Name, "Older"},
		{"log by a quiet table", log + "table=vendors", "No entries"},
		{"log by row", log + "row=" + firstInvoice, "Older"},
		{"log by person", log + "person=clerk@example.com", "No entries"},
		{"log by time", log + "until=2020-01-01T00:00", "No entries"},
	} {
		b.Run(page.name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(site.admin.Get(page.path).Want(200, page.shows).Body)
			}
			if b.ReportMetric(float64(size)/1000, "kB"); size >= 300_000 {
				b.Errorf("the page weighs %d bytes, want under 300 kB", size)
			}
		})
	}
}
