package spending

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"remit/internal/platform/database"
	"remit/models"
)

// Charge is what one action costs an account, and what was used before it.
type Charge struct {
	Account
	Cost, Used decimal.Decimal
}

// Spend charges some accounts of one agent for an action that has written rows in tx, unless it is being approved. The
// agent's other such calls then wait until tx ends, on every node. An action that does not run must be rolled back
// together with its charges.
func Spend(ctx context.Context, tx *database.Tx, accounts []Account, action *models.Action, rows int) ([]Charge, error) {
	if len(accounts) == 0 {
		return nil, nil
	}
	now, simulated := time.Now(), action.Via == models.ViaSimulation
	if simulated {
		now = action.CreatedAt
	}
	var reading, writing pgx.Batch
	// The call holds all its rows by now, so whoever has this lock waits for nothing else.
	database.QueueLock(&reading, accounts[0].lockName())
	charges, balances := make([]Charge, len(accounts)), make([]balance, len(accounts))
	for i, a := range accounts {
		if charges[i] = (Charge{Account: a, Cost: decimal.NewFromInt(int64(rows))}); a.Column != nil {
			reading.Queue("SELECT amount::text FROM ("+a.movedSQL("$1")+") moved", action.UID).QueryRow(func(row pgx.Row) error { return row.Scan(&charges[i].Cost) })
		}
		if !simulated { // which counts only its own writes
			reading.Queue(balanceSQL, a.measure(), now.Add(-a.Per.Length())).QueryRow(balances[i].scan)
		}
	}
	err := tx.Send(ctx, &reading)
	for i := 0; i < len(charges) && err == nil; i++ {
		c, b := &charges[i], balances[i]
		if c.Used = b.used; b.ledger == nil {
			c.Used, err = c.usedInLog(ctx, tx, now, simulated)
		} else if c.Cost.IsPositive() {
			writing.Queue(chargeSQL, b.ledger, action.CreatedAt, c.Cost.String(), action.UID)
		}
	}
	if err != nil || writing.Len() == 0 {
		return charges, err
	}
	return charges, tx.Queue(ctx, &writing)
}
