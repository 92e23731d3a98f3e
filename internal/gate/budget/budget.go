// Package budget measures what agents have done unattended. It keeps no count of its own: it reads the log and the journal.
package budget

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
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
	app = app.AsAccepted() // the journal still has what a withdrawn column was moved by
	for _, b := range agent.Budgets {
		meter := Meter{Budget: b}
		if meter.Used, err = used(ctx, db, app, agent, b, time.Now(), false); err != nil {
			return nil, err
		}
		meters = append(meters, meter)
	}
	return meters, nil
}

func used(ctx context.Context, db database.Querier, app *catalog.App, agent *catalog.Agent, b *catalog.Budget, now time.Time, simulated bool) (total decimal.Decimal, err error) {
	since := now.Add(-b.Per.Length())
	if b.RowsWritten != nil {
		rows, err := actionlog.RowsUnattended(ctx, db, agent.UID, since, simulated)
		return decimal.NewFromInt(rows), err
	}
	return moved(ctx, db, app, b, "= ANY(ARRAY("+actionlog.UnattendedSQL+"))", agent.UID, since, simulated)
}

// moved adds up how far some actions have moved a budget's column: in each row, from where the action found it to where
// it left it. No row, null, and what is not a finite number count as 0.
func moved(ctx context.Context, db database.Querier, app *catalog.App, b *catalog.Budget, actions string, args ...any) (total decimal.Decimal, err error) {
	table, column := app.ColumnAt(b.Sum)
	value := func(image, order string) string {
		var cells []string // under each id that the column has had, so that no retype refills the budget
		for _, id := range app.Lineage(column.ID) {
			cells = append(cells, fmt.Sprintf("%s->>'%d'", image, id))
		}
		cell := "coalesce(" + strings.Join(cells, ", ") + ")"
		return fmt.Sprintf(`(array_agg(CASE WHEN %s ~ '^-?\d+(\.\d+)?$' THEN %[1]s::numeric ELSE 0 END ORDER BY position %s))[1]`, cell, order)
	}
	err = db.QueryRow(ctx, `
		SELECT coalesce(sum(abs(change)), 0)::text FROM (
			SELECT `+value("after", "DESC")+" - "+value("before", "ASC")+` AS change FROM remit.journal
			WHERE table_id = `+strconv.Itoa(int(table.ID))+" AND action_uid "+actions+" GROUP BY action_uid, row_uid) changes", args...).Scan(&total)
	return total, err
}

// Overruns says which of an agent's budgets an action would pass, and by how much. The action has written effect in tx,
// with unrecorded further rows, and is not in the log yet. If it spends anything, the agent's other such calls wait until
// tx ends, on every node.
func Overruns(ctx context.Context, tx *database.Tx, app *catalog.App, agent *catalog.Agent, action *models.Action, effect delta.Effect, unrecorded int) (overruns []actionlog.Fact, err error) {
	if len(agent.Budgets) == 0 || len(effect) == 0 {
		return nil, nil
	}
	// The call holds all its rows by now, so whoever has this lock waits for nothing else.
	if err := tx.Lock(ctx, "budget"+agent.UID.String()); err != nil {
		return nil, err
	}
	now, simulated := time.Now(), action.Via == models.ViaSimulation
	if simulated {
		now = action.CreatedAt
	}
	accepted := app.AsAccepted()
	for _, b := range agent.Budgets {
		fact, cost := actionlog.Fact{Label: "Budget"}, decimal.NewFromInt(int64(len(effect)+unrecorded))
		if table, column := accepted.ColumnAt(b.Sum); table != nil {
			if !slices.ContainsFunc(effect, func(c delta.Change) bool { return c.Table == table.ID }) {
				continue
			}
			if app.TableByID(table.ID).Withdraws(column.ID) {
				fact.Text = "A budget cannot be measured: the database's schema has changed, and its column is withdrawn."
				overruns = append(overruns, fact)
				continue
			}
			fact.From = map[catalog.ID][]catalog.ID{table.ID: {column.ID}}
			if cost, err = moved(ctx, tx, app, b, "= $1", action.UID); err != nil {
				return nil, err
			}
		}
		spent, err := used(ctx, tx, app, agent, b, now, simulated)
		if err != nil {
			return nil, err
		}
		if over := spent.Add(cost).Sub(b.Limit()); cost.IsPositive() && over.IsPositive() {
			fact.Text = fmt.Sprintf("The budget is %s, %s is used, and this call adds %s: %s too much.", b, spent, cost, over)
			overruns = append(overruns, fact)
		}
	}
	return overruns, nil
}
