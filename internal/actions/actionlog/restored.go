package actionlog

import (
	"context"

	"remit/internal/platform/database"
	"remit/models"
)

// doubtSourcesSQL ends as unknown each write to a source that was held or begun. The attempts are dropped unasked, since
// their receipts are the original's to read and to clear.
const doubtSourcesSQL = `
DO $$ BEGIN IF to_regclass('remit.attempts') IS NOT NULL THEN
	UPDATE remit.actions a SET status = 'unknown', result = '', error = jsonb_build_object('code', 'unavailable', 'message',
		'Remit was restored from a backup, which holds nothing of its source, so it is not known whether this was written. Look at the rows.')
	WHERE status IN ('pending', 'running') AND (uid IN (SELECT action_uid FROM remit.attempts WHERE NOT settled)
		OR status = 'pending' AND row_count > 0 AND EXISTS (
			SELECT FROM remit.apps p, jsonb_array_elements(p.definition->'tables') t
			WHERE p.uid = a.app_uid AND t->'source' ? 'database' AND a.preview::jsonb->'effect' @> jsonb_build_array(jsonb_build_object('table', t->'id'))));
	DELETE FROM remit.attempts;
END IF; END $$;`

// MayRepeat reports whether an action is a step of a run that a backup held, or that a change in the backup has fired. The
// original may have taken that step too.
func MayRepeat(ctx context.Context, db database.Querier, action *models.Action) (may bool, err error) {
	if action.RunUID == nil {
		return false, nil
	}
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM remit.runs r, (SELECT value::timestamptz FROM remit.settings WHERE name = 'restored_at' LIMIT 1) restored (at)
			WHERE r.uid = $1 AND (r.created_at < at OR r.action_uid IS NOT NULL
				AND NOT EXISTS (SELECT FROM remit.actions WHERE uid = r.action_uid AND coalesce(decided_at, created_at) > at)))`, action.RunUID).Scan(&may)
	return may, err
}
