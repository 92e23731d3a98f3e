// Package spending measures what agents have done unattended, as their budgets count it. The log and the journal have the
// last word. A budget's ledger is a copy of what they say, in a form that is as quick to read however much it holds.
package spending

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
)

// Account is one budget of one agent.
type Account struct {
	*catalog.Budget
	// Table and Column are those of a sum.
	Table  *catalog.Table
	Column *catalog.Column

	app   *catalog.App
	agent *catalog.Agent
}

// Accounts lists an agent's.
func Accounts(app *catalog.App, agent *catalog.Agent) (accounts []Account) {
	if len(agent.Budgets) == 0 {
		return nil
	}
	app = app.AsAccepted() // the journal still has what a withdrawn column was moved by
	for _, b := range agent.Budgets {
		table, column := app.ColumnAt(b.Sum)
		accounts = append(accounts, Account{b, table, column, app, agent})
	}
	return accounts
}

// measure names what the account counts. A rename or another limit leaves it the same.
func (a Account) measure() string {
	if a.Column == nil {
		return fmt.Sprint(a.agent.UID, " rows per ", a.Per)
	}
	return fmt.Sprint(a.agent.UID, " ", a.app.Lineage(a.Column.ID), " per ", a.Per)
}

// lockName is what an agent's spending calls take turns over. The trigger drop_ledgers takes it too.
func (a Account) lockName() string { return "budget" + a.agent.UID.String() }

// Used is how much of the budget is used now.
func (a Account) Used(ctx context.Context, db database.Querier) (decimal.Decimal, error) {
	var b balance
	now := time.Now()
	if err := b.scan(db.QueryRow(ctx, balanceSQL, a.measure(), now.Add(-a.Per.Length()))); err != nil || b.ledger != nil {
		return b.used, err
	}
	return a.usedInLog(ctx, db, now, false)
}

func (a Account) usedInLog(ctx context.Context, db database.Querier, now time.Time, simulated bool) (used decimal.Decimal, err error) {
	err = db.QueryRow(ctx, "SELECT coalesce(sum(amount), 0)::text FROM ("+a.spentSQL()+") spent", a.agent.UID, now.Add(-a.Per.Length()), simulated).Scan(&used)
	return used, err
}

// spentSQL selects when, and by what amounts, the writes of actionlog.UnattendedSQL have spent the budget.
func (a Account) spentSQL() string {
	if a.Column == nil {
		return "SELECT created_at AS at, row_count::numeric AS amount FROM (" + actionlog.UnattendedSQL + ") a"
	}
	return "SELECT created_at AS at, amount FROM (" + actionlog.UnattendedSQL + ") a, LATERAL (" + a.movedSQL("a.uid") + ") moved"
}

// movedSQL selects the amount by which an action has moved the column: in each row, from where the action found it to where
// it left it. No row, null, and what is not a finite number count as 0.
func (a Account) movedSQL(action string) string {
	value := func(image, order string) string {
		var cells []string // under each id that the column has had, so that no retype refills the budget
		for _, id := range a.app.Lineage(a.Column.ID) {
			cells = append(cells, fmt.Sprintf("%s->>'%d'", image, id))
		}
		cell := "coalesce(" + strings.Join(cells, ", ") + ")"
		return fmt.Sprintf(`(array_agg(CASE WHEN %s ~ '^-?\d+(\.\d+)?$' THEN %[1]s::numeric ELSE 0 END ORDER BY position %s))[1]`, cell, order)
	}
	return `SELECT coalesce(sum(abs(change)), 0) AS amount FROM (
		SELECT ` + value("after", "DESC") + " - " + value("before", "ASC") + ` AS change FROM remit.journal
		WHERE table_id = ` + strconv.Itoa(int(a.Table.ID)) + " AND action_uid = " + action + " GROUP BY row_uid) changes"
}
