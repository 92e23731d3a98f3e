package actionlog

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/models"
)

// heldOrWritten leaves out refusals, and reads: Remit's own, and the calls of other services that ran as low risk.
const heldOrWritten = `status <> 'refused' AND kind NOT IN ('read', 'slow_read', 'wait', 'model_turn', 'key')
	AND (kind NOT IN ('remote', 'forward') OR risk <> 'low' OR expires_at IS NOT NULL)`

// Own lists the uids of an agent's held and written actions, newest first: those after a cursor, of one status or of any.
func (l *Log) Own(ctx context.Context, agent *policy.Access, status models.Status, cursor string, limit int) (uids []uuid.UUID, err error) {
	if status != "" && !slices.Contains(models.Statuses(), status) {
		return nil, fault.Field("status", "there is no status %s%s", fault.Quote(string(status)), fault.Hint(string(status), models.Statuses()))
	}
	before := uuid.Max
	if cursor != "" {
		if before, err = uuid.Parse(cursor); err != nil {
			return nil, fault.Field("cursor", "is not a next_cursor of this list")
		}
	}
	if err := l.Expire(ctx); err != nil {
		return nil, err
	}
	query := l.db.Gorm(ctx).Model(&models.Action{}).Where(&models.Action{AppUID: &agent.App.UID, AgentUID: &agent.Agent.UID, KeyUID: KeyOf(agent), Status: status})
	if KeyOf(agent) == nil {
		query = query.Where("person_uid IS NULL AND key_uid IS NULL")
	}
	err = query.Where("uid < ?", before).Where(heldOrWritten).Order("uid DESC").Limit(limit).Pluck("uid", &uids).Error
	return uids, err
}
