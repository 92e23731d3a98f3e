// Package jobs runs the work that cannot be part of a transaction, such as a request to another service. A job is
// enqueued in the transaction that decides on it, so it exists if and only if that commits.
package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"remit/internal/platform/database"
	"remit/internal/platform/memory"
	"remit/internal/platform/pace"
)

const (
	// Timeout is the longest that one job may run.
	Timeout = 3 * time.Minute
	workers = 32
	// silence is how long after its last sign of life a job counts as abandoned.
	silence = 15 * time.Second
)

// These name the jobs that have workers of their own, so that a slow server or model delays nothing else.
const (
	ToolServers = "tool_servers"
	Chat        = "chat"
)

// Queue holds the jobs of every node.
type Queue struct {
	db      *database.DB
	client  *river.Client[*sql.Tx]
	workers *river.Workers
}

// New returns a queue that takes jobs at once, and works on them while Run runs.
func New(db *database.DB, logger *slog.Logger) (*Queue, error) {
	q := &Queue{db: db, workers: river.NewWorkers()}
	var err error
	q.client, err = river.NewClient(riverdatabasesql.NewWithPgxListener(db.SQL, db.Pool.Pool), &river.Config{
		Schema: "remit", Workers: q.workers, Logger: slog.New(warnings{logger.Handler()}),
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}, ToolServers: {MaxWorkers: 4 * workers}, Chat: {MaxWorkers: workers}},
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 250 * time.Millisecond,
		JobTimeout: Timeout, RescueStuckJobsAfter: Timeout + 10*time.Second,
	})
	return q, err
}

// Handle names the function for a kind of job, before Run. A job whose function fails or is cut off is run again.
func Handle[T river.JobArgs](q *Queue, work func(context.Context, T) error) {
	river.AddWorker(q.workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		defer q.keepAlive(ctx, job.ID)()
		ctx, release := memory.Claim(ctx)
		defer release()
		return work(ctx, job.Args)
	}))
}

// Later is what a job returns to be run again after a pause.
func Later(pause time.Duration) error { return river.JobSnooze(pause) }

// keepAlive shows that a job is being worked on, until the function that it returns is called.
func (q *Queue) keepAlive(ctx context.Context, id int64) (stop func()) {
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for pace.Sleep(ctx, silence/5) == nil {
			_, _ = q.db.Pool.Exec(ctx, "UPDATE remit.river_job SET attempted_at = now() WHERE id = $1 AND state = 'running'", id) // a lost beat is made up by the next
		}
	}()
	return stop
}

// Rescue frees the jobs of nodes that have died. River would wait for as long as a job may run.
func (q *Queue) Rescue(ctx context.Context) error {
	_, err := q.db.Pool.Exec(ctx, `
		UPDATE remit.river_job SET state = 'available', max_attempts = max_attempts + 1
		WHERE state = 'running' AND attempted_at < now() - $1::interval`, silence)
	return err
}

// Enqueue adds a job as part of tx.
func (q *Queue) Enqueue(ctx context.Context, tx *database.Tx, job river.JobArgs) error {
	_, err := q.client.InsertTx(ctx, tx.SQL, job, nil)
	return err
}

// Run works until ctx ends, then cancels the jobs under way and waits for them.
func (q *Queue) Run(ctx context.Context) error {
	if err := q.client.Start(ctx); err != nil {
		return err
	}
	<-q.client.Stopped()
	return nil
}

// warnings keeps River's routine messages out of the log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
