package spending

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
)

// balanceSQL selects the ledger of the measure $1, and the sum of its charges since $2.
const balanceSQL = `
	SELECT id, coalesce(
		(SELECT running FROM remit.charges WHERE ledger = id ORDER BY at DESC, running DESC LIMIT 1) -
		(SELECT running - amount FROM remit.charges WHERE ledger = id AND at > $2 ORDER BY at, running LIMIT 1), 0)::text
	FROM remit.ledgers WHERE measure = $1`

// chargeSQL adds the amount $3 to the ledger $1 at the time $2, unless the action $4 waits in the log, and so is being
// approved. Calls overtake each other, so a charge may be put off until the time of the one before it.
var chargeSQL = `
	INSERT INTO remit.charges SELECT $1, greatest($2, last.at), amount, coalesce(last.running, 0) + amount
	FROM (SELECT $3::text::numeric) new (amount)
	LEFT JOIN (SELECT at, running FROM remit.charges WHERE ledger = $1 ORDER BY at DESC, running DESC LIMIT 1) last ON true
	WHERE NOT ` + actionlog.UnsettledSQL("$4")

// balance is what a ledger says. ledger is nil if none is open.
type balance struct {
	ledger *int64
	used   decimal.Decimal
}

func (b *balance) scan(row pgx.Row) error {
	if err := row.Scan(&b.ledger, &b.used); !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return nil
}

func accountsIn(app *catalog.App) (accounts []Account) {
	for _, agent := range app.Agents {
		accounts = append(accounts, Accounts(app, agent)...)
	}
	return accounts
}

// Unopened lists the accounts of some apps that have no ledger.
func Unopened(ctx context.Context, db database.Querier, apps []*catalog.App) (unopened []Account, err error) {
	byMeasure, measures := map[string]Account{}, []string{}
	for _, app := range apps {
		for _, a := range accountsIn(app) {
			byMeasure[a.measure()], measures = a, append(measures, a.measure())
		}
	}
	if len(measures) == 0 {
		return nil, nil
	}
	rows, _ := db.Query(ctx, "SELECT unnest($1::text[]) EXCEPT SELECT measure FROM remit.ledgers", measures) // ForEachRow reports the error
	var measure string
	_, err = pgx.ForEachRow(rows, []any{&measure}, func() error { unopened = append(unopened, byMeasure[measure]); return nil })
	return unopened, err
}

// App is the account's app, as it stood.
func (a Account) App() *catalog.App { return a.app }

// Open gives the account a ledger, unless it has one. tx must keep the account's app as it is.
func (a Account) Open(ctx context.Context, tx *database.Tx) error {
	var batch pgx.Batch
	database.QueueLock(&batch, a.lockName())
	batch.Queue("SET LOCAL statement_timeout = 0") // it is the last time that the whole period is read
	batch.Queue(`
		WITH opened AS (INSERT INTO remit.ledgers (app_uid, agent_uid, measure, period) VALUES ($4, $1, $5, $6) ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO remit.charges SELECT id, at, amount, sum(amount) OVER (ORDER BY at ROWS UNBOUNDED PRECEDING)
		FROM opened, LATERAL (`+a.spentSQL()+` WHERE id IS NOT NULL OFFSET 0) spent WHERE amount > 0`,
		a.agent.UID, time.Now().Add(-a.Per.Length()-clockSkew), false, a.app.UID, a.measure(), a.Per.Length())
	return tx.Send(ctx, &batch)
}

// clockSkew is how much longer than its period a ledger keeps a charge, for a node whose clock is behind.
const clockSkew = 10 * time.Minute

// DropUnused drops the ledgers of the budgets that an app no longer has, which would miss what is written from now on.
// tx must keep the app's writes out.
func DropUnused(ctx context.Context, tx *database.Tx, app *catalog.App) error {
	measures := []string{}
	for _, a := range accountsIn(app) {
		measures = append(measures, a.measure())
	}
	_, err := tx.Exec(ctx, "DELETE FROM remit.ledgers WHERE app_uid = $1 AND measure <> ALL($2)", app.UID, measures)
	return err
}

// Sweeper returns the work of forgetting the charges that are past their period, or whose ledger is gone.
func Sweeper(db *database.DB) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := db.Pool.Exec(ctx, `
			DELETE FROM remit.charges WHERE NOT EXISTS (SELECT FROM remit.ledgers WHERE id = ledger AND at > $1::timestamptz - period)`, time.Now().Add(-clockSkew))
		return err
	}
}
