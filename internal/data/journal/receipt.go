package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/database"
)

// Sign puts an attempt's receipt in the source's transaction that holds its write, so that the two commit together.
func Sign(ctx context.Context, source *database.Tx, attempt uuid.UUID) error {
	_, err := source.Exec(ctx, "INSERT INTO remit_link.receipts (attempt_uid, written) VALUES ($1, true)", attempt)
	return err
}

// Written reports whether a source has committed an attempt that was signed. It tries to insert a receipt that says no,
// which waits for the attempt's own transaction to end. So the answer is final, and that insert can be rolled back.
func Written(ctx context.Context, source database.Querier, attempt uuid.UUID) (bool, error) {
	batch := &pgconn.Batch{}
	batch.ExecParams(`
		INSERT INTO remit_link.receipts AS r (attempt_uid, written) VALUES ($1, false)
		ON CONFLICT (attempt_uid) DO UPDATE SET written = r.written RETURNING written`, [][]byte{[]byte(attempt.String())}, nil, nil, nil)
	results, err := database.Aside(ctx, source, batch)
	return err == nil && string(results[0].Rows[0][0]) == "t", err
}

// ClearReceipts removes those of settled attempts, and old ones that nobody will ask for, as after a restore.
func ClearReceipts(ctx context.Context, source database.Querier, settled, open database.UIDs) error {
	_, err := source.Exec(ctx, `
		DELETE FROM remit_link.receipts WHERE attempt_uid = ANY ($1)
			OR created_at < now() - interval '7 days' AND attempt_uid <> ALL ($2)`, settled, open)
	return err
}
