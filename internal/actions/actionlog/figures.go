package actionlog

import (
	"context"
	"time"
)

// Span is the time that an overview covers: some hours or days, the last of which is still going on.
type Span struct {
	Name string
	// Unit is "hour" or "day".
	Unit  string
	Count int
}

// Spans lists those on offer.
func Spans() []Span {
	return []Span{{"24 hours", "hour", 24}, {"7 days", "day", 7}, {"30 days", "day", 30}, {"90 days", "day", 90}}
}

// starts lists when each of the span's hours or days begins in a zone.
func (s Span) starts(zone *time.Location) []time.Time {
	now, starts := time.Now().In(zone), make([]time.Time, s.Count)
	hour := now.Truncate(time.Minute).Add(-time.Duration(now.Minute()) * time.Minute)
	for i := range starts {
		if starts[i] = time.Date(now.Year(), now.Month(), now.Day()+i+1-s.Count, 0, 0, 0, 0, zone); s.Unit == "hour" {
			starts[i] = hour.Add(time.Duration(i+1-s.Count) * time.Hour)
		}
	}
	return starts
}

// Tally is what became of agents' calls in one hour or day, or in all of them.
type Tally struct {
	Start time.Time `gorm:"-"`
	// Each call is one of these six, by when it was made. Lapsed is what expired, was cancelled, failed or is in doubt.
	Unattended, Approved, Waiting, Skipped, Refused, Lapsed int
	// Edited counts those of the approved that were changed first, and Undone those that ran and were taken back.
	Edited, Undone int
	// Median and Slow, the 90th percentile, are the seconds that a decision took. They are nil with no decision.
	Median, Slow *float64
}

// Calls counts them all.
func (t Tally) Calls() int {
	return t.Unattended + t.Approved + t.Waiting + t.Skipped + t.Refused + t.Lapsed
}

// Decided counts those that a person approved or skipped.
func (t Tally) Decided() int { return t.Approved + t.Skipped }

// Refusals counts those of one tool to one agent for one cause.
type Refusals struct {
	Agent, Tool, Code string
	Count             int
}

// Figures sum up the agents' calls that a person may see.
type Figures struct {
	Span    Span
	Total   Tally
	Periods []Tally
}

// Figures counts over a span the calls that a query's viewers may see, of its agent if it has one.
func (l *Log) Figures(ctx context.Context, q Query, span Span, zone *time.Location) (*Figures, error) {
	starts := span.starts(zone)
	bounds := "{"
	for _, start := range starts {
		bounds += start.Format(time.RFC3339) + ","
	}
	var rows []struct {
		Period *int
		Tally
	}
	calls := l.calls(ctx, q, starts[0]).Select(`width_bucket(created_at, ?::timestamptz[]) AS period, status, decided_at IS NOT NULL AS decided,
		edited, calls, extract(epoch FROM decided_at - created_at)::float8 AS took`, bounds+"infinity}")
	err := l.db.Gorm(ctx).Raw(`
		SELECT period,
			coalesce(sum(calls) FILTER (WHERE NOT decided AND status IN ('executed', 'running', 'undone')), 0)::bigint AS unattended,
			coalesce(sum(calls) FILTER (WHERE decided AND status <> 'skipped'), 0)::bigint AS approved,
			coalesce(sum(calls) FILTER (WHERE status = 'pending'), 0)::bigint AS waiting,
			coalesce(sum(calls) FILTER (WHERE status = 'skipped'), 0)::bigint AS skipped,
			coalesce(sum(calls) FILTER (WHERE status = 'refused'), 0)::bigint AS refused,
			coalesce(sum(calls) FILTER (WHERE NOT decided AND status IN ('expired', 'cancelled', 'failed', 'unknown')), 0)::bigint AS lapsed,
			coalesce(sum(calls) FILTER (WHERE decided AND status <> 'skipped' AND edited), 0)::bigint AS edited,
			coalesce(sum(calls) FILTER (WHERE status = 'undone'), 0)::bigint AS undone,
			percentile_disc(0.5) WITHIN GROUP (ORDER BY took) AS median, percentile_disc(0.9) WITHIN GROUP (ORDER BY took) AS slow
		FROM (?) calls GROUP BY ROLLUP (period)`, calls).Scan(&rows).Error

	figures := &Figures{Span: span, Periods: make([]Tally, len(starts))}
	for _, row := range rows {
		if row.Period == nil {
			figures.Total = row.Tally
		} else {
			figures.Periods[*row.Period-1] = row.Tally
		}
	}
	for i, start := range starts {
		figures.Periods[i].Start = start
	}
	return figures, err
}

// Refusals lists the commonest among the calls that Figures counts.
func (l *Log) Refusals(ctx context.Context, q Query, span Span, zone *time.Location) (refusals []Refusals, err error) {
	err = l.calls(ctx, q, span.starts(zone)[0]).Where("status = 'refused'").Select("agent, tool, code, sum(calls)::bigint AS count").
		Group("agent, tool, code").Order("count DESC, agent, tool").Limit(10).Scan(&refusals).Error
	return refusals, err
}
