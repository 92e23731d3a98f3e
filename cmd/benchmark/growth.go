package main

import (
	"context"
	"fmt"
	"strings"
)

// compareGrowth sets an installation with ten times the rows and a long log beside a fresh one.
func (r *rig) compareGrowth(ctx context.Context) error {
	var contenders []contender
	var grown *server
	for _, size := range []struct {
		database string
		books    books
		entries  int
	}{{"fresh", books(r.Rows), 0}, {"grown", books(10 * r.Rows), r.Entries}} {
		key, err := r.installBooks(ctx, size.database, size.books)
		if err != nil {
			return err
		}
		if size.entries > 0 {
			if err := r.lengthenLog(ctx, size.database, key, size.books, size.entries); err != nil {
				return err
			}
		}
		database, err := r.connect(ctx, size.database)
		if err != nil {
			return err
		}
		if grown, err = r.startRemit(ctx, size.database); err != nil {
			return err
		}
		contenders = append(contenders, r.remitContender(grown, []string{key}, size.books, database))
	}
	table := "| Calls a second, 16 connections | Fresh | Grown | Grown to fresh |\n|---|---|---|---|\n"
	for _, w := range workloads() {
		m, err := r.interleave(ctx, w, 16, contenders...)
		if err != nil {
			return err
		}
		table += fmt.Sprintf("| %s | %.0f | %.0f | %s |\n", w.name, m[0].rate(), m[1].rate(), m[1].over(m[0]))
	}
	fmt.Println(table)
	return r.timePages(ctx, "grown", grown, books(10*r.Rows))
}

// sample is how many real calls the long log repeats.
const sample = 1000

// lengthenLog makes a sample of calls, and copies their entries, effects and seals over the last 60 days. The copies'
// hashes do not verify.
func (r *rig) lengthenLog(ctx context.Context, database, key string, b books, entries int) error {
	progress("loading %d log entries", entries)
	remit, err := r.startRemit(ctx, database)
	if err != nil {
		return err
	}
	defer remit.stop()
	c, w := newClient(remit.url+"/books/mcp", key), workloads()
	for n := range sample {
		next := call{"invoices_get", `{"uid":"` + uidOf(0) + `"}`, nil} // a hidden row, so it is refused
		if n%100 > 0 {
			next = w[[]int{0, 0, 0, 0, 0, 1, 2}[n%7]].remit(b)
		}
		if err := c.call(next); err != nil {
			return err
		}
	}
	remit.stop()

	const kept = `app_uid, agent_uid, agent, person, via, conversation, tool, arguments, reasoning, summary, risk, status, reason, kind,
		row_count, revision, result, sight, error, preview, fingerprint, input_tokens, output_tokens`
	copies := strings.NewReplacer("COPIES", fmt.Sprintf(`(
		SELECT sample.*, n, made, (lpad(to_hex((extract(epoch FROM made) * 1000)::bigint), 12, '0') || '7' || lpad(to_hex(n), 19, '0'))::uuid AS copy
		FROM generate_series(0, %[1]d / %[2]d - 1) round, sample, LATERAL (SELECT round * %[2]d + place) number (n),
			LATERAL (SELECT start + n * (interval '59 days' / %[1]d)) moment (made)) copies`, entries, sample))
	err = r.execute(ctx, database,
		"SET session_replication_role = replica", // no triggers
		`CREATE TEMPORARY TABLE sample AS SELECT *, row_number() OVER (ORDER BY uid) AS place, now() - interval '60 days' AS start
			FROM (SELECT uid FROM remit.actions WHERE agent = 'robot' UNION ALL SELECT uid FROM remit.reads) calls`,
		"ANALYZE sample",
		copies.Replace("INSERT INTO remit.actions (uid, created_at, "+kept+") SELECT copy, made, "+kept+" FROM COPIES JOIN remit.actions USING (uid) ORDER BY n"),
		copies.Replace(`INSERT INTO remit.reads SELECT copy, reader, made, NULL, conversation, arguments, reasoning
			FROM COPIES JOIN remit.reads USING (uid) ORDER BY n`),
		copies.Replace(`INSERT INTO remit.journal (action_uid, table_id, row_uid, after)
			SELECT copy, table_id, gen_random_uuid(), after FROM COPIES JOIN remit.journal ON action_uid = uid ORDER BY n`),
		copies.Replace(`INSERT INTO remit.seal_groups
			SELECT (SELECT max(position + cardinality(action_uids) - 1) FROM remit.seal_groups) + min(n), min(made), (array_agg(copy))[1], false,
				array_agg(copy), array_agg('executed'::text), array_agg(NULL::uuid), string_agg(hash, ''), string_agg(hash, ''), string_agg(hash, ''), string_agg(hash, '')
			FROM COPIES, sha256('') hash GROUP BY n / 1000`),
		"VACUUM ANALYZE")
	if err != nil {
		return err
	}
	return r.awaitCounts(ctx, database)
}

// awaitCounts lets a server add the log's entries to the overview's totals, as it would have while they came.
func (r *rig) awaitCounts(ctx context.Context, database string) error {
	remit, err := r.startRemit(ctx, database)
	if err != nil {
		return err
	}
	defer remit.stop()
	return r.execute(ctx, database, `DO $$ BEGIN
		WHILE (TABLE remit.counted) < (SELECT max(position) FROM remit.seal_groups) LOOP PERFORM pg_sleep(0.2); END LOOP; END $$`,
		"VACUUM ANALYZE remit.call_counts", "CHECKPOINT")
}
