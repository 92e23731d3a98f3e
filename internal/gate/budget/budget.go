// Package budget sets what agents spend unattended against their budgets' limits.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/spending"
	"remit/internal/apps"
	"remit/internal/platform/database"
	"remit/models"
)

// Meter is a budget with how much of it is used.
type Meter struct {
	*catalog.Budget
	Used decimal.Decimal
}

// Percent is the share that is used, rounded down, and at most 100.
func (m Meter) Percent() int {
	if m.Used.GreaterThanOrEqual(m.Limit()) {
		return 100
	}
	share, _ := m.Used.Shift(2).QuoRem(m.Limit(), 0)
	return int(share.IntPart())
}

// Meters reads each of an agent's budgets.
func Meters(ctx context.Context, db database.Querier, app *catalog.App, agent *catalog.Agent) (meters []Meter, err error) {
	for _, account := range spending.Accounts(app, agent) {
		meter := Meter{Budget: account.Budget}
		if meter.Used, err = account.Used(ctx, db); err != nil {
			return nil, err
		}
		meters = append(meters, meter)
	}
	return meters, nil
}

// Overruns charges an action to its agent's budgets, and says which it would pass, and by how much. The action has written
// effect in tx, with unrecorded further rows, under a savepoint that is rolled back unless it runs.
func Overruns(ctx context.Context, tx *database.Tx, app *catalog.App, agent *catalog.Agent, action *models.Action, effect delta.Effect, unrecorded int) (overruns []actionlog.Fact, err error) {
	if len(effect) == 0 {
		return nil, nil
	}
	var spent []spending.Account
	for _, a := range spending.Accounts(app, agent) {
		switch {
		case a.Table != nil && !slices.ContainsFunc(effect, func(c delta.Change) bool { return c.Table == a.Table.ID }):
		case a.Table != nil && app.TableByID(a.Table.ID).Withdraws(a.Column.ID):
			overruns = append(overruns, actionlog.Fact{Label: "Budget", Text: "A budget cannot be measured: the database's schema has changed, and its column is withdrawn."})
		default:
			spent = append(spent, a)
		}
	}
	charges, err := spending.Spend(ctx, tx, spent, action, len(effect))
	if err != nil {
		return nil, err
	}
	for _, c := range charges {
		fact := actionlog.Fact{Label: "Budget"}
		if c.Table == nil {
			c.Cost = c.Cost.Add(decimal.NewFromInt(int64(unrecorded)))
		} else {
			fact.From = map[catalog.ID][]catalog.ID{c.Table.ID: {c.Column.ID}}
		}
		if over := c.Used.Add(c.Cost).Sub(c.Limit()); c.Cost.IsPositive() && over.IsPositive() {
			fact.Text = fmt.Sprintf("The budget is %s, %s is used, and this call adds %s: %s too much.", c.Budget, c.Used, c.Cost, over)
			overruns = append(overruns, fact)
		}
	}
	return overruns, nil
}

// Opener returns the work of giving a ledger to each budget that lacks one. Until then, it is measured from the log.
func Opener(db *database.DB, store *apps.Store) func(context.Context) error {
	return func(ctx context.Context) error {
		all, err := store.List(ctx)
		if err != nil {
			return err
		}
		unopened, err := spending.Unopened(ctx, db.Pool, all)
		for _, account := range unopened {
			err = errors.Join(err, db.Transact(ctx, func(tx *database.Tx) error {
				// If the app has changed, the next turn sees what it has now.
				if app, err := store.Use(ctx, tx, account.App().UID); err != nil || app.Version != account.App().Version {
					return err
				}
				return account.Open(ctx, tx)
			}))
		}
		return err
	}
}
