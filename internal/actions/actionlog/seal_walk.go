package actionlog

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/models"
)

// link is a seal with its entry, which is nil if that is gone.
type link struct {
	*Seal
	record *record
	// resealed means that the entry has a later seal, and amended that Remit has changed it since its last. Either way,
	// found is the standing that Remit found when it next changed the entry.
	resealed, amended bool
	found             []byte
}

type loader func(context.Context, *database.Tx, []uuid.UUID) (map[uuid.UUID]*record, error)

// walkSeals visits the chain in order.
func walkSeals(ctx context.Context, tx *database.Tx, load loader, visit func(link) error) error {
	return eachGroups(ctx, tx, "true", func(seals []*Seal) error {
		return inBatches(ctx, tx, seals, func(batch []*Seal) error {
			links, err := linksOf(ctx, tx, batch, load)
			for i := 0; err == nil && i < len(links); i++ {
				err = visit(links[i])
			}
			return err
		})
	})
}

// linksOf reads the entries of some seals, and what has become of them since.
func linksOf(ctx context.Context, tx *database.Tx, seals []*Seal, load loader) ([]link, error) {
	uids := uidsOf(seals)
	// One statement asks both, since a change moves from the queue to the chain. What waits has no position. A reseal
	// counts only if the chain has a seal of its entry there, whose hash then covers it.
	rows, _ := tx.Query(ctx, `
		SELECT action_uid, position, 0 AS id, replaces FROM remit.reseals r WHERE action_uid = ANY($1) AND action_uid = (
			SELECT action_uids[least(r.position - g.position + 1, 1e6)] FROM remit.seal_groups g WHERE g.position <= r.position ORDER BY g.position DESC LIMIT 1)
		UNION ALL SELECT action_uid, NULL, id, replaces FROM remit.unsealed WHERE action_uid = ANY($1)
		ORDER BY position, id`, uids) // ForEachRow reports the error
	type change struct {
		position *int64
		replaces []byte
	}
	changes := map[uuid.UUID][]change{}
	var uid uuid.UUID
	var next change
	_, err := pgx.ForEachRow(rows, []any{&uid, &next.position, nil, &next.replaces}, func() error {
		changes[uid], next = append(changes[uid], next), change{}
		return nil
	})
	if err != nil {
		return nil, err
	}
	records, err := load(ctx, tx, uids)
	if err != nil {
		return nil, err
	}
	links := make([]link, len(seals))
	for i, s := range seals {
		l := link{Seal: s, record: records[s.ActionUID]}
		for _, c := range changes[s.ActionUID] {
			if c.position == nil || *c.position > s.Position {
				l.resealed, l.amended, l.found = c.position != nil, c.position == nil, c.replaces
				break
			} else if *c.position == s.Position {
				s.Replaces = c.replaces
			}
		}
		links[i] = l
	}
	return links, nil
}

// eachUnsealed visits, by uid, the entries that have no seal. One that waits for it but is gone has no status.
func eachUnsealed(ctx context.Context, tx *database.Tx, visit func(uid uuid.UUID, status *models.Status, waits bool)) error {
	// The planner cannot tell how many seals a group holds, but it never makes a nested loop of a full join.
	rows, _ := tx.Query(ctx, `
		SELECT uid, status, waits IS NOT NULL
		FROM (SELECT uid, status FROM remit.actions UNION ALL SELECT uid, 'executed' FROM remit.reads) entries
		FULL JOIN (SELECT DISTINCT unnest(coalesce(hashed, ARRAY[action_uid])) AS uid, true AS waits FROM remit.unsealed) queue USING (uid)
		FULL JOIN (SELECT unnest(action_uids) AS uid, position FROM remit.seal_groups) seals USING (uid)
		WHERE position IS NULL ORDER BY uid`) // ForEachRow reports the error
	var uid uuid.UUID
	var status *models.Status
	var waits bool
	_, err := pgx.ForEachRow(rows, []any{&uid, &status, &waits}, func() error {
		visit(uid, status, waits)
		return nil
	})
	return err
}
