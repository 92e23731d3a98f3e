package actionlog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Seal is one link of the chain. An entry gets one when it settles, and one more each time that Remit changes it.
type Seal struct {
	Position    int64
	ActionUID   uuid.UUID
	SealedAt    time.Time
	Status      models.Status
	UndoneByUID *uuid.UUID
	// Entry, Payload and Outcome are the hashes of the entry's three parts.
	Entry, Payload, Outcome []byte
	// Replaces is nil in an entry's first seal. In a later one it is the standing that Remit found when it changed the
	// entry, so a change made behind its back is not made good by the next honest one.
	Replaces []byte
	Hash     []byte
}

func (Seal) TableName() string { return "remit.seals" }

func (s *Seal) undoneBy() string {
	if s.UndoneByUID == nil {
		return ""
	}
	return s.UndoneByUID.String()
}

// standing stands for all of an entry that may change.
func (s *Seal) standing() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s,%s,%x", s.Status, s.undoneBy(), s.Outcome))
	return sum[:]
}

func (s *Seal) hashAfter(previous []byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x,%d,%s,%s,%s,%s,%x,%x,%x,%x", previous, s.Position, s.ActionUID,
		s.SealedAt.UTC().Format(time.RFC3339Nano), s.Status, s.undoneBy(), s.Entry, s.Payload, s.Outcome, s.Replaces))
	return sum[:]
}

// Head names the chain up to some seal. Kept outside the database, it is an anchor. The zero value is the empty chain.
type Head struct {
	Position int64
	Hash     []byte
}

func (h Head) String() string { return fmt.Sprintf("%d:%x", h.Position, h.Hash) }

// ParseHead reads what String wrote.
func ParseHead(text string) (Head, error) {
	count, digits, _ := strings.Cut(strings.TrimSpace(text), ":")
	position, err := strconv.ParseUint(count, 10, 63)
	hash, hexErr := hex.DecodeString(digits)
	if err != nil || hexErr != nil || (len(hash) != sha256.Size && (position > 0 || len(hash) > 0)) {
		return Head{}, fault.Field("anchor", "%s is not a head as verify prints it: a number, a colon and 64 hex digits", fault.Quote(text))
	}
	return Head{int64(position), hash}, nil
}

// Chain is the seals of one installation's log, by which it proves itself. Settled entries are hashed into it after they
// commit, so that a change to one, or to their order, shows.
type Chain struct{ DB *database.DB }

// Head returns the end of the chain, unchecked.
func (c Chain) Head(ctx context.Context) (Head, error) { return head(ctx, c.DB.Pool) }

func head(ctx context.Context, db database.Querier) (h Head, err error) {
	err = db.QueryRow(ctx, `SELECT coalesce(max(position), 0), (SELECT hash FROM remit.seals ORDER BY position DESC LIMIT 1) FROM remit.seals`).Scan(&h.Position, &h.Hash)
	return h, err
}

// amendSeal asks for another seal of a settled action, which tx has locked and is about to change.
func amendSeal(ctx context.Context, tx *database.Tx, action uuid.UUID) error {
	r := record{}
	var sealed []byte
	err := tx.QueryRow(ctx, `
		SELECT status, undone_by_uid, result, error, pruned_at,
			CASE WHEN pruned_at IS NOT NULL THEN (SELECT outcome FROM remit.seals WHERE action_uid = uid ORDER BY position DESC LIMIT 1) END
		FROM remit.actions WHERE uid = $1`, action).Scan(&r.Status, &r.UndoneByUID, &r.Result, &r.Error, &r.PrunedAt, &sealed)
	if err != nil {
		return err
	}
	r.seals = []*Seal{{Outcome: sealed}}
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
		var ids []int64
		var uids []uuid.UUID
		err := c.snapshot(ctx, func(tx *database.Tx) (err error) {
			if ids, uids, err = nextBatch(ctx, tx, after, until, most); err != nil || len(ids) == 0 {
				return err
			}
			return extend(ctx, tx, uids)
		})
		switch state := database.State(err); {
		case state == serializationFailure || state == database.UniqueViolation:
			// The snapshot is older than the turn, so another node may have sealed the same entries meanwhile.
		case len(ids) == 0, err != nil && database.Explain(err).Code == fault.Unavailable:
			return cmp.Or(err, setAside)
		case err == nil:
			after = ids[len(ids)-1]
		case len(ids) > 1:
			most = len(ids) / 2
		default:
			after, most, setAside = ids[0], batchSize, cmp.Or(setAside, fmt.Errorf("seal the entry %s: %w", uids[0], err))
		}
	}
	return setAside
}

