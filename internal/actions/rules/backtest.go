package rules

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

const (
	// Window is how far back a backtest looks.
	Window = 30 * 24 * time.Hour
	// maxExamples is how many of the actions that it finds are named.
	maxExamples = 20
)

// Backtest is what a rule would have made of the past. It reads references as they are today.
type Backtest struct {
	// Tried counts the actions that the rule is about, and Matched those that it would have held or refused.
	Tried, Matched int
	// Latest are the last of those, newest first.
	Latest []uuid.UUID
}

func (b *Backtest) add(action uuid.UUID, matched bool) {
	if b.Tried++; matched {
		b.Matched++
		b.Latest = append([]uuid.UUID{action}, b.Latest[:min(len(b.Latest), maxExamples-1)]...)
	}
}

// DeedOf gives a logged call as rules on tools see it.
type DeedOf func(*models.Action) policy.Deed

// Try runs a valid rule over the actions of the last 30 days.
func Try(ctx context.Context, tx *database.Tx, app *catalog.App, rule *catalog.Rule, deedOf DeedOf) (result Backtest, err error) {
	since := time.Now().Add(-Window)
	binds := func(action *models.Action) bool { return !rule.AgentsOnly || action.AgentUID != nil }
	if len(rule.Tools) > 0 {
		looked := policy.NewRule(app, rule)
		err = actionlog.EachCall(ctx, tx, app.UID, rule.Tools, since, func(action *models.Action) {
			f := policy.Finding{Rule: looked}
			f.Add(deedOf(action), nil)
			result.add(action.UID, f.Matched && binds(action))
		})
		return result, err
	}
	var period period
	err = replayWrites(ctx, tx, app, rule, since, func(past *models.Action, at time.Time, f policy.Finding) error {
		if rule.Periodic() {
			period.moveTo(at.Add(-rule.Total.Per.Length()))
		}
		matched := binds(past) && (f.Matched || f.Exceeds(period.sums))
		if result.add(past.UID, matched); !matched && rule.Periodic() {
			period.count(at, f.Sums)
		}
		return nil
	})
	return result, err
}

// period is a ledger in memory.
type period struct {
	sums    map[string]decimal.Decimal
	counted []counted
}

type counted struct {
	at   time.Time
	sums map[string]decimal.Decimal
}

func (p *period) count(at time.Time, sums map[string]decimal.Decimal) {
	if p.sums == nil {
		p.sums = map[string]decimal.Decimal{}
	}
	for key, sum := range sums {
		p.sums[key] = p.sums[key].Add(sum)
	}
	p.counted = append(p.counted, counted{at, sums})
}

func (p *period) moveTo(start time.Time) {
	for ; len(p.counted) > 0 && !p.counted[0].at.After(start); p.counted = p.counted[1:] {
		for key, sum := range p.counted[0].sums {
			p.sums[key] = p.sums[key].Sub(sum)
		}
	}
}

// replayWrites tries a rule on each action that has written to its tables since a time, oldest first.
func replayWrites(ctx context.Context, tx *database.Tx, app *catalog.App, rule *catalog.Rule, since time.Time, visit func(*models.Action, time.Time, policy.Finding) error) error {
	authority, looked := policy.Authority(app), policy.NewRule(app, rule)
	var tables []int32
	for _, id := range looked.Tables() {
		tables = append(tables, int32(id))
	}
	var check *Check
	var at time.Time
	finish := func() error {
		if check == nil {
			return nil
		}
		return visit(check.action, at, check.findings[0])
	}
	err := journal.Scan(ctx, tx, app, actionlog.WritersSQL, []any{app.UID, since}, tables, looked.Columns(), func(writer journal.Writer, piece delta.Effect) error {
		if check == nil || check.action.UID != writer.UID {
			if err := finish(); err != nil {
				return err
			}
			past := &models.Action{UID: writer.UID, AgentUID: writer.Agent, Ruling: writer.Ruling, CreatedAt: writer.At}
			check, at = newCheck(authority, past, []*policy.Rule{looked}), writer.At
		}
		return check.Add(ctx, tx, policy.Deed{Effect: piece, Now: at})
	})
	if err != nil {
		return err
	}
	return finish()
}
