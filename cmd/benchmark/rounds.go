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

// contender makes one kind of call for a while.
type contender func(ctx context.Context, w workload, connections int, length time.Duration) (measure, error)

// measure is one round: its calls a second, and the CPU time that each took.
type measure struct {
	rate float64
	cpu  usage
}

// measures are a contender's, a round each.
type measures []measure

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (m measures) rates() []float64 {
	rates := make([]float64, len(m))
	for i, round := range m {
		rates[i] = round.rate
	}
	return rates
}

func (m measures) rate() float64 { return median(m.rates()) }

// over gives the median of the rounds' ratios, and their range.
func (m measures) over(other measures) string {
	ratios := m.rates()
	for i := range ratios {
		ratios[i] /= other[i].rate
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// interleave has the contenders take turns, after one round that warms them up. Each round another goes first.
func (r *rig) interleave(ctx context.Context, w workload, connections int, contenders ...contender) ([]measures, error) {
	measured := make([]measures, len(contenders))
	for round := range r.Rounds + 1 {
		for turn := range contenders {
			i, length := (round+turn)%len(contenders), r.Round
			if round == 0 {
				length = time.Second
			}
			m, err := contenders[i](ctx, w, connections, length)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				measured[i] = append(measured[i], m)
			}
		}
	}
	for _, m := range measured {
		progress("%s, %d at a time: %.0f", w.name, connections, m.rates())
	}
	return measured, nil
}

// hammer makes calls on some connections until time is up, and returns how many and how many a second. The
// connections share the keys out.
func hammer(url string, keys []string, connections int, length time.Duration, next func() call) (calls int64, rate float64, err error) {
	var made atomic.Int64
	var callers sync.WaitGroup
	failures, began := make([]error, connections), time.Now()
	for i := range connections {
		callers.Go(func() {
			c := newClient(url, keys[i%len(keys)])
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
func (r *rig) remitContender(s *server, keys []string, b books, database *pgx.Conn) contender {
	sealed := func(ctx context.Context) (seals int64, err error) {
		for waiting := true; waiting && err == nil; time.Sleep(50 * time.Millisecond) {
			err = database.QueryRow(ctx, "SELECT EXISTS (SELECT FROM remit.unsealed), (SELECT coalesce(max(position + cardinality(action_uids) - 1), 0) FROM remit.seal_groups)").Scan(&waiting, &seals)
		}
		return seals, err
	}
	return func(ctx context.Context, w workload, connections int, length time.Duration) (measure, error) {
		before, err := sealed(ctx)
		if err != nil {
			return measure{}, err
		}
		return r.measure(s, func() (int64, float64, error) {
			calls, rate, err := hammer(s.url+"/books/mcp", keys, connections, length, func() call { return w.remit(b) })
			if err != nil {
				return 0, 0, err
			}
			after, err := sealed(ctx)
			if err == nil && after-before != calls {
				err = fmt.Errorf("%d calls left %d sealed entries in the log", calls, after-before)
			}
			return calls, rate, err
		})
	}
}

func (r *rig) toolboxContender(s *server, b books) contender {
	return func(_ context.Context, w workload, connections int, length time.Duration) (measure, error) {
		return r.measure(s, func() (int64, float64, error) {
			return hammer(s.url+"/mcp", []string{""}, connections, length, func() call { return w.toolbox(b) })
		})
	}
}

// measure runs a round against a server, and notes the CPU time that it takes.
func (r *rig) measure(s *server, round func() (calls int64, rate float64, err error)) (measure, error) {
	before, err := r.usage(s)
	if err != nil {
		return measure{}, err
	}
	calls, rate, err := round()
	if err != nil {
		return measure{}, err
	}
	after, err := r.usage(s)
	return measure{rate, after.perCall(before, calls)}, err
}

func (r *rig) pgbenchContender(b books, major string) contender {
	return func(ctx context.Context, w workload, connections int, length time.Duration) (measure, error) {
		script, err := r.file("pgbench.sql", w.pgbench)
		if err != nil {
			return measure{}, err
		}
		report, err := output(exec.CommandContext(ctx, postgres.Program(ctx, major, "pgbench"), "--no-vacuum", "--protocol=prepared", "--file="+script,
			fmt.Sprint("--client=", connections), fmt.Sprintf("--time=%.0f", length.Seconds()),
			fmt.Sprint("--define=invoices=", b), fmt.Sprint("--define=vendors=", b.vendors()), r.postgres.URL("plain")))
		rate := regexp.MustCompile(`tps = ([\d.]+)`).FindStringSubmatch(report)
		if rate == nil {
			return measure{}, cmp.Or(err, errors.New("pgbench printed no rate: "+report))
		}
		perSecond, err := strconv.ParseFloat(rate[1], 64)
		return measure{rate: perSecond}, err
	}
}
