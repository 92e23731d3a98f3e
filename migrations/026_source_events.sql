-- +goose Up

-- For each source whose changes are taken home: the apps that have watched it, and the events that are home already
-- but may still be there. A node takes a turn by changing turn.
CREATE TABLE remit.fetches (
    source text PRIMARY KEY,
    turn   uuid NOT NULL DEFAULT gen_random_uuid(),
    apps   uuid[] NOT NULL,
    ids    bigint[] NOT NULL DEFAULT '{}',
    uids   uuid[] NOT NULL DEFAULT '{}'
);

CREATE INDEX rewind_steps_of_action ON remit.rewind_steps (action_uid);

-- A write to a source that its own call completes has run at once, as its caller sees it, and is no event.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION remit.tell_of_action() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM remit.apps WHERE uid = NEW.app_uid AND webhooks IS NOT NULL) THEN
        RETURN NULL;
    ELSIF OLD.status = 'running' AND NEW.status = 'executed' AND NEW.decided_at IS NULL
        AND EXISTS (SELECT FROM remit.attempts WHERE action_uid = NEW.uid AND created_at >= now() - interval '1s') THEN
        RETURN NULL;
    END IF;
    PERFORM remit.tell(NEW.app_uid, TG_ARGV[0], jsonb_build_object(
        'action_uid', NEW.uid, 'status', NEW.status, 'agent', NEW.agent, 'tool', NEW.tool, 'url', '/autopilot/actions/' || NEW.uid));
    RETURN NULL;
END $$;
-- +goose StatementEnd
