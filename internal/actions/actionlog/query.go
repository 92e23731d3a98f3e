package actionlog

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/policy"
	"remit/internal/platform/fault"
	"remit/models"
)

// Query chooses among the actions that a person may see.
type Query struct {
	// Viewers is the person's access to each app to look in.
	Viewers []*policy.Access
	// Everywhere, for an admin, also takes in the organization's own entries and those of deleted apps.
	Everywhere bool

	Status models.Status
	Agent  string
	Tool   string
	// Playbook and Risk are as the action has them.
	Playbook string
	Risk     models.Risk
	// ToDecide keeps the held actions that are the person's to decide, and that they have not approved already.
	ToDecide bool
	// Involved leaves out what the person knows of only because they read the log.
	Involved bool
	// Unattended keeps what agents wrote with no one's approval.
	Unattended bool
	// Outbox keeps the messages that were cleared to leave, and After what was made since, or has reached more deciders since.
	Outbox bool
	After  time.Time
	// Notable leaves out what people only looked at.
	Notable bool
	Sought

	Limit int
	// Cursor is the uid of the last action of the page before.
	Cursor string
}

// scope starts a query on all the entries that q chooses.
func (l *Log) scope(ctx context.Context, q Query) *gorm.DB {
	return l.narrow(ctx, q, l.db.Gorm(ctx).Table("? AS actions", gorm.Expr(EntriesSQL)))
}

// narrow adds q's conditions to a query, with MayDecide or MaySee in SQL.
func (l *Log) narrow(ctx context.Context, q Query, query *gorm.DB) *gorm.DB {
	visible := l.db.Gorm(ctx).Where("FALSE")
	for _, viewer := range q.Viewers {
		if !viewer.Member() {
			continue
		}
		if q.ToDecide {
			query = query.Where("ruling IS NULL OR NOT ruling @> ? OR ruling->'missing' IS NULL", approvedBy(viewer.Person.UID))
		}
		if viewer.Admin() || (viewer.ReadsLog() && !q.ToDecide && !q.Involved) {
			visible = visible.Or("app_uid = ?", viewer.App.UID)
		} else {
			visible = visibleTo(visible, l.db.Gorm(ctx), viewer, q.ToDecide)
		}
	}
	if !q.Everywhere {
		query = query.Where(visible)
	}
	if q.ToDecide || q.Status == models.Pending {
		query = query.Where("status = 'pending' AND expires_at > ?", time.Now())
	}
	if q.Notable {
		query = query.Where("agent_uid IS NOT NULL OR risk <> 'low' OR row_count > 0 OR status <> 'executed'")
	}
	if q.Unattended {
		query = query.Where("(row_count > 0 OR graduation <> '') AND agent_uid IS NOT NULL AND decided_at IS NULL AND status IN ('executed', 'running', 'undone')")
	}
	if q.Outbox {
		query = query.Where("recipients IS NOT NULL AND kind <> 'changeset' AND status NOT IN ('pending', 'refused', 'skipped', 'expired')")
	}
	if !q.After.IsZero() {
		query = query.Where("created_at > ? OR status = 'pending' AND (ruling->>'widened')::timestamptz > ?", q.After, q.After)
	}
	return q.seek(query).Where(&models.Action{Status: q.Status, Agent: fault.Shorten(q.Agent, 100), Tool: fault.Shorten(q.Tool, 200),
		Playbook: fault.Shorten(q.Playbook, 100), Risk: models.Risk(fault.Shorten(string(q.Risk), 10))})
}

// Count counts the actions of a query, ignoring its paging.
func (l *Log) Count(ctx context.Context, q Query) (int, error) {
	var count int64
	err := l.scope(ctx, q).Count(&count).Error
	return int(count), err
}

// List returns a page of actions, newest first, and the cursor of the next page if there is one. They come without
// their arguments, result and preview, which can be large, and nothing is hidden in them yet: show them by Line
// or Card.
func (l *Log) List(ctx context.Context, q Query) (actions []*models.Action, next string, err error) {
	if q.Status != "" && !slices.Contains(models.Statuses(), q.Status) {
		return nil, "", fault.Field("status", "there is no status %s%s", fault.Quote(string(q.Status)), fault.Hint(string(q.Status), models.Statuses()))
	}
	if err := expire(ctx, l.db.Pool); err != nil {
		return nil, "", err
	}
	if q.onRows() {
		return l.listOnRows(ctx, q)
	}
	return l.list(ctx, q)
}

func (l *Log) list(ctx context.Context, q Query) (actions []*models.Action, next string, err error) {
	after, before := uuid.Nil, uuid.Max
	if q.Cursor != "" {
		if before, err = uuid.Parse(q.Cursor); err != nil {
			return nil, "", fault.Field("cursor", "is not a next_cursor of this list")
		}
	}
	narrow := func(query *gorm.DB) *gorm.DB { return l.narrow(ctx, q, query) }
	err = narrow(l.db.Gorm(ctx).Omit("arguments", "original_arguments", "result", "preview")).
		Where("uid < ?", before).Order("uid DESC").Limit(q.Limit + 1).Find(&actions).Error
	if err != nil {
		return nil, "", err
	}
	if len(actions) > q.Limit {
		after = actions[q.Limit].UID
	}
	if !q.onRows() {
		after, before = q.readsWithin(after, before)
		reads, err := newestReads(l.db.Gorm(ctx), narrow, after, before, q.Limit+1)
		if err != nil {
			return nil, "", err
		}
		actions = merge(actions, reads)
	}
	if len(actions) > q.Limit {
		actions, next = actions[:q.Limit], actions[q.Limit-1].UID.String()
	}
	return actions, next, err
}
