package main

import (
	"context"
	"fmt"
	"time"
)

// compareCalls sets Remit beside Toolbox and pgbench, which share a copy of its tables that has no journal.
func (r *rig) compareCalls(ctx context.Context) error {
	b := books(r.Rows)
	key, err := r.installBooks(ctx, "books", b)
	if err != nil {
		return err
	}
	if err := r.execute(ctx, "postgres", "CREATE DATABASE plain TEMPLATE books", "CHECKPOINT"); err != nil {
		return err
	}
	if err := r.execute(ctx, "plain", "DROP TRIGGER remit_journal ON app_books.invoices"); err != nil {
		return err
	}
	database, err := r.connect(ctx, "books")
	if err != nil {
		return err
	}
	var major string
	if err := database.QueryRow(ctx, "SELECT (current_setting('server_version_num')::int / 10000)::text").Scan(&major); err != nil {
		return err
	}
	remit, err := r.startRemit(ctx, "books")
	if err != nil {
		return err
	}
	toolbox, err := r.startToolbox(ctx)
	if err != nil {
		return err
	}
	defer toolbox.stop()

	table := "| Calls a second | Connections | Remit | Toolbox | Remit to Toolbox | pgbench |\n|---|---|---|---|---|---|\n"
	for _, connections := range []int{16, 1} {
		for _, w := range workloads() {
			m, err := r.interleave(ctx, w, connections, remitContender(remit, key, b, database), toolboxContender(toolbox, b), r.pgbenchContender(b, major))
			if err != nil {
				return err
			}
			table += fmt.Sprintf("| %s | %d | %.0f | %.0f | %s | %.0f |\n", w.name, connections, median(m[0]), median(m[1]), m[0].over(m[1]), median(m[2]))
		}
	}
	fmt.Println(table)
	for name, s := range map[string]*server{"Remit": remit, "Toolbox": toolbox} {
		peak, err := s.peakMB()
		if err != nil {
			return err
		}
		fmt.Printf("Peak memory of %s: %.0f MB\n", name, peak)
	}
	remit.stop()
	return r.timeStarts(ctx, "books")
}

func (r *rig) timeStarts(ctx context.Context, database string) error {
	var times []time.Duration
	for range r.Rounds {
		remit, err := r.startRemit(ctx, database)
		if err != nil {
			return err
		}
		remit.stop()
		times = append(times, remit.ready)
	}
	fmt.Printf("Remit is ready after %s\n\n", milliseconds(median(times)))
	return nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// timed returns how long the first of some runs took, and the median of the rest.
func timed(runs int, run func() error) (first, usual time.Duration, err error) {
	times := make([]time.Duration, runs+1)
	for i := range times {
		began := time.Now()
		if err := run(); err != nil {
			return 0, 0, err
		}
		times[i] = time.Since(began)
	}
	return times[0], median(times[1:]), nil
}
