package actionlog

import (
	"context"

	"remit/internal/platform/database"
)

// BacklogSQL selects, through indexes, how many actions are held, the age of the oldest in seconds, and how many are unknown.
const BacklogSQL = `SELECT held.n, held.age, doubtful.n FROM
	(SELECT count(*), coalesce(extract(epoch FROM now() - min(created_at)), 0) FROM remit.actions WHERE status = 'pending') held (n, age),
	(SELECT count(*) FROM remit.actions WHERE app_uid = ANY(ARRAY(SELECT uid FROM remit.apps)) AND status = 'unknown') doubtful (n)`

const restoredWarning = "It was restored from a backup, so it may have been approved and sent since."

// RestoredSQL doubts the open writes to sources, marks all running work as sent, and warns on the held actions that would
// leave the database. It runs on a backup as it is restored, before any migration, so it must suit the tables of
// every release.
const RestoredSQL = doubtSourcesSQL + `
INSERT INTO remit.sends (action_uid) SELECT uid FROM remit.actions WHERE status = 'running' ON CONFLICT DO NOTHING;
UPDATE remit.actions SET reason = reason || ' ` + restoredWarning + `'
	WHERE status = 'pending' AND row_count = 0 AND owner_uid IS NULL AND risk <> 'low' OR status = 'pending' AND recipients IS NOT NULL;`

// Measure counts the log's entries, and says in words how much disk the log and some other tables of Remit's take.
func Measure(ctx context.Context, db database.Querier, others ...string) (entries int, disk string, err error) {
	err = db.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM remit.actions) + (SELECT count(*) FROM remit.reads), pg_size_pretty(sum(pg_total_relation_size(('remit.' || name)::regclass)))
		FROM unnest($1::text[]) name`, append([]string{"actions", "reads", "readers", "decisions", "seal_groups", "reseals"}, others...)).Scan(&entries, &disk)
	return entries, disk, err
}
