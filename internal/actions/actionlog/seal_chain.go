package actionlog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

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
	err = db.QueryRow(ctx, `
		SELECT position + cardinality(action_uids) - 1, substr(hashes, length(hashes) - 31) FROM remit.seal_groups ORDER BY position DESC LIMIT 1`).Scan(&h.Position, &h.Hash)
	return h, optional(err)
}

// snapshot runs fn on the log as it stands at one moment, for as long as that takes. Its statements are planned each
// time, since a plan that was kept from a nearly empty log would read all of a long one.
func (c Chain) snapshot(ctx context.Context, fn func(*database.Tx) error) error {
	return c.DB.Transact(ctx, func(tx *database.Tx) error {
		if _, err := tx.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'; "+
			"SET LOCAL plan_cache_mode = force_custom_plan"); err != nil {
			return err
		}
		return fn(tx)
	})
}
