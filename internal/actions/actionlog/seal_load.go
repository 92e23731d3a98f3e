package actionlog

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

var recordsSQL = fmt.Sprintf(`
	SELECT %s, long_preview, coalesce((
		SELECT count(*) > %[2]d OR sum(bytes) > %[3]d FROM (SELECT %[4]s AS bytes FROM remit.journal WHERE action_uid = uid LIMIT %[2]d + 1) j), false) AS long_writes
	FROM %[5]s actions, LATERAL (SELECT coalesce(octet_length(preview::text) > %[3]d, false) AS long_preview OFFSET 0) p WHERE uid = ANY($1)`,
	database.Columns[models.Action](map[string]string{"preview": "CASE WHEN long_preview THEN '' ELSE preview::text END"}), inlineWrites, inlineBytes, journal.Bytes, EntriesSQL)

// loadRecords reads the entries that exist of those named.
func loadRecords(ctx context.Context, tx *database.Tx, uids []uuid.UUID) (map[uuid.UUID]*record, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	// GORM would take longer over each entry than the call that made it.
	rows, _ := tx.Query(ctx, recordsSQL, uids) // CollectRows reports the error
	found, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByName[record])
	if err != nil {
		return nil, err
	}
	decisions, err := DecisionsOf(ctx, tx, uids...)
	if err != nil {
		return nil, err
	}
	records := make(map[uuid.UUID]*record, len(found))
	var short []uuid.UUID
	for _, r := range found {
		r.doubled = records[r.UID] != nil
		if records[r.UID] = r; r.LongWrites {
			r.writes = []delta.Change{{}}
		} else {
			short = append(short, r.UID)
		}
	}
	writes, err := journal.WritesOf(ctx, tx, short)
	for uid, writes := range writes {
		records[uid].writes = writes
	}
	for _, d := range decisions {
		if r := records[d.ActionUID]; r != nil {
			r.decisions = append(r.decisions, d)
		}
	}
	return records, err
}

// loadHashed is loadRecords for records that are to be sealed, or compared with their seals.
func loadHashed(ctx context.Context, tx *database.Tx, uids []uuid.UUID) (map[uuid.UUID]*record, error) {
	records, err := loadRecords(ctx, tx, uids)
	for _, r := range records {
		sum := sha256.New()
		s := stream{tx, sum, err}
		s.fill(ctx, r, compact(r.payload()))
		r.payloadHash, err = sum.Sum(nil), s.err
	}
	return records, err
}

// weight is SQL for about how much load reads of the action a, in bytes. A batch stops near batchBytes, or at batchSize.
const (
	weight     = "coalesce(octet_length(a.arguments) + octet_length(a.original_arguments) + octet_length(a.result) + 2000 * least(a.row_count, 16), 0)"
	batchBytes = 8 << 20
	batchSize  = 1000
)

// inBatches calls visit for each batch of the seals' entries, in order.
func inBatches(ctx context.Context, db database.Querier, seals []*Seal, visit func([]*Seal) error) error {
	rows, _ := db.Query(ctx, `
		SELECT coalesce((SELECT `+weight+` FROM remit.actions a WHERE uid = u), (SELECT octet_length(arguments) FROM remit.reads WHERE uid = u), 0)
		FROM unnest($1::uuid[]) WITH ORDINALITY list (u, n) ORDER BY n`, uidsOf(seals)) // CollectRows reports the error
	weights, err := pgx.CollectRows(rows, pgx.RowTo[int])
	for start, end := 0, 0; err == nil && end < len(seals); start = end {
		for total := 0; end < len(seals) && end-start < batchSize && total < batchBytes; end++ {
			total += weights[end]
		}
		err = visit(seals[start:end])
	}
	return err
}

func uidsOf(seals []*Seal) []uuid.UUID {
	uids := make([]uuid.UUID, len(seals))
	for i, s := range seals {
		uids[i] = s.ActionUID
	}
	return uids
}
