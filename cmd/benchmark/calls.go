package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// compareCalls sets Remit beside Toolbox and pgbench, which share a copy of its tables that has no journal.
func (r *rig) compareCalls(ctx context.Context) error {
	b := books(r.Rows)
	key, err := r.installBooks(ctx, "books", b)
	if err != nil {
		return err
	}
	keys, err := r.crewKeys(ctx, "books")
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

	one, crew := r.remitContender(remit, []string{key}, b, database), r.remitContender(remit, keys, b, database)
	if err := r.printCalls(ctx, one, crew, r.toolboxContender(toolbox, b), r.pgbenchContender(b, major)); err != nil {
		return err
	}
	if err := printLogSize(ctx, database); err != nil {
		return err
	}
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

// printCalls prints the rates, and where the CPU time of a call goes.
func (r *rig) printCalls(ctx context.Context, one, crew, toolbox, pgbench contender) error {
	rates := "| Calls a second | Connections | Remit | Toolbox | Remit to Toolbox | pgbench |\n|---|---|---|---|---|---|\n"
	agents := "| Calls a second, 16 connections | One agent | 16 agents | 16 agents to one |\n|---|---|---|---|\n"
	cpu := "| CPU time of a call, in µs | Connections | | Server | PostgreSQL | Client | In all |\n|---|---|---|---|---|---|---|\n"
	for _, connections := range []int{crewSize, 1} {
		for _, w := range workloads() {
			contenders := []contender{one, toolbox, pgbench}
			if connections == crewSize {
				contenders = append(contenders, crew)
			}
			m, err := r.interleave(ctx, w, connections, contenders...)
			if err != nil {
				return err
			}
			rates += fmt.Sprintf("| %s | %d | %.0f | %.0f | %s | %.0f |\n", w.name, connections, m[0].rate(), m[1].rate(), m[0].over(m[1]), m[2].rate())
			cpu += fmt.Sprintf("| %s | %d | Remit | %s |\n| | | Toolbox | %s |\n", w.name, connections, m[0].cpuRow(), m[1].cpuRow())
			if connections == crewSize {
				agents += fmt.Sprintf("| %s | %.0f | %.0f | %s |\n", w.name, m[0].rate(), m[3].rate(), m[3].over(m[0]))
			}
		}
	}
	fmt.Print(rates, "\n", agents, "\n", cpu, "\n")
	return nil
}

// printLogSize prints what a plain read takes on disk: its row, its index entries, and its share of the seals.
func printLogSize(ctx context.Context, database *pgx.Conn) error {
	var entry, seal float64
	err := database.QueryRow(ctx, `
		SELECT (pg_total_relation_size('remit.reads') + pg_total_relation_size('remit.readers'))::float8 / (SELECT count(*) FROM remit.reads),
			pg_total_relation_size('remit.seal_groups')::float8 / (SELECT sum(cardinality(action_uids)) FROM remit.seal_groups)`).Scan(&entry, &seal)
	if err == nil {
		fmt.Printf("A plain read takes %.0f bytes of log: %.0f for its entry and %.0f for its seal\n", entry+seal, entry, seal)
	}
	return err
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
