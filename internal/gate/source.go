package gate

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/rules"
	"remit/internal/apps"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

// No transaction spans a source and home, so a write to a source commits in four steps:
//
//	1  in the source, the write and its receipt, not yet committed
//	2  at home, all that any write leaves: entry, journal, decisions, totals. The entry is running, and has an attempt
//	3  the source commits
//	4  at home, the attempt is settled and the entry is executed
//
// Whatever stops it after 2, the receipt tells which way the attempt went, and SettleAttempts asks it.

// settleWithin is how long a source has to say so.
const settleWithin = 10 * time.Second

// passed is what a transaction has done.
type passed struct {
	app    *catalog.App
	action *models.Action
	// held and decisions are as in an Attempt.
	held      *string
	decisions int
}

// transact runs work in a transaction at home and, if there is one, in a source. If that has kept a write, it is committed
// there too. The action is then executed or, while that is in doubt, running.
func (g *Gate) transact(ctx context.Context, source string, work func(*database.Tx) (passed, error)) error {
	if source == "" {
		return g.db.Transact(ctx, func(tx *database.Tx) error { _, err := work(tx); return err })
	}
	var p passed
	var attempt *models.Attempt
	err := g.db.Across(ctx, source, func(tx *database.Tx) (err error) {
		attempt = nil
		if p, err = work(tx); err != nil {
			return err
		}
		if tx.Data().Kept() {
			attempt = &models.Attempt{UID: models.NewUID(), ActionUID: p.action.UID, Source: source, UndoesUID: p.action.UndoesUID, Held: p.held, Decisions: p.decisions}
			if err := journal.Sign(ctx, tx.Data(), attempt.UID); err != nil {
				return err
			}
			if err := actionlog.Begin(ctx, tx, attempt); err != nil {
				return err
			}
		}
		return apps.PinLast(ctx, tx, p.app, actionlog.ErrOutdated)
	})
	if attempt == nil || err != nil && !errors.Is(err, database.ErrInDoubt) {
		return err
	}
	if err == nil {
		if err = g.settle(ctx, attempt, actionlog.Complete); err == nil {
			p.action.Status = models.Executed
			return nil
		}
	}
	g.logger.WarnContext(ctx, "a write to a source is in doubt until its receipt can be read", "source", source, "action", p.action.UID, "error", err)
	return nil
}

type settlement func(context.Context, *database.Tx, *models.Attempt) error

// settle ends an attempt in one way, unless it has been ended already.
func (g *Gate) settle(ctx context.Context, attempt *models.Attempt, end settlement) error {
	return g.db.Transact(ctx, func(tx *database.Tx) error {
		if claimed, err := actionlog.Claim(ctx, tx, attempt); err != nil || !claimed {
			return err
		}
		return end(ctx, tx, attempt)
	})
}

// VoidWith has the gate tell someone, in its transaction, of each attempt that turns out to have written nothing.
func (g *Gate) VoidWith(listener func(context.Context, *database.Tx, *models.Attempt) error) {
	g.voided = listener
}

func (g *Gate) void(ctx context.Context, tx *database.Tx, attempt *models.Attempt) error {
	for _, end := range []settlement{actionlog.Void, rules.Uncount, g.voided} {
		if err := end(ctx, tx, attempt); err != nil {
			return err
		}
	}
	return nil
}

// SettleAttempts settles those that their calls have left open, and clears the receipts of the others. No source waits for another.
func (g *Gate) SettleAttempts(ctx context.Context) error {
	attempts, err := actionlog.Attempts(ctx, g.db.Pool)
	if err != nil {
		return err
	}
	bySource := map[string][]*models.Attempt{}
	for _, attempt := range attempts {
		bySource[attempt.Source] = append(bySource[attempt.Source], attempt)
	}
	var group errgroup.Group
	for source, attempts := range bySource {
		group.Go(func() error { return g.settleIn(ctx, g.db.Pool.At(source), attempts) })
	}
	return group.Wait()
}

func (g *Gate) settleIn(ctx context.Context, source database.Querier, attempts []*models.Attempt) (failures error) {
	ctx, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()
	var settled, open database.UIDs
	for _, attempt := range attempts {
		var err error
		if !attempt.Settled {
			err = g.settleByReceipt(ctx, source, attempt)
		}
		switch {
		case errors.Is(err, database.ErrSourceDown):
			return err
		case err != nil:
			open, failures = append(open, attempt.UID), errors.Join(failures, err)
		default:
			settled = append(settled, attempt.UID)
		}
	}
	if err := journal.ClearReceipts(ctx, source, settled, open); err != nil && database.State(err) != database.UndefinedTable {
		return errors.Join(failures, err)
	}
	return errors.Join(failures, actionlog.Forget(ctx, g.db.Pool, settled))
}

func (g *Gate) settleByReceipt(ctx context.Context, source database.Querier, attempt *models.Attempt) error {
	switch written, err := journal.Written(ctx, source, attempt.UID); {
	case database.State(err) == database.UndefinedTable:
		return g.settle(ctx, attempt, actionlog.Doubt)
	case err != nil:
		return err
	case written:
		return g.settle(ctx, attempt, actionlog.Complete)
	}
	return g.settle(ctx, attempt, g.void)
}
