package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/exactjson"
)

// abandonWork kills a node for good while it is in the middle of a message and of a run. The other must finish both.
func (l *load) abandonWork() {
	l.alone.Store(true)
	l.killNode(1)
	lock, err := l.db.Begin(l.Context())
	l.must(err)
	defer lock.Rollback(l.Context()) //nolint:errcheck // it only frees the lock
	_, err = lock.Exec(l.Context(), "LOCK app_storm.parcels")
	l.must(err)
	stalled := make(chan struct{})
	resume := sync.OnceFunc(func() { close(stalled) })
	defer resume()
	var sending sync.Map
	l.mail.AnswerWith(func(mail string) error {
		sending.Store(refPattern.FindString(mail), true)
		<-stalled
		return l.takeMail(mail)
	})
	l.eventually("the node is in the middle of a message and of a run", func() (stuck bool) {
		for range sending.Range {
			stuck = true
		}
		return stuck && l.value("EXISTS (SELECT FROM pg_locks WHERE relation = 'app_storm.parcels'::regclass AND NOT granted)") == "true"
	})
	l.calm.Store(true)
	survivor := l.serveNode(1)
	l.killNode(0)
	killed := time.Now()
	l.nodes[1].Store(survivor)
	resume()
	l.must(lock.Rollback(l.Context()))
	l.eventually("the other node has finished the dead one's work", l.idle)
	l.resumed = time.Since(killed)
}

// idle reports whether nothing is left that Remit or a decider would do. A run may wait for the choice on an unknown message.
func (l *load) idle() bool {
	time.Sleep(100 * time.Millisecond)
	return l.value(`
		EXISTS (SELECT FROM remit.events) OR EXISTS (SELECT FROM remit.actions WHERE status IN ('pending', 'running'))
		OR EXISTS (SELECT FROM remit.runs r WHERE status = 'running'
			OR status = 'waiting' AND NOT EXISTS (SELECT FROM remit.actions WHERE run_uid = r.uid AND status = 'unknown'))`) == "false"
}

// finish returns once every client has had its answer.
func (l *load) finish() {
	l.over.Store(true)
	l.clients.Wait()
	l.eventually("what the last calls set off is done", func() bool { l.readInbox(); return l.idle() })
	l.clients.Wait()
	l.awaitReceipts()
	l.eventually("the log is sealed", func() bool {
		return l.value("SELECT count(*) FROM remit.unsealed") == "0"
	})
}

// none fails the test with the first rows that a query finds.
func (l *load) none(what, sql string, args ...any) {
	l.Helper()
	rows, _ := l.db.Query(l.Context(), "SELECT found::text FROM ("+sql+") found LIMIT 5", args...) // CollectRows reports the error
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if l.must(err); len(found) > 0 {
		l.Errorf("%s: %s", what, strings.Join(found, "\n"))
	}
}

// checkPromises holds the database to the clients' record and the mailbox. What one answer can show was checked as it came.
func (l *load) checkPromises() {
	var calls, cards, mails [][]any
	for ref, uid := range l.actions {
		calls = append(calls, []any{ref, uid})
	}
	for ref, revisions := range l.approved {
		for _, card := range revisions {
			var change exactjson.Value
			if changes := card.Get("changes").Items; len(changes) > 0 {
				change = changes[0]
			}
			cards = append(cards, []any{ref, card.Get("uid").Text, card.Get("revision").Int(0), change.Get("uid").Text, change.At("before", "ref").Text})
		}
	}
	for _, mail := range l.mail.Mails() {
		mails = append(mails, []any{refPattern.FindString(mail)})
	}
	l.fetchWitness()
	l.store("calls", calls, "ref text", "action uuid")
	l.store("cards", cards, "ref text", "action uuid", "revision integer", "row_uid text", "old_ref text")
	l.store("mails", mails, "ref text")
	_, err := l.db.Exec(l.Context(), `
		CREATE TABLE public.messages AS SELECT arguments::jsonb->>'subject' AS ref, status FROM remit.actions WHERE tool = 'send_email' AND status <> 'refused';
		ANALYZE`)
	l.must(err)

	l.none("promise 1: written under a revoked grant", "SELECT * FROM writes WHERE ref LIKE 'revoked%'")

	l.none("promise 2: an answer has no entry", "SELECT unnest($1::text[])::uuid EXCEPT SELECT uid FROM remit.actions EXCEPT SELECT uid FROM remit.reads", l.answers)
	const logged = "SELECT row_uid FROM remit.journal JOIN remit.actions ON uid = action_uid AND status IN ('executed', 'undone')"
	l.none("promise 2: a write has no entry", "SELECT row_uid FROM writes EXCEPT ALL "+logged)
	l.none("promise 2: an entry has no write", logged+" EXCEPT ALL SELECT row_uid FROM writes")
	l.run("log", "verify")

	l.none("promise 3: written twice", "SELECT relation, op, ref FROM writes GROUP BY 1, 2, 3 HAVING count(*) > 1")
	l.none("promise 3: not the effect that was approved", `
		SELECT * FROM writes w WHERE (ref ~ '^(approve|skip|wait)' OR relation = 'receipts') AND NOT EXISTS (
			SELECT FROM cards c JOIN remit.actions a ON a.uid = c.action AND a.revision = c.revision
			WHERE c.ref = w.ref AND c.row_uid = w.row_uid::text AND c.old_ref = coalesce(w.old_ref, ''))`)
	for uid, wins := range l.wins {
		if wins > 1 {
			l.Errorf("promise 3: %s was decided %d times", uid, wins)
		}
	}

	l.none("promise 5: sent twice", "SELECT ref FROM mails GROUP BY ref HAVING count(*) > 1")
	l.none("promise 5: sent, and not logged as such", "SELECT ref FROM mails EXCEPT SELECT ref FROM messages WHERE status IN ('executed', 'unknown')")
	l.none("promise 5: logged as sent, and not sent", "SELECT ref FROM messages WHERE status = 'executed' EXCEPT SELECT ref FROM mails")

	l.none("promise 6: an acknowledged call did not end as it should", `
		SELECT ref, status, error FROM calls LEFT JOIN remit.actions ON uid = action WHERE NOT coalesce(CASE
			WHEN ref LIKE 'skip%' THEN status = 'skipped'
			WHEN ref LIKE 'undo%' THEN status = 'undone' AND ref IN (SELECT ref FROM writes WHERE op = 'DELETE')
			WHEN tool = 'send_email' THEN status IN ('executed', 'unknown')
			ELSE status = 'executed' AND ref IN (SELECT ref FROM writes) END, false)`)
	l.none("promise 6: an order's playbook did not take each step once", `
		SELECT * FROM app_storm.orders WHERE packed <> 1 OR ref NOT IN (SELECT ref FROM app_storm.parcels)
			OR ref NOT IN (SELECT ref FROM app_storm.receipts) OR ref NOT IN (SELECT ref FROM messages WHERE status IN ('executed', 'unknown'))`)
	l.none("promise 6: a run failed", "SELECT uid, message FROM remit.runs WHERE status = 'failed'")
	l.equal(l.value("SELECT count(*) FROM remit.runs"), l.value("SELECT count(*) FROM app_storm.orders"))
}

