package actionlog

import (
	"context"
	"time"

	"gorm.io/gorm"

	"remit/models"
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

// calls are the agents' calls of a query since a time. A question is nobody's approval, so none is among them,
// and a changeset's messages are no calls of their own.
func (l *Log) calls(ctx context.Context, q Query, since time.Time) *gorm.DB {
	// The uid holds the time too, and it is in the index.
	return l.scope(ctx, q).Where("agent_uid IS NOT NULL AND kind <> 'question' AND changeset_uid IS NULL AND uid >= ? AND created_at >= ?", models.UIDAt(since.Add(-time.Minute)), since)
}

// Figures counts the calls of a query over a span.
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
		original_arguments <> '' AS edited, extract(epoch FROM decided_at - created_at)::float8 AS took`, bounds+"infinity}")
	err := l.db.Gorm(ctx).Raw(`
		SELECT period,
			count(*) FILTER (WHERE NOT decided AND status IN ('executed', 'running', 'undone')) AS unattended,
			count(*) FILTER (WHERE decided AND status <> 'skipped') AS approved,
			count(*) FILTER (WHERE status = 'pending') AS waiting,
			count(*) FILTER (WHERE status = 'skipped') AS skipped,
			count(*) FILTER (WHERE status = 'refused') AS refused,
			count(*) FILTER (WHERE NOT decided AND status IN ('expired', 'cancelled', 'failed', 'unknown')) AS lapsed,
			count(*) FILTER (WHERE decided AND status <> 'skipped' AND edited) AS edited,
			count(*) FILTER (WHERE status = 'undone') AS undone,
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

// Refusals lists the commonest among the calls of a query over a span.
func (l *Log) Refusals(ctx context.Context, q Query, span Span, zone *time.Location) (refusals []Refusals, err error) {
	q.Status = models.Refused
	err = l.calls(ctx, q, span.starts(zone)[0]).Select("agent, tool, coalesce(error->>'code', 'pruned') AS code, count(*) AS count").
		Group("agent, tool, code").Order("count DESC, agent, tool").Limit(10).Scan(&refusals).Error
	return refusals, err
}
