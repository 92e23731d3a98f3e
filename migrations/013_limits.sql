-- +goose Up

-- A call sets remit.room to the bytes that it may journal. Past them it fails here, before any more is stored or loaded.
-- +goose StatementBegin
CREATE FUNCTION remit.use_room() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF set_config('remit.room', (current_setting('remit.room')::bigint
        - coalesce(octet_length(NEW.before::text), 0) - coalesce(octet_length(NEW.after::text), 0))::text, true)::bigint < 0 THEN
        RAISE 'the effect is too large' USING ERRCODE = 'RM001';
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd

CREATE TRIGGER use_room BEFORE INSERT ON remit.journal
    FOR EACH ROW WHEN (current_setting('remit.room', true) <> '') EXECUTE FUNCTION remit.use_room();

-- The size of an action's writes as JSON, counted only until it passes most.
-- +goose StatementBegin
CREATE FUNCTION remit.effect_bytes(action uuid, most bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    total bigint := 0;
    images record;
BEGIN
    FOR images IN SELECT before, after FROM remit.journal WHERE action_uid = action LOOP
        total := total + coalesce(octet_length(images.before::text), 0) + coalesce(octet_length(images.after::text), 0);
        EXIT WHEN total > most;
    END LOOP;
    RETURN total;
END $$;
-- +goose StatementEnd

-- Travels just ahead of COMMIT, and stops one that arrives after its sender may have given up.
-- +goose StatementBegin
CREATE FUNCTION remit.in_time(since_begin interval) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF clock_timestamp() > transaction_timestamp() + since_begin THEN
        RAISE 'the commit came too late' USING ERRCODE = 'RM002';
    END IF;
END $$;
-- +goose StatementEnd

-- Rate limits of an hour or longer. An agent has all its calls again at refilled_at, and each call puts that off.
CREATE TABLE remit.rate_limits (
    agent_uid   uuid PRIMARY KEY,
    app_uid     uuid NOT NULL REFERENCES remit.apps ON DELETE CASCADE,
    rate        text NOT NULL,
    refilled_at timestamptz NOT NULL
);
