package journal

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/memory"
)

// A source's events come home in turns. Each deletes there what the turn before brought, reads the next, and queues those
// at home in one statement with the note of which they were. That fails if another node has taken a turn meanwhile. So each
// is queued once, wherever a turn is cut off, and nothing is held at home while the source is asked.

const (
	// MaxWaiting is the most events that wait in a source. Further ones are counted, and not kept.
	MaxWaiting = 1_000_000
	// A turn stops near turnBytes, or at turnSize.
	turnSize  = 500
	turnBytes = 2 << 20
	// maxTurns leaves time for MakeRoom, however fast they come.
	maxTurns = 40
)

// Expect notes that some apps' events may be in a source.
func Expect(ctx context.Context, home database.Querier, source string, apps database.UIDs) error {
	_, err := home.Exec(ctx, `
		INSERT INTO remit.fetches AS f (source, apps) SELECT $1, $2::uuid[] WHERE NOT EXISTS (SELECT FROM remit.fetches WHERE source = $1 AND apps @> $2)
		ON CONFLICT (source) DO UPDATE SET apps = ARRAY(SELECT DISTINCT unnest(f.apps || excluded.apps))`, source, apps)
	return err
}

// Expected lists the sources in which there may be events.
func Expected(ctx context.Context, home database.Querier) ([]string, error) {
	rows, _ := home.Query(ctx, "SELECT source FROM remit.fetches") // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ExpectNone ends that, for a source that nothing watches and that has been emptied.
func ExpectNone(ctx context.Context, home database.Querier, source string) error {
	_, err := home.Exec(ctx, "DELETE FROM remit.fetches WHERE source = $1 AND ids = '{}'", source)
	return err
}

// TakeEvents moves a source's next events to the queue at home, in order.
func TakeEvents(ctx context.Context, home database.Querier, source string) error {
	for range maxTurns {
		if more, err := takeTurn(ctx, home, source); err != nil || !more {
			return err
		}
	}
	return nil
}

// batch is some events, column by column.
type batch struct {
	ids                      []int64
	tables                   []int32
	uids, apps               []string
	actions, befores, afters []*string
}

func takeTurn(ctx context.Context, home database.Querier, source string) (more bool, err error) {
	ctx, release := memory.Claim(ctx)
	defer release()
	var turn uuid.UUID
	var last batch
	err = home.QueryRow(ctx, "SELECT turn, apps::text[], ids, uids::text[] FROM remit.fetches WHERE source = $1", source).Scan(&turn, &last.apps, &last.ids, &last.uids)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err == nil && len(last.ids) > 0 {
		// The uids keep a schema that has been made anew from losing its own events of those ids.
		_, err = home.At(source).Exec(ctx, `
			WITH taken AS (DELETE FROM remit_link.events WHERE id = ANY($1) AND uid = ANY($2::text[]::uuid[]))
			SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'`, last.ids, last.uids)
	}
	if err != nil {
		return false, err
	}
	next, err := readEvents(ctx, home.At(source), last.apps)
	if err != nil || len(next.ids)+len(last.ids) == 0 {
		return false, err
	}
	// A rewind drops the events of the writes that it takes back, and these were not there for it to drop.
	_, err = home.Exec(ctx, `
		WITH turn AS (
			UPDATE remit.fetches SET turn = gen_random_uuid(), ids = coalesce($3::bigint[], '{}'), uids = coalesce($4::text[]::uuid[], '{}')
			WHERE source = $1 AND turn = $2 RETURNING 1),
		queued AS (
			INSERT INTO remit.events (app_uid, table_id, action_uid, before, after)
			SELECT app::uuid, table_id, action::uuid, before::jsonb, after::jsonb
			FROM turn, unnest($5::text[], $6::integer[], $7::text[], $8::text[], $9::text[]) WITH ORDINALITY e (app, table_id, action, before, after, n)
			WHERE NOT EXISTS (SELECT FROM remit.rewind_steps WHERE action_uid = e.action::uuid) ORDER BY n RETURNING 1)
		SELECT pg_notify('remit', 'playbooks') FROM queued LIMIT 1`,
		source, turn, next.ids, next.uids, next.apps, next.tables, next.actions, next.befores, next.afters)
	return len(next.ids) > 0, err
}

// readEvents reads the next of some apps' events. One that is too large to be judged comes with no image.
func readEvents(ctx context.Context, source database.Querier, apps []string) (b batch, err error) {
	rows, _ := source.Query(ctx, `
		SELECT id, uid::text, app_uid::text, table_id, action_uid::text, CASE WHEN bytes <= $4 THEN before::text END, CASE WHEN bytes <= $4 THEN after::text END
		FROM (SELECT *, sum(bytes) OVER (ORDER BY id) - bytes AS ahead FROM (
			SELECT *, `+Bytes+` AS bytes FROM (
				SELECT *, sum(coalesce(pg_column_size(before), 0) + coalesce(pg_column_size(after), 0)) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS stored
				FROM (SELECT * FROM remit_link.events WHERE app_uid = ANY($1::text[]::uuid[]) ORDER BY id LIMIT $2) next) compressed
			WHERE coalesce(stored, 0) < $3::bigint) few) weighed
		WHERE ahead < $3::bigint ORDER BY id`, apps, turnSize, turnBytes, MaxBytes) // CollectRows reports the error
	_, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (none struct{}, err error) {
		if err := memory.Take(ctx, 3*int64(len(row.RawValues()[5])+len(row.RawValues()[6]))); err != nil {
			return none, err
		}
		n := len(b.ids)
		b.ids, b.uids, b.apps, b.tables = append(b.ids, 0), append(b.uids, ""), append(b.apps, ""), append(b.tables, 0)
		b.actions, b.befores, b.afters = append(b.actions, nil), append(b.befores, nil), append(b.afters, nil)
		return none, row.Scan(&b.ids[n], &b.uids[n], &b.apps[n], &b.tables[n], &b.actions[n], &b.befores[n], &b.afters[n])
	})
	return b, err
}

// MakeRoom sets a source's count of events back to those that still wait. If some were not kept, it first tells how many.
func MakeRoom(ctx context.Context, source database.Querier, lost func(int64) error) error {
	var counted int64
	if err := source.QueryRow(ctx, "SELECT last_value FROM remit_link.waiting").Scan(&counted); err != nil || counted < MaxWaiting/100 {
		return err
	}
	if counted > MaxWaiting {
		if err := lost(counted - MaxWaiting); err != nil {
			return err
		}
	}
	_, err := source.Exec(ctx, "SELECT setval('remit_link.waiting', greatest(1, count(*)), count(*) > 0) FROM remit_link.events")
	return err
}
