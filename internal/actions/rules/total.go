package rules

import (
	"context"
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/models"
)

// ledger returns the name under which a rule's total is kept, and the time at which the action counts. A simulation
// has a ledger of its own, since the real writes are those that it replays.
func (c *Check) ledger(rule string) (name string, at time.Time) {
	if c.action.Via == models.ViaSimulation {
		return rule + " simulated", c.action.CreatedAt
	}
	return rule, database.Now()
}

// keysOf returns the values that some sums are by, and their hashes: the ledger outlasts pruning, so it holds no values.
func keysOf(sums map[string]decimal.Decimal) (values []string, keys [][]byte) {
	values = slices.Sorted(maps.Keys(sums))
	for _, value := range values {
		sum := sha256.Sum256([]byte(value))
		keys = append(keys, sum[:16])
	}
	return values, keys
}

const (
	inLedger = "FROM remit.rule_totals WHERE app_uid = $1 AND rule = $2 AND key = k.key"
	lastSQL  = "(SELECT at, running " + inLedger + " ORDER BY at DESC, running DESC LIMIT 1) last"
)

// totals reads, for each rule whose total the action moves, what its period has counted so far.
func (c *Check) totals(ctx context.Context, tx *database.Tx) (map[string]map[string]decimal.Decimal, error) {
	var batch pgx.Batch
	var totals map[string]map[string]decimal.Decimal
	for _, f := range c.findings {
		if !f.Periodic() || len(f.Sums) == 0 {
			continue
		} else if totals == nil {
			totals = map[string]map[string]decimal.Decimal{}
		}
		name, at := c.ledger(f.Name)
		values, keys := keysOf(f.Sums)
		totals[f.Name] = map[string]decimal.Decimal{}
		// The call holds all its rows by now, and rules come in one order, so whoever has this lock is not waiting for it.
		database.QueueLock(&batch, "rule"+c.app.App.UID.String()+name)
		batch.Queue(`
			SELECT n, (last.running - first.running + first.amount)::text FROM unnest($3::bytea[]) WITH ORDINALITY k (key, n), LATERAL `+lastSQL+`,
				LATERAL (SELECT running, amount `+inLedger+` AND at > $4 ORDER BY at, running LIMIT 1) first`,
			c.app.App.UID, name, keys, at.Add(-f.Total.Per.Length())).Query(func(rows pgx.Rows) error {
			var n int
			var sum decimal.Decimal
			_, err := pgx.ForEachRow(rows, []any{&n, &sum}, func() error { totals[f.Name][values[n-1]] = sum; return nil })
			return err
		})
	}
	if totals == nil {
		return nil, nil
	}
	return totals, tx.Send(ctx, &batch)
}

func (c *Check) count(ctx context.Context, tx *database.Tx, findings Matched) error {
	var batch pgx.Batch
	for _, f := range findings {
		name, at := c.ledger(f.Name)
		queueCount(&batch, c.app.App, c.action, f, name, at)
	}
	if batch.Len() == 0 {
		return nil
	}
	return tx.Queue(ctx, &batch)
}

// queueCount adds a finding's sums to a ledger. Nodes' clocks differ, so a row is never older than the one before it.
func queueCount(batch *pgx.Batch, app *catalog.App, action *models.Action, f policy.Finding, ledger string, at time.Time) {
	if !f.Periodic() || len(f.Sums) == 0 {
		return
	}
	values, keys := keysOf(f.Sums)
	amounts := make([]string, len(values))
	for i, value := range values {
		amounts[i] = f.Sums[value].String()
	}
	batch.Queue(`
		INSERT INTO remit.rule_totals SELECT $1, $2, k.key, greatest($4, last.at), k.amount, coalesce(last.running, 0) + k.amount, $6
		FROM unnest($3::bytea[], $5::text[]::numeric[]) k (key, amount) LEFT JOIN LATERAL `+lastSQL+" ON true", app.UID, ledger, keys, at, amounts, action.UID)
}

// Uncount takes out of the totals what an attempt that wrote nothing had counted.
func Uncount(ctx context.Context, tx *database.Tx, attempt *models.Attempt) error {
	rows, _ := tx.Query(ctx, "SELECT DISTINCT 'rule' || app_uid || rule COLLATE \"C\" FROM remit.rule_totals WHERE action_uid = $1 ORDER BY 1", attempt.ActionUID) // CollectRows reports the error
	locks, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(locks) == 0 {
		return err
	}
	var batch pgx.Batch
	for _, lock := range locks {
		database.QueueLock(&batch, lock)
	}
	batch.Queue(`
		WITH gone AS (DELETE FROM remit.rule_totals WHERE action_uid = $1 RETURNING *)
		UPDATE remit.rule_totals t SET running = t.running - gone.amount FROM gone
		WHERE (t.app_uid, t.rule, t.key) = (gone.app_uid, gone.rule, gone.key) AND (t.at, t.running) > (gone.at, gone.running)`, attempt.ActionUID)
	return tx.Send(ctx, &batch)
}

// Recount gives each total that a change adds or alters its ledger, from the writes of its period that are in the log.
// before has the names that app has. tx must keep the app's writes out.
func Recount(ctx context.Context, tx *database.Tx, before, app *catalog.App) error {
	counts := func(r *catalog.Rule) *catalog.Rule {
		if r == nil || !r.Periodic() {
			return nil
		}
		return &catalog.Rule{Table: r.Table, Ops: r.Ops, When: r.When, Total: &catalog.Total{Sum: r.Total.Sum, Per: r.Total.Per, By: r.Total.By}}
	}
	kept := []string{}
	var fresh []*catalog.Rule
	for _, rule := range app.Rules {
		if reflect.DeepEqual(counts(before.Rule(rule.Name)), counts(rule)) {
			kept = append(kept, rule.Name)
		} else if rule.Periodic() {
			fresh = append(fresh, rule)
		}
	}
	if _, err := tx.Exec(ctx, "DELETE FROM remit.rule_totals WHERE app_uid = $1 AND rule <> ALL($2)", app.UID, kept); err != nil {
		return err
	}
	for _, rule := range fresh {
		var batch pgx.Batch
		err := replayWrites(ctx, tx, app, rule, time.Now().Add(-rule.Total.Per.Length()), func(past *models.Action, at time.Time, f policy.Finding) error {
			if !slices.Contains(past.Ruling.Names(), rule.Name) {
				queueCount(&batch, app, past, f, rule.Name, at)
			}
			if batch.Len() < 500 {
				return nil
			}
			defer func() { batch = pgx.Batch{} }()
			return tx.Send(ctx, &batch)
		})
		if err != nil {
			return err
		}
		if err := tx.Send(ctx, &batch); err != nil {
			return err
		}
	}
	return nil
}

// Sweeper returns the work of forgetting the writes that no period reaches any more.
func Sweeper(db *database.DB) func(context.Context) error {
	return func(ctx context.Context) error {
		periods := catalog.Periods()
		_, err := db.Pool.Exec(ctx, "DELETE FROM remit.rule_totals WHERE at < $1", time.Now().Add(-periods[len(periods)-1].Length()))
		return err
	}
}
