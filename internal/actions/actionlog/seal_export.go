package actionlog

import (
	"context"
	"encoding/hex"
	"io"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/models"
)

// exportLine is one seal, with the parts of its entry that the log still has.
type exportLine struct {
	Position    int64         `json:"position,omitempty"`
	ActionUID   uuid.UUID     `json:"action_uid"`
	SealedAt    time.Time     `json:"sealed_at,omitzero"`
	Status      models.Status `json:"status"`
	UndoneByUID *uuid.UUID    `json:"undone_by_uid,omitempty"`
	EntryHash   string        `json:"entry_hash,omitempty"`
	PayloadHash string        `json:"payload_hash,omitempty"`
	OutcomeHash string        `json:"outcome_hash,omitempty"`
	Replaces    string        `json:"replaces,omitempty"`
	Hash        string        `json:"hash,omitempty"`
	Pruned      bool          `json:"pruned,omitempty"`
	Entry       *entry        `json:"entry,omitempty"`
	Payload     *payload      `json:"payload,omitempty"`
	Outcome     *outcome      `json:"outcome,omitempty"`
}

// Export seals what waits, then writes a line of JSON for each seal in order, and one for each entry that has none yet.
func (c Chain) Export(ctx context.Context, out io.Writer) error {
	if err := c.Extend(ctx); err != nil {
		return err
	}
	return c.snapshot(ctx, func(tx *database.Tx) error {
		write := func(l exportLine, r *record) error {
			s := stream{tx: tx, out: out}
			if l.Payload == nil {
				r = nil
			}
			s.fill(ctx, r, append(compact(l), '\n'))
			return s.err
		}
		if err := walkSeals(ctx, tx, loadRecords, func(l link) error { return write(l.line(), l.record) }); err != nil {
			return err
		}
		var open []uuid.UUID
		err := eachUnsealed(ctx, tx, func(uid uuid.UUID, status *models.Status, _ bool) {
			if status != nil {
				open = append(open, uid)
			}
		})
		for i := 0; err == nil && i < len(open); i++ {
			var records map[uuid.UUID]*record
			if records, err = loadRecords(ctx, tx, open[i:i+1]); err == nil {
				r := records[open[i]]
				err = write(exportLine{ActionUID: r.UID, Status: r.Status, Entry: new(r.entry()), Payload: new(r.payload()), Outcome: new(r.outcome())}, r)
			}
		}
		return err
	})
}

func (l link) line() exportLine {
	out := exportLine{
		Position: l.Position, ActionUID: l.ActionUID, SealedAt: l.SealedAt.UTC(), Status: l.Status, UndoneByUID: l.UndoneByUID,
		EntryHash: hex.EncodeToString(l.Entry), PayloadHash: hex.EncodeToString(l.Payload), OutcomeHash: hex.EncodeToString(l.Outcome),
		Replaces: hex.EncodeToString(l.Replaces), Hash: hex.EncodeToString(l.Hash),
	}
	r := l.record
	if r == nil {
		return out
	}
	if out.Entry, out.Pruned = new(r.entry()), r.PrunedAt != nil; out.Pruned {
		return out
	}
	// Of an outcome that has since been replaced, only the hash is left.
	if out.Payload = new(r.payload()); !l.resealed && !l.amended {
		out.Outcome = new(r.outcome())
	}
	return out
}
