package actionlog

import (
	"context"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/models"
)

// Heap is the held calls that agree in all that the inbox filters by.
type Heap struct {
	AppUID                uuid.UUID
	Agent, Playbook, Tool string
	Risk                  models.Risk
	Count                 int
	// Digest changes when one of them leaves, arrives or is revised.
	Digest int64
}

// toDecide starts a query on the held calls of q that are the person's to decide.
func (l *Log) toDecide(ctx context.Context, q Query) *gorm.DB {
	q.ToDecide = true
	return l.narrow(ctx, q, l.db.Gorm(ctx).Model(&models.Action{}))
}

// Heaps counts the held calls of a query, ignoring its paging.
func (l *Log) Heaps(ctx context.Context, q Query) (heaps []Heap, err error) {
	const by = "app_uid, agent, playbook, tool, risk"
	err = l.toDecide(ctx, q).Select(by + ", count(*) AS count, sum(uuid_hash(uid) # revision) AS digest").Group(by).Scan(&heaps).Error
	return heaps, err
}

// routine starts a query on those held calls of q that are neither high risk nor questions.
func (l *Log) routine(ctx context.Context, q Query) *gorm.DB {
	return l.toDecide(ctx, q).Where("risk <> 'high' AND kind <> 'question'")
}

// CountRoutine counts the held calls of a query that can be decided together.
func (l *Log) CountRoutine(ctx context.Context, q Query) (int, error) {
	var count int64
	err := l.routine(ctx, q).Count(&count).Error
	return int(count), err
}

// Routine lists a page of them, after skipping some, with like calls together.
func (l *Log) Routine(ctx context.Context, q Query, skip int) (uids []uuid.UUID, err error) {
	err = l.routine(ctx, q).Order(`app_uid, agent COLLATE "C", playbook COLLATE "C", tool COLLATE "C", uid`).Offset(skip).Limit(q.Limit).Pluck("uid", &uids).Error
	return uids, err
}
