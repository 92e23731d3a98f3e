package actionlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/models"
)

// maxBreaks is how many are reported before Verify stops looking.
const maxBreaks = 20

// Break is a place where the log is not as it was sealed.
type Break struct {
	// Position is zero for an entry that has no seal, and Action is uuid.Nil where no entry is left to name.
	Position int64
	Action   uuid.UUID
	What     string
}

func (b Break) String() string {
	switch {
	case b.Position == 0:
		return fmt.Sprintf("entry %s: %s", b.Action, b.What)
	case b.Action == uuid.Nil:
		return fmt.Sprintf("seal %d: %s", b.Position, b.What)
	}
	return fmt.Sprintf("seal %d, entry %s: %s", b.Position, b.Action, b.What)
}

// Verdict is what Verify found. The log holds if there are no Breaks.
type Verdict struct {
	Head   Head
	Breaks []Break
	// Entries counts those that are sealed, Pruned those among them whose payloads are gone, and Open the rest, which
	// are not settled or have only just been.
	Entries, Pruned, Open int
}

var errEnough = errors.New("enough breaks have been found")

// Verify seals what waits, then checks every seal and every entry, and that the chain still holds each anchor.
func (c Chain) Verify(ctx context.Context, anchors ...Head) (v Verdict, err error) {
	if err := c.Extend(ctx); err != nil {
		return v, err
	}
	err = c.snapshot(ctx, func(tx *database.Tx) error {
		horizon, err := prunedUntil(ctx, tx)
		if err != nil {
			return err
		}
		err = walkSeals(ctx, tx, loadHashed, func(l link) error {
			if v.check(l, horizon, anchors); len(v.Breaks) >= maxBreaks {
				return errEnough
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
		for _, anchor := range anchors {
			if anchor.Position > v.Head.Position {
				v.Breaks = append(v.Breaks, Break{Position: v.Head.Position + 1, What: fmt.Sprintf("the chain has been cut off here: the anchor is at seal %d", anchor.Position)})
			}
		}
		return v.checkUnsealed(ctx, tx)
	})
	return v, err
}

func (v *Verdict) check(l link, horizon time.Time, anchors []Head) {
	broken := func(what string) { v.Breaks = append(v.Breaks, Break{l.Position, l.ActionUID, what}) }
	switch {
	case l.Position > v.Head.Position+1:
		v.Breaks = append(v.Breaks, Break{Position: v.Head.Position + 1, What: fmt.Sprintf("it has been removed: the next is seal %d", l.Position)})
	case !bytes.Equal(l.Hash, l.hashAfter(v.Head.Hash)):
		broken("the seal does not follow from the one before, so it has been changed or moved")
	}
	for _, anchor := range anchors {
		if anchor.Position == l.Position && !bytes.Equal(anchor.Hash, l.Hash) {
			broken("the anchor has another hash, so the chain up to here is not the one that it was taken from")
		}
	}
	if what := l.fault(horizon); what != "" {
		broken(what)
	}
	if v.Head = (Head{l.Position, l.Hash}); l.record != nil && !l.resealed {
		if v.Entries++; l.record.PrunedAt != nil {
			v.Pruned++
		}
	}
}

// fault says how an entry differs from one of its seals, or is empty. Pruning is recorded to have reached horizon.
func (l link) fault(horizon time.Time) string {
	r := l.record
	if r == nil {
		return "the entry has been removed"
	} else if r.doubled {
		return "another entry has been given its uid"
	}
	now, standing := r.seal(), l.found
	if !l.resealed && !l.amended {
		standing = now.standing()
	}
	if r.PrunedAt != nil && r.PrunedHashes == nil { // a plain read, whose seal alone has the hash
		now.Payload = l.Payload
	}
	switch {
	case !bytes.Equal(now.Entry, l.Entry):
		return "who called what, when, or who decided it, has been changed"
	case !bytes.Equal(now.Payload, l.Payload), r.PrunedAt != nil && !r.bare(), r.PrunedAt == nil && r.PrunedHashes != nil:
		return "its arguments, reasoning or rows have been changed"
	case r.PrunedAt != nil && !r.settledAt().Before(horizon):
		return "its payload is gone, and no pruning on record reaches it"
	case !bytes.Equal(standing, l.standing()):
		return "its status or result has been changed"
	}
	return ""
}

// checkUnsealed finds the settled entries that are neither in the chain nor waiting to be, and those that vanished as they waited.
func (v *Verdict) checkUnsealed(ctx context.Context, tx *database.Tx) error {
	return eachUnsealed(ctx, tx, func(uid uuid.UUID, status *models.Status, waits bool) {
		what := "it is settled but has no seal"
		if status == nil {
			what = "it was removed while it waited for its seal"
		} else if waits || !status.Settled() {
			v.Open++
			return
		}
		if len(v.Breaks) < maxBreaks {
			v.Breaks = append(v.Breaks, Break{Action: uid, What: what})
		}
	})
}
