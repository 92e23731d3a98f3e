package actionlog

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const serializationFailure = "40001"

// waiting is a row of remit.unsealed: one action, or the entries of one commit with their hashes. Plain reads have no outcomes.
type waiting struct {
	ID                          int64
	Action                      *uuid.UUID
	Hashed                      []uuid.UUID
	Entries, Payloads, Outcomes []byte
	Weight                      int
}

// amendSeal asks for another seal of a settled action, which tx has locked and is about to change.
func amendSeal(ctx context.Context, tx *database.Tx, action uuid.UUID) error {
	r := record{}
	err := tx.QueryRow(ctx, "SELECT status, undone_by_uid, result, error, pruned_at, pruned_hashes FROM remit.actions WHERE uid = $1", action).
		Scan(&r.Status, &r.UndoneByUID, &r.Result, &r.Error, &r.PrunedAt, &r.PrunedHashes)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "INSERT INTO remit.unsealed (action_uid, replaces) VALUES ($1, $2)", action, r.state().standing())
	return err
}

// Extend seals the entries that wait for it now. Nodes take turns, and no call waits for any of them. An entry that
// cannot be read goes on waiting, and is reported once the others are sealed.
func (c Chain) Extend(ctx context.Context) (setAside error) {
	var until int64
	if err := c.DB.Pool.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM remit.unsealed").Scan(&until); err != nil {
		return err
	}
	for after, most := int64(0), batchSize; after < until; {
		var batch []waiting
		err := c.snapshot(ctx, func(tx *database.Tx) (err error) {
			if batch, err = nextBatch(ctx, tx, after, until, most); err != nil || len(batch) == 0 {
				return err
			}
			return extend(ctx, tx, batch)
		})
		switch state := database.State(err); {
		case state == serializationFailure || state == database.UniqueViolation:
			// Another node sealed the same entries while this one waited for its turn. Look again.
		case len(batch) == 0, err != nil && database.Explain(err).Code == fault.Unavailable:
			return cmp.Or(err, setAside)
		case err == nil:
			after = batch[len(batch)-1].ID
		case len(batch) > 1:
			most = len(batch) / 2
		default:
			after, most, setAside = batch[0].ID, batchSize, cmp.Or(setAside, fmt.Errorf("seal the entry %s: %w", batch[0].first(), err))
		}
	}
	return setAside
}

func (w waiting) first() uuid.UUID {
	if len(w.Hashed) > 0 {
		return w.Hashed[0]
	}
	return *w.Action
}

// nextBatch takes the turn to seal, and returns the next batch of the queue.
func nextBatch(ctx context.Context, tx *database.Tx, after, until int64, most int) ([]waiting, error) {
	if err := tx.Lock(ctx, "remit.seal"); err != nil {
		return nil, err
	}
	// The queue's statistics are never current. The inner LIMIT keeps PostgreSQL from joining it to the whole log.
	rows, _ := tx.Query(ctx, `
		SELECT id, action_uid, hashed, entries, payloads, outcomes, coalesce(weight, 0) FROM remit.unsealed u LEFT JOIN LATERAL (
			SELECT `+weight+` AS weight FROM remit.actions a WHERE u.action_uid IS NOT NULL AND uid = u.action_uid AND status NOT IN ('pending', 'running') LIMIT 1) settled ON true
		WHERE id > $1 AND id <= $2 AND (weight IS NOT NULL OR cardinality(hashed) > 0) ORDER BY id LIMIT $3`, after, until, most) // CollectRows reports the error
	queue, err := pgx.CollectRows(rows, pgx.RowToStructByPos[waiting])
	end := 0
	for count, bytes := 0, 0; end < len(queue) && count < batchSize && bytes < batchBytes; end++ {
		count, bytes = count+max(1, len(queue[end].Hashed)), bytes+queue[end].Weight
	}
	return queue[:end], err
}

// noOutcome is the hash of a plain read's outcome.
var noOutcome = hashOf(outcome{})

// extend seals one batch, as one group.
func extend(ctx context.Context, tx *database.Tx, batch []waiting) error {
	var ids []int64
	var actions []uuid.UUID
	for _, w := range batch {
		if ids = append(ids, w.ID); len(w.Hashed) == 0 {
			actions = append(actions, *w.Action)
		}
	}
	replaced, err := dequeue(ctx, tx, ids, actions)
	if err != nil {
		return err
	}
	records, err := loadHashed(ctx, tx, actions)
	if err != nil {
		return err
	}
	var seals []*Seal
	for _, w := range batch {
		for i, uid := range w.Hashed {
			s := &Seal{ActionUID: uid, Status: models.Executed, Entry: hashAt(w.Entries, i), Payload: hashAt(w.Payloads, i), Outcome: noOutcome}
			if seals = append(seals, s); w.Outcomes != nil {
				s.Outcome = hashAt(w.Outcomes, i)
			}
		}
		if r := records[w.first()]; r != nil && w.Action != nil { // nil too if it waited twice
			s := r.seal()
			seals, s.Replaces, records[r.UID] = append(seals, s), replaced[r.UID], nil
		}
	}
	end, err := head(ctx, tx)
	if err != nil {
		return err
	}
	now := database.Now()
	for _, s := range seals {
		s.Position, s.SealedAt = end.Position+1, now
		s.Hash = s.hashAfter(end.Hash)
		end = Head{s.Position, s.Hash}
	}
	return storeSeals(ctx, tx, seals)
}

// dequeue takes some rows off the queue, and all of some actions'. It returns what the first of each action's replaces,
// which is nil if it has no seal yet.
func dequeue(ctx context.Context, tx *database.Tx, ids []int64, actions []uuid.UUID) (map[uuid.UUID][]byte, error) {
	rows, _ := tx.Query(ctx, `
		WITH u AS (DELETE FROM remit.unsealed WHERE id = ANY($1) OR action_uid = ANY($2) RETURNING id, action_uid, replaces)
		SELECT DISTINCT ON (action_uid) action_uid, replaces FROM u WHERE action_uid IS NOT NULL ORDER BY action_uid, id`, ids, actions) // ForEachRow reports the error
	found := map[uuid.UUID][]byte{}
	var uid uuid.UUID
	var replaces []byte
	_, err := pgx.ForEachRow(rows, []any{&uid, &replaces}, func() error {
		found[uid] = replaces
		return nil
	})
	return found, err
}
