package actionlog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/models"
)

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

// prunedUntil returns how far pruning says that it has reached, in entries that are themselves never pruned.
func prunedUntil(ctx context.Context, tx *database.Tx) (horizon time.Time, err error) {
	var prunings []*models.Action
	err = tx.Gorm(ctx).Find(&prunings, "app_uid IS NULL AND kind = ?", models.KindPruning).Error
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
	// An entry's uid holds the time at which it was made, give or take.
	bound := models.UIDAt(p.Before.Add(time.Minute))
	err = eachGroups(ctx, c.DB.Pool, "NOT cleared AND oldest < '"+bound.String()+"'", func(seals []*Seal) error {
		err := inBatches(ctx, c.DB.Pool, seals, func(batch []*Seal) error {
			var chosen int
			err := c.DB.Transact(ctx, func(tx *database.Tx) (err error) {
				chosen, err = p.prune(ctx, tx, batch, pruned == 0)
				return err
			})
			if err == nil {
				pruned += chosen
			}
			return err
		})
		if err != nil {
			return err
		}
		_, err = c.DB.Pool.Exec(ctx, `
			UPDATE remit.seal_groups SET cleared = true WHERE position = ANY($1)
				AND NOT EXISTS (SELECT FROM remit.actions WHERE uid = ANY(action_uids) AND `+prunable+` OFFSET 0)
				AND NOT EXISTS (SELECT FROM remit.reads WHERE uid = ANY(action_uids) AND pruned_at IS NULL OFFSET 0)`, positionsOf(seals))
		return err
	})
	return pruned, err
}

// prunable is the condition that an action has something to prune. An admin's change holds no row data.
const prunable = "pruned_at IS NULL AND (row_count > 0 OR kind NOT IN ('admin', 'import', 'pruning'))"

func positionsOf(seals []*Seal) (positions []int64) {
	for _, s := range seals {
		positions = append(positions, s.Position)
	}
	return positions
}

// prune prunes those of some seals' entries that are due, and returns how many. The first to find any says so in the log.
func (p Pruning) prune(ctx context.Context, tx *database.Tx, seals []*Seal, first bool) (int, error) {
	if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0"); err != nil { // one entry can have millions of rows
		return 0, err
	}
	seals, err := p.choose(ctx, tx, seals)
	if err != nil || len(seals) == 0 {
		return 0, err
	}
	if first {
		entry := audit.Entry{Kind: models.KindPruning, Act: "log.prune", Summary: "prune the payloads of old entries", Details: []string{p.Before.UTC().Format(time.RFC3339Nano)}}
		if err := Audit(ctx, tx, p.Actor, entry); err != nil {
			return 0, err
		}
	}
	var hashes [][]byte
	for _, s := range seals {
		hashes = append(hashes, slices.Concat(s.Payload, s.Outcome))
	}
	_, err = tx.Exec(ctx, `
		WITH images AS (DELETE FROM remit.journal WHERE action_uid = ANY($1)),
			edits AS (UPDATE remit.decisions SET changes = NULL, note = '' WHERE action_uid = ANY($1) AND (changes IS NOT NULL OR note <> '')),
			reads AS (UPDATE remit.reads SET pruned_at = now(), arguments = $2, reasoning = '' WHERE uid = ANY($1))
		UPDATE remit.actions SET pruned_at = now(), pruned_hashes = ($3::bytea[])[array_position($1, uid)],
			arguments = $2, original_arguments = CASE WHEN original_arguments = '' THEN '' ELSE $2 END,
			reasoning = '', note = '', preview = NULL, fingerprint = NULL, bindings = NULL, scope = NULL, result = '', error = NULL,
			recipients = CASE WHEN recipients IS NOT NULL THEN '[]'::jsonb END
		WHERE uid = ANY($1)`, uidsOf(seals), prunedArguments, hashes)
	return len(seals), err
}

// choose locks the entries that are due, and returns the last seal of each, if it is among these.
func (p Pruning) choose(ctx context.Context, tx *database.Tx, seals []*Seal) (chosen []*Seal, err error) {
	rows, _ := tx.Query(ctx, `
		WITH actions AS (
			SELECT uid FROM remit.actions WHERE uid = ANY($1) AND `+prunable+` AND coalesce(decided_at, created_at) < $2
				AND status NOT IN ('pending', 'running', 'unknown')
				AND NOT EXISTS (SELECT FROM remit.runs r WHERE r.uid = run_uid AND r.status IN ('running', 'waiting'))
			FOR UPDATE SKIP LOCKED),
		reads AS (SELECT uid FROM remit.reads WHERE uid = ANY($1) AND pruned_at IS NULL AND created_at < $2 FOR UPDATE SKIP LOCKED)
		TABLE actions UNION ALL TABLE reads`, uidsOf(seals), p.Before) // CollectRows reports the error
	due, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, err
	}
	seals = slices.DeleteFunc(slices.Clone(seals), func(s *Seal) bool { return !slices.Contains(due, s.ActionUID) })
	links, err := linksOf(ctx, tx, seals, loadHashed)
	for _, l := range links {
		if !l.amended && !l.resealed && !p.Spared(&l.record.Action) && l.fault(time.Time{}) == "" {
			chosen = append(chosen, l.Seal)
		}
	}
	return chosen, err
}
