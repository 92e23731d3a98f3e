package actionlog

import (
	"context"
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/models"
)

// group is the seals that were made together, as one row stores them. What a later seal replaces is in remit.reseals,
// where it can be looked up by its entry.
type group struct {
	Position                            int64
	SealedAt                            time.Time
	ActionUIDs                          []uuid.UUID
	Statuses                            []string
	UndoneBy                            []*uuid.UUID
	Entries, Payloads, Outcomes, Hashes []byte
}

const groupColumns = "position, sealed_at, action_uids, statuses, undone_by, entries, payloads, outcomes, hashes"

// storeSeals stores some seals that follow each other as a group.
func storeSeals(ctx context.Context, tx *database.Tx, seals []*Seal) error {
	var batch pgx.Batch
	g := group{Position: seals[0].Position, SealedAt: seals[0].SealedAt, ActionUIDs: uidsOf(seals)}
	for _, s := range seals {
		g.Statuses, g.UndoneBy = append(g.Statuses, string(s.Status)), append(g.UndoneBy, s.UndoneByUID)
		g.Entries, g.Payloads = append(g.Entries, s.Entry...), append(g.Payloads, s.Payload...)
		g.Outcomes, g.Hashes = append(g.Outcomes, s.Outcome...), append(g.Hashes, s.Hash...)
		if s.Replaces != nil {
			batch.Queue("INSERT INTO remit.reseals VALUES ($1, $2, $3)", s.ActionUID, s.Position, s.Replaces)
		}
	}
	oldest := slices.MinFunc(g.ActionUIDs, compareUIDs)
	batch.Queue("INSERT INTO remit.seal_groups (oldest, "+groupColumns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		oldest, g.Position, g.SealedAt, g.ActionUIDs, g.Statuses, g.UndoneBy, g.Entries, g.Payloads, g.Outcomes, g.Hashes)
	return tx.Send(ctx, &batch)
}

// seals unpacks a group, but for what they replace. A part that has been cut short is left empty, for Verify to find.
func (g group) seals() []*Seal {
	seals := make([]*Seal, len(g.ActionUIDs))
	for i, uid := range g.ActionUIDs {
		s := &Seal{
			Position: g.Position + int64(i), ActionUID: uid, SealedAt: g.SealedAt,
			Entry: hashAt(g.Entries, i), Payload: hashAt(g.Payloads, i), Outcome: hashAt(g.Outcomes, i), Hash: hashAt(g.Hashes, i),
		}
		if i < len(g.Statuses) && i < len(g.UndoneBy) {
			s.Status, s.UndoneByUID = models.Status(g.Statuses[i]), g.UndoneBy[i]
		}
		seals[i] = s
	}
	return seals
}

func hashAt(packed []byte, i int) []byte {
	if len(packed) < (i+1)*sha256.Size {
		return nil
	}
	return packed[i*sha256.Size : (i+1)*sha256.Size]
}

// eachGroups visits in order the seals of the groups that meet a condition, some whole groups at a time.
func eachGroups(ctx context.Context, db database.Querier, condition string, visit func([]*Seal) error) error {
	for after := int64(math.MinInt64); ; {
		rows, _ := db.Query(ctx, `
			WITH next AS (SELECT * FROM remit.seal_groups WHERE position > $1 AND `+condition+` ORDER BY position LIMIT $2)
			SELECT `+groupColumns+` FROM next WHERE position < (SELECT min(position) FROM next) + $2 ORDER BY position`,
			after, batchSize) // CollectRows reports the error
		groups, err := pgx.CollectRows(rows, pgx.RowToStructByPos[group])
		if err != nil || len(groups) == 0 {
			return err
		}
		var seals []*Seal
		for _, g := range groups {
			seals, after = append(seals, g.seals()...), g.Position
		}
		if err := visit(seals); err != nil {
			return err
		}
	}
}
