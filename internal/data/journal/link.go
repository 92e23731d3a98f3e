package journal

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/platform/database"
	"remit/internal/platform/memory"
)

// LinkSchema is Remit's one schema in a source that it may write.
const LinkSchema = "remit_link"

// LinkSQL makes that schema, as far as it is missing. Nothing stays in it: journal is emptied by the transaction that fills
// it, a receipt goes once its action is settled, and an event once it has been taken home. The database's owner may read
// it, or their pg_dump would fail.
const LinkSQL = `DO $$ BEGIN IF to_regnamespace('remit_link') IS NULL THEN CREATE SCHEMA remit_link; END IF; END $$;
CREATE UNLOGGED TABLE IF NOT EXISTS remit_link.journal (
    action_uid uuid, position bigint GENERATED ALWAYS AS IDENTITY, table_id integer NOT NULL, row_uid uuid NOT NULL, before jsonb, after jsonb,
    PRIMARY KEY (action_uid, position));
CREATE TABLE IF NOT EXISTS remit_link.receipts (attempt_uid uuid PRIMARY KEY, written boolean NOT NULL, created_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE IF NOT EXISTS remit_link.events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, app_uid uuid NOT NULL, table_id integer NOT NULL, action_uid uuid, before jsonb, after jsonb,
    uid uuid NOT NULL DEFAULT gen_random_uuid());
CREATE SEQUENCE IF NOT EXISTS remit_link.waiting OWNED BY remit_link.events.uid;
CREATE OR REPLACE FUNCTION remit_link.use_room() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF set_config('remit.room', (current_setting('remit.room')::bigint
        - coalesce(octet_length(NEW.before::text), 0) - coalesce(octet_length(NEW.after::text), 0))::text, true)::bigint < 0 THEN
        RAISE 'the effect is too large' USING ERRCODE = 'RM001';
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER use_room BEFORE INSERT ON remit_link.journal FOR EACH ROW EXECUTE FUNCTION remit_link.use_room();
GRANT USAGE ON SCHEMA remit_link TO pg_database_owner;
GRANT SELECT ON ALL TABLES IN SCHEMA remit_link TO pg_database_owner;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA remit_link TO pg_database_owner;`

// Fetch moves what an action has written in a source so far to the journal at home, where all else reads it.
func Fetch(ctx context.Context, source *database.Tx, action uuid.UUID) error {
	var tables []int32
	var uids []string
	var befores, afters []*string
	rows, _ := source.Query(ctx, `
		WITH taken AS (DELETE FROM remit_link.journal WHERE action_uid = $1 RETURNING *)
		SELECT table_id, row_uid::text, before::text, after::text FROM taken ORDER BY position`, action) // CollectRows reports the error
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (none struct{}, err error) {
		if err := memory.Take(ctx, 2*int64(len(row.RawValues()[2])+len(row.RawValues()[3]))); err != nil {
			return none, err
		}
		n := len(tables)
		tables, uids, befores, afters = append(tables, 0), append(uids, ""), append(befores, nil), append(afters, nil)
		return none, row.Scan(&tables[n], &uids[n], &befores[n], &afters[n])
	})
	if err != nil || len(tables) == 0 {
		return err
	}
	_, err = source.Home().Exec(ctx, `
		INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after)
		SELECT $1, table_id, row_uid::uuid, before::jsonb, after::jsonb FROM unnest($2::integer[], $3::text[], $4::text[], $5::text[]) w (table_id, row_uid, before, after)`,
		action, tables, uids, befores, afters)
	return err
}

// Discard removes the writes of an action that turned out not to have committed.
func Discard(ctx context.Context, tx *database.Tx, action uuid.UUID) error {
	_, err := tx.Exec(ctx, "DELETE FROM remit.journal WHERE action_uid = $1", action)
	return err
}
