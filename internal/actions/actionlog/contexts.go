package actionlog

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/models"
)

// Context is what a model's memory is taken to span: a key, a connection or a conversation. It keeps the marks of what
// its calls have read. The zero value is none.
type Context struct {
	UID uuid.UUID
	// Lapses means that it forgets them once an hour passes with no call. Any other keeps them for life.
	Lapses bool
}

const (
	// RenewEvery is how often a node must tell of the calls of a context that lapses.
	RenewEvery = time.Minute
	// lapse is the hour, with room for that and for the call that was under way.
	lapse = time.Hour + 3*RenewEvery
)

// AskMarks adds to a batch the question what a context has read.
func AskMarks(batch *pgx.Batch, of Context, into *models.Marks) {
	batch.Queue("SELECT marks FROM remit.contexts WHERE uid = $1 AND coalesce(lapses_at > now(), true)", of.UID).
		QueryRow(func(row pgx.Row) error { return optional(row.Scan(into)) })
}

// MarksOf is AskMarks on its own.
func (l *Log) MarksOf(ctx context.Context, of Context) (marks models.Marks, err error) {
	var batch pgx.Batch
	AskMarks(&batch, of, &marks)
	err = l.db.Pool.SendBatch(ctx, &batch).Close()
	return marks, err
}

// QueueMarks adds to a batch the statement that gives a context some marks, or none, and puts off its lapse.
func QueueMarks(batch *pgx.Batch, app uuid.UUID, to Context, marks models.Marks) {
	var keep *time.Duration
	if to.Lapses {
		keep = new(lapse)
	}
	batch.Queue(`
		INSERT INTO remit.contexts AS c VALUES ($1, $2, coalesce($3::jsonb, '{}'), now() + $4)
		ON CONFLICT (uid) DO UPDATE SET lapses_at = excluded.lapses_at,
			marks = CASE WHEN c.lapses_at <= now() THEN excluded.marks ELSE excluded.marks || c.marks END`, to.UID, app, marks, keep)
}

// Mark is QueueMarks on its own. The marks are durable when it returns.
func (l *Log) Mark(ctx context.Context, app uuid.UUID, to Context, marks models.Marks) error {
	var batch pgx.Batch
	QueueMarks(&batch, app, to, marks)
	return l.db.Pool.SendBatch(ctx, &batch).Close()
}

// ForgetSQL deletes the contexts whose uids a query selects.
func ForgetSQL(uids string) string { return "DELETE FROM remit.contexts WHERE uid IN (" + uids + ")" }

func forgetLapsed(ctx context.Context, db database.Querier) error {
	_, err := db.Exec(ctx, "DELETE FROM remit.contexts WHERE lapses_at <= now()")
	return err
}
