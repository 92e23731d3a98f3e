package attached

import (
	"slices"
	"testing"
	"time"

	"remit/internal/apps"
	"remit/internal/platform/postgres/pgtest"
)

// BenchmarkTheirWrites makes the team's own writes by turns on two like tables, one of them attached, and reports by
// how much that one's are slower.
func BenchmarkTheirWrites(b *testing.B) {
	s := bareShop(b)
	// Commits are durable here, as they are for a team.
	server := pgtest.Open(b).Pool
	for _, statement := range []string{"ALTER SYSTEM SET fsync = on", "SELECT pg_reload_conf()"} {
		_, err := server.Exec(b.Context(), statement)
		s.Must(err)
	}
	tables := []string{"plain", "governed"}
	for _, table := range tables {
		s.sql("CREATE TABLE " + table + " (id bigint PRIMARY KEY, name text, amount numeric)")
	}
	s.grantAll()
	s.Apply("app: shop")
	_, err := s.change("shop", apps.Attachment{Relations: []string{"shop.governed"}}.Edit)
	s.Must(err)
	id := 0
	for _, write := range []struct {
		name, sql string
		rows      int
	}{
		{"insert", " VALUES ($1, 'name', $2::bigint)", 1},
		{"update", " SET amount = amount + 1 WHERE id = $1 % 1000 + 0 * $2::bigint", 1},
		{"insert1000", " SELECT i, 'name', i FROM generate_series($1::bigint, $2::bigint) i", 1000},
	} {
		b.Run(write.name, func(b *testing.B) {
			verb := map[bool]string{true: "UPDATE ", false: "INSERT INTO "}[write.name == "update"]
			var spent [2][]time.Duration
			for n := 0; b.Loop(); n, id = n+1, id+write.rows {
				for _, i := range []int{n % 2, 1 - n%2} {
					start := time.Now()
					if _, err := s.team.Exec(b.Context(), verb+tables[i]+write.sql, id, id+write.rows-1); err != nil {
						b.Fatal(err)
					}
					spent[i] = append(spent[i], time.Since(start))
				}
			}
			plain, governed := median(spent[0]), median(spent[1])
			b.ReportMetric(plain, "µs-plain")
			b.ReportMetric(governed, "µs-attached")
			b.ReportMetric(100*(governed/plain-1), "%slower")
		})
	}
}

func median(times []time.Duration) (microseconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1e6
}