// store puts part of the record in a table, where queries can compare it.
func (l *load) store(table string, rows [][]any, columns ...string) {
	_, err := l.db.Exec(l.Context(), "CREATE TABLE public."+table+" ("+strings.Join(columns, ", ")+")")
	l.must(err)
	for i, column := range columns {
		columns[i] = strings.Fields(column)[0]
	}
	_, err = l.db.CopyFrom(l.Context(), pgx.Identifier{"public", table}, columns, pgx.CopyFromRows(rows))
	l.must(err)
}

// report prints what the run came to, and fails one in which a check had nothing to look at.
func (l *load) report() {
	count := func(rows string) string { return l.value("SELECT count(*) FROM " + rows) }
	for _, figure := range [][2]string{
		{"kills of a node", fmt.Sprint(l.kills)},
		{"restarts of PostgreSQL", fmt.Sprint(len(l.recovery))},
		{"restarts of the source", fmt.Sprint(l.sourceRestarts)},
		{"cut links", fmt.Sprint(l.cuts)},
		{"strikes aimed at a step", fmt.Sprint(l.aimed)},
		{"rows written in the source", count("writes WHERE position IS NOT NULL")},
		{"answers of 503", fmt.Sprint(l.tries[503])},
		{"changes of policy", fmt.Sprint(l.changes)},
		{"log entries", count("(SELECT FROM remit.actions UNION ALL SELECT FROM remit.reads) entries")},
		{"rows written", count("writes")},
		{"commits that writes shared", count("(SELECT FROM remit.actions WHERE tool = 'payments_create' AND status = 'executed' GROUP BY xmin::text HAVING count(*) > 1) shared")},
		{"calls approved", count("remit.actions WHERE decided_at IS NOT NULL AND status <> 'skipped'")},
		{"cards gone stale", l.value("SELECT sum(revision - 1) FROM remit.actions WHERE revision > 0")},
		{"playbook runs", count("remit.runs")},
		{"emails received", count("mails")},
		{"emails unknown", count("messages WHERE status = 'unknown'")},
	} {
		if l.Log(figure[0]+":", figure[1]); figure[1] == "0" {
			l.Errorf("the run had no %s", figure[0])
		}
	}
	l.Log("writes that were logged, and that the source lost:", count("remit.actions WHERE status = 'failed' AND error::text LIKE '%was lost before%'"))
	l.Log("unknown emails that had not arrived:", count("messages WHERE status = 'unknown' AND ref NOT IN (SELECT ref FROM mails)"))
	for _, status := range slices.Sorted(maps.Keys(l.tries)) {
		l.Logf("requests with status %d: %d", status, l.tries[status])
	}
	l.Log("slowest 503:", l.slowest.Round(time.Millisecond))
	l.Log("slowest recovery, from starting PostgreSQL:", slices.Max(l.recovery).Round(time.Millisecond))
	l.Log("a dead node's work was finished after:", l.resumed.Round(time.Millisecond))
}
