package jobs_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/jobs"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type errand struct{ Name string }

func (errand) Kind() string { return "errand" }

func TestAJobRunsIfAndOnlyIfItsTransactionStands(t *testing.T) {
	db, ctx := pgtest.Open(t), t.Context()
	queue, err := jobs.New(db, slog.New(slog.DiscardHandler))
	expect.NoError(t, err)
	var mu sync.Mutex
	var worked []string
	jobs.Handle(queue, func(_ context.Context, job errand) error {
		mu.Lock()
		defer mu.Unlock()
		first := !slices.Contains(worked, job.Name)
		if worked = append(worked, job.Name); first && job.Name == "put off" {
			return jobs.Later(time.Millisecond)
		}
		return nil
	})

	const latest = " WHERE id = (SELECT max(id) FROM remit.river_job)"
	givenUp := errors.New("given up")
	for _, c := range []struct {
		name, then string
		end        error
	}{
		{"committed", "", nil},
		{"put off", "", nil},
		{"rolled back", "", givenUp},
		{"rolled back to a savepoint", "ROLLBACK TO SAVEPOINT trial", nil},
		{"abandoned at its last attempt", "UPDATE remit.river_job SET state = 'running', attempt = max_attempts, attempted_at = now() - interval '20 s'" + latest, nil},
		{"at work on another node", "UPDATE remit.river_job SET state = 'running', attempt = 1, attempted_at = now() + interval '1 min'" + latest, nil},
	} {
		err := db.Transact(ctx, func(tx *database.Tx) error {
			_, before := tx.Exec(ctx, "SAVEPOINT trial")
			enqueued := queue.Enqueue(ctx, tx, errand{c.name})
			_, after := tx.Exec(ctx, c.then+";")
			expect.NoError(t, errors.Join(before, enqueued, after))
			return c.end
		})
		expect.Same(t, errors.Is(err, c.end), true)
	}
	expect.NoError(t, queue.Rescue(ctx))

	running, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- queue.Run(running) }()
	expect.Eventually(t, "only the other node's job is left", func() bool {
		var left int
		expect.NoError(t, db.Pool.QueryRow(ctx, "SELECT count(*) FROM remit.river_job WHERE state != 'completed'").Scan(&left))
		return left <= 1
	})
	stop()
	expect.NoError(t, <-stopped)
	expect.SameList(t, slices.Sorted(slices.Values(worked)), "abandoned at its last attempt", "committed", "put off", "put off")
}
