package journal

import (
	"context"
	"strconv"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

const (
	// MaxBytes is the most that one call's writes may come to, by Bytes. The trigger on remit.journal holds it to that.
	MaxBytes = 32 << 20
	// MaxStored is the most that is loaded of a committed action, and that its undo may write. The margin is for rows that
	// have grown since.
	MaxStored = 40 << 20
	// Footprint is about how many times their Bytes some writes take in memory, with all that a call makes of them.
	Footprint = 6
)

// Bytes is SQL for the size of a row of remit.journal or remit.events: that of its two images, as JSON.
const Bytes = "(coalesce(octet_length(before::text), 0)::bigint + coalesce(octet_length(after::text), 0))"

// ErrTooLargeToLoad refuses to load the writes of an action, such as an import's, that no call could make.
var ErrTooLargeToLoad = fault.New(fault.TooLarge, "The action's rows, before and after, pass the limit of 40 MiB that can be loaded at once. Nothing was changed.")

// Limit is an SQL expression after which the transaction's journaled writes fail once they pass MaxBytes. Rolling back
// to a savepoint gives back the room that was used since.
var Limit = room(MaxBytes)

// OpenSQL has the journal record the transaction's writes under the action $1 of the app $2, up to Limit.
var OpenSQL = openSQL(MaxBytes)

func openSQL(bytes int) string {
	return "SELECT set_config('" + ActionSetting + "', $1, true), set_config('" + AppSetting + "', $2, true), " + room(bytes)
}

func room(bytes int) string { return "set_config('remit.room', '" + strconv.Itoa(bytes) + "', true)" }

// ToUndo is Writes, and gives the transaction the room to write them all back.
func ToUndo(ctx context.Context, tx *database.Tx, action uuid.UUID) ([]delta.Change, error) {
	for _, tx := range tx.Both() {
		if _, err := tx.Exec(ctx, "SELECT "+room(MaxStored)); err != nil {
			return nil, err
		}
	}
	return Writes(ctx, tx, action)
}

// Sizes returns the Bytes of each action's writes. It stops counting one that is too large to load.
func Sizes(ctx context.Context, db database.Querier, actions ...uuid.UUID) ([]int64, error) {
	rows, _ := db.Query(ctx, "SELECT remit.effect_bytes(uid, $2) FROM unnest($1::uuid[]) WITH ORDINALITY a (uid, n) ORDER BY n", actions, MaxStored) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}
