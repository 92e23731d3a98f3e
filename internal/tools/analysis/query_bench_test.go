package analysis_test

import (
	"testing"
	"time"

	"remit/internal/node/nodetest"
)

// BenchmarkRunQuery times each query as a call, log entry and all, and then sent straight to PostgreSQL.
func BenchmarkRunQuery(b *testing.B) {
	books := nodetest.Idle(b).Books(b, asker, `roles: {free: {grants: [analysis:sql, invoices:list, vendors:list]}}`, `agents: {free: {roles: [free]}}`)
	invoices := "app_" + books.Slug + ".invoices"
	for from := 0; from < 1_000_000; from += 100_000 {
		books.Exec(`INSERT INTO `+invoices+` (uid, number, amount, vendor_uid)
			SELECT gen_random_uuid(), 'N-' || n, n % 2000, (SELECT uid FROM app_`+books.Slug+`.vendors LIMIT 1) FROM generate_series($1::int, $1 + 99999) n`, from)
	}
	books.Exec("VACUUM ANALYZE " + invoices)
	for _, c := range []struct{ name, agent, sql string }{
		{"small", "free", "SELECT name, upper(email) FROM vendors ORDER BY 1"},
		{"lookup", "free", "SELECT * FROM invoices WHERE number = 'N-500001'"},
		{"limited lookup", "asker", "SELECT * FROM invoices WHERE number = 'N-500001'"},
		{"limited join", "asker", "SELECT i.amount, v.name FROM invoices i JOIN vendors v ON v.uid = i.vendor_uid WHERE i.number = 'N-500001'"},
		{"fenced lookup", "asker", "SELECT number FROM invoices WHERE number = 'N-500001' AND 100 / amount > 0"},
		{"computed lookup", "asker", "SELECT * FROM invoices WHERE number = upper('n-500001')"},
		{"1000 rows", "free", "SELECT number, amount FROM invoices LIMIT 1000"},
		{"sum", "free", "SELECT status, sum(amount) FROM invoices GROUP BY 1"},
	} {
		b.Run(c.name, func(b *testing.B) {
			caller := books.Agent(c.agent)
			conn, err := books.DB.Pool.Acquire(b.Context())
			books.Must(err)
			defer conn.Release()
			_, err = conn.Exec(b.Context(), "BEGIN; SET LOCAL search_path = app_"+books.Slug)
			books.Must(err)
			runQuery(caller, c.sql).Ran()
			var straight time.Duration
			for b.Loop() {
				runQuery(caller, c.sql).Ran()
				b.StopTimer()
				began := time.Now()
				books.Must(conn.Conn().PgConn().ExecParams(b.Context(), c.sql, nil, nil, nil, nil).Read().Err)
				straight += time.Since(began)
				b.StartTimer()
			}
			b.ReportMetric(float64(straight.Nanoseconds())/float64(b.N), "straight-ns/op")
		})
	}
}
