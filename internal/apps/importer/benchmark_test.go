//go:build linux

package importer

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// BenchmarkMillionRows imports a CSV file into a new table. peak-MB is the most that the process ever held.
func BenchmarkMillionRows(b *testing.B) {
	const rows, maxSeconds, maxMB = 1_000_000, 60, 200
	s := newShop(b)
	file, err := os.Create(s.save(""))
	s.must(err)
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "OrderID,Customer,Amount,Ordered,Shipped At,Paid,Postal Code,Note")
	for i := range rows {
		at := time.Unix(1_700_000_000+int64(i)*61, 0).UTC()
		fmt.Fprintf(out, "%d,Customer %d,%d.%02d,%s,%s,%t,%05d,\"Leave at door %d, please\"\n",
			i+1, i%5000, i%9000, i%100, at.Format(time.DateOnly), at.Format(time.RFC3339), i%3 == 0, i%99999, i%40)
	}
	s.must(out.Flush())
	info, err := file.Stat()
	s.must(err)

	runs := 0
	for b.Loop() {
		runs++
		_, err := s.run(Job{Path: file.Name(), Targets: []Target{{Table: "orders_" + strconv.Itoa(runs), Create: true}}})
		s.must(err)
	}
	var usage syscall.Rusage
	s.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	seconds, peakMB := b.Elapsed().Seconds()/float64(runs), float64(usage.Maxrss)*1024/1e6
	b.ReportMetric(float64(info.Size())/1e6, "file-MB")
	b.ReportMetric(peakMB, "peak-MB")
	s.expect("SELECT count(*), sum(order_id) FROM app.orders_1", "1000000|500000500000")
	if seconds > maxSeconds || peakMB > maxMB {
		b.Errorf("took %.1f s and %.0f MB; the limits are %d s and %d MB", seconds, peakMB, maxSeconds, maxMB)
	}
}