const serializationFailure = "40001"

// snapshot runs fn on the log as it stands at one moment, for as long as that takes.
func (c Chain) snapshot(ctx context.Context, fn func(*database.Tx) error) error {
	return c.DB.Transact(ctx, func(tx *database.Tx) error {
		if _, err := tx.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'"); err != nil {
			return err
		}
		return fn(tx)
	})
}

// nextBatch takes the turn to seal, and returns the next batch of the queue.
func nextBatch(ctx context.Context, tx *database.Tx, after, until int64, most int) (ids []int64, uids []uuid.UUID, err error) {
	if err := tx.Lock(ctx, "remit.seal"); err != nil {
		return nil, nil, err
	}
	// The queue's statistics are never current. The inner LIMIT keeps PostgreSQL from joining it to the whole log.
	return weighedBatch(ctx, tx, `
		SELECT u.id, u.action_uid, weight FROM remit.unsealed u, LATERAL (
			SELECT `+weight+` AS weight FROM remit.actions a WHERE uid = u.action_uid AND status NOT IN ('pending', 'running') LIMIT 1) settled
		WHERE u.id > $1 AND u.id <= $2 ORDER BY u.id LIMIT $3`, after, until, most)
}

// extend seals one batch.
func extend(ctx context.Context, tx *database.Tx, uids []uuid.UUID) error {
	replaced, err := earliest(ctx, tx, "DELETE FROM remit.unsealed WHERE action_uid = ANY($1) RETURNING *", uids)
	if err != nil {
		return err
	}
	records, err := loadHashed(ctx, tx, uids)
	if err != nil {
		return err
	}
	end, err := head(ctx, tx)
	if err != nil {
		return err
	}

	var rows [][]any
	now := database.Now()
	for _, uid := range uids {
		r := records[uid]
		if delete(records, uid); r == nil {
			continue // it waited twice
		}
		s := r.seal()
		if s.Position, s.SealedAt = end.Position+1, now; r.last() != nil {
			s.Replaces = replaced[uid]
		}
		end = Head{s.Position, s.hashAfter(end.Hash)}
		rows = append(rows, []any{s.Position, uid, now, string(s.Status), s.UndoneByUID, s.Entry, s.Payload, s.Outcome, s.Replaces, end.Hash})
	}
	columns := []string{"position", "action_uid", "sealed_at", "status", "undone_by_uid", "entry", "payload", "outcome", "replaces", "hash"}
	_, err = tx.Conn().CopyFrom(ctx, pgx.Identifier{"remit", "seals"}, columns, pgx.CopyFromRows(rows))
	return err
}

// earliest returns, for each action among some rows of remit.unsealed, what the first of them replaces.
func earliest(ctx context.Context, tx *database.Tx, sql string, uids []uuid.UUID) (map[uuid.UUID][]byte, error) {
	rows, _ := tx.Query(ctx, "WITH u AS ("+sql+") SELECT DISTINCT ON (action_uid) action_uid, replaces FROM u ORDER BY action_uid, id", uids) // ForEachRow reports the error
	found := map[uuid.UUID][]byte{}
	var uid uuid.UUID
	var replaces []byte
	_, err := pgx.ForEachRow(rows, []any{&uid, &replaces}, func() error {
		found[uid] = replaces
		return nil
	})
	return found, err
}
