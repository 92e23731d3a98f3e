package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/platform/postgres"
)

// contender makes one kind of call for a while, and returns how many it made a second.
type contender func(ctx context.Context, w workload, connections int, length time.Duration) (float64, error)

// rates are a contender's, a round each.
type rates []float64

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// over gives the median of the rounds' ratios, and their range.
func (r rates) over(other rates) string {
	ratios := make([]float64, len(r))
	for i := range r {
		ratios[i] = r[i] / other[i]
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// interleave has the contenders take turns, after one round that warms them up. Each round another goes first.
func (r *rig) interleave(ctx context.Context, w workload, connections int, contenders ...contender) ([]rates, error) {
	measured := make([]rates, len(contenders))
	for round := range r.Rounds + 1 {
		for turn := range contenders {
			i, length := (round+turn)%len(contenders), r.Round
			if round == 0 {
				length = time.Second
			}
			rate, err := contenders[i](ctx, w, connections, length)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				measured[i] = append(measured[i], rate)
			}
		}
	}
	progress("%s, %d at a time: %.0f", w.name, connections, measured)
	return measured, nil
}

// hammer makes calls on some connections until time is up, and returns how many and how many a second.
func hammer(url, key string, connections int, length time.Duration, next func() call) (calls int64, rate float64, err error) {
	var made atomic.Int64
	var callers sync.WaitGroup
	failures, began := make([]error, connections), time.Now()
	for i := range connections {
		callers.Go(func() {
			c := newClient(url, key)
			defer c.http.CloseIdleConnections()
			for failures[i] == nil && time.Since(began) < length {
				failures[i] = c.call(next())
				made.Add(1)
			}
		})
	}
	callers.Wait()
	return made.Load(), float64(made.Load()) / time.Since(began).Seconds(), cmp.Or(failures...)
}

// remitContender also checks that each call was logged and sealed, and lets no sealing run into another's round.
func remitContender(s *server, key string, b books, database *pgx.Conn) contender {
	sealed := func(ctx context.Context) (seals int64, err error) {
		for waiting := true; waiting && err == nil; time.Sleep(50 * time.Millisecond) {
			err = database.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.unsealed), (SELECT coalesce(max(position + cardinality(action_uids) - 1), 0) FROM remit.seal_groups)").Scan(&waiting, &seals)
		}
		return seals, err
	}
	return func(ctx context.Context, w workload, connections int, length time.Duration) (float64, error) {
		before, err := sealed(ctx)
		if err != nil {
			return 0, err
		}
		calls, rate, err := hammer(s.url+"/books/mcp", key, connections, length, func() call { return w.remit(b) })
		if err != nil {
			return 0, err
		}
		after, err := sealed(ctx)
		if err == nil && after-before != calls {
			err = fmt.Errorf("%d calls left %d sealed entries in the log", calls, after-before)
		}
		return rate, err
	}
}

func toolboxContender(s *server, b books) contender {
	return func(_ context.Context, w workload, connections int, length time.Duration) (float64, error) {
		_, rate, err := hammer(s.url+"/mcp", "", connections, length, func() call { return w.toolbox(b) })
		return rate, err
	}
}

func (r *rig) pgbenchContender(b books, major string) contender {
	return func(ctx context.Context, w workload, connections int, length time.Duration) (float64, error) {
		script, err := r.file("pgbench.sql", w.pgbench)
		if err != nil {
			return 0, err
		}
		report, err := output(exec.CommandContext(ctx, postgres.Program(ctx, major, "pgbench"), "--no-vacuum", "--protocol=prepared", "--file="+script,
			fmt.Sprint("--client=", connections), fmt.Sprintf("--time=%.0f", length.Seconds()),
			fmt.Sprint("--define=invoices=", b), fmt.Sprint("--define=vendors=", b.vendors()), r.postgres.URL("plain")))
		rate := regexp.MustCompile(`tps = ([\d.]+)`).FindStringSubmatch(report)
		if rate == nil {
			return 0, cmp.Or(err, errors.New("pgbench printed no rate: "+report))
		}
		return strconv.ParseFloat(rate[1], 64)
	}
}
