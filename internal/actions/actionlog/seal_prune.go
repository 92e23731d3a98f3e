package actionlog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/models"
)

// pruneAct is the entry that says how far pruning has reached. Like every admin's entry, it is itself never pruned.
const pruneAct = "log.prune"

// prunedArguments stands where arguments were. Original ones that were set stay set, so an edit is still known of.
const prunedArguments = "{}"

func (r *record) settledAt() time.Time { return *cmp.Or(r.DecidedAt, &r.CreatedAt) }

// bare reports whether the record holds nothing but what pruning leaves.
func (r *record) bare() bool {
	left := payload{Arguments: prunedArguments}
	if r.OriginalArguments != "" {
		left.OriginalArguments = prunedArguments
	}
	return bytes.Equal(hashOf(r.payload()), hashOf(left)) && r.outcome() == outcome{}
}

func prunedUntil(ctx context.Context, tx *database.Tx) (horizon time.Time, err error) {
	var prunings []*models.Action
	err = tx.Gorm(ctx).Find(&prunings, "app_uid IS NULL AND tool = ?", audit.Prefix+pruneAct).Error
	for _, pruning := range prunings {
		details, _ := audit.Details(pruning)
		for _, text := range details {
			if until, err := time.Parse(time.RFC3339Nano, text); err == nil && until.After(horizon) {
				horizon = until
			}
		}
	}
	return horizon, err
}

// Pruning says which entries lose their payloads.
type Pruning struct {
	Actor  audit.Actor
	Before time.Time
	// Spared reports whether an action must stay whole all the same.
	Spared func(*models.Action) bool
}

// Prune removes the payloads and row images of old entries, and returns of how many. It leaves alone an entry that does
// not match its seal, which is evidence, and one that a person or a run may still act on.
func (c Chain) Prune(ctx context.Context, p Pruning) (pruned int, err error) {
	if err := c.Extend(ctx); err != nil {
		return 0, err
	}
	for after, more := uuid.Nil, true; more && err == nil; {
		var chosen []uuid.UUID
		last := after
		err = c.DB.Transact(ctx, func(tx *database.Tx) error {
			if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0"); err != nil { // one entry can have millions of rows
				return err
			}
			_, uids, err := weighedBatch(ctx, tx, `
				SELECT 0, uid, `+weight+` FROM remit.actions a
				WHERE uid > $1 AND uid < $2 AND pruned_at IS NULL AND coalesce(decided_at, created_at) < $3
					AND status NOT IN ('pending', 'running', 'unknown') AND (agent_uid IS NOT NULL OR status <> 'executed' OR row_count > 0 OR NOT starts_with(tool, $4))
					AND NOT EXISTS (SELECT FROM remit.runs r WHERE r.uid = run_uid AND r.status IN ('running', 'waiting'))
				ORDER BY uid LIMIT $5 FOR UPDATE SKIP LOCKED`, after, models.UIDAt(p.Before.Add(time.Minute)), p.Before, audit.Prefix, batchSize)
			if more = len(uids) > 0; err != nil || !more {
				return err
			}
			last = uids[len(uids)-1]
			if chosen, err = p.choose(ctx, tx, uids); err != nil || len(chosen) == 0 {
				return err
			}
			if pruned == 0 {
				until := p.Before.UTC().Format(time.RFC3339Nano)
				if err := Audit(ctx, tx, p.Actor, audit.Entry{Act: pruneAct, Summary: "prune the payloads of old entries", Details: []string{until}}); err != nil {
					return err
				}
			}
			_, err = tx.Exec(ctx, `
				WITH images AS (DELETE FROM remit.journal WHERE action_uid = ANY($1))
				UPDATE remit.actions SET pruned_at = now(), arguments = $2, original_arguments = CASE WHEN original_arguments = '' THEN '' ELSE $2 END,
					reasoning = '', note = '', preview = NULL, fingerprint = NULL, bindings = NULL, result = '', error = NULL,
					recipients = CASE WHEN recipients IS NOT NULL THEN '[]'::jsonb END
				WHERE uid = ANY($1)`, chosen, prunedArguments)
			return err
		})
		if after = last; err == nil {
			pruned += len(chosen)
		}
	}
	return pruned, err
}

func (p Pruning) choose(ctx context.Context, tx *database.Tx, uids []uuid.UUID) ([]uuid.UUID, error) {
	// Asked first: the entries are locked, so one that does not wait now has all the seals that it will get.
	waiting, err := earliest(ctx, tx, "SELECT * FROM remit.unsealed WHERE action_uid = ANY($1)", uids)
	if err != nil {
		return nil, err
	}
	records, err := loadHashed(ctx, tx, uids)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(uids, func(uid uuid.UUID) bool {
		r := records[uid]
		_, waits := waiting[uid]
		return waits || p.Spared(&r.Action) || r.last() == nil || link{Seal: r.last(), record: r}.fault(time.Time{}) != ""
	}), nil
}
