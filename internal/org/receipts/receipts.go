// Package receipts remembers which forms have been acted on, so that one which is sent twice makes one thing, on
// whichever nodes the two arrive.
package receipts

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/org/auth"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// patience is how long a repeat waits to hear how the first ended.
const patience = 30 * time.Second

// Receipt is where a form led, and what it said there.
type Receipt struct{ Path, Message string }

var errUnknown = fault.New(fault.Conflict, "This form was already sent, and how that ended is not known yet. Look whether it took effect before you fill it in again.")

// Claim returns the receipt of the form with that digest, waiting for it if need be. If it returns nil, the form is
// the caller's to act on, and then to Keep or Release.
func Claim(ctx context.Context, db database.Querier, digest []byte) (*Receipt, error) {
	// No page outlives its sign-in.
	if _, err := db.Exec(ctx, "DELETE FROM remit.form_receipts WHERE created_at < now() - $1::interval", auth.SignInLifetime); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < patience; time.Sleep(50 * time.Millisecond) {
		claimed, err := db.Exec(ctx, "INSERT INTO remit.form_receipts (digest) VALUES ($1) ON CONFLICT DO NOTHING", digest)
		if err != nil || claimed.RowsAffected() == 1 {
			return nil, err
		}
		var receipt Receipt
		err = db.QueryRow(ctx, "SELECT path, message FROM remit.form_receipts WHERE digest = $1 AND path <> ''", digest).Scan(&receipt.Path, &receipt.Message)
		if !errors.Is(err, pgx.ErrNoRows) {
			return &receipt, err
		}
	}
	return nil, errUnknown
}

// Keep records that a claimed form has made something.
func Keep(ctx context.Context, db database.Querier, digest []byte, receipt Receipt) error {
	_, err := db.Exec(ctx, "UPDATE remit.form_receipts SET path = $2, message = $3 WHERE digest = $1", digest, receipt.Path, receipt.Message)
	return err
}

// Release records that it made nothing, so that it may be sent again.
func Release(ctx context.Context, db database.Querier, digest []byte) error {
	_, err := db.Exec(ctx, "DELETE FROM remit.form_receipts WHERE digest = $1", digest)
	return err
}
