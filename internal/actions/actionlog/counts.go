package actionlog

import (
	"context"
	"time"

	"gorm.io/gorm"

	"remit/models"
)

// Nearly all calls are routine: nobody owned or decided them, and no rule held them. The overview has running totals of
// those. Each is counted once, in the background, after its first seal, and by what can never change after that: who made
// it, when, and whether it was refused. So nothing that happens to an entry later has to mend the totals.

const (
	// callSQL is the condition that an entry is an agent's call. A question is nobody's approval, so it is none, and
	// nor is a changeset's message.
	callSQL    = "agent_uid IS NOT NULL AND kind <> 'question' AND changeset_uid IS NULL"
	routineSQL = "decided_at IS NULL AND owner_uid IS NULL AND ruling IS NULL"
	// exceptionalSQL is the condition that the totals do not say all there is to say of a call. An index has those.
	exceptionalSQL = "(decided_at IS NOT NULL OR owner_uid IS NOT NULL OR ruling IS NOT NULL OR status NOT IN ('executed', 'refused'))"

	codeSQL = "coalesce(error->>'code', 'pruned')"
	nobody  = "'00000000-0000-0000-0000-000000000000'::uuid"
)

// firstSealedSQL selects the uids of the entries whose first seal is in one of some groups.
func firstSealedSQL(groups string) string {
	return "SELECT uid FROM " + groups + ` g, unnest(action_uids) WITH ORDINALITY sealed (uid, n)
		WHERE g.position + n - 1 NOT IN (SELECT position FROM remit.reseals WHERE position > (TABLE remit.counted))`
}

// neverSealedSQL selects the uids of the entries that wait for their first seal.
const neverSealedSQL = `SELECT unnest(coalesce(hashed, ARRAY[action_uid])) FROM remit.unsealed u WHERE replaces IS NULL
	AND NOT EXISTS (SELECT FROM remit.unsealed WHERE action_uid = u.action_uid AND id < u.id OFFSET 0)`

// countsSQL selects, as rows of remit.call_counts, the routine calls among some entries.
func countsSQL(uids string) string {
	return `
		SELECT date_bin('15 minutes', created_at, 'epoch'), app_uid, agent, coalesce(person_uid, ` + nobody + `), status = 'refused',
			CASE status WHEN 'refused' THEN tool ELSE '' END, CASE status WHEN 'refused' THEN ` + codeSQL + ` ELSE '' END, count(*)
		FROM ` + EntriesSQL + " e WHERE uid = ANY(ARRAY(" + uids + ")) AND " + callSQL + " AND " + routineSQL + " GROUP BY 1, 2, 3, 4, 5, 6, 7"
}

// CountCalls adds what has been sealed since to the overview's totals. One node does so at a time.
func (l *Log) CountCalls(ctx context.Context) error {
	const groupsAtOnce = 50
	for {
		var groups int
		err := l.db.Pool.QueryRow(ctx, `
			WITH mark AS (SELECT position FROM remit.counted WHERE position < (SELECT max(position) FROM remit.seal_groups) FOR UPDATE SKIP LOCKED),
			next AS (SELECT position, action_uids FROM remit.seal_groups WHERE position > (TABLE mark) ORDER BY position LIMIT $1),
			moved AS (UPDATE remit.counted SET position = (SELECT max(position) FROM next) WHERE EXISTS (TABLE next)),
			added AS (INSERT INTO remit.call_counts AS c `+countsSQL(firstSealedSQL("next"))+`
				ON CONFLICT ON CONSTRAINT call_counts_pkey DO UPDATE SET calls = c.calls + excluded.calls)
			SELECT count(*) FROM next`, groupsAtOnce).Scan(&groups)
		if err != nil || groups < groupsAtOnce {
			return err
		}
	}
}

// forgetOldCounts drops the totals that no overview reaches.
func (l *Log) forgetOldCounts(ctx context.Context) error {
	_, err := l.db.Pool.Exec(ctx, "DELETE FROM remit.call_counts WHERE quarter < now() - interval '92 days'")
	return err
}

// callsSQL is a table of the agents' calls since @since, which must be a full quarter of an hour. A row stands for as
// many as its column calls says, and has what narrow asks about who may see it. The totals take a routine call that was
// not refused for executed, so where it is not, a row of -1 takes that back. One that is open has been counted only if
// it was settled once, and then it waits for a seal.
var callsSQL = `(
	SELECT quarter AS created_at, app_uid, ` + nobody + ` AS agent_uid, agent, nullif(person_uid, ` + nobody + `) AS person_uid,
		NULL::uuid AS owner_uid, NULL::jsonb AS ruling, NULL::uuid AS decided_by_uid, NULL::timestamptz AS decided_at, false AS edited,
		CASE WHEN refused THEN 'refused' ELSE 'executed' END AS status, tool, code, calls
	FROM (TABLE remit.call_counts UNION ALL ` + countsSQL(
	firstSealedSQL("(SELECT position, action_uids FROM remit.seal_groups WHERE position > (TABLE remit.counted) ORDER BY position)")+
		" UNION ALL "+neverSealedSQL) + `) counts
	WHERE quarter >= @since
	UNION ALL
	SELECT created_at, app_uid, agent_uid, agent, person_uid, owner_uid, ruling, decided_by_uid, decided_at, original_arguments <> '',
		counted.status, tool, ` + codeSQL + `, counted.calls
	FROM (SELECT * FROM remit.actions WHERE uid >= @uid AND created_at >= @since AND ` + exceptionalSQL + " AND " + callSQL + `) a, LATERAL (
		SELECT status, 1 UNION ALL
		SELECT 'executed', -1 WHERE ` + routineSQL + ` AND (status NOT IN ('pending', 'running') OR EXISTS (SELECT FROM remit.unsealed WHERE action_uid = uid OFFSET 0))
	) counted (status, calls))`

// calls starts a query on callsSQL, for the calls that q's viewers may see, of its agent if it has one.
func (l *Log) calls(ctx context.Context, q Query, since time.Time) *gorm.DB {
	// The uid holds the time too, and it is in the index.
	all := l.db.Gorm(ctx).Raw(callsSQL, map[string]any{"since": since, "uid": models.UIDAt(since.Add(-time.Minute))})
	return l.narrow(ctx, Query{Viewers: q.Viewers, Everywhere: q.Everywhere, Agent: q.Agent}, l.db.Gorm(ctx).Table("? AS actions", all))
}
