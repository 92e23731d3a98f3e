package actionlog

import (
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/delta"
	"remit/models"
)

// Decided returns the latest of an app's actions on which a person has decided since a time, and no rule. They have only what a
// graduation goes by: no arguments that are long, and of the original ones only whether there are any. Their tools have
// today's names.
func Decided(db *gorm.DB, app uuid.UUID, since time.Time, limit int) (actions []*models.Action, err error) {
	err = db.Select("uid", "tool", "playbook", "agent", "recipients", "status", "summary", "row_count", "created_at", "decided_at",
		"CASE WHEN length(arguments) < 65536 THEN arguments END AS arguments", "left(original_arguments, 1) AS original_arguments").
		Where("app_uid = ? AND decided_at > ? AND status <> 'pending' AND ruling IS NULL AND changeset_uid IS NULL AND agent_uid IS NOT NULL", app, since).
		Order("decided_at DESC").Limit(limit).Find(&actions).Error
	if err != nil {
		return nil, err
	}
	var renames []struct {
		Was, Became string
		CreatedAt   time.Time
	}
	err = db.Raw("SELECT was, became, created_at FROM remit.tool_renames WHERE app_uid = ? AND created_at > ? ORDER BY created_at", app, since).Scan(&renames).Error
	for _, action := range actions {
		named := *action.DecidedAt // a rename rewrites the calls that wait
		for _, rename := range renames {
			if rename.Was == action.Tool && rename.CreatedAt.After(named) {
				action.Tool, named = rename.Became, rename.CreatedAt
			}
		}
	}
	return actions, err
}

// Effects takes what some actions did from the journal, and what those that did not run would have done from their
// previews. It reads the newest that fit in maxBytes, and none that takes a sixteenth of that.
func Effects(db *gorm.DB, uids []uuid.UUID, maxBytes int) (map[uuid.UUID]delta.Effect, error) {
	effects := map[uuid.UUID]delta.Effect{}
	if len(uids) == 0 {
		return effects, nil
	}
	var rows []struct {
		UID    uuid.UUID
		Effect delta.Effect `gorm:"serializer:json"`
	}
	err := db.Raw(`
		SELECT uid, effect FROM (
			SELECT uid, effect, sum(length(effect)) OVER (ORDER BY uid DESC) AS total FROM remit.actions, LATERAL (
				SELECT coalesce(preview->'effect', (
					SELECT jsonb_agg(jsonb_build_object('table', table_id, 'uid', row_uid, 'before', before, 'after', after) ORDER BY position)
					FROM remit.journal WHERE action_uid = uid))::text AS effect) e
			WHERE uid IN ? AND length(effect) < ?) sized
		WHERE total < ?`, uids, maxBytes/16, maxBytes).Scan(&rows).Error
	for _, row := range rows {
		effects[row.UID] = delta.Net(row.Effect)
	}
	return effects, err
}
