-- +goose Up

-- A ledger has all that one budget counts, so that a call need not add up its period from the log. It is a copy: one
-- that is deleted is opened again from the log. measure names what it counts, by ids.
CREATE TABLE remit.ledgers (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app_uid   uuid NOT NULL REFERENCES remit.apps ON DELETE CASCADE,
    agent_uid uuid NOT NULL,
    measure   text NOT NULL UNIQUE,
    period    interval NOT NULL
);

-- running adds up a ledger's amounts so far, so the sum of any period takes two rows.
CREATE TABLE remit.charges (
    ledger  bigint NOT NULL,
    at      timestamptz NOT NULL,
    amount  numeric NOT NULL,
    running numeric NOT NULL
);
CREATE INDEX charges_in_order ON remit.charges (ledger, at, running);

-- A write seldom stops or starts to count once it is logged, as when its source turns out not to have committed it.
-- +goose StatementBegin
CREATE FUNCTION remit.drop_ledgers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('budget' || NEW.agent_uid, 0));
    DELETE FROM remit.ledgers WHERE agent_uid = NEW.agent_uid;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER drop_ledgers AFTER UPDATE OF status, created_at ON remit.actions FOR EACH ROW WHEN (NEW.agent_uid IS NOT NULL AND
    CASE WHEN OLD.row_count > 0 AND OLD.decided_at IS NULL AND OLD.status IN ('executed', 'undone', 'running', 'unknown') THEN OLD.created_at END
    IS DISTINCT FROM
    CASE WHEN NEW.row_count > 0 AND NEW.decided_at IS NULL AND NEW.status IN ('executed', 'undone', 'running', 'unknown') THEN NEW.created_at END)
    EXECUTE FUNCTION remit.drop_ledgers();
